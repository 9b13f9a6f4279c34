use std::ops::Range;

use wattmatch_datasets::{PatternSet, PatternSpec, TrafficSpec};
use wattmatch_engines::matching::{self, Compiler, Sink, reference};
use wattmatch_engines::{Breakdown, Config, DeviceInfo, EngineError, EngineInfo, HostMemory};

use super::super::workload::Matching;
use super::*;
use crate::jobs::{Engine, Inputs, Schedule, Stopwatch, Task, Workload};

/// An engine with buffers of at most this size, which fails on input that lies outside them.
struct InPlace(usize);

struct InPlaceMatcher {
    largest: usize,
    buffers: Vec<Range<*const u8>>,
    matcher: Box<dyn Matcher>,
}

impl matching::Engine for InPlace {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "in-place".into(),
            summary: String::new(),
            parameters: Vec::new(),
            uses_device: false,
            metrics: Vec::new(),
        }
    }

    fn setup(&self, _: &Config, _: Option<&DeviceInfo>) -> Result<Box<dyn Compiler>, EngineError> {
        let largest = self.0;
        Ok(Box::new(move |patterns: &PatternSet| {
            Ok(Box::new(InPlaceMatcher {
                largest,
                buffers: Vec::new(),
                matcher: reference(patterns),
            }) as Box<dyn Matcher>)
        }))
    }
}

impl Matcher for InPlaceMatcher {
    fn in_place_bytes(&self) -> Option<usize> {
        Some(self.largest)
    }

    fn allocate(&mut self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>, EngineError> {
        Ok((bytes <= self.largest).then(|| {
            let memory = vec![0; bytes];
            self.buffers.push(memory.as_ptr_range());
            Box::new(memory) as _
        }))
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        let start = segment.bytes.as_ptr();
        assert!(self.buffers.iter().any(|buffer| buffer.contains(&start)));
        self.matcher.scan(segment, sink)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.matcher.finish(sink)
    }
}

#[test]
fn traffic_stays_in_place_above_the_largest_buffer_with_no_room_for_a_copy_and_when_streamed() {
    let inputs = Inputs {
        patterns: PatternSpec::new("synthetic:rules,count=50"),
        traffic: TrafficSpec::new("synthetic:http,size=3MB"),
    };
    for (largest, memory, streamed) in [
        (8_000_000, 100_000_000, false),
        (1_100_000, 100_000_000, false),
        (8_000_000, 5_000_000, false),
        (1_100_000, 2_000_000, true),
    ] {
        let mut workload = Matching::new(memory);
        let description = workload.describe(&inputs).unwrap();
        assert_eq!(description.streamed, streamed);
        let task = Task {
            engine: "in-place".into(),
            config: Config::default(),
            device: None,
            inputs: inputs.clone(),
            reference: serde_json::Value::Null,
            description,
        };
        let engine = Engine::new(Box::new(InPlace(largest)) as super::super::Engine);
        let schedule = Schedule {
            passes: 1,
            ..Schedule::default()
        };
        let outcome = workload.sample(&engine, &task, &mut Stopwatch::new(schedule, &[], false));

        let set = inputs.patterns.load().unwrap().set;
        let (mut whole, mut sink) = (reference(&set), Sink::new());
        let held = Held::load(&mut inputs.traffic.open(&set).unwrap(), 3_000_000).unwrap();
        for segment in held.segments() {
            whole.scan(segment, &mut sink).unwrap();
        }
        assert_eq!(outcome.unwrap().answer, serde_json::json!(sink.answer()));
    }
}
