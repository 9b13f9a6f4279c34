//! Any text as a size, and as the settings of a generator.
#![no_main]

use wattmatch_core::parse_size;
use wattmatch_datasets::{PatternSet, TrafficSpec};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(bytes) = parse_size(text) {
        assert_eq!(parse_size(&bytes.to_string()).unwrap(), bytes);
    }
    let spec = TrafficSpec::new(format!("synthetic:{text}"));
    assert!(spec.name().contains("synthetic"));
    if let Ok(mut reader) = spec.open(&PatternSet::default()) {
        assert!(reader.read(&mut [0; 4096]).unwrap().is_some());
    }
});
