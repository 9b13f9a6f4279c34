//! Sends batches of packets through the device.

mod batches;
mod delivery;
mod program;
mod slot;

use std::rc::Rc;
use std::time::{Duration, Instant};

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::dfa::Variant;

use super::build::Dfas;
use super::{PLACES, launch_of};
use crate::matching::{Compiler, Matcher, Sink, gpu};
use crate::opencl::{Device, Scope, Times, pinned};
use crate::{Breakdown, Config, DeviceInfo, EngineError, HostMemory};
use batches::{Cutter, Packets};
use program::Program;
use slot::Slot;

/// Bounds the states that a launch sends back, at 8 bytes each.
const MOST_WORK_ITEMS: usize = 1 << 22;

pub(super) fn setup(
    config: &Config,
    device: Option<&DeviceInfo>,
) -> Result<Box<dyn Compiler>, EngineError> {
    let launch = launch_of(config)?;
    let device = gpu::open(device, launch)?;
    let memory = config.text("memory")?;
    let variant = Variant {
        fetch: config
            .text("fetch")?
            .parse()
            .expect("the choices are numbers"),
        packets_in_texture: config.text("packet_memory")? == "texture",
        place: PLACES
            .iter()
            .find(|(name, _)| *name == memory)
            .expect("it was checked")
            .1,
        entry_bytes: 2,
    };
    let max_states = config.integer("max_states")? as usize;
    let mut cutter = Cutter {
        batch_bytes: launch.chunk_bytes,
        bucket_bytes: config.integer("bucket_bytes")? as usize,
        in_buckets: config.text("layout")? == "buckets",
        most_packets: 0,
    };
    // Most sets take this variant, which is thus built in this phase.
    Program::kernel(&device, variant, launch.workgroup)?;
    Ok(Box::new(move |patterns: &PatternSet| {
        let dfas = Dfas::new(patterns, max_states)?;
        let count = dfas.tables.len();
        cutter.most_packets = (MOST_WORK_ITEMS / count.max(1)).max(1);
        let program = Rc::new(Program::new(&device, dfas, variant, launch.workgroup)?);
        let slots =
            (0..if launch.overlap { 3 } else { 1 }).map(|_| Slot::new(&device, program.clone()));
        Ok(Box::new(DfaMatcher {
            slots: slots.collect::<Result<_, _>>()?,
            device,
            program,
            cutter,
            carried: vec![0; count],
            end: 0,
            latencies: Vec::new(),
            last_latency: None,
        }) as Box<dyn Matcher>)
    }))
}

struct DfaMatcher {
    device: Device,
    program: Rc<Program>,
    cutter: Cutter,
    slots: Vec<Slot>,
    /// Each DFA's state where the stream has been delivered up to, and where the stream has got to.
    carried: Vec<u32>,
    end: u64,
    /// For each batch of this pass, from its packing to its last match; and the last pass's mean.
    latencies: Vec<Duration>,
    last_latency: Option<Duration>,
}

impl Matcher for DfaMatcher {
    fn allocate(&mut self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>, EngineError> {
        Ok(pinned(&self.device, bytes))
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        self.end = segment.base + segment.bytes.len() as u64;
        if self.carried.is_empty() {
            return Ok(());
        }
        let mut batches = self.cutter.batches(segment);
        let count = self.slots.len();
        Scope::run(|scope| {
            let mut held: Vec<Option<(Packets, Instant)>> = vec![None; count];
            for newest in (0..count).cycle() {
                held[newest] = batches.next().map(|batch| (batch, Instant::now()));
                match held[newest] {
                    Some((batch, _)) => self.slots[newest].submit(batch, &self.carried, scope)?,
                    None if held.iter().all(Option::is_none) => break,
                    None => {}
                }
                let oldest = (newest + 1) % count;
                if let Some((batch, since)) = held[oldest].take() {
                    self.slots[oldest].deliver(batch, &mut self.carried, sink)?;
                    self.latencies.push(since.elapsed());
                }
            }
            Ok(())
        })
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.program
            .dfas
            .end_stream(&mut self.carried, self.end, sink);
        let batches = self.latencies.len() as u32;
        self.last_latency = self
            .latencies
            .drain(..)
            .sum::<Duration>()
            .checked_div(batches);
        let times = Vec::from_iter(self.slots.iter_mut().map(Slot::take_times));
        Ok(Times::breakdown(&times, self.slots.len() > 1))
    }

    fn figures(&mut self, _segment: Segment) -> Vec<(String, f64)> {
        let mut figures = self
            .program
            .dfas
            .figures(self.program.variant.entry_bytes as usize);
        let latency = self.last_latency.map(|mean| mean.as_secs_f64() * 1e3);
        figures.extend(latency.map(|ms| ("batch_latency_ms".into(), ms)));
        figures
    }
}
