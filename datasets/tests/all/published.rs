//! Real rules and captures, against the counts of independent readers.

use std::path::Path;

use wattmatch_datasets::{PatternSet, PatternSpec, Select, TrafficSpec};
use wattmatch_testing::data;

use crate::support::{matches, read_all};

/// The rows of a table of expected counts: the path of a file in `folder`, and its numbers.
fn expected(data: &Path, table: &str, folder: &str) -> Vec<(String, Vec<u64>)> {
    let text = std::fs::read_to_string(data.join("with-icmp").join(table)).unwrap();
    let row = |line: &str| {
        let mut cells = line.split('\t');
        let path = data.join(folder).join(cells.next().unwrap());
        let numbers = cells.map(|cell| cell.parse().unwrap());
        (path.display().to_string(), numbers.collect())
    };
    let rows: Vec<_> = text.lines().skip(1).map(row).collect();
    assert!(!rows.is_empty());
    rows
}

fn traffic(data: &Path) -> Vec<u8> {
    let spec = TrafficSpec::new(data.join("traffic").display().to_string());
    read_all(&spec, &PatternSet::default())
}

#[test]
fn captures_have_the_expected_payloads() {
    let Some(data) = data() else { return };
    for (path, numbers) in expected(&data, "expected-captures.tsv", "captures") {
        let summary = TrafficSpec::new(&path).inspect(&PatternSet::default());
        let counts = summary.unwrap().capture.unwrap();
        let found = [counts.packets, counts.payload_packets, counts.payload_bytes];
        assert_eq!(found[..], numbers, "{path}");
    }
}

#[test]
fn rules_give_the_expected_patterns_and_matches() {
    let Some(data) = data() else { return };
    let traffic = traffic(&data);
    for (path, numbers) in expected(&data, "expected-rules.tsv", "rules") {
        let mut spec = PatternSpec::new(&path);
        spec.strict = true;
        let fast = spec.load().unwrap();
        assert_eq!(fast.warnings, [""; 0]);
        spec.select = Some(Select::All);
        let all = spec.load().unwrap();
        let (count, end_sum) = matches(&fast.set, &traffic);
        let [fast_count, all_count] =
            [&fast, &all].map(|loaded| loaded.set.patterns().len() as u64);
        let found = [fast.counts.rules, fast_count, all_count, count, end_sum];
        assert_eq!(found[..], numbers, "{path}");
    }
}

#[test]
fn pattern_lists_give_the_expected_matches() {
    let Some(data) = data() else { return };
    let traffic = traffic(&data);
    for (path, numbers) in expected(&data, "expected-matches.tsv", "patterns") {
        let loaded = PatternSpec::new(&path).load().unwrap();
        assert_eq!(loaded.warnings, [""; 0]);
        let (count, end_sum) = matches(&loaded.set, &traffic);
        let patterns = loaded.set.patterns().len() as u64;
        assert_eq!(
            [patterns, traffic.len() as u64, count, end_sum][..],
            numbers,
            "{path}"
        );
    }
}
