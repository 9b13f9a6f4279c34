//! Threads for an engine of regular expressions.
//!
//! A match may be of any length, so a stream cannot be cut into pieces. Threads therefore share out
//! packets, with one set of tables, but a stream's expressions, each part compiled by itself.

use std::ops::Range;

use wattmatch_datasets::{PatternSet, Segment};

use super::cpu::PIECES_PER_THREAD;
use super::{Matcher, Pool, Sink};
use crate::{Breakdown, Config, EngineError, Metric};

/// The bytes at `span` of a stream.
pub(super) fn some_bytes(stream: Segment, span: Range<usize>) -> Segment {
    Segment {
        base: stream.base + span.start as u64,
        bytes: &stream.bytes[span],
        packet_ends: None,
    }
}

/// The packets of `segment` that lie from `start` and stop at `ends`. Their new ends go in `room`.
pub(super) fn some_packets<'a>(
    segment: Segment<'a>,
    start: u32,
    ends: &[u32],
    room: &'a mut Vec<u32>,
) -> Segment<'a> {
    room.clear();
    room.extend(ends.iter().map(|end| end - start));
    Segment {
        bytes: &segment.bytes[start as usize..][..room.last().map_or(0, |&end| end as usize)],
        base: segment.base + u64::from(start),
        packet_ends: Some(room),
    }
}

/// A matcher for one thread.
pub(super) trait Fork: Matcher + Send + Sized + 'static {
    /// Another one with the same tables.
    fn fork(&self) -> Result<Self, EngineError>;
}

/// The matcher that `compile` gives, on as many threads as `config` asks for.
pub(super) fn matcher<F: Fork>(
    config: &Config,
    patterns: &PatternSet,
    compile: impl Fn(&PatternSet) -> Result<F, EngineError> + 'static,
) -> Result<Box<dyn Matcher>, EngineError> {
    let first = compile(patterns)?;
    let others = (1..config.integer("threads")?).map(|_| first.fork());
    let mut forks = others.collect::<Result<Vec<_>, _>>()?;
    if forks.is_empty() {
        return Ok(Box::new(first));
    }
    forks.insert(0, first);
    Ok(Box::new(Forks {
        pool: Pool::new(forks.len()),
        forks,
        parts: Vec::new(),
        patterns: patterns.clone(),
        compile,
    }))
}

struct Forks<F, C> {
    pool: Pool,
    forks: Vec<F>,
    /// Compiled only for a stream.
    parts: Vec<F>,
    patterns: PatternSet,
    compile: C,
}

impl<F: Fork, C: Fn(&PatternSet) -> Result<F, EngineError>> Forks<F, C> {
    fn parts(&mut self) -> Result<&mut [F], EngineError> {
        let expressions = self.patterns.expressions();
        let count = self.forks.len().min(expressions.len());
        for part in self.parts.len()..count {
            let own = expressions.iter().skip(part).step_by(count).cloned();
            self.parts
                .push((self.compile)(&PatternSet::of_expressions(own.collect()))?);
        }
        Ok(&mut self.parts)
    }
}

impl<F: Fork, C: Fn(&PatternSet) -> Result<F, EngineError>> Matcher for Forks<F, C> {
    fn batch_bytes(&self) -> usize {
        self.forks.iter().map(Matcher::batch_bytes).sum()
    }

    fn load(&mut self, segment: Segment, whole: bool) -> Result<bool, EngineError> {
        if segment.packet_ends.is_some() {
            return Ok(false);
        }
        let compiles = self.parts.is_empty();
        let mut parts = self.parts()?.iter_mut();
        parts.try_fold(compiles, |any, part| Ok(part.load(segment, whole)? || any))
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        let Some(ends) = segment.packet_ends else {
            self.parts()?;
            return self
                .pool
                .run(&mut self.parts, sink, |part, sink| part.scan(segment, sink));
        };
        let piece_packets = ends
            .len()
            .div_ceil(self.forks.len() * PIECES_PER_THREAD)
            .max(1);
        let pieces = ends.len().div_ceil(piece_packets);
        (self.pool).count_out(&mut self.forks, pieces, sink, |fork, piece, sink| {
            let (before, rest) = ends.split_at(piece * piece_packets);
            let start = before.last().map_or(0, |&end| end);
            let own = &rest[..piece_packets.min(rest.len())];
            fork.scan(some_packets(segment, start, own, &mut Vec::new()), sink)
        })
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        for matcher in self.forks.iter_mut().chain(&mut self.parts) {
            matcher.finish(sink)?;
        }
        Ok(Breakdown::default())
    }

    fn metrics(&mut self, segment: Segment) -> Vec<(Metric, f64)> {
        match segment.packet_ends {
            Some(_) => self.forks[0].metrics(segment),
            // Each part has tables and rates of its own, and none stands for the whole.
            None => Vec::new(),
        }
    }
}
