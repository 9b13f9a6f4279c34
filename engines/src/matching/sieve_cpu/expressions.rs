//! Regular expressions: the filters find the [triggers](crate::matching::triggers).

use std::sync::Arc;

use wattmatch_datasets::{PatternSet, Segment};

use super::scan::{Scratch, Sieve};
use super::simd::Simd;
use super::stretch::Packets;
use crate::matching::batch::{HitBuffer, hit_buffer};
use crate::matching::dfa::Lanes;
use crate::matching::forks::{self, Fork};
use crate::matching::triggers::{
    Automata, BLOCK_BYTES, Compiled, DFA_STATES, MAX_TRIGGER_BYTES, METRICS,
};
use crate::matching::{Batch, Hit, Matcher, Searcher, Sink};
use crate::metrics::TABLE_BYTES;
use crate::{Breakdown, Config, EngineError, Metric};

pub fn matcher<S: Simd>(
    simd: S,
    gather: bool,
    config: &Config,
    patterns: &PatternSet,
) -> Result<Box<dyn Matcher>, EngineError> {
    forks::matcher(config, patterns, move |patterns| {
        let mut compiled = Compiled::new(patterns.expressions())?;
        let dfas = Lanes::new(&compiled.take_others(), DFA_STATES)?;
        let sieve: Arc<dyn Finder> = Arc::new(Sieves {
            triggers: Sieve::new(simd, gather, &compiled.triggers)?,
            classes: Sieve::of_classes(simd, gather, &compiled.classes),
        });
        Ok(Triggered::new(Arc::new(compiled), sieve, dfas))
    })
}

struct Sieves<S: Simd> {
    triggers: Sieve<S>,
    classes: Sieve<S>,
}

/// [`Sieves`] of any instruction set, so that the automata's code is compiled only once.
trait Finder: Send + Sync {
    /// Adds the hits that end after `start` in `bytes`, with their ends counted from there.
    fn find_after(
        &self,
        scratch: &mut Scratch,
        bytes: &[u8],
        start: usize,
        hits: &mut Vec<Hit>,
    ) -> Result<(), EngineError>;
    /// Reports the matches of the expressions that are one class of bytes.
    fn find_classes(
        &self,
        scratch: &mut Scratch,
        bytes: &[u8],
        found: &mut Batch,
    ) -> Result<(), EngineError>;
    fn metrics(&self, segment: Segment) -> Vec<(Metric, f64)>;
}

impl<S: Simd> Finder for Sieves<S> {
    fn find_after(
        &self,
        scratch: &mut Scratch,
        bytes: &[u8],
        start: usize,
        hits: &mut Vec<Hit>,
    ) -> Result<(), EngineError> {
        let block = Packets {
            bytes,
            start: start.saturating_sub(MAX_TRIGGER_BYTES),
            ends: &[bytes.len().min(start + BLOCK_BYTES) as u32],
        };
        self.triggers.find(scratch, block, |found| {
            let own = found.iter().filter(|hit| hit.end as usize > start);
            hits.extend(own.map(|hit| Hit {
                end: hit.end - start as u32,
                ..*hit
            }));
        })
    }

    fn find_classes(
        &self,
        scratch: &mut Scratch,
        bytes: &[u8],
        found: &mut Batch,
    ) -> Result<(), EngineError> {
        self.classes.search(scratch, bytes, found)
    }

    fn metrics(&self, segment: Segment) -> Vec<(Metric, f64)> {
        self.triggers.metrics(segment)
    }
}

struct Triggered {
    automata: Automata,
    sieve: Arc<dyn Finder>,
    dfas: Lanes,
    scratch: Scratch,
    matches: Box<HitBuffer>,
    /// Whether a stream is one segment, so that nothing need be kept for the next.
    whole: bool,
}

impl Triggered {
    fn new(compiled: Arc<Compiled>, sieve: Arc<dyn Finder>, dfas: Lanes) -> Self {
        Self {
            automata: Automata::new(compiled),
            sieve,
            dfas,
            scratch: Scratch::new(),
            matches: hit_buffer(),
            whole: false,
        }
    }
}

impl Matcher for Triggered {
    fn load(&mut self, _segment: Segment, whole: bool) -> Result<bool, EngineError> {
        self.whole = whole;
        Ok(false)
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        if segment.bytes.is_empty() {
            return Ok(());
        }
        let (sieve, scratch) = (&self.sieve, &mut self.scratch);
        let mut found = Batch::new(&mut self.matches, sink, segment.base);
        self.dfas.scan(segment, &mut found);
        sieve.find_classes(scratch, segment.bytes, &mut found)?;
        drop(found);
        self.automata
            .scan(segment, self.whole, sink, &mut |start, hits| {
                sieve.find_after(scratch, segment.bytes, start, hits)
            })
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.automata.finish(sink);
        self.dfas.finish(sink);
        Ok(Breakdown::default())
    }

    fn metrics(&mut self, segment: Segment) -> Vec<(Metric, f64)> {
        let mut metrics = self.sieve.metrics(segment);
        let (compiled, dfas) = (self.automata.compiled(), &self.dfas);
        for (_, bytes) in metrics
            .iter_mut()
            .filter(|(metric, _)| *metric == TABLE_BYTES)
        {
            *bytes += (compiled.table_bytes() + dfas.table_bytes()) as f64;
        }
        let values = [
            compiled.triggers.len() as f64,
            self.automata.steps() as f64 / self.automata.seen().max(1) as f64,
            dfas.count() as f64,
        ];
        metrics.extend(METRICS.into_iter().zip(values));
        metrics
    }
}

impl Fork for Triggered {
    fn fork(&self) -> Result<Self, EngineError> {
        Ok(Self::new(
            self.automata.compiled().clone(),
            self.sieve.clone(),
            self.dfas.clone(),
        ))
    }
}
