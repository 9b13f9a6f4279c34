//! Views, folders, buffers, cutting and repeating.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use wattmatch_datasets::{MIN_BUFFER_BYTES, PatternSet, TrafficReader, TrafficSpec, View};

use crate::frames::{capture_of, pcap, tcp4};
use crate::support::{Folder, assert_mentions, gzip, read_all, read_packets};

fn open(source: &str, view: Option<View>) -> Result<TrafficReader, wattmatch_datasets::Error> {
    TrafficSpec {
        view,
        ..TrafficSpec::new(source)
    }
    .open(&PatternSet::default())
}

#[test]
fn traffic_is_cut_into_packets_of_one_size_and_sets_are_thinned_evenly() {
    let whole = TrafficSpec::new("synthetic:random,size=2500001B");
    let cut = TrafficSpec {
        packet_bytes: Some(1500),
        ..whole.clone()
    };
    let (packets, _) = crate::support::read_packets(&cut);
    let bytes = crate::support::read_all(&whole, &Default::default());
    assert!(packets.iter().eq(bytes.chunks(1500)));

    let all = wattmatch_datasets::PatternSpec::new("synthetic:rules,count=100");
    let some = wattmatch_datasets::PatternSpec {
        max_count: Some(10),
        ..all.clone()
    };
    let [all, some] = [all, some].map(|spec| spec.load().unwrap().set);
    assert!(some.patterns().iter().eq(all.patterns().iter().step_by(10)));
}

#[test]
fn a_read_ends_at_the_most_packets() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.pcap");
    std::fs::write(&path, capture_of(&[b"a", b"bb", b"c", b"ddd", b"e"])).unwrap();
    for (packet_bytes, expected) in [
        (None, vec![vec![1, 3], vec![1, 4], vec![1]]),
        (Some(3), vec![vec![3, 6], vec![2]]),
    ] {
        let spec = TrafficSpec {
            view: Some(View::Packets),
            packet_bytes,
            ..TrafficSpec::new(path.to_string_lossy())
        };
        let mut reader = spec
            .open(&PatternSet::default())
            .unwrap()
            .with_max_packets(2);
        let reads = std::iter::from_fn(|| reader.read(&mut [0; 100]).unwrap()?.packet_ends);
        assert_eq!(Vec::from_iter(reads), expected);
    }
}

#[test]
fn the_view_follows_the_files_unless_given() {
    let folder = Folder::new();
    let bytes = capture_of(&[b"one", b"two"]);
    let (capture, text) = (
        folder.save("capture", gzip(&bytes)),
        folder.save("text", "words"),
    );
    for (source, asked, view, expected) in [
        (&capture, None, View::Packets, &b"onetwo"[..]),
        (&capture, Some(View::Payload), View::Payload, b"onetwo"),
        (&capture, Some(View::Raw), View::Raw, &bytes),
        (&text, None, View::Raw, b"words"),
        (&text, Some(View::Payload), View::Raw, b"words"),
    ] {
        let mut reader = open(source, asked).unwrap();
        let mut exact = vec![0; expected.len()];
        let filled = reader.read(&mut exact).unwrap().unwrap();
        assert_eq!(
            (reader.view(), filled.segment(&exact).bytes),
            (view, expected)
        );
        assert_eq!(
            filled.packet_ends,
            (view == View::Packets).then(|| vec![3, 6])
        );
        assert_eq!(reader.read(&mut []).unwrap(), None);
    }
    assert_mentions(
        open(&text, Some(View::Packets)).unwrap_err(),
        "needs a pcap",
    );
}

#[test]
fn what_only_looks_like_traffic_is_refused_unless_raw() {
    let folder = Folder::new();
    for (source, part) in [
        (
            folder.save("a", "version https://git-lfs.github.com/spec/v1"),
            "stands for a capture",
        ),
        (folder.save("b", b"7z\xbc\xaf"), "packed with 7z"),
        (
            folder.save("c.pcap", "<html>Not found"),
            "stands for a capture",
        ),
    ] {
        assert_mentions(open(&source, None).unwrap_err(), part);
        assert!(open(&source, Some(View::Raw)).is_ok());
    }
}

#[test]
fn a_folder_joins_its_captures_in_byte_order() {
    let folder = Folder::new();
    for name in ["a9", "a10", "B", "c/d", ".hidden"] {
        folder.save(name, capture_of(&[name.as_bytes()]));
    }
    folder.save("notes.txt", "not a capture");
    let (packets, warnings) = read_packets(&TrafficSpec::new(folder.path()));
    assert_eq!(packets, [&b"B"[..], b"a10", b"a9", b"c/d"]);
    assert_mentions(&warnings[0], "notes.txt: left out");
}

#[test]
fn streams_fill_the_buffer_and_packets_stay_whole() {
    let folder = Folder::new();
    let source = folder.save("file", capture_of(&[b"one", b"two", b"three"]));
    let lengths = |view, size| {
        let mut reader = open(&source, Some(view)).unwrap();
        let reads = std::iter::from_fn(|| reader.read(&mut vec![0; size]).unwrap());
        reads
            .map(|filled| (filled.base, filled.len))
            .collect::<Vec<_>>()
    };
    assert_eq!(lengths(View::Payload, 5), [(0, 5), (5, 5), (10, 1)]);
    assert_eq!(lengths(View::Packets, 7), [(0, 6), (6, 5)]);
    let mut reader = open(&source, Some(View::Packets)).unwrap();
    assert_mentions(reader.read(&mut [0; 2]).unwrap_err(), "too small");
}

#[test]
fn data_is_cut_or_repeated_to_size() {
    let folder = Folder::new();
    let mut spec = TrafficSpec::new(folder.save("file", capture_of(&[b"one", b"two"])));
    for (min_bytes, max_bytes, expected) in [
        (None, Some(4), "one t"),
        (None, Some(99), "one two"),
        (Some(4), None, "one two"),
        (Some(14), None, "one two one two on"),
        (Some(14), Some(9), "one two one"),
    ] {
        (spec.min_bytes, spec.max_bytes) = (min_bytes, max_bytes);
        assert_eq!(read_packets(&spec).0.join(&b' '), expected.as_bytes());
    }
}

#[test]
fn large_data_is_repeated_from_its_source_and_warns_once() {
    let folder = Folder::new();
    let frames: Vec<_> = (0..30).map(|byte| tcp4(&[byte; 50_000])).collect();
    let cut_off = [pcap(101, &frames), vec![0]].concat();
    for source in [
        folder.save("file", cut_off),
        "synthetic:http,size=1.5MB,density=0".into(),
    ] {
        let mut spec = TrafficSpec::new(source);
        let (once, warnings) = read_packets(&spec);
        spec.min_bytes = Some(4_000_000);
        assert!(read_all(&spec, &PatternSet::default()) == once.concat().repeat(3)[..4_000_000]);
        assert_eq!(read_packets(&spec).1, warnings);
    }
}

/// The file is sparse, so it takes little disk, but all of it is read.
#[test]
#[ignore = "reads 10 GB"]
fn a_10_gb_capture_streams_with_right_offsets() {
    const PACKETS: u64 = 160_000;
    const PAYLOAD: u64 = 62_500;
    let folder = Folder::new();
    let one = capture_of(&[&[0; PAYLOAD as usize]]);
    let (file_header, record) = one.split_at(24);
    let path = folder.save("file", file_header);
    let mut file = File::options().write(true).open(&path).unwrap();
    for index in 0..PACKETS {
        file.seek(SeekFrom::Start(24 + index * record.len() as u64))
            .unwrap();
        file.write_all(&record[..record.len() - PAYLOAD as usize])
            .unwrap();
        file.write_all(&(index * PAYLOAD).to_le_bytes()).unwrap();
    }
    file.set_len(24 + PACKETS * record.len() as u64).unwrap();

    let mut reader = open(&path, Some(View::Packets)).unwrap();
    let mut buffer = vec![0; MIN_BUFFER_BYTES];
    let mut packets = 0;
    while let Some(filled) = reader.read(&mut buffer).unwrap() {
        for end in filled.packet_ends.unwrap() {
            let start = u64::from(end) - PAYLOAD;
            assert_eq!(
                buffer[start as usize..][..8],
                (filled.base + start).to_le_bytes()
            );
            packets += 1;
        }
    }
    assert_eq!(packets, PACKETS);
}
