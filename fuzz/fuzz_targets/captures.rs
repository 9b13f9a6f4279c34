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
    let spec = TrafficSpec {
        view: Some(View::Packets),
        ..TrafficSpec::new(path)
    };
    let none = PatternSet::default();
    let Ok(summary) = spec.inspect(&none) else {
        return;
    };
    let (mut packets, mut payload_bytes) = (0, 0);
    if let Ok(mut reader) = spec.open(&none) {
        while let Some(filled) = reader.read(&mut *BUFFER.lock().unwrap()).unwrap() {
            packets += filled.packet_ends.unwrap().len() as u64;
            payload_bytes += filled.len as u64;
        }
    }
    let counts = summary.capture.unwrap();
    assert_eq!(
        (packets, payload_bytes),
        (counts.payload_packets, counts.payload_bytes)
    );
});
