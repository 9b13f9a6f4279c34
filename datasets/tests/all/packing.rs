//! Every kind of input, in every kind of packing.

use std::io::{Cursor, Write};

use wattmatch_datasets::flows::{Rules, SeriesSet, each_header};
use wattmatch_datasets::{ModelFile, PatternSet, PatternSpec, TrafficSpec, read_text};

use crate::frames::capture_of;
use crate::support::{Folder, assert_mentions, gzip, read_all, read_packets, zstd};

fn xz(bytes: &[u8]) -> Vec<u8> {
    liblzma::encode_all(bytes, 0).unwrap()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Checks that `read` gives the same for a file however it is packed.
#[track_caller]
fn alike<T: PartialEq + std::fmt::Debug>(
    name: &str,
    bytes: impl AsRef<[u8]>,
    read: impl Fn(String) -> T,
) {
    let (folder, bytes) = (Folder::new(), bytes.as_ref());
    let plain = read(folder.save(name, bytes));
    let (front, back) = bytes.split_at(bytes.len() / 2);
    let hidden = ("__MACOSX/._x", &b"\0\x05"[..]);
    for (ending, packed) in [
        ("gz", gzip(bytes)),
        ("zst", zstd(bytes)),
        ("xz", [xz(front), xz(back)].concat()),
        ("bz2", [bzip2(front), bzip2(back)].concat()),
        ("zip", zip(&[hidden, (name, bytes)])),
        ("tar", tar(&[(name, bytes), hidden])),
        (
            "tar.xz",
            xz(&tar(&[(&format!("folder/{name}.gz"), &gzip(bytes))])),
        ),
    ] {
        assert_eq!(
            read(folder.save(&format!("{name}.{ending}"), packed)),
            plain,
            "{name}.{ending}"
        );
    }
}

#[test]
fn every_input_may_be_packed_in_any_way() {
    let patterns = |path| PatternSpec::new(path).load().unwrap().set;
    alike("a.patterns", "one\ntwo\n", patterns);
    alike(
        "a.rules",
        "alert tcp any any -> any any (content:\"x\"; sid:1;)",
        patterns,
    );
    alike("a.regex", "/a+/\n", patterns);
    let anml = r#"<automata-network><state-transition-element id="a" symbol-set="a" start="all-input"><report-on-match/></state-transition-element></automata-network>"#;
    alike("a.anml", anml, patterns);
    alike("a.ap", "network () { 'a' == input(); report; }", patterns);
    alike(
        "a.pcap",
        capture_of(&[b"one", &[7; 60_000], b"three"]),
        |path| read_packets(&TrafficSpec::new(path)),
    );
    alike("a.bin", [9; 700_000], |path| {
        read_all(&TrafficSpec::new(path), &PatternSet::default())
    });
    alike("a.pcap", capture_of(&[b"one", b"two"]), |path| {
        let mut headers = Vec::new();
        each_header(&TrafficSpec::new(path), &mut |header, bytes| {
            headers.push((header, bytes))
        })
        .unwrap();
        headers
    });
    alike("a.csv", "len1,len2\n5,-7\n", |path| {
        SeriesSet::load(&TrafficSpec::new(path)).unwrap()
    });
    alike("a.txt", "allow tcp any any any 80\n", |path| {
        Rules::load(&PatternSpec::new(path)).unwrap().list
    });
    alike("a.onnx", "any bytes", |path| {
        ModelFile::load_all(&PatternSpec::new(path)).unwrap()[0]
            .bytes
            .clone()
    });
    alike("a.toml", "key = 1", |path| read_text(path).unwrap());
}

#[test]
fn an_archive_of_captures_is_like_a_folder_and_a_cut_one_is_refused() {
    let folder = Folder::new();
    let (first, second) = (capture_of(&[b"one"]), capture_of(&[&[2; 5000]]));
    let archive = tar(&[
        ("a.pcap", &first),
        ("notes.txt", b"text"),
        ("b.pcap", &second),
    ]);
    let spec = TrafficSpec {
        min_bytes: Some(2 << 20),
        ..TrafficSpec::new(folder.save("day.tar", &archive))
    };
    let (packets, warnings) = read_packets(&spec);
    assert_eq!(packets[..3], [&b"one"[..], &[2; 5000], b"one"]);
    assert_mentions(&warnings[0], "day.tar/notes.txt: left out");
    let cut = TrafficSpec::new(folder.save("cut.tar", &archive[..archive.len() - 4000]));
    assert_mentions(cut.inspect(&PatternSet::default()).unwrap_err(), "cut off");
    assert_mentions(
        read_text(folder.save("two.zip", zip(&[("a", b"1"), ("b", b"2")]))).unwrap_err(),
        "one file",
    );
}

#[test]
fn packed_files_in_a_packed_archive_share_one_limit() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let bomb = zstd(&vec![b'a'; 30_000_000]);
    let archive = gzip(&tar(&[("a.zst", &bomb[..]); 20]));
    let folder = Folder::new();
    let refusal = TrafficSpec::new(folder.save("x.tgz", archive))
        .inspect(&PatternSet::default())
        .unwrap_err();
    assert_mentions(refusal, "500 times");
}
