//! Regular expressions: the filters find literals that matches must hold, and automata run only
//! around those. What has no such literal goes to DFAs.

mod class;
mod compile;
mod context;
mod glushkov;
mod literals;
mod plan;
mod sleep;
mod tree;
mod walk;

use std::sync::Arc;

use wattmatch_datasets::{PatternSet, Segment};

use super::scan::{Scratch, Sieve};
use super::simd::Simd;
use super::stretch::Packets;
use crate::matching::batch::{HitBuffer, hit_buffer};
use crate::matching::dfa::Lanes;
use crate::matching::forks::{self, Fork};
use crate::matching::{Batch, Hit, Matcher, Searcher, Sink};
use crate::metrics::TABLE_BYTES;
use crate::{Breakdown, Config, EngineError, Metric};
use class::Class;
use compile::Compiled;
use context::Side;
use sleep::{Placed, States};
use walk::Text;

pub const METRICS: [Metric; 3] = [
    Metric::plain("triggers", "Literals that wake an automaton"),
    Metric::plain("steps_per_byte", "Steps of woken automata for each byte"),
    Metric::plain("plain_dfas", "DFAs of the expressions with no trigger"),
];

/// The hits of this many bytes are found, sorted and acted on while those are in the cache.
const BLOCK_BYTES: usize = 1 << 16;

pub fn matcher<S: Simd>(
    simd: S,
    gather: bool,
    config: &Config,
    patterns: &PatternSet,
) -> Result<Box<dyn Matcher>, EngineError> {
    forks::matcher(config, patterns, move |patterns| {
        let mut compiled = Compiled::new(patterns.expressions())?;
        let others = PatternSet::of_expressions(std::mem::take(&mut compiled.others));
        let members = |&(id, class): &(u32, Class)| {
            (id, std::array::from_fn(|byte| class.contains(byte as u8)))
        };
        let sieve: Arc<dyn Finder> = Arc::new(Sieves {
            triggers: Sieve::new(simd, gather, &compiled.triggers)?,
            classes: Sieve::of_classes(simd, compiled.classes.iter().map(members)),
        });
        Ok(Triggered::new(
            Arc::new(compiled),
            sieve,
            Lanes::new(&others)?,
        ))
    })
}

/// An upper estimate: the automata, and DFAs while they are built.
pub fn memory_needed(patterns: &PatternSet) -> u64 {
    match patterns.expressions().len() as u64 {
        0 => 0,
        count => (64 << 20) + (1 << 17) * count,
    }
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
        // A hit across two packets does no harm, so their ends are ignored.
        let block = Packets {
            bytes,
            start: start.saturating_sub(literals::MAX_BYTES),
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

/// Sorts hits by their ends, which run from 1 to [`BLOCK_BYTES`].
fn sort(hits: &mut Vec<Hit>, spare: &mut Vec<Hit>) {
    if hits.len() < 100 {
        return hits.sort_unstable_by_key(|hit| hit.end);
    }
    for shift in [0, 8] {
        let digit = |hit: &Hit| usize::from(((hit.end - 1) >> shift) as u8);
        let mut places = [0; 256];
        hits.iter().for_each(|hit| places[digit(hit)] += 1);
        let mut total = 0;
        for place in &mut places {
            total += std::mem::replace(place, total);
        }
        spare.resize(hits.len(), Hit::default());
        for hit in &*hits {
            spare[places[digit(hit)]] = *hit;
            places[digit(hit)] += 1;
        }
        std::mem::swap(hits, spare);
    }
}

struct Triggered {
    compiled: Arc<Compiled>,
    sieve: Arc<dyn Finder>,
    dfas: Lanes,
    states: States,
    scratch: Scratch,
    hits: [Vec<Hit>; 2],
    matches: Box<HitBuffer>,
    /// Whether a stream is one segment, so that nothing need be kept for the next.
    whole: bool,
    /// The bytes seen so far, in all passes.
    seen: u64,
    /// The last byte of an open stream, and the offset after it.
    open: Option<(u8, u64)>,
}

impl Triggered {
    fn new(compiled: Arc<Compiled>, sieve: Arc<dyn Finder>, dfas: Lanes) -> Self {
        Self {
            states: States::new(&compiled),
            compiled,
            sieve,
            dfas,
            scratch: Scratch::new(),
            hits: Default::default(),
            matches: hit_buffer(),
            whole: false,
            seen: 0,
            open: None,
        }
    }
}

impl Matcher for Triggered {
    fn load(&mut self, _segment: Segment, whole: bool) -> Result<bool, EngineError> {
        self.whole = whole;
        Ok(false)
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        let Some(&last) = segment.bytes.last() else {
            return Ok(());
        };
        let (compiled, states) = (&*self.compiled, &mut self.states);
        let found = &mut Batch::new(&mut self.matches, sink, segment.base);
        self.dfas.scan(segment, found);
        self.sieve
            .find_classes(&mut self.scratch, segment.bytes, found)?;
        let is_last = self.whole || segment.packet_ends.is_some();
        let before = self.open.map(|(byte, _)| Side::of(byte));
        let [hits, spare] = &mut self.hits;
        states.if_last.clear();
        hits.clear();
        // The block whose hits are at hand, and how many of those are done.
        let (mut block, mut done) = (0..0, 0);
        let stream = segment
            .packet_ends
            .is_none()
            .then_some(0..segment.bytes.len());
        for span in segment.packets().chain(stream) {
            let placed = &Placed {
                text: Text {
                    bytes: &segment.bytes[span.clone()],
                    before: before.unwrap_or(Side::Edge),
                    is_last,
                },
                offset: span.start,
                origin: self.seen + span.start as u64,
            };
            match before {
                Some(_) => states.resume(compiled, placed, literals::MAX_BYTES, found),
                None => {
                    for &sleeper in &compiled.starters[usize::from(placed.text.bytes[0])] {
                        states.wake(compiled, sleeper as usize, placed, 0, found);
                    }
                }
            }
            loop {
                while let Some(hit) = hits
                    .get(done)
                    .filter(|hit| block.start + hit.end as usize <= span.end)
                {
                    states.hit(
                        compiled,
                        hit.id,
                        placed,
                        block.start + hit.end as usize - span.start,
                        found,
                    );
                    done += 1;
                }
                if span.end <= block.end {
                    break;
                }
                (block, done) = (block.end..block.end + BLOCK_BYTES, 0);
                hits.clear();
                (self.sieve).find_after(&mut self.scratch, segment.bytes, block.start, hits)?;
                sort(hits, spare);
            }
            match is_last {
                true => {
                    for &sleeper in &compiled.enders[usize::from(segment.bytes[span.end - 1])] {
                        states.wake(compiled, sleeper as usize, placed, span.len(), found);
                    }
                }
                // The next segment cannot look back, so every path that may matter is followed to the seam.
                false => {
                    for sleeper in 0..compiled.sleepers.len() {
                        states.wake(compiled, sleeper, placed, span.len(), found);
                    }
                }
            }
        }
        self.seen += segment.bytes.len() as u64;
        self.open = (!is_last).then_some((last, segment.base + segment.bytes.len() as u64));
        Ok(())
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        if let Some((byte, end)) = self.open.take() {
            let found = &mut Batch::new(&mut self.matches, sink, end - 1);
            self.states
                .if_last
                .drain(..)
                .for_each(|id| found.push(id, 0));
            let nothing = Placed {
                text: Text {
                    bytes: &[],
                    before: Side::of(byte),
                    is_last: true,
                },
                offset: 1,
                origin: self.seen,
            };
            self.states.resume(&self.compiled, &nothing, 0, found);
        }
        self.dfas.finish(sink);
        Ok(Breakdown::default())
    }

    fn metrics(&mut self, segment: Segment) -> Vec<(Metric, f64)> {
        let mut metrics = self.sieve.metrics(segment);
        let dfas = &self.dfas;
        for (_, bytes) in metrics
            .iter_mut()
            .filter(|(metric, _)| *metric == TABLE_BYTES)
        {
            *bytes += (self.compiled.table_bytes() + dfas.table_bytes()) as f64;
        }
        let steps = self.states.steps as f64 / self.seen.max(1) as f64;
        let values = [
            self.compiled.triggers.len() as f64,
            steps,
            dfas.count() as f64,
        ];
        metrics.extend(METRICS.into_iter().zip(values));
        metrics
    }
}

impl Fork for Triggered {
    fn fork(&self) -> Result<Self, EngineError> {
        Ok(Self::new(
            self.compiled.clone(),
            self.sieve.clone(),
            self.dfas.clone(),
        ))
    }
}
