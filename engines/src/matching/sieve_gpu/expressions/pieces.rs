//! Lets threads take pieces of one stream, although a match may be of any length.
//!
//! A piece starts from a guess: only the states that were set before the window, and never end. More
//! states can only add matches, so all that it finds are right. Where the piece before it ends in
//! further states, those automata walk it again from both starts until they agree, and the matches
//! that only the new start has are delivered too.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use wattmatch_datasets::Segment;

use super::collector::{Blocks, Collector};
use crate::matching::batch::hit_buffer;
use crate::matching::forks::some_bytes;
use crate::matching::triggers::{Automata, BLOCK_BYTES, Compiled, Pause};
use crate::matching::{Batch, Hit, Listener, Sink};
use crate::opencl::Result;

/// Most paths end soon, so the two walks are first compared after this many bytes.
const FIRST_STEP_BYTES: usize = 256;
/// The most ids times bytes between two comparisons, which bounds a [`Difference`].
const STEP_MATCHES: usize = 1 << 24;

pub struct Piece<'a> {
    segment: Segment<'a>,
    /// Its offset in the window.
    offset: usize,
    ends_stream: bool,
    hits: Blocks,
    /// The states from which its matches have been delivered. `None` at the start of a stream.
    start: Option<Pause>,
    /// Where those lead. `None` at the end of a stream.
    pub end: Option<Pause>,
}

impl<'a> Piece<'a> {
    /// The pieces at `spans` of `window`, whose stream so far is `before`.
    pub fn cut(
        window: Segment<'a>,
        spans: impl Iterator<Item = Range<usize>>,
        ends_stream: bool,
        mut before: Option<Pause>,
        endless: &[u64],
    ) -> Vec<Self> {
        let known = |index: usize| before.as_ref().map_or(0, |pause| pause.words[index]);
        let guess = Vec::from_iter((0..endless.len()).map(|index| known(index) & endless[index]));
        let piece = |span: Range<usize>| Self {
            segment: some_bytes(window, span.clone()),
            offset: span.start,
            ends_stream: ends_stream && span.end == window.bytes.len(),
            hits: Blocks::default(),
            start: match span.start {
                0 => before.take(),
                offset => Some(Pause {
                    end: (window.bytes[offset - 1], window.base + offset as u64),
                    words: guess.clone(),
                    if_last: Vec::new(),
                }),
            },
            end: None,
        };
        spans.map(piece).collect()
    }

    /// Delivers the matches that its guess leads to. Its hits are those of `share`.
    pub fn scan(
        &mut self,
        automata: &mut Automata,
        collector: &Collector,
        share: usize,
        sink: &mut Sink,
    ) -> Result<()> {
        self.hits = collector.blocks(share, self.offset as u32, self.segment.bytes.len());
        if let Some(start) = &self.start {
            automata.go_on(start, |_| true);
        }
        automata.scan(self.segment, self.ends_stream, sink, &mut |offset, hits| {
            hits.extend(self.hits.at(offset));
            Ok(())
        })?;
        self.end = automata.pause();
        Ok(())
    }

    /// Delivers the further matches that it has if it starts in `words`, which hold all of its guess.
    pub fn correct(
        &mut self,
        automata: &mut Automata,
        words: Vec<u64>,
        sink: &mut Sink,
    ) -> Result<()> {
        let compiled = automata.compiled().clone();
        let start = self.start.as_mut().expect("the first piece has no guess");
        let old = start.clone();
        start.words = words;
        let mut walks = [Some(old), Some(start.clone())];
        let len = self.segment.bytes.len();
        let (mut done, mut step) = (0, FIRST_STEP_BYTES);
        while let [Some(old), Some(new)] = &walks {
            if let Some(end) = self.end.as_mut().filter(|_| done == len) {
                end.words
                    .iter_mut()
                    .zip(&new.words)
                    .for_each(|(word, new)| *word |= new);
                end.if_last.retain(|id| !old.if_last.contains(id));
                end.if_last.extend(&new.if_last);
                break;
            }
            let (differs, ids) = differing(&compiled, old, new);
            if ids == 0 {
                break;
            }
            step = step.min(STEP_MATCHES / ids).max(FIRST_STEP_BYTES);
            let span = done..len.min(done + step);
            (done, step) = (span.end, 4 * step);
            let difference = Arc::new(Difference::new(self.segment.base));
            for walk in &mut walks {
                automata.go_on(walk.as_ref().expect("both go on"), |index| differs[index]);
                self.walk(
                    automata,
                    span.clone(),
                    &differs,
                    &mut Sink::forwarding(difference.clone()),
                )?;
                *walk = automata.pause();
            }
            difference.deliver(sink);
        }
        Ok(())
    }

    /// Takes the automata for which `is_in` is set through `span`.
    fn walk(
        &self,
        automata: &mut Automata,
        span: Range<usize>,
        is_in: &[bool],
        sink: &mut Sink,
    ) -> Result<()> {
        let compiled = automata.compiled().clone();
        let wakes_one = |hit: &Hit| {
            let mut wakes = compiled.wakes[hit.id as usize].iter();
            wakes.any(|wake| is_in[wake.sleeper as usize])
        };
        let ends_stream = self.ends_stream && span.end == self.segment.bytes.len();
        automata.scan(
            some_bytes(self.segment, span.clone()),
            ends_stream,
            sink,
            &mut |offset, hits| {
                let first = span.start + offset;
                let block = first..span.end.min(first + BLOCK_BYTES);
                hits.extend(self.hits.within(block).filter(wakes_one));
                Ok(())
            },
        )
    }
}

/// The pieces whose guess lacks states that those before them end in, each with a better one.
pub fn wrong_guesses<'a, 'b>(
    pieces: &'b mut [Piece<'a>],
    endless: &[u64],
) -> Vec<(&'b mut Piece<'a>, Vec<u64>)> {
    // The states that the next piece is known to start in.
    let mut known = vec![0; endless.len()];
    let mut wrong = Vec::new();
    for piece in pieces {
        let better = piece.start.as_ref().and_then(|guess| {
            let both = guess
                .words
                .iter()
                .zip(&known)
                .map(|(guess, known)| guess | known);
            Some(Vec::from_iter(both)).filter(|both| *both != guess.words)
        });
        let ended = piece.end.iter().flat_map(|end| &end.words);
        for ((known, endless), ended) in known.iter_mut().zip(endless).zip(ended) {
            *known = *known & endless | ended;
        }
        wrong.extend(better.map(|better| (piece, better)));
    }
    wrong
}

/// For each automaton whether its states differ, and how many ids those have.
fn differing(compiled: &Compiled, old: &Pause, new: &Pause) -> (Vec<bool>, usize) {
    let mut ids = 0;
    let differs = compiled.sleepers.iter().map(|sleeper| {
        let differs = old.words[sleeper.words.clone()] != new.words[sleeper.words.clone()];
        ids += if differs { sleeper.ids.len() } else { 0 };
        differs
    });
    (differs.collect(), ids)
}

/// The matches that were delivered to it once, and not twice.
#[derive(Debug)]
struct Difference {
    base: u64,
    /// By id and by `end / 64`, a bit for each end from `base`.
    bits: Mutex<HashMap<(u32, u32), u64>>,
}

impl Listener for Difference {
    fn take(&self, base: u64, hits: &[Hit]) {
        let mut bits = self.bits.lock().unwrap_or_else(PoisonError::into_inner);
        for hit in hits {
            let end = (base - self.base) as u32 + hit.end;
            *bits.entry((hit.id, end / 64)).or_default() ^= 1 << (end % 64);
        }
    }
}

impl Difference {
    fn new(base: u64) -> Self {
        Self {
            base,
            bits: Mutex::default(),
        }
    }

    fn deliver(&self, sink: &mut Sink) {
        let mut hits = hit_buffer();
        let mut found = Batch::new(&mut hits, sink, self.base);
        let bits = self.bits.lock().unwrap_or_else(PoisonError::into_inner);
        for (&(id, word), &(mut bits)) in &*bits {
            while bits != 0 {
                found.push(id, (64 * word + bits.trailing_zeros()) as usize);
                bits &= bits - 1;
            }
        }
    }
}
