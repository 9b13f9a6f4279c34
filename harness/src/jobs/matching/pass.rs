//! The timed region of the `match` job.

use std::time::{Duration, Instant};

use wattmatch_datasets::{Filled, MIN_BUFFER_BYTES, PatternSet, Segment, TrafficSpec};
use wattmatch_engines::Metric;
use wattmatch_engines::matching::{Answer, Matcher, Sink};
use wattmatch_results::{DataSet, Status};

use super::in_place;
use crate::jobs::traffic::Memory;
use crate::jobs::{Content, Failure, Held, Pass, held_bytes};

/// Large enough for a few of the GPU engines' chunks, small enough for a board.
const STREAM_BYTES: usize = 100_000_000;
/// The packets that a segment may have however little memory there is.
const MIN_PACKETS: u64 = 1 << 16;

/// Where a pass takes its segments from.
pub enum Segments<'a> {
    Held(&'a Held),
    Streamed {
        traffic: &'a TrafficSpec,
        described: &'a DataSet,
        patterns: &'a PatternSet,
        buffer: Memory,
        max_packets: usize,
    },
}

impl<'a> Segments<'a> {
    /// Reads `traffic` anew for each pass, within a quarter of `memory`.
    ///
    /// Bytes and packets' ends share that as they do in the whole of `described`. A segment ends
    /// early where its packets are smaller than that allows.
    pub fn streamed(
        traffic: &'a TrafficSpec,
        described: &'a DataSet,
        patterns: &'a PatternSet,
        memory: u64,
    ) -> Self {
        let room = memory / 4;
        let share = described.bytes as f64 / held_bytes(described) as f64;
        let size = ((room as f64 * share) as usize).clamp(MIN_BUFFER_BYTES, STREAM_BYTES);
        let packets = room.saturating_sub(size as u64) / Filled::BYTES_PER_PACKET;
        Self::Streamed {
            traffic,
            described,
            patterns,
            buffer: Box::new(vec![0; size]),
            max_packets: packets.clamp(MIN_PACKETS, STREAM_BYTES as u64) as usize,
        }
    }

    /// Streams through the matcher's own memory, if it reads that in place.
    pub fn stream_in_place(&mut self, matcher: &mut dyn Matcher) -> Result<(), Failure> {
        if let (Self::Streamed { buffer, .. }, Some(most)) = (self, matcher.in_place_bytes()) {
            *buffer = in_place::allocate(matcher, buffer.len().min(most))?;
        }
        Ok(())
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
                max_packets,
                ..
            } => traffic
                .open(patterns)?
                .with_max_packets(*max_packets)
                .read(buffer)?
                .map(|filled| matcher.metrics(filled.segment(buffer))),
        };
        Ok(first.unwrap_or_default())
    }

    pub fn each(
        &mut self,
        mut each: impl FnMut(Segment) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        match self {
            Self::Held(held) => held.segments().try_for_each(each),
            Self::Streamed {
                traffic,
                described,
                patterns,
                buffer,
                max_packets,
            } => {
                let mut reader = traffic.open(patterns)?.with_max_packets(*max_packets);
                // Any pass may be the one that finds the file changed.
                let mut content = Content::default();
                // The buffer is borrowed anew for each use, as a device's memory is then mapped anew.
                while let Some(filled) = reader.read(buffer)? {
                    let segment = filled.segment(buffer);
                    content.add(segment);
                    each(segment)?;
                }
                content.check(described)
            }
        }
    }
}

pub fn check(got: Answer, expected: Answer, judge: &str) -> Result<(), Failure> {
    if got == expected {
        return Ok(());
    }
    let reason = if got.matches == expected.matches {
        format!(
            "gave the right number of matches, {}, but other ids or offsets",
            got.matches
        )
    } else {
        format!(
            "gave {} matches where {judge} has {}",
            got.matches, expected.matches
        )
    };
    Err(Failure::Trial(Status::Wrong, reason))
}
