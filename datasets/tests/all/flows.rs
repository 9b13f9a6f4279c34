//! Packet headers, filter rules and series of lengths.

use std::collections::HashMap;

use wattmatch_datasets::flows::{
    Flow, FlowPackets, Header, Packet, Rules, Series, SeriesSet, each_header, each_packet,
};
use wattmatch_datasets::{PatternSpec, TrafficSpec, View};
use wattmatch_testing::data;

use crate::frames::{pcap, tcp4, udp6};
use crate::support::{Folder, assert_mentions, saved_forms};

fn headers(source: &str) -> Vec<(Header, u32)> {
    let mut all = Vec::new();
    each_header(&TrafficSpec::new(source), &mut |h, bytes| {
        all.push((h, bytes))
    })
    .unwrap();
    all
}

fn seconds(source: &str) -> Vec<u32> {
    let second = |(header, _)| match header {
        Header::V4(packet) => packet.second,
        Header::V6(packet) => packet.second,
    };
    headers(source).into_iter().map(second).collect()
}

fn rules(text: impl AsRef<[u8]>) -> Result<Rules, wattmatch_datasets::Error> {
    Rules::load(&PatternSpec::new(Folder::new().save("acl", text)))
}

fn lines(rules: &Rules) -> String {
    rules.list.iter().map(|rule| format!("{rule}\n")).collect()
}

#[test]
fn a_header_has_the_five_tuple_and_the_payload_as_it_was_sent() {
    let (mut cut, mut later_fragment) = (tcp4(&[0; 900]), tcp4(b"data"));
    cut.truncate(60);
    later_fragment[7] = 1;
    let padded = [&udp6(b"two")[..], b"padding"].concat();
    let folder = Folder::new();
    let file = folder.save(
        "file",
        pcap(101, &[cut, later_fragment, padded, vec![0; 9]]),
    );
    let (source, destination) = ([0x0a0a_0a0a], [0x0b0b_0b0b]);
    let v4 = |ports| {
        Header::V4(Packet {
            flow: Flow {
                source,
                destination,
                ports,
                protocol: 6,
            },
            second: 0,
        })
    };
    let flow = Flow {
        source: [0x0101_0101; 4],
        destination: [0x0202_0202; 4],
        ports: [1, 53],
        protocol: 17,
    };
    let v6 = Header::V6(Packet { flow, second: 0 });
    assert_eq!(
        headers(&file),
        [(v4([1, 80]), 900), (v4([0, 0]), 0), (v6, 3)]
    );

    let refusal = |spec| each_header(&spec, &mut |_, _| {}).unwrap_err();
    assert_mentions(
        refusal(TrafficSpec::new(folder.save("text", "hello"))),
        "neither a capture",
    );
    assert_mentions(
        refusal(TrafficSpec {
            view: Some(View::Raw),
            ..TrafficSpec::new(file)
        }),
        "`view`",
    );
}

#[test]
fn the_clock_never_falls_and_runs_on_from_file_to_file() {
    let stamped = |stamps: &[u32]| {
        let record = |stamp: &u32| [&stamp.to_be_bytes(), &pcap(101, &[tcp4(b"")])[28..]].concat();
        let mut file = pcap(101, &[]);
        let is_big_endian = file[0] == 0xa1;
        for mut record in stamps.iter().map(record) {
            if !is_big_endian {
                record[..4].reverse();
            }
            file.extend(record);
        }
        file
    };
    let folder = Folder::new();
    folder.save("a", stamped(&[500, 503, 501, 504, 1_700_000_000]));
    folder.save("b", stamped(&[7, 9]));
    assert_eq!(
        seconds(&folder.path()),
        [0, 3, 3, 4, 86_404, 86_404, 86_406]
    );
}

#[test]
fn packets_keep_their_times_to_the_nanosecond_and_their_lengths() {
    let stamped = |magic: u32, stamps: &[(u32, u32, &[u8])]| {
        let mut file = [magic, 0x0004_0002, 0, 0, 65535, 101]
            .map(u32::to_le_bytes)
            .concat();
        for (second, fraction, payload) in stamps {
            let frame = tcp4(payload);
            file.extend(
                [*second, *fraction, frame.len() as u32, frame.len() as u32]
                    .map(u32::to_le_bytes)
                    .concat(),
            );
            file.extend(frame);
        }
        file
    };
    let folder = Folder::new();
    folder.save(
        "a",
        stamped(
            0xa1b2_c3d4,
            &[
                (9, 999_999, b"a"),
                (10, 4, b""),
                (10, 7, b"bc"),
                (8, 0, b"d"),
            ],
        ),
    );
    folder.save("b", stamped(0xa1b2_3c4d, &[(1, 5, b"e"), (1, 12, b"f")]));
    let spec = TrafficSpec::new(folder.path());
    let mut of_payloads = Vec::new();
    let mut note = |time: std::time::Duration| {
        of_payloads.push(time.as_nanos());
        true
    };
    spec.each_time(&mut note).unwrap();
    assert_eq!(of_payloads, [0, 8000, 8000, 8000, 8007]);
    let mut of_all = Vec::new();
    each_packet(&spec, &mut |_, sent| {
        of_all.push((
            sent.time.unwrap().as_nanos(),
            sent.ip_bytes.unwrap() as usize - tcp4(b"").len(),
        ))
    })
    .unwrap();
    assert_eq!(
        of_all,
        [
            (0, 1),
            (5000, 0),
            (8000, 2),
            (8000, 1),
            (8000, 1),
            (8007, 1)
        ]
    );
}

#[test]
fn pcapng_stamps_follow_their_interface() {
    let block = |kind: u32, body: &[u8]| {
        let len = (12 + body.len().next_multiple_of(4) as u32).to_le_bytes();
        let padding = vec![0; body.len().next_multiple_of(4) - body.len()];
        [&kind.to_le_bytes(), &len, body, &padding, &len].concat()
    };
    let interface = |options: &[u8]| block(1, &[&[101, 0, 0, 0, 0, 0, 0, 0], options].concat());
    let packet = |interface: u32, ticks: u64| {
        let len = tcp4(b"").len() as u32;
        let fields = [interface, (ticks >> 32) as u32, ticks as u32, len, len];
        block(
            6,
            &[fields.map(u32::to_le_bytes).as_flattened(), &tcp4(b"")].concat(),
        )
    };
    let file = [
        block(
            0x0a0d_0d0a,
            &[0x4d, 0x3c, 0x2b, 0x1a, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        ),
        interface(&[]),
        interface(&[2, 0, 1, 0, b'x', 0, 0, 0, 9, 0, 1, 0, 9, 0, 0, 0]),
        interface(&[
            9, 0, 1, 0, 0x8a, 0, 0, 0, 14, 0, 8, 0, 100, 0, 0, 0, 0, 0, 0, 0,
        ]),
        packet(0, 10_000_000),
        packet(1, 15_000_000_000),
        packet(2, 2048),
    ];
    assert_eq!(
        seconds(&Folder::new().save("file", file.concat())),
        [0, 5, 92]
    );
}

#[test]
fn headers_of_real_traffic_account_for_its_payloads() {
    let Some(data) = data() else { return };
    let source = data.join("traffic").display().to_string();
    let counts = TrafficSpec::new(&source)
        .inspect(&Default::default())
        .unwrap();
    let sent: u64 = headers(&source).iter().map(|h| u64::from(h.1)).sum();
    // Later fragments count only there, and what a snap length cut off only here.
    assert!(
        sent.abs_diff(counts.bytes) < counts.bytes / 1000,
        "{sent} {counts:?}"
    );
}

#[test]
fn generated_traffic_has_exactly_its_flows_and_its_skew() {
    let counts = |keys: &str| {
        let mut counts = HashMap::new();
        for (header, _) in headers(&format!("synthetic:flows,count=1000,packets=200000,{keys}")) {
            let client = match header {
                Header::V4(packet) => (4, packet.flow.source[0]),
                Header::V6(packet) => (6, packet.flow.source[1]),
            };
            *counts.entry(client).or_insert(0) += 1;
        }
        counts
    };
    // The first rank has the density's mass from 1 to 2: ln 2 / ln 1001 for a skew of 1.
    for (keys, top) in [
        ("skew=0", 200..280),
        ("skew=1", 19_400..20_600),
        ("skew=2", 98_500..100_600),
    ] {
        let counts = counts(keys);
        assert_eq!(counts.len(), 1000);
        assert!(top.contains(counts.values().max().unwrap()), "{keys}");
    }
    let in_v6 = counts("ipv6=0.25").keys().filter(|key| key.0 == 6).count();
    assert!((200..300).contains(&in_v6));
    assert_eq!(
        seconds("synthetic:flows,count=1,packets=4,seconds=8"),
        [0, 2, 4, 6]
    );
}

#[test]
fn rules_read_alike_however_they_are_typed_and_saved() {
    let typed = "# the web\nALLOW  tcp\tany * 10.0.0.0/8 80 - 443 # and more\ndrop 17 2001:DB8::1 53 any 0:65535\n\
                 @1.2.3.0/24\t0.0.0.0/0\t0 : 65535\t25 : 25\t0x06/0xFF\t0x1000/0x1000\t\n\
                 @0.0.0.0/0 0.0.0.0/0 0 : 65535 0 : 1023 0x00/0x00\n\
                 @::/0 ::/0 0 : 65535 0 : 65535 0x63/0xff DROP\n";
    let clean = "allow tcp any any 10.0.0.0/8 80-443\ndeny udp 2001:db8::1/128 53 any any\n\
                 allow tcp 1.2.3.0/24 any 0.0.0.0/0 25\ndeny any 0.0.0.0/0 any 0.0.0.0/0 0-1023\n\
                 deny 99 ::/0 any ::/0 any\n";
    for form in saved_forms(typed) {
        let read = rules(form).unwrap();
        assert_eq!(lines(&read), clean);
        assert_mentions(&read.warnings[0], "TCP flags");
    }
    for seed in 0..20 {
        let made = Rules::load(&PatternSpec::new(format!("synthetic:acl,seed={seed}"))).unwrap();
        assert_eq!(rules(lines(&made)).unwrap().list, made.list);
    }
}

#[test]
fn a_bad_rule_is_named_with_its_line() {
    for (line, part) in [
        ("allow tcp any any", "6 fields"),
        ("alow tcp any any any any", "did you mean `allow`"),
        ("allow tpc any any any any", "did you mean `tcp`"),
        ("allow 256 any any any any", "protocol"),
        ("allow tcp 10.0.0.0/33 any any any", "not an address"),
        ("allow tcp any 90-80 any any", "range of ports"),
        ("allow tcp any any any 65536", "range of ports"),
        ("allow tcp 10.0.0.1 any ::1 any", "IPv6"),
        (
            "@1.2.3.4/32 0.0.0.0/0 0 : 1 0 : 1 0x06/0x0F",
            "one protocol",
        ),
        ("@1.2.3.4/32 0.0.0.0/0 0 : 1", "@SOURCE"),
    ] {
        let error = rules(format!("deny any any any any any\n{line}\n")).unwrap_err();
        assert_mentions(&error, "acl:2: ");
        assert_mentions(&error, part);
    }
    assert_mentions(rules("# nothing\n").unwrap_err(), "no rules");
}

#[test]
fn flows_read_alike_from_any_spreadsheet() {
    let load = |text: &[u8]| SeriesSet::load(&TrafficSpec::new(Folder::new().save("flows", text)));
    let expected = SeriesSet(vec![
        Series {
            lengths: vec![740, -3000],
            label: Some("a, b".into()),
            capture: None,
        },
        Series {
            lengths: vec![5],
            ..Series::default()
        },
    ]);
    let texts = [
        "Label,len2,len1,len3\n\"a, b\",-3000,740,0\n,,5\n",
        "sep=;\nFlows, as captured\napp_name;length;val_000;val_001\na, b;9;740,0;-3000\n;;;\n;9; 5.0 ;0\n",
    ];
    for form in texts.into_iter().flat_map(saved_forms) {
        assert_eq!(load(&form).unwrap(), expected);
    }
    for (text, part) in [
        ("label,len1\nweb,0.25\n", "flows:2: len1"),
        ("label;len1\nweb;1.000\n", "flows:2: len1"),
        ("label,len1\na,b,1\n", "more cells"),
        ("label,len1,len3\n", "each once"),
        ("label,len1\n", "no flows"),
        ("label,len1\nweb,1\nTotal,1\n", "a total"),
    ] {
        assert_mentions(load(text.as_bytes()).unwrap_err(), part);
    }
    let made = SeriesSet::load(&TrafficSpec::new("synthetic:lengths,count=200")).unwrap();
    let mut text = Vec::new();
    made.write(&mut text).unwrap();
    assert_eq!(load(&text).unwrap(), made);
}

#[test]
fn a_capture_has_its_folder_as_label_and_its_flows_survive_an_export() {
    let folder = Folder::new();
    // The same 5-tuple in each.
    for (name, bytes) in [
        ("=1+1/a", 1),
        ("loose", 2),
        ("video/2024/a", 3),
        ("video/2024/b", 4),
    ] {
        folder.save(
            name,
            pcap(101, &[tcp4(&vec![0; bytes]), tcp4(b""), tcp4(b"x")]),
        );
    }
    let flows = FlowPackets::load(&TrafficSpec::new(folder.path()))
        .unwrap()
        .0
        .flows;
    let seen = flows.iter().map(|flow| {
        (
            flow.label.as_deref(),
            flow.capture.as_deref(),
            &flow.lengths[..],
        )
    });
    let expected = [
        (Some("=1+1"), Some("=1+1/a"), &[1, 1][..]),
        (None, None, &[2, 1]),
        (Some("2024"), Some("video/2024/a"), &[3, 1]),
        (Some("2024"), Some("video/2024/b"), &[4, 1]),
    ];
    assert_eq!(Vec::from_iter(seen), expected);

    let (flows, mut text) = (SeriesSet(flows), Vec::new());
    flows.write(&mut text).unwrap();
    assert!(String::from_utf8_lossy(&text).contains("\n'=1+1/a,'=1+1,1,1,0,"));
    assert_eq!(
        SeriesSet::load(&TrafficSpec::new(folder.save("flows.csv", text))).unwrap(),
        flows
    );
}
