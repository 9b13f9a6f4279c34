//! Sends batches of packets through the device.

mod batches;
mod delivery;
mod program;
mod stages;

use std::time::Duration;

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::dfa::{Place, Variant};

use super::PLACES;
use super::build::Dfas;
use crate::matching::gpu::{self, Pipeline};
use crate::matching::launch::Launch;
use crate::matching::{Compiler, Matcher, Pool, Sink};
use crate::opencl::{Device, Result};
use crate::{Breakdown, Config, DeviceInfo, HostMemory, Metric};
use batches::Batcher;
use delivery::THREAD_PIECES;
use program::Program;
use stages::{Host, Scan, SlotState};

/// Bounds the states that a launch sends back, at 8 bytes each.
const MAX_WORK_ITEMS: usize = 1 << 22;

/// The bytes from which `dfa-gpu` guesses the state of a piece of a stream.
const LEAD_BYTES: usize = 64;
/// The DFAs of expressions with no trigger remember far back, so their pieces of a stream are long,
/// and a quarter as much again goes to guessing.
const LONG_PIECE_BYTES: usize = 8 << 10;

pub(super) fn setup(config: &Config, device: Option<&DeviceInfo>) -> Result<Box<dyn Compiler>> {
    let launch = Launch::background(config)?;
    let device = gpu::open(device, launch)?;
    let memory = config.text("memory")?;
    let place = PLACES.iter().find(|(name, _)| *name == memory);
    let fetch = config.text("fetch")?.parse();
    let variant = Variant {
        fetch: fetch.expect("the choices are numbers"),
        packets_in_texture: config.text("packet_memory")? == "texture",
        place: place.expect("the configuration is complete").1,
        entry_bytes: 2,
    };
    let max_states = config.integer("max_states")? as usize;
    let batcher = Batcher {
        batch_bytes: launch.chunk_bytes,
        bucket_bytes: config.integer("bucket_bytes")? as usize,
        in_buckets: config.text("layout")? == "buckets",
        max_packets: 0,
    };
    // Most sets have entries of two bytes. Building that kernel now keeps it out of compiling.
    Program::kernel(&device, variant, launch.workgroup)?;
    Ok(Box::new(move |patterns: &PatternSet| {
        let dfas = Dfas::new(patterns, max_states)?;
        let host = Host {
            lead: LEAD_BYTES,
            pool: Pool::new(1),
        };
        let matcher = DfaMatcher::new(&device, launch, variant, batcher, host, dfas)?;
        Ok(Box::new(matcher) as Box<dyn Matcher>)
    }))
}

pub(in crate::matching) struct DfaMatcher {
    pipeline: Pipeline<SlotState>,
    program: Program,
    batcher: Batcher,
    host: Host,
    /// Each DFA's state at the end of the stream so far.
    carried: Vec<u32>,
    /// The offset of that end.
    end: u64,
    /// For each batch of this pass, the time from its upload to its last match.
    latencies: Vec<Duration>,
    /// Their mean in the last pass.
    last_latency: Option<Duration>,
}

impl DfaMatcher {
    fn new(
        device: &Device,
        launch: Launch,
        variant: Variant,
        batcher: Batcher,
        host: Host,
        dfas: Dfas,
    ) -> Result<Self> {
        let count = dfas.tables.len();
        Ok(Self {
            program: Program::new(device, dfas, variant, launch.workgroup)?,
            pipeline: Pipeline::new(device, launch, || SlotState::new(device))?,
            batcher: Batcher {
                max_packets: (MAX_WORK_ITEMS / count.max(1)).max(1),
                ..batcher
            },
            host,
            carried: vec![0; count],
            end: 0,
            latencies: Vec::new(),
            last_latency: None,
        })
    }

    /// The DFAs that `sieve-gpu` leaves to this engine, on the device that it has open.
    pub fn beside(
        device: &Device,
        launch: Launch,
        patterns: &PatternSet,
        max_states: usize,
        threads: usize,
    ) -> Result<Self> {
        let piece_bytes = LONG_PIECE_BYTES.min(launch.chunk_bytes.div_ceil(THREAD_PIECES));
        let host = Host {
            lead: piece_bytes / 4,
            pool: Pool::new(threads),
        };
        let variant = Variant {
            fetch: 16,
            packets_in_texture: false,
            place: Place::Global,
            entry_bytes: 2,
        };
        let batcher = Batcher {
            batch_bytes: launch.chunk_bytes,
            bucket_bytes: piece_bytes,
            in_buckets: false,
            max_packets: 0,
        };
        let launch = Launch {
            map_memory: false,
            ..launch
        };
        Self::new(
            device,
            launch,
            variant,
            batcher,
            host,
            Dfas::new(patterns, max_states)?,
        )
    }

    pub fn count(&self) -> usize {
        self.carried.len()
    }

    pub fn table_bytes(&self) -> usize {
        let tables = self.program.dfas.tables.iter();
        let entries: usize = tables.map(|table| table.next.len()).sum();
        entries * self.program.variant.entry_bytes as usize
    }
}

impl Matcher for DfaMatcher {
    fn batch_bytes(&self) -> usize {
        self.pipeline.launch.batch_bytes()
    }

    fn allocate(&mut self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(self.pipeline.allocate(bytes))
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<()> {
        self.end = segment.base + segment.bytes.len() as u64;
        if self.carried.is_empty() {
            return Ok(());
        }
        let mut scan = Scan {
            program: &self.program,
            carried: &mut self.carried,
            latencies: &mut self.latencies,
            host: &self.host,
        };
        let batches = self.batcher.batches(segment);
        self.pipeline.run(&mut scan, batches, sink)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown> {
        let dfas = &self.program.dfas;
        dfas.end_stream(&mut self.carried, self.end, sink);
        let batches = self.latencies.len() as u32;
        let total: Duration = self.latencies.drain(..).sum();
        self.last_latency = total.checked_div(batches);
        Ok(self.pipeline.take_breakdown())
    }

    fn metrics(&mut self, _segment: Segment) -> Vec<(Metric, f64)> {
        let mut metrics = self
            .program
            .dfas
            .metrics(self.program.variant.entry_bytes as usize);
        let latency = self.last_latency.map(|mean| mean.as_secs_f64() * 1e3);
        metrics.extend(latency.map(|ms| (super::BATCH_LATENCY_MS, ms)));
        metrics.push(gpu::workgroup_used(&self.program.kernel));
        metrics
    }
}
