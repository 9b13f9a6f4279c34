//! Any bytes as a capture. The reader must hand out what inspection counts.
#![no_main]

use std::sync::Mutex;

use wattmatch_datasets::flows::each_header;
use wattmatch_datasets::{MIN_BUFFER_BYTES, PatternSet, TrafficSpec, View};
use wattmatch_fuzz::saved;

static BUFFER: Mutex<[u8; MIN_BUFFER_BYTES]> = Mutex::new([0; MIN_BUFFER_BYTES]);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (_file, path) = saved(bytes);
    drop(each_header(&TrafficSpec::new(&path), &mut |_, _| {}));
    drop(TrafficSpec::new(&path).each_time(&mut |_| true));
    for view in [View::Packets, View::Streams] {
        let spec = TrafficSpec {
            view: Some(view),
            ..TrafficSpec::new(&path)
        };
        let none = PatternSet::default();
        let Ok(summary) = spec.inspect(&none) else {
            return;
        };
        let mut bytes = 0;
        if let Ok(mut reader) = spec.open(&none) {
            while let Some(filled) = reader.read(&mut *BUFFER.lock().unwrap()).unwrap() {
                bytes += filled.len as u64;
            }
        }
        // Only streams drop what was sent twice.
        let sent = summary.capture.unwrap().payload_bytes;
        assert!(bytes == summary.bytes && (bytes == sent || view == View::Streams && bytes < sent));
    }
});
