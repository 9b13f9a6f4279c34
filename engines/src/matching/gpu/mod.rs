//! What the engines on an OpenCL device share. Each implements [`Stages`], and runs them in a
//! [`Pipeline`].

mod chunk;
mod listing;
mod pipeline;

use wattmatch_datasets::{PatternSet, Segment};

pub(super) use chunk::{Chunk, Chunker};
pub(super) use listing::Listing;
pub(super) use pipeline::{Pipeline, Slot, Stages};

use super::launch::Launch;
use super::{Matcher, Sink};
use crate::opencl::{Device, Result};
use crate::{Breakdown, DeviceInfo, EngineError, HostMemory, Metric};

type Metrics = Box<dyn Fn(Segment) -> Vec<(Metric, f64)>>;

struct ChunkMatcher<S: Stages> {
    pipeline: Pipeline<S::State>,
    stages: S,
    chunker: Chunker,
    metrics: Metrics,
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
pub(super) fn chunk_matcher<S: for<'a> Stages<Job<'a> = Chunk<'a>> + 'static>(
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
    })
}

impl<S: for<'a> Stages<Job<'a> = Chunk<'a>>> Matcher for ChunkMatcher<S> {
    fn allocate(&mut self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(self.pipeline.allocate(bytes))
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<()> {
        let chunks = self.chunker.chunks(segment);
        self.pipeline.run(&mut self.stages, chunks, sink)
    }

    fn finish(&mut self, _sink: &mut Sink) -> Result<Breakdown> {
        self.chunker.end_pass();
        Ok(self.pipeline.take_breakdown())
    }

    fn metrics(&mut self, segment: Segment) -> Vec<(Metric, f64)> {
        (self.metrics)(segment)
    }
}
