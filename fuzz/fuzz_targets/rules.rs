//! Any bytes after one good rule, so that they all reach the rule parser.
#![no_main]

use wattmatch_datasets::{PatternSpec, Select};
use wattmatch_fuzz::{check_patterns, saved};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (_file, path) = saved(&[b"alert http (content:\"first\";)\n", bytes].concat());
    let is_set = |bit: usize| bytes.len() >> bit & 1 == 1;
    check_patterns(&PatternSpec {
        select: is_set(0).then_some(Select::All),
        disabled: is_set(1),
        http_only: is_set(2),
        ..PatternSpec::new(path)
    });
});
