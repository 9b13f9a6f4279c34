//! What the engines on an OpenCL device share. Each implements [`Stages`], and runs them in a
//! [`Pipeline`].

mod budget;
mod chunk;
mod listing;
mod pipeline;

use wattmatch_datasets::{PatternSet, Segment};

pub(super) use chunk::{Chunk, Chunker};
pub(super) use listing::Listing;
pub(super) use pipeline::{Pipeline, Slot, Stages};

use super::launch::Launch;
use super::{Matcher, Sink};
use crate::metrics::WORKGROUP_USED;
use crate::opencl::{Device, Kernel, Result};
use crate::{Breakdown, DeviceInfo, EngineError, HostMemory, Metric};

type Metrics = Box<dyn Fn(Segment) -> Vec<(Metric, f64)>>;

/// The stages of an engine whose jobs are chunks.
pub(super) trait ChunkStages: for<'a> Stages<Job<'a> = Chunk<'a>> {
    /// Whether all its copies may go on in the background. See [`Pipeline::expect`].
    const TAKES_BRIEF_JOBS: bool = false;

    fn kernel(&self) -> &Kernel;

    /// Whether the driver copies straight from the input, which is then faster if it is pinned.
    fn uploads_from_input(&self) -> bool {
        true
    }

    /// Closes a pass's own counts, and gives the metrics that follow from them.
    fn end_pass(&mut self) -> Vec<(Metric, f64)> {
        Vec::new()
    }
}

struct ChunkMatcher<S: Stages> {
    pipeline: Pipeline<S::State>,
    stages: S,
    chunker: Chunker,
    metrics: Metrics,
    of_last_pass: Vec<(Metric, f64)>,
}

pub(super) fn workgroup_used(kernel: &Kernel) -> (Metric, f64) {
    (WORKGROUP_USED, kernel.workgroup() as f64)
}

/// Opens the device, unless a chunk cannot fit on it.
pub(super) fn open(device: Option<&DeviceInfo>, launch: Launch) -> Result<Device> {
    let device = Device::open(device)?;
    let limit = device.info().limits.allocation_bytes;
    if launch.chunk_bytes as u64 > limit {
        return Err(EngineError::Unsupported(format!(
            "chunk_mb is too large: the device's largest buffer is {} MB",
            limit as f64 / 1e6
        )));
    }
    Ok(device)
}

/// A matcher that takes its input through `stages` in chunks.
pub(super) fn chunk_matcher<S: ChunkStages + 'static>(
    pipeline: Pipeline<S::State>,
    stages: S,
    patterns: &PatternSet,
    metrics: Metrics,
) -> Box<dyn Matcher> {
    Box::new(ChunkMatcher {
        chunker: Chunker::new(patterns, pipeline.launch.chunk_bytes),
        pipeline,
        stages,
        metrics,
        of_last_pass: Vec::new(),
    })
}

impl<S: ChunkStages> Matcher for ChunkMatcher<S> {
    fn batch_bytes(&self) -> usize {
        self.pipeline.launch.batch_bytes()
    }

    fn allocate(&mut self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        let helps = self.stages.uploads_from_input();
        Ok(helps.then(|| self.pipeline.allocate(bytes)).flatten())
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<()> {
        if S::TAKES_BRIEF_JOBS {
            self.pipeline.expect(segment);
        }
        let chunks = self.chunker.chunks(segment);
        self.pipeline.run(&mut self.stages, chunks, sink)
    }

    fn finish(&mut self, _sink: &mut Sink) -> Result<Breakdown> {
        self.chunker.end_pass();
        self.of_last_pass = self.stages.end_pass();
        Ok(self.pipeline.take_breakdown())
    }

    fn metrics(&mut self, segment: Segment) -> Vec<(Metric, f64)> {
        let mut metrics = (self.metrics)(segment);
        metrics.push(workgroup_used(self.stages.kernel()));
        metrics.extend(self.of_last_pass.iter().cloned());
        metrics
    }
}
