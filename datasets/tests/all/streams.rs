//! The `streams` view.

use std::collections::BTreeMap;
use std::process::Command;

use etherparse::{IpFragOffset, Ipv4Header, PacketBuilder};
use rand::Rng;
use rand::seq::SliceRandom;
use wattmatch_datasets::{MIN_BUFFER_BYTES, TrafficSpec, View};

use crate::frames::pcap;
use crate::support::{Folder, assert_mentions, read_parts, rng};
use crate::tunnels::{ethernet, udp};

fn segment(port: u16, sequence: u32, flags: &str, data: &[u8]) -> Vec<u8> {
    let mut builder = PacketBuilder::ipv4([10; 4], [11; 4], 64).tcp(port, 80, sequence, 1024);
    builder = if flags == "SYN" {
        builder.syn()
    } else if flags == "FIN" {
        builder.fin()
    } else {
        builder
    };
    let mut packet = Vec::new();
    builder.write(&mut packet, data).unwrap();
    packet
}

fn fragments(packet: &[u8], id: u16, size: usize) -> Vec<Vec<u8>> {
    let (header, data) = Ipv4Header::from_slice(packet).unwrap();
    let fragment = |(place, part): (usize, &[u8])| {
        let header = Ipv4Header {
            identification: id,
            total_len: 20 + part.len() as u16,
            more_fragments: (place + 1) * size < data.len(),
            fragment_offset: IpFragOffset::try_new((place * size / 8) as u16).unwrap(),
            ..header.clone()
        };
        [&header.to_bytes(), part].concat()
    };
    data.chunks(size).enumerate().map(fragment).collect()
}

fn streams(frames: &[Vec<u8>]) -> (Vec<Vec<u8>>, Vec<String>) {
    let folder = Folder::new();
    read_parts(
        &TrafficSpec::new(folder.save("a.pcap", pcap(101, frames))),
        View::Streams,
    )
}

#[test]
fn streams_come_out_whole_and_once_however_they_were_sent() {
    for seed in 0..100 {
        let mut rng = rng(seed);
        let (mut frames, mut sent) = (Vec::new(), Vec::new());
        for port in 1..=4 {
            let data = Vec::from_iter((0..rng.random_range(1..3000)).map(|_| rng.random::<u8>()));
            // Some sequence numbers wrap.
            let first = u32::MAX - rng.random_range(0..4000);
            let at = |offset: usize| first.wrapping_add(offset as u32);
            frames.extend(
                rng.random_bool(0.5)
                    .then(|| segment(port, first.wrapping_sub(1), "SYN", b"")),
            );
            frames.push(segment(port, at(data.len()), "FIN", b""));
            for _ in 0..rng.random_range(1..3) {
                let mut start = 0;
                while start < data.len() {
                    let end = data.len().min(start + rng.random_range(1..600));
                    let packet = segment(port, at(start), "", &data[start..end]);
                    match rng.random_range(0..4) {
                        0 => frames.extend(fragments(&packet, frames.len() as u16, 48)),
                        1 => frames.push(udp(
                            4789,
                            &[8, 0, 0, 0, 0, 0, 1, 0],
                            &ethernet(0x0800, &packet),
                        )),
                        _ => frames.push(packet),
                    }
                    start = end;
                }
            }
            sent.push(data);
        }
        frames.shuffle(&mut rng);
        let (mut found, warnings) = streams(&frames);
        found.sort();
        sent.sort();
        assert_eq!((found, warnings), (sent, vec![]), "seed {seed}");
    }
}

#[test]
fn no_match_can_span_a_gap_or_two_connections_on_the_same_ports() {
    let lost = fragments(&udp(53, b"", &[1; 100]), 7, 48).remove(0);
    let (found, warnings) = streams(&[
        segment(1, 99, "SYN", b""),
        segment(1, 100, "", b"abc"),
        segment(1, 110, "", b"xyz"),
        udp(53, b"", b"datagram"),
        lost,
        segment(1, 112, "SYN", b"new"),
        segment(1, 116, "FIN", b"er"),
        segment(1, 113, "", b"newer"),
    ]);
    assert_eq!(found, [&b"datagram"[..], b"abc", b"xyz", b"newer"]);
    assert_mentions(&warnings[0], "1 IP fragments that never became whole");
    assert_mentions(&warnings[1], "1 gap(s) in the capture and 0 cut(s)");
}

#[test]
fn a_long_stream_is_cut_into_parts_that_any_buffer_holds() {
    let data = Vec::from_iter((0..2_500_000_u32).map(|n| (n % 251) as u8));
    let frames = data
        .chunks(50_000)
        .enumerate()
        .map(|(n, part)| segment(1, n as u32 * 50_000, "", part));
    let (found, warnings) = streams(&Vec::from_iter(frames));
    assert_eq!(found, Vec::from_iter(data.chunks(MIN_BUFFER_BYTES)));
    assert_mentions(&warnings[0], "2 cut(s)");
}

fn tshark(arguments: &[&str]) -> String {
    let output = Command::new("tshark")
        .arg("-n")
        .args(arguments)
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap()
}

/// The unbroken parts of each direction of each TCP connection, as tshark follows them.
fn followed(path: &str) -> Vec<Vec<u8>> {
    let numbers = tshark(&[
        "-r",
        path,
        "-Y",
        "tcp.len > 0",
        "-T",
        "fields",
        "-e",
        "tcp.stream",
    ]);
    let numbers = std::collections::BTreeSet::from_iter(
        numbers.split([',', '\n']).flat_map(str::parse::<u32>),
    );
    let requests = Vec::from_iter(
        numbers
            .iter()
            .map(|number| format!("-zfollow,tcp,raw,{number}")),
    );
    let arguments = Vec::from_iter(
        ["-q", "-r", path]
            .into_iter()
            .chain(requests.iter().map(String::as_str)),
    );
    let mut directions: BTreeMap<_, Vec<Vec<u8>>> = BTreeMap::new();
    let mut connection = 0;
    for line in tshark(&arguments).lines() {
        connection += usize::from(line.starts_with("Follow:"));
        let hex = line.trim_start().as_bytes();
        if hex.is_empty() || !hex.iter().all(u8::is_ascii_hexdigit) {
            continue;
        }
        let bytes = Vec::from_iter(
            hex.chunks(2)
                .map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap()),
        );
        // The second node's lines are indented.
        let parts = directions
            .entry((connection, line.starts_with('\t')))
            .or_insert_with(|| vec![Vec::new()]);
        match bytes.ends_with(b"bytes missing in capture file]\0") {
            true => parts.push(Vec::new()),
            false => parts.last_mut().unwrap().extend(bytes),
        }
    }
    let parts = directions.into_values().flatten();
    parts
        .flat_map(|part| Vec::from_iter(part.chunks(MIN_BUFFER_BYTES).map(<[u8]>::to_vec)))
        .collect()
}

#[test]
fn real_traffic_is_reassembled_as_tshark_does_it() {
    let Some(data) = wattmatch_testing::data().filter(|_| wattmatch_testing::has_program("tshark"))
    else {
        return;
    };
    let entries = std::fs::read_dir(data.join("traffic")).unwrap();
    let paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    std::thread::scope(|scope| {
        for some in paths.chunks(4) {
            scope.spawn(|| some.iter().for_each(|path| compare_with_tshark(path)));
        }
    });
}

fn compare_with_tshark(path: &std::path::Path) {
    let folder = Folder::new();
    let tcp = folder.path() + "/tcp.pcapng";
    tshark(&[
        "-r",
        path.to_str().unwrap(),
        "-Y",
        "tcp and not icmp and not icmpv6",
        "-w",
        &tcp,
    ]);
    let spec = TrafficSpec {
        view: Some(View::Streams),
        ..TrafficSpec::new(&tcp)
    };
    let (mut ours, mut theirs) = (read_parts(&spec, View::Streams).0, followed(&tcp));
    let all = theirs.len();
    theirs.retain(|part| {
        ours.iter()
            .position(|own| own == part)
            .map(|at| ours.swap_remove(at))
            .is_none()
    });
    println!(
        "{}: of tshark's {all} parts {} differ; we have {} more",
        path.display(),
        theirs.len(),
        ours.len()
    );
    // tshark gives up on a segment that is captured after its acknowledgement, and we do not.
    for part in &theirs {
        assert!(
            ours.iter()
                .any(|own| memchr::memmem::find(own, part).is_some()),
            "{}: {} bytes",
            path.display(),
            part.len()
        );
    }
    // It also drops what follows a gap that the peer never acknowledges, and in one capture a
    // direction whose numbers do not follow on from the SYN that it saw first.
    let gaps = spec
        .inspect(&Default::default())
        .unwrap()
        .capture
        .unwrap()
        .stream_gaps;
    assert!(
        ours.len().saturating_sub(theirs.len()) as u64 <= gaps.max(1),
        "{}",
        path.display()
    );
}
