//! Compiles for a device, and feeds it chunks, in place where it can.

use std::rc::Weak;

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::sieve::{self, MAX_WORKGROUP, PADDING, WORKING_BYTES};

use super::stages::{Job, Program, SlotState};
use super::tables::{LEAST_WINDOW_FILTER_BYTES, PAIR_FILTER_BYTES, Tables};
use super::tiling::Tiling;
use super::{METRICS, Settings};
use crate::matching::gpu::{self, Chunker, Pipeline};
use crate::matching::{Matcher, Pool, Sink};
use crate::opencl::{Buffer, Device, Kernel, Result, Shared};
use crate::{Breakdown, DeviceInfo, EngineError, HostMemory, Metric};

/// The most that a list grows to on a device with memory of its own.
const MAX_DISCRETE_LIST_BYTES: u64 = 256 << 20;

/// On such a device, a fourth chunk keeps the uploads going while a long list is downloaded.
const DISCRETE_DEPTH: u64 = 4;

/// Opens the device, and builds the kernel.
pub(super) fn open(settings: Settings, device: Option<&DeviceInfo>) -> Result<(Device, Kernel)> {
    let device = gpu::open(device, settings.launch)?;
    let local_bytes = device.info().limits.local_bytes;
    let needed = WORKING_BYTES + PAIR_FILTER_BYTES + LEAST_WINDOW_FILTER_BYTES;
    if local_bytes < needed as u64 {
        return Err(EngineError::Unsupported(format!(
            "needs {needed} bytes of local memory, but the device has {local_bytes}"
        )));
    }
    let workgroup = settings.launch.workgroup.min(MAX_WORKGROUP);
    let kernel = Kernel::new(&device, &sieve::match_kernel(), workgroup)?;
    Ok((device, kernel))
}

pub(super) struct SieveMatcher {
    pipeline: Pipeline<SlotState>,
    program: Program,
    chunker: Chunker,
    /// The memory that `allocate` gave out for the kernel to read in place.
    shared: Vec<Weak<Shared>>,
    metrics: [usize; 3],
}

impl SieveMatcher {
    pub fn new(
        device: &Device,
        kernel: Kernel,
        settings: Settings,
        patterns: &PatternSet,
    ) -> Result<Self> {
        let info = device.info();
        let filter_room = info.limits.local_bytes.min(1 << 20) as usize - WORKING_BYTES;
        let workgroup = kernel.workgroup();
        let tables = Tables::new(patterns, settings.filter_bytes, filter_room, workgroup);
        let shape = tables.shape;
        let [filters, heads, nodes, pieces] = tables.parts().map(|p| Buffer::constant(device, p));
        let table_bytes = tables.parts().iter().map(|part| part.len()).sum();
        let program = Program {
            kernel,
            tables: [filters?, heads?, nodes?, pieces?],
            shape,
            single_ids: tables.singles.ids,
            tiling: Tiling::new(workgroup, patterns.patterns().len(), shape.from_anchor),
            max_groups: info.compute_units.max(1) as usize * settings.groups,
            pool: Pool::new(settings.threads),
            packet_table: Vec::new(),
        };
        let mut launch = settings.launch;
        if !info.unified_memory {
            launch.map_memory = false;
            launch.depth = DISCRETE_DEPTH;
            launch.max_list_bytes = MAX_DISCRETE_LIST_BYTES.min(info.limits.global_bytes / 16);
        }
        Ok(Self {
            pipeline: Pipeline::new(device, launch, || Ok(SlotState::default()))?,
            program,
            chunker: Chunker::new(patterns, launch.chunk_bytes),
            shared: Vec::new(),
            metrics: [table_bytes, shape.window_filter_bytes, workgroup],
        })
    }

    /// Makes the next segment the start of a stream, while the pass and its times go on.
    pub fn end_stream(&mut self) {
        self.chunker.end_pass();
    }
}

impl Matcher for SieveMatcher {
    fn batch_bytes(&self) -> usize {
        self.pipeline.launch.batch_bytes()
    }

    fn allocate(&mut self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        let Some(most) = self.in_place_bytes() else {
            return Ok(self.pipeline.allocate(bytes));
        };
        if !(1..=most).contains(&bytes) {
            return Ok(None);
        }
        // To copy instead would measure something else than `map_memory` says.
        let memory = Shared::allocate(&self.pipeline.device, bytes, PADDING).map_err(|cause| {
            EngineError::Unsupported(format!(
                "the device cannot hold the traffic in place ({cause}); \
                 use less traffic, or map_memory=false"
            ))
        })?;
        self.shared.retain(|shared| shared.strong_count() > 0);
        self.shared.push(memory.downgrade());
        Ok(Some(Box::new(memory)))
    }

    fn in_place_bytes(&self) -> Option<usize> {
        let largest_buffer = self.pipeline.device.info().limits.allocation_bytes;
        let most = largest_buffer.saturating_sub(PADDING as u64);
        // The kernel's offsets are signed words.
        let most = most.min(Segment::MAX_BYTES as u64) as usize;
        self.pipeline.launch.map_memory.then_some(most)
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<()> {
        self.pipeline.expect(segment);
        let mut all = self.shared.iter().filter_map(Weak::upgrade);
        let shared = all.find(|shared| shared.offset_of(segment.bytes).is_some());
        let jobs = self.chunker.chunks(segment).map(|chunk| {
            // The chunk across two segments is a copy, and so lies elsewhere.
            let origin = shared.as_ref().and_then(|s| s.offset_of(chunk.bytes));
            Job {
                chunk,
                in_place: origin.and(shared.as_deref()).map(Shared::buffer),
                origin: origin.unwrap_or(0),
            }
        });
        self.pipeline.run(&mut self.program, jobs, sink)
    }

    fn finish(&mut self, _sink: &mut Sink) -> Result<Breakdown> {
        self.end_stream();
        Ok(self.pipeline.take_breakdown())
    }

    fn metrics(&mut self, _segment: Segment) -> Vec<(Metric, f64)> {
        let metrics = METRICS.into_iter().zip(self.metrics);
        metrics.map(|(name, n)| (name, n as f64)).collect()
    }
}
