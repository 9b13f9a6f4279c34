use pcap_file::Endianness;
use pcap_file::pcap::{PcapHeader, PcapTsResolution};
use rand::Rng;
use wattmatch_datasets::{PatternSet, TrafficSpec};

use crate::frames::{Section, capture_of, pcap, pcap_with, tcp4, udp6};
use crate::support::{Folder, assert_mentions, gzip, read_packets, rng, zstd};

fn payloads(file: &[u8]) -> (Vec<Vec<u8>>, Vec<String>) {
    read_packets(&TrafficSpec::new(Folder::new().save("file", file)))
}

fn refusal(file: &[u8]) -> String {
    let folder = Folder::new();
    let spec = TrafficSpec::new(folder.save("file", file));
    let none = PatternSet::default();
    spec.open(&none)
        .and_then(|_| spec.inspect(&none))
        .unwrap_err()
        .to_string()
}

fn ethernet(after_addresses: &[u8]) -> Vec<u8> {
    [&[2; 12], after_addresses].concat()
}

#[test]
fn every_link_layer_leads_to_the_payload() {
    let pppoe = [0x88, 0x64, 0x11, 0, 0, 1, 0, 0, 0, 0x21];
    let tags = [0x88, 0xa8, 0, 1, 0x91, 0, 0, 2, 0x81, 0, 0, 3];
    for (link_type, header) in [
        (1, ethernet(&[8, 0])),
        (0x2400_0001, ethernet(&[0x86, 0xdd])),
        (1, ethernet(&[&tags[..], &[8, 0]].concat())),
        (1, ethernet(&[&tags[..], &pppoe].concat())),
        (1, ethernet(&[0x88, 0x47, 0, 1, 0, 64, 0, 2, 1, 64])),
        (1, ethernet(&[0, 90, 0xaa, 0xaa, 3, 0, 0, 0, 8, 0])),
        (113, [&[0; 14][..], &[8, 0]].concat()),
        (276, [&[8, 0][..], &[0; 18]].concat()),
        (0, vec![2, 0, 0, 0]),
        (108, vec![0, 0, 0, 24]),
        (9, vec![0xff, 3, 0, 0x21]),
        (50, vec![0x57]),
        (51, pppoe[2..].to_vec()),
        (104, vec![0x0f, 0, 8, 0]),
        (101, vec![]),
        (12, vec![]),
        (14, vec![]),
        (228, vec![]),
        (229, vec![]),
    ] {
        let packets = [tcp4(b"one"), tcp4(b""), udp6(b"two")];
        let frames = packets.map(|packet| [&header, &packet, &b"padding, FCS"[..]].concat());
        let expected = (vec![b"one".to_vec(), b"two".to_vec()], vec![]);
        assert_eq!(
            payloads(&pcap(link_type, &frames)),
            expected,
            "{link_type} {header:x?}"
        );
    }
}

/// An IPv6 packet whose first header after the fixed one is `next`.
fn ipv6(next: u8, rest: &[&[u8]]) -> Vec<u8> {
    let rest = rest.concat();
    [
        &[0x60, 0, 0, 0, 0, rest.len() as u8, next, 64][..],
        &[1; 32],
        &rest,
    ]
    .concat()
}

#[test]
fn ip_lengths_extensions_and_fragments_are_followed() {
    let patched = |at: usize, bytes: &[u8]| {
        let mut packet = tcp4(b"data");
        packet[at..at + bytes.len()].copy_from_slice(bytes);
        packet
    };
    let udp = &udp6(b"data")[40..];
    let extension = |next| [next, 0, 1, 4, 0, 0, 0, 0];
    let fragment = |next, offset_and_more| [next, 0, 0, offset_and_more, 0, 0, 0, 1];
    let authentication = [17, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1];
    let offloaded = [patched(2, &[0, 0]), vec![b'!'; 100_000]].concat();
    let cases: [(Vec<u8>, &[u8]); 12] = [
        (offloaded.clone(), &offloaded[48..]),
        (patched(6, &[0x20, 0]), b"data"),
        (patched(6, &[0, 9]), &tcp4(b"data")[20..]),
        (patched(9, &[2]), b""),
        (patched(32, &[0x40]), b""),
        (
            ipv6(0, &[&extension(60), &extension(43), &extension(17), udp]),
            b"data",
        ),
        (ipv6(51, &[&authentication, udp]), b"data"),
        (ipv6(44, &[&fragment(17, 0), udp]), b"data"),
        (ipv6(44, &[&fragment(17, 1), udp]), b"data"),
        (ipv6(44, &[&fragment(17, 8), udp]), udp),
        (ipv6(44, &[&fragment(60, 8), &extension(17), udp]), b""),
        (ipv6(50, &[udp]), b""),
    ];
    for (index, (packet, expected)) in cases.into_iter().enumerate() {
        let (found, _) = payloads(&pcap(101, &[tcp4(b"first"), packet]));
        assert_eq!(found[1..].concat(), expected, "case {index}");
    }
}

#[test]
fn a_short_snap_length_keeps_what_was_captured() {
    let packet = tcp4(b"data");
    let frames: Vec<_> = (0..packet.len())
        .map(|len| packet[..len].to_vec())
        .collect();
    let (found, warnings) = payloads(&pcap(101, &frames));
    assert_eq!(found, [&b"d"[..], b"da", b"dat"]);
    assert_mentions(&warnings[0], "20 malformed or cut off");
    assert_mentions(&warnings[1], "32 packet(s) were captured only in part");
}

#[test]
fn pcapng_keeps_its_interfaces_and_sections_apart() {
    let on_ethernet = |payload| [ethernet(&[8, 0]), tcp4(payload)].concat();
    let first = Section::new(false)
        .interface(101, 51)
        .interface(1, 0)
        .block(0x0bad, &[], &vec![0; 3_000_000])
        .packet(1, &on_ethernet(b"one"))
        .block(3, &[60], &tcp4(b"two, but cut")[..51]);
    let second = Section::new(true).interface(187, 0).interface(101, 0);
    let obsolete = [second.halves(1, 7), 0, 0, 53, 53];
    let second = second
        .packet(0, b"wireless")
        .block(2, &obsolete, &tcp4(b"three"));
    let (found, warnings) = payloads(&[first.bytes, second.bytes].concat());
    assert_eq!(found, [&b"one"[..], b"two", b"three"]);
    assert_mentions(&warnings[0], "link type 187 (BLUETOOTH_HCI_H4)");
}

#[test]
fn modified_pcap_has_longer_record_headers() {
    let mut file = pcap(101, &[]);
    let encode = if file[0] == 0xa1 {
        u32::to_be_bytes
    } else {
        u32::to_le_bytes
    };
    file[..4].copy_from_slice(&encode(0xa1b2_cd34));
    for payload in [b"one", b"two"] {
        file.extend([0, 0, 51, 51, 9, 9].into_iter().flat_map(encode));
        file.extend(tcp4(payload));
    }
    assert_eq!(payloads(&file).0, [b"one", b"two"]);
}

#[test]
fn any_payloads_survive_any_container() {
    let mut rng = rng(3);
    for _ in 0..100 {
        let payload = |_| {
            (0..rng.random_range(1..1500))
                .map(|_| rng.random())
                .collect()
        };
        let expected: Vec<Vec<u8>> = (0..40).map(payload).collect();
        let wrap = |payload: &Vec<u8>| [tcp4, udp6][payload.len() % 2](payload);
        let frames: Vec<_> = expected.iter().map(wrap).collect();
        let file = if rng.random() {
            let section = Section::new(rng.random()).interface(101, 0);
            frames
                .iter()
                .fold(section, |section, frame| section.packet(0, frame))
                .bytes
        } else {
            let resolutions = [PcapTsResolution::MicroSecond, PcapTsResolution::NanoSecond];
            let header = PcapHeader {
                datalink: 101.into(),
                endianness: [Endianness::Big, Endianness::Little][rng.random_range(0..2)],
                ts_resolution: resolutions[rng.random_range(0..2)],
                ..PcapHeader::default()
            };
            pcap_with(header, &frames)
        };
        let (front, back) = file.split_at(rng.random_range(0..file.len()));
        let skippable = vec![0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 9];
        let file = match rng.random_range(0..3) {
            0 => [gzip(front), gzip(back)].concat(),
            1 => [skippable.clone(), zstd(front), skippable, zstd(back)].concat(),
            _ => file.clone(),
        };
        assert_eq!(payloads(&file), (expected, vec![]));
    }
}

#[test]
fn a_cut_at_any_byte_of_the_last_record_keeps_the_rest() {
    let one = || {
        Section::new(false)
            .interface(101, 0)
            .packet(0, &tcp4(b"one"))
    };
    let (start, both) = (capture_of(&[b"one"]), capture_of(&[b"one", b"two"]));
    let members = [gzip(&start), gzip(&both[start.len()..])];
    for (whole, last_start, last_end) in [
        (both.clone(), start.len(), both.len()),
        (
            one().packet(0, &tcp4(b"two")).bytes,
            one().bytes.len(),
            one().bytes.len() + 84,
        ),
        (members.concat(), members[0].len(), members[0].len() + 20),
    ] {
        for len in last_start + 1..last_end {
            let (found, warnings) = payloads(&whole[..len]);
            assert_eq!(found, [b"one"]);
            assert_mentions(&warnings[0], "cut off; its 1 whole packet");
        }
    }
}

#[test]
fn a_capture_that_cannot_be_measured_says_why() {
    let described = || Section::new(false).interface(101, 0);
    for (file, part) in [
        (
            pcap(187, &[vec![0; 40]]),
            "link type 187 (BLUETOOTH_HCI_H4)",
        ),
        (capture_of(&[b"", b""]), "no payload in its 2 packet"),
        (pcap(1, &[]), "no whole packet"),
        (described().bytes, "no whole packet"),
        (vec![], "empty"),
        (
            [capture_of(&[b"one"]), vec![0xff; 16]].concat(),
            "at byte 91, a packet claims",
        ),
        (described().packet(1, b"").bytes, "not described"),
        (
            described().block(6, &[0, 0, 0, 5, 5], b"four").bytes,
            "longer than its block",
        ),
        (
            described().block(6, &[0], b"").bytes,
            "a block claims 16 bytes",
        ),
    ] {
        assert_mentions(refusal(&file), part);
    }
}
