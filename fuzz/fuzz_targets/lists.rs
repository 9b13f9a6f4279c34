//! Any bytes as a pattern source: lists, encodings, compression and archives.
#![no_main]

use wattmatch_datasets::PatternSpec;
use wattmatch_fuzz::{check_patterns, saved};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (_file, path) = saved(bytes);
    check_patterns(&PatternSpec::new(path));
});
