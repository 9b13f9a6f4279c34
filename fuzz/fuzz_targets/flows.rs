//! Any bytes as filter rules, which must survive being written, and as a CSV file of flows.
#![no_main]

use wattmatch_datasets::flows::{Rules, SeriesSet};
use wattmatch_datasets::{PatternSpec, TrafficSpec};
use wattmatch_fuzz::saved;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (_file, path) = saved(bytes);
    drop(SeriesSet::load(&TrafficSpec::new(&path)));
    if let Ok(rules) = Rules::load(&PatternSpec::new(path)) {
        let text: String = rules.list.iter().map(|rule| format!("{rule}\n")).collect();
        let (_file, path) = saved(text.as_bytes());
        assert_eq!(
            Rules::load(&PatternSpec::new(path)).unwrap().list,
            rules.list
        );
    }
});
