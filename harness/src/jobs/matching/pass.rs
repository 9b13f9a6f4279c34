//! The timed region of the `match` job.

use std::time::{Duration, Instant};

use wattmatch_datasets::{PatternSet, Segment, TrafficSpec};
use wattmatch_engines::Metric;
use wattmatch_engines::matching::{Matcher, Sink};

use crate::jobs::{Failure, Held, Pass, stream};

/// Large enough for a few of the GPU engines' chunks, small enough for a board.
const STREAM_BYTES: usize = 100_000_000;

/// Where a pass takes its segments from.
pub enum Segments<'a> {
    Held(&'a Held),
    Streamed {
        traffic: &'a TrafficSpec,
        patterns: &'a PatternSet,
        buffer: Vec<u8>,
    },
}

impl<'a> Segments<'a> {
    /// Reads `traffic` anew for each pass, within a quarter of `memory`.
    pub fn streamed(traffic: &'a TrafficSpec, patterns: &'a PatternSet, memory: u64) -> Self {
        let size = (memory / 4).min(STREAM_BYTES as u64) as usize;
        Self::Streamed {
            traffic,
            patterns,
            buffer: vec![0; size.max(wattmatch_datasets::MIN_BUFFER_BYTES)],
        }
    }

    /// Gives `matcher` the traffic for good, if that is one segment. Says whether it took it.
    pub fn hand_over(&self, matcher: &mut dyn Matcher) -> Result<bool, Failure> {
        match self.whole() {
            Some(segment) => Ok(matcher.load(segment, true)?),
            None => Ok(false),
        }
    }

    fn whole(&self) -> Option<Segment<'a>> {
        let Self::Held(held) = self else { return None };
        let mut segments = held.segments();
        segments.next().filter(|_| segments.next().is_none())
    }

    /// Runs `matcher` over all the traffic into `sink`. The clock stops while a segment loads.
    pub fn pass(&mut self, matcher: &mut dyn Matcher, sink: &mut Sink) -> Result<Pass, Failure> {
        let mut total = Duration::ZERO;
        let whole = self.whole().is_some();
        let mut interrupted = false;
        self.each(|segment| {
            interrupted |= !whole && matcher.load(segment, false)?;
            let start = Instant::now();
            matcher.scan(segment, sink)?;
            total += start.elapsed();
            Ok(())
        })?;
        let start = Instant::now();
        let parts = matcher.finish(sink)?;
        total += start.elapsed();
        Ok(Pass {
            total,
            parts,
            interrupted: interrupted || matches!(self, Self::Streamed { .. }),
        })
    }

    /// The engine's own metrics, from the first segment.
    pub fn metrics(&mut self, matcher: &mut dyn Matcher) -> Result<Vec<(Metric, f64)>, Failure> {
        let first = match self {
            Self::Held(held) => held
                .segments()
                .next()
                .map(|segment| matcher.metrics(segment)),
            Self::Streamed {
                traffic,
                patterns,
                buffer,
            } => traffic
                .open(patterns)?
                .read(buffer)?
                .map(|filled| matcher.metrics(filled.segment(buffer))),
        };
        Ok(first.unwrap_or_default())
    }

    fn each(&mut self, each: impl FnMut(Segment) -> Result<(), Failure>) -> Result<(), Failure> {
        match self {
            Self::Held(held) => held.segments().try_for_each(each),
            Self::Streamed {
                traffic,
                patterns,
                buffer,
            } => stream(&mut traffic.open(patterns)?, buffer, each),
        }
    }
}
