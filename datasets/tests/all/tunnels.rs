//! Tunnels, tags and link types, each built as its specification lays it out.

use etherparse::{IpNumber, Ipv4Header};
use wattmatch_datasets::{PatternSet, TrafficSpec};

use crate::frames::{pcap, tcp4, udp6};
use crate::support::{Folder, assert_mentions, read_packets};

const INNER: &[u8] = b"innermost";

pub fn ip(protocol: u8, data: &[u8]) -> Vec<u8> {
    let mut header = Ipv4Header::new(
        data.len() as u16,
        64,
        IpNumber(protocol),
        [192, 0, 2, 1],
        [192, 0, 2, 2],
    )
    .unwrap();
    header.header_checksum = header.calc_header_checksum();
    [&header.to_bytes(), data].concat()
}

pub fn udp(port: u16, header: &[u8], data: &[u8]) -> Vec<u8> {
    let len = (8 + header.len() + data.len()) as u16;
    ip(
        17,
        &[
            &[0xc0, 0][..],
            &port.to_be_bytes(),
            &len.to_be_bytes(),
            &[0; 2],
            header,
            data,
        ]
        .concat(),
    )
}

pub fn ethernet(ether_type: u16, data: &[u8]) -> Vec<u8> {
    [
        &[2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2][..],
        &ether_type.to_be_bytes(),
        data,
    ]
    .concat()
}

fn gre(header: &[u8], data: &[u8]) -> Vec<u8> {
    ip(47, &[header, data].concat())
}

#[track_caller]
fn assert_opened(link_type: u32, frames: &[Vec<u8>]) {
    let folder = Folder::new();
    for (place, frame) in frames.iter().enumerate() {
        let spec =
            TrafficSpec::new(folder.save("a.pcap", pcap(link_type, std::slice::from_ref(frame))));
        assert_eq!(
            read_packets(&spec),
            (vec![INNER.to_vec()], vec![]),
            "frame {place}"
        );
        // However a frame is cut, the start of the payload comes out.
        let cut = Vec::from_iter((0..=frame.len()).map(|len| frame[..len].to_vec()));
        let (packets, _) = read_packets(&TrafficSpec::new(
            folder.save("a.pcap", pcap(link_type, &cut)),
        ));
        assert_eq!(
            packets
                .iter()
                .filter(|packet| packet.len() < INNER.len() && INNER.starts_with(packet))
                .count(),
            INNER.len() - 1,
            "frame {place}"
        );
    }
}

#[test]
fn tunnels_give_their_innermost_payload() {
    let (v4, v6) = (tcp4(INNER), udp6(INNER));
    let frame = ethernet(0x0800, &v4);
    let vxlan = |data: &[u8]| udp(4789, &[8, 0, 0, 0, 0, 0, 42, 0], data);
    assert_opened(
        101,
        &[
            ip(4, &v4),
            ip(41, &v6),
            gre(&[0, 0, 8, 0], &v4),
            gre(
                &[0xb0, 0, 0x86, 0xdd, 1, 1, 0, 0, 2, 2, 2, 2, 3, 3, 3, 3],
                &v6,
            ),
            gre(&[0x20, 0, 0x65, 0x58, 0, 0, 1, 0], &frame),
            // PPTP, then ERSPAN's three types.
            gre(
                &[
                    0x30, 0x81, 0x88, 0x0b, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0xff, 3, 0, 0x21,
                ],
                &v4,
            ),
            gre(&[0, 0, 0x88, 0xbe], &frame),
            gre(
                &[0x10, 0, 0x88, 0xbe, 0, 0, 0, 1, 0x10, 0, 0, 1, 0, 0, 0, 0],
                &frame,
            ),
            gre(
                &[0, 0, 0x22, 0xeb, 0x20, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 6],
                &frame,
            ),
            gre(
                &[
                    &[0, 0, 0x22, 0xeb, 0x20, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 7][..],
                    &[9; 8],
                ]
                .concat(),
                &frame,
            ),
            vxlan(&frame),
            udp(6081, &[1, 0, 0x65, 0x58, 0, 0, 1, 0, 1, 2, 3, 0], &frame),
            udp(2152, &[0x30, 0xff, 0, 0, 0, 0, 0, 1], &v4),
            udp(
                2152,
                &[0x34, 0xff, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0x85, 1, 0, 9, 0],
                &v6,
            ),
            gre(&[0, 0, 8, 0], &vxlan(&ethernet(0x0800, &ip(4, &v4)))),
            (0..8).fold(v4.clone(), |inner, _| ip(4, &inner)),
        ],
    );
}

#[test]
fn tags_and_link_types_are_walked() {
    let v4 = tcp4(INNER);
    let frame = ethernet(0x0800, &v4);
    let label = [0, 1, 1, 64];
    // An address that starts with 4 looks like IP under a label.
    let mut disguised = frame.clone();
    disguised[0] = 0x44;
    assert_opened(
        1,
        &[
            ethernet(0x8926, &[&[0, 0, 0, 5, 8, 0][..], &v4].concat()),
            ethernet(0x8903, &[&[0, 0x60][..], &frame].concat()),
            ethernet(0x8847, &[&label[..], &[0; 4], &frame].concat()),
            ethernet(0x8847, &[&label[..], &frame].concat()),
            ethernet(0x8847, &[&label[..], &disguised].concat()),
        ],
    );
    let len = 4 + v4.len() as u8;
    assert_opened(
        239,
        &[
            [
                &[2, 0, 0, 1, 6, 0, 10, 0, b'x', 0, 0, 0, len, 0, 9, 0][..],
                &v4,
            ]
            .concat(),
            [
                &[2, 0, 0, 1, 0, 6, 0, 10, b'x', 0, 0, 0, 0, len, 0, 9][..],
                &v4,
            ]
            .concat(),
        ],
    );
    let wireless = |control: [u8; 2], rest: usize| {
        [
            &control[..],
            &vec![1; rest],
            &[0xaa, 0xaa, 3, 0, 0, 0, 8, 0],
            &v4,
            b"FCS!",
        ]
        .concat()
    };
    assert_opened(
        105,
        &[
            wireless([0x08, 1], 22),
            wireless([0x88, 2], 24),
            wireless([0x88, 3], 30),
            wireless([0x88, 2], 26),
        ],
    );
    assert_opened(
        127,
        &[[
            &[0, 0, 9, 0, 2, 0, 0, 0, 0x10][..],
            &wireless([0x88, 1], 24),
        ]
        .concat()],
    );
    assert_opened(
        192,
        &[[&[0, 0, 8, 0, 105, 0, 0, 0][..], &wireless([0x08, 1], 22)].concat()],
    );
}

#[test]
fn icmp_and_sctp_have_payloads_and_a_tunnels_port_alone_makes_no_tunnel() {
    let chunk = |kind: u8, header: usize, data: &[u8]| {
        let len = header + data.len();
        [
            &[kind, 3, 0, len as u8][..],
            &vec![0; header - 4],
            data,
            &vec![0; len.next_multiple_of(4) - len],
        ]
        .concat()
    };
    let sctp = [
        vec![0; 12],
        chunk(3, 16, b""),
        chunk(0, 16, b"first"),
        chunk(64, 20, b"second"),
    ]
    .concat();
    let frames = [
        ip(1, b"\x08\0\0\0\0\x01\0\x01ping"),
        ip(132, &sctp),
        udp(4789, b"", b"not a tunnel at all"),
    ];
    let folder = Folder::new();
    let (packets, _) = read_packets(&TrafficSpec::new(folder.save("a.pcap", pcap(101, &frames))));
    assert_eq!(
        packets,
        [&b"ping"[..], b"first", b"second", b"not a tunnel at all"]
    );
}

#[test]
fn what_is_left_out_is_counted_by_kind_in_one_warning() {
    let folder = Folder::new();
    let deep = (0..9).fold(tcp4(INNER), |inner, _| ip(4, &inner));
    let frames = [
        (0x0806, vec![0; 28]),
        (0x0800, ip(50, &[0; 30])),
        (0x0800, deep),
        (0x0800, tcp4(INNER)),
        (0x0800, tcp4(b"")),
    ];
    let capture = pcap(
        1,
        &frames.map(|(ether_type, data)| ethernet(ether_type, &data)),
    );
    folder.save("a.pcap", &capture);
    folder.save("b.pcap", &capture);
    let summary = TrafficSpec::new(folder.path())
        .inspect(&PatternSet::default())
        .unwrap();
    let kinds = Vec::from_iter(summary.capture.unwrap().left_out());
    assert_eq!(
        kinds,
        ["ARP", "ESP", "more than 8 tunnels deep"].map(|kind| (kind.into(), 2))
    );
    assert_eq!(summary.warnings.len(), 1);
    assert_mentions(
        &summary.warnings[0],
        "6 of 10 packet(s) are left out: 2 ARP, 2 ESP",
    );
    let encrypted = pcap(105, &[[&[0x88, 0x41][..], &[7; 80]].concat()]);
    let refusal = TrafficSpec::new(folder.save("c.pcap", encrypted)).open(&PatternSet::default());
    assert_mentions(refusal.unwrap_err(), "1 encrypted 802.11");
}
