//! Wakes automata at the hits of their triggers, and remembers where each fell asleep.
//!
//! Hits come in the order of their ends, and an automaton never goes back beyond where it stopped.
//! So it sees each byte once at most, and the time is linear in the input.

use std::ops::Range;

use super::compile::{Compiled, Sleeper, gate_bit};
use super::plan::Back;
use super::walk::{Ends, Room, Text};
use crate::matching::Batch;

/// A text, and its place among all the bytes that were seen.
pub struct Placed<'a> {
    pub text: Text<'a>,
    /// Its offset in its segment.
    pub offset: usize,
    /// The bytes that came before it, in this pass and in earlier ones.
    pub origin: u64,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    /// Where it stopped, counted as [`Placed::origin`] is. Its states are void if that is in an earlier text.
    at: u64,
    /// The gates that a path has reached, by [`gate_bit`].
    open: u32,
}

/// The [`Progress::at`] of an automaton that is left out. Being ahead of every hit, it never wakes.
const LEFT_OUT: u64 = u64::MAX;

/// What one thread knows of all the automata.
pub struct States {
    progress: Vec<Progress>,
    words: Vec<u64>,
    room: Room,
    /// For each kind of gap, a span that is known to hold nothing that ends it.
    clear: Vec<Range<u64>>,
    /// The ids that match a byte before the end of the stream, if it stops here.
    pub if_last: Vec<u32>,
    /// The bytes that automata have walked.
    pub steps: u64,
}

struct Reporter<'a, 'b> {
    ids: &'a [u32],
    offset: usize,
    found: &'a mut Batch<'b>,
    if_last: &'a mut Vec<u32>,
}

impl Ends for Reporter<'_, '_> {
    #[inline(always)]
    fn certain(&mut self, end: usize) {
        for &id in self.ids {
            self.found.push(id, self.offset + end);
        }
    }

    fn if_last(&mut self) {
        self.if_last.extend(self.ids);
    }
}

fn any_within(words: &[u64], states: &Range<usize>) -> bool {
    (states.start / 64..states.end.div_ceil(64)).any(|index| {
        let below = states.start.saturating_sub(64 * index);
        let above = (64 * (index + 1)).saturating_sub(states.end);
        words[index] & u64::MAX << below & u64::MAX >> above != 0
    })
}

#[inline(always)]
fn open_gates(sleeper: &Sleeper, words: &[u64]) -> u32 {
    let gates = sleeper.gates.iter().enumerate();
    let open = gates.filter(|(_, (states, _))| any_within(words, states));
    open.fold(0, |open, (gate, _)| open | gate_bit(gate))
}

/// The earliest offset at which a path to a trigger that ends `text` can have started.
///
/// It never falls as the text grows, so a later hit needs nothing that an earlier one skipped.
#[inline(always)]
fn reach_back(sleeper: &Sleeper, text: &[u8]) -> usize {
    let start_by = |way: &Vec<Back>| {
        way.iter().fold(text.len(), |offset, back| match back {
            Back::Bytes(bytes) => offset.saturating_sub(*bytes),
            Back::Run(stops) => stops.run_start(&text[..offset]),
        })
    };
    sleeper
        .ways_back
        .iter()
        .map(start_by)
        .min()
        .unwrap_or(text.len())
}

impl States {
    pub fn new(compiled: &Compiled) -> Self {
        let words = compiled.sleepers.iter().map(|sleeper| sleeper.words.len());
        Self {
            progress: vec![Progress::default(); compiled.sleepers.len()],
            words: vec![0; words.clone().sum()],
            room: Room::new(words.max().unwrap_or(0)),
            clear: vec![0..0; compiled.stops.len()],
            if_last: Vec::new(),
            steps: 0,
        }
    }

    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// Puts each automaton at `origin` in its states of `words`, or leaves it out.
    pub fn set(
        &mut self,
        compiled: &Compiled,
        origin: u64,
        words: &[u64],
        is_in: impl Fn(usize) -> bool,
    ) {
        self.words.copy_from_slice(words);
        for (index, (sleeper, progress)) in
            compiled.sleepers.iter().zip(&mut self.progress).enumerate()
        {
            let words = &mut self.words[sleeper.words.clone()];
            let at = if is_in(index) { origin } else { LEFT_OUT };
            if at == LEFT_OUT {
                words.fill(0);
            }
            *progress = Progress {
                at,
                open: open_gates(sleeper, words),
            };
        }
    }

    /// Acts on a hit of `trigger` that ends at `end` in the text.
    #[inline(always)]
    pub fn hit(
        &mut self,
        compiled: &Compiled,
        trigger: u32,
        placed: &Placed,
        end: usize,
        found: &mut Batch,
    ) {
        for wake in &compiled.wakes[trigger as usize] {
            let progress = self.progress[wake.sleeper as usize];
            let open = if progress.at < placed.origin {
                1
            } else {
                progress.open | 1
            };
            if wake.stages & open != 0 && progress.at <= placed.origin + end as u64 {
                self.wake(compiled, wake.sleeper as usize, placed, end, found);
            }
        }
    }

    /// Brings an automaton up to `end`, where one of its triggers may have ended, and on until it is idle.
    pub fn wake(
        &mut self,
        compiled: &Compiled,
        index: usize,
        placed: &Placed,
        end: usize,
        found: &mut Batch,
    ) {
        let sleeper = &compiled.sleepers[index];
        let bytes = placed.text.bytes;
        let words = &mut self.words[sleeper.words.clone()];
        let stopped = self.progress[index].at.checked_sub(placed.origin);
        let stopped = stopped.map_or_else(
            || {
                words.fill(0);
                0
            },
            |offset| usize::try_from(offset).unwrap_or(usize::MAX),
        );
        if stopped > end {
            return;
        }
        let start = stopped + reach_back(sleeper, &bytes[stopped..end]);
        if start > stopped {
            for (gate, stops) in &sleeper.gates {
                let (word, bit) = (gate.start / 64, 1 << (gate.start % 64));
                let has_stop = |span: Range<u64>| {
                    let span =
                        (span.start - placed.origin) as usize..(span.end - placed.origin) as usize;
                    compiled.stops[*stops].run_start(&bytes[span]) > 0
                };
                let skipped = placed.origin + stopped as u64..placed.origin + start as u64;
                if words[word] & bit != 0 && is_clear(&mut self.clear[*stops], skipped, has_stop) {
                    self.room.next[word] |= bit;
                }
            }
            for (word, kept) in words.iter_mut().zip(&mut self.room.next) {
                *word = std::mem::take(kept);
            }
        }
        if sleeper.is_anchored && start > 0 && words.iter().all(|&word| word == 0) {
            self.progress[index] = Progress {
                at: placed.origin + bytes.len() as u64,
                open: 0,
            };
            return;
        }
        self.walk(sleeper, index, placed, start..end + 1, found);
    }

    /// Takes up the paths that a stream's last segment left unfinished. Their triggers may lie across
    /// the seam, where no hit is found, and so end within `reach` bytes.
    pub fn resume(
        &mut self,
        compiled: &Compiled,
        placed: &Placed,
        reach: usize,
        found: &mut Batch,
    ) {
        for (index, sleeper) in compiled.sleepers.iter().enumerate() {
            if sleeper.walker.is_restless && self.progress[index].at != LEFT_OUT
                || self.words[sleeper.words.clone()]
                    .iter()
                    .any(|&word| word != 0)
            {
                self.walk(sleeper, index, placed, 0..reach, found);
            }
        }
    }

    #[inline(always)]
    fn walk(
        &mut self,
        sleeper: &Sleeper,
        index: usize,
        placed: &Placed,
        span: Range<usize>,
        found: &mut Batch,
    ) {
        let words = &mut self.words[sleeper.words.clone()];
        let ends = &mut Reporter {
            ids: &sleeper.ids,
            offset: placed.offset,
            found,
            if_last: &mut self.if_last,
        };
        let stopped = (sleeper.walker).walk(
            &placed.text,
            span.start,
            span.end,
            words,
            &mut self.room,
            ends,
        );
        self.steps += (stopped - span.start) as u64;
        self.progress[index] = Progress {
            at: placed.origin + stopped as u64,
            open: open_gates(sleeper, words),
        };
    }
}

/// Whether `span` holds no stop. It looks only at what lies outside the span that is `known` to
/// hold none, so automata that wait in the same kind of gap share the work.
fn is_clear(
    known: &mut Range<u64>,
    span: Range<u64>,
    has_stop: impl Fn(Range<u64>) -> bool,
) -> bool {
    if known.end < span.start || span.end < known.start {
        *known = span.end..span.end;
    }
    let joined = span.start.min(known.start)..span.end.max(known.end);
    let unknown = [known.end..joined.end, joined.start..known.start];
    let is_clear = !unknown
        .into_iter()
        .any(|part| !part.is_empty() && has_stop(part));
    if is_clear {
        *known = joined;
    }
    is_clear
}
