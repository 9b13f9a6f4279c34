use std::path::PathBuf;

use aho_corasick::AhoCorasick;
use wattmatch_datasets::{MIN_BUFFER_BYTES, PatternSet, TrafficSpec};

/// The folder of real data, or `None` after saying that the test is skipped.
pub fn real_data() -> Option<PathBuf> {
    let folder = std::env::var_os("WATTMATCH_DATA").map(PathBuf::from);
    // Cargo runs tests in the crate's folder, and users name the data from the workspace's.
    let folder = folder.map(|folder| PathBuf::from("..").join(folder));
    if folder.is_none() {
        assert!(std::env::var_os("CI").is_none(), "CI needs WATTMATCH_DATA");
        eprintln!("skipped: WATTMATCH_DATA is not set");
    }
    folder
}

pub fn read_all(spec: &TrafficSpec, patterns: &PatternSet) -> Vec<u8> {
    let mut reader = spec.open(patterns).unwrap();
    let mut buffer = vec![0; MIN_BUFFER_BYTES];
    let mut all = Vec::new();
    while let Some(filled) = reader.read(&mut buffer).unwrap() {
        assert_eq!(filled.base, all.len() as u64);
        all.extend_from_slice(filled.segment(&buffer).bytes);
    }
    all
}

/// The number of matches, and the sum of their ends.
pub fn matches(set: &PatternSet, bytes: &[u8]) -> (u64, u64) {
    let (mut count, mut end_sum) = (0, 0);
    for nocase in [false, true] {
        let patterns = set.patterns().iter().filter(|p| p.nocase() == nocase);
        let automaton = AhoCorasick::builder()
            .ascii_case_insensitive(nocase)
            .build(patterns.map(|pattern| pattern.bytes()))
            .unwrap();
        for found in automaton.find_overlapping_iter(bytes) {
            count += 1;
            end_sum += found.end() as u64;
        }
    }
    (count, end_sum)
}
