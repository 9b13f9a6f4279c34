//! Real rules on real traffic, from the folder in `WATTMATCH_DATA`.

use std::fs;
use std::path::Path;

use wattmatch_datasets::{PatternSpec, Segment, TrafficSpec};
use wattmatch_engines::matching::{Answer, Matcher, Sink, reference};
use wattmatch_testing::data;

use crate::support::Subject;

pub fn answer(mut matcher: Box<dyn Matcher>, traffic: &[u8]) -> Answer {
    const SEGMENT_BYTES: usize = 13_000_001;
    let mut sink = Sink::new();
    for (bytes, base) in traffic
        .chunks(SEGMENT_BYTES)
        .zip((0..).step_by(SEGMENT_BYTES))
    {
        let segment = Segment {
            bytes,
            base,
            packet_ends: None,
        };
        matcher.scan(segment, &mut sink).unwrap();
    }
    matcher.finish(&mut sink).unwrap();
    sink.answer()
}

pub fn traffic(data: &Path) -> Vec<u8> {
    let spec = TrafficSpec::new(data.join("traffic").display().to_string());
    let mut reader = spec.open(&Default::default()).unwrap();
    let (mut buffer, mut traffic) = (vec![0; 4 << 20], Vec::new());
    while let Some(filled) = reader.read(&mut buffer).unwrap() {
        traffic.extend(filled.segment(&buffer).bytes);
    }
    traffic
}

#[test]
fn every_engine_gives_the_expected_matches() {
    let Some(data) = data() else { return };
    let path = |name: &str| data.join(name).display().to_string();
    let traffic = traffic(&data);
    let table = fs::read_to_string(path("with-icmp/expected-matches.tsv")).unwrap();
    assert!(table.lines().count() > 1);
    for row in table.lines().skip(1) {
        let (name, numbers) = row.split_once('\t').unwrap();
        let numbers: Vec<u64> = numbers.split('\t').map(|n| n.parse().unwrap()).collect();
        let patterns = PatternSpec::new(path(&format!("patterns/{name}")))
            .load()
            .unwrap()
            .set;
        let expected = answer(reference(&patterns), &traffic);
        let (count, bytes) = (patterns.patterns().len() as u64, traffic.len() as u64);
        assert_eq!(
            numbers,
            [count, bytes, expected.matches, expected.end_sum],
            "{name}"
        );
        for subject in Subject::all() {
            let subject = subject.with("map_memory=true granularity=40 overlap=true threads=2");
            // A pass for each of 16,000 patterns over all of it would take minutes.
            let (traffic, expected) = match subject.engine.info().name.as_str() {
                "boyer-moore" => (
                    &traffic[..20_000],
                    answer(reference(&patterns), &traffic[..20_000]),
                ),
                _ => (&traffic[..], expected),
            };
            let found = answer(subject.try_compile(&patterns).unwrap(), traffic);
            assert_eq!(found, expected, "{subject} on {name}");
        }
    }
}
