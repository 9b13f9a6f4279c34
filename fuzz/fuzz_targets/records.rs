//! Any bytes as a CSV file of numbers, which must pack into whole records.
#![no_main]

use wattmatch_datasets::{PatternSet, TrafficSpec, View};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (_file, path) = wattmatch_fuzz::saved(bytes);
    let spec = TrafficSpec {
        view: Some(View::Records),
        ..TrafficSpec::new(path)
    };
    if let Ok(mut reader) = spec.open(&PatternSet::default()) {
        let filled = reader.read(&mut vec![0; 1 << 20]).unwrap().unwrap();
        assert!(filled.len == 1 << 20 || filled.len.is_multiple_of(reader.record_bytes().unwrap()));
    }
});
