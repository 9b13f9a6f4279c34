//! Takes one thread's automata through segments, given the hits of their triggers.

use std::sync::Arc;

use wattmatch_datasets::Segment;

use super::compile::Compiled;
use super::context::Side;
use super::literals;
use super::sleep::{Placed, States};
use super::walk::Text;
use crate::EngineError;
use crate::matching::batch::{HitBuffer, hit_buffer};
use crate::matching::{Batch, Hit, Sink};

/// The hits of this many bytes are sorted and acted on while those are in the cache.
pub const BLOCK_BYTES: usize = 1 << 16;

/// Asked for each block in turn, it adds the hits that end in the [`BLOCK_BYTES`] after an offset, with
/// their ends counted from there. A hit across two packets does no harm, and one across two segments
/// is not needed.
type Find<'a> = &'a mut dyn FnMut(usize, &mut Vec<Hit>) -> Result<(), EngineError>;

/// The last byte so far of an open stream, and the offset after it.
type StreamEnd = (u8, u64);

/// All that must be kept of an open stream to go on with it.
#[derive(Clone)]
pub struct Pause {
    pub end: StreamEnd,
    /// The states of all automata.
    pub words: Vec<u64>,
    /// The ids that match before the last byte, if the stream stops here.
    pub if_last: Vec<u32>,
}

pub struct Automata {
    compiled: Arc<Compiled>,
    states: States,
    hits: [Vec<Hit>; 2],
    matches: Box<HitBuffer>,
    /// The bytes seen so far, in all passes.
    seen: u64,
    open: Option<StreamEnd>,
}

impl Automata {
    pub fn new(compiled: Arc<Compiled>) -> Self {
        Self {
            states: States::new(&compiled),
            compiled,
            hits: Default::default(),
            matches: hit_buffer(),
            seen: 0,
            open: None,
        }
    }

    pub fn compiled(&self) -> &Arc<Compiled> {
        &self.compiled
    }

    /// The steps that they have taken, in all passes.
    pub fn steps(&self) -> u64 {
        self.states.steps
    }

    /// The bytes that they were given, in all passes.
    pub fn seen(&self) -> u64 {
        self.seen
    }

    /// Closes the open stream, if there is one, so that any automata can [go on](Self::go_on) with it.
    pub fn pause(&mut self) -> Option<Pause> {
        let pause = self.open.take().map(|end| Pause {
            end,
            words: self.states.words().into(),
            if_last: std::mem::take(&mut self.states.if_last),
        });
        let none = vec![0; self.states.words().len()];
        self.states.set(&self.compiled, self.seen, &none, |_| true);
        pause
    }

    /// Takes up a stream. Until the next pause, only the automata for whose index `is_in` holds wake.
    pub fn go_on(&mut self, pause: &Pause, is_in: impl Fn(usize) -> bool) {
        self.states
            .set(&self.compiled, self.seen, &pause.words, is_in);
        self.states.if_last.clone_from(&pause.if_last);
        self.open = Some(pause.end);
    }

    /// Delivers the matches in `segment`. If it is of a stream, `ends_stream` says that no more comes.
    pub fn scan(
        &mut self,
        segment: Segment,
        ends_stream: bool,
        sink: &mut Sink,
        find: Find,
    ) -> Result<(), EngineError> {
        let Some(&last) = segment.bytes.last() else {
            return Ok(());
        };
        let (compiled, states) = (&*self.compiled, &mut self.states);
        let found = &mut Batch::new(&mut self.matches, sink, segment.base);
        let is_last = ends_stream || segment.packet_ends.is_some();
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
                find(block.start, hits)?;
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

    /// Ends the stream, if one is open.
    pub fn finish(&mut self, sink: &mut Sink) {
        let Some((byte, end)) = self.open.take() else {
            return;
        };
        let found = &mut Batch::new(&mut self.matches, sink, end - 1);
        for id in self.states.if_last.drain(..) {
            found.push(id, 0);
        }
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
