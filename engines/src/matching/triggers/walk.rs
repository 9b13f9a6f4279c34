//! Takes an automaton through text.

use std::ops::Range;

use super::context::{Contexts, Side, context};
use super::glushkov::{Automaton, States};

/// A packet, or the part of a stream that is at hand.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub bytes: &'a [u8],
    pub before: Side,
    /// False if the stream may go on.
    pub is_last: bool,
}

impl Text<'_> {
    #[inline(always)]
    fn before(&self, offset: usize) -> Side {
        self.bytes
            .get(offset.wrapping_sub(1))
            .map_or(self.before, |&byte| Side::of(byte))
    }

    /// Only a match's end can depend on which newline is the last, so this does not tell.
    #[inline(always)]
    fn context(&self, offset: usize) -> Contexts {
        let after = self
            .bytes
            .get(offset)
            .map_or(Side::Edge, |&byte| Side::of(byte));
        context(self.before(offset), after)
    }
}

/// Takes the ends of matches.
pub trait Ends {
    fn certain(&mut self, end: usize);
    /// A match ends before the last byte at hand, if the stream stops there.
    fn if_last(&mut self);
}

/// An automaton, with the states in which it must go on whether or not there is a hit.
pub struct Walker {
    pub automaton: Automaton,
    pub busy: Vec<u64>,
    /// Whether it has no triggers, and so never sleeps.
    pub is_restless: bool,
}

/// Room for one step of an automaton that has several words.
pub struct Room {
    /// All zeros between steps.
    pub next: Vec<u64>,
    /// The words of the states, and of `next`, that are not zero.
    live: Vec<usize>,
    reached: Vec<usize>,
}

impl Room {
    pub fn new(words: usize) -> Self {
        Self {
            next: vec![0; words],
            live: Vec::with_capacity(words),
            reached: Vec::with_capacity(words),
        }
    }
}

fn any_of(sets: &[States], states: impl Fn(usize) -> u64, context: Contexts) -> bool {
    sets.iter()
        .any(|set| set.when & context != 0 && states(set.word) & set.bits != 0)
}

impl Walker {
    /// Walks from `offset` to `until`, and on while a state is busy. Returns where it stopped.
    ///
    /// A match is reported on the step from its end, as an assertion may need the byte there.
    #[inline(always)]
    pub fn walk(
        &self,
        text: &Text,
        mut offset: usize,
        until: usize,
        states: &mut [u64],
        room: &mut Room,
        ends: &mut impl Ends,
    ) -> usize {
        let len = text.bytes.len();
        let until = if self.is_restless { len } else { until };
        offset = match states {
            [word] => self.walk_in_word::<true>(text, offset..until, 0, word, ends),
            _ => self.walk_in_words(text, offset..until, states, room, ends),
        };
        if offset == len && text.is_last {
            self.report(text, len, |word| states[word], ends);
            states.fill(0);
        }
        offset
    }

    fn walk_in_words(
        &self,
        text: &Text,
        Range {
            start: mut offset,
            end: until,
        }: Range<usize>,
        states: &mut [u64],
        room: &mut Room,
        ends: &mut impl Ends,
    ) -> usize {
        room.live.clear();
        room.live
            .extend((0..states.len()).filter(|&word| states[word] != 0));
        loop {
            if let [] | [_] = room.live[..] {
                let word = room.live.pop().unwrap_or(0);
                offset =
                    self.walk_in_word::<false>(text, offset..until, word, &mut states[word], ends);
                room.live.extend((states[word] != 0).then_some(word));
            }
            let is_idle = || {
                room.live
                    .iter()
                    .all(|&word| states[word] & self.busy[word] == 0)
            };
            if offset == text.bytes.len() || offset >= until && is_idle() {
                return offset;
            }
            self.step(text, offset, states, room, ends);
            offset += 1;
        }
    }

    /// The common case, in registers. Unless that word is the `ONLY` one, it stops early where a
    /// path may enter another.
    #[inline(always)]
    fn walk_in_word<const ONLY: bool>(
        &self,
        text: &Text,
        Range {
            start: mut offset,
            end: until,
        }: Range<usize>,
        index: usize,
        kept: &mut u64,
        ends: &mut impl Ends,
    ) -> usize {
        let automaton = &self.automaton;
        let word = &automaton.words[index];
        let count = if ONLY { 1 } else { automaton.words.len() };
        let row = |byte: u8| usize::from(automaton.rows[usize::from(byte)]);
        let takers = |byte: u8| automaton.takers[count * row(byte) + index];
        let starts_elsewhere = |byte: u8| !ONLY && !automaton.starts[row(byte)].is_within(index);
        let [stay, by_one, by_two] = word.shifts;
        let rare = word.last | word.jumping | word.leaving;
        let busy = self.busy[index];
        let mut states = *kept;
        while let Some(&byte) = text.bytes.get(offset) {
            if offset >= until && states & busy == 0 || starts_elsewhere(byte) {
                break;
            }
            let mut next =
                word.first | states & stay | (states & by_one) << 1 | (states & by_two) << 2;
            if states & !word.resting == 0 {
                // Most bytes change nothing here, and testing one need not wait for the one before.
                let possible =
                    next | word.first_sometimes | if states == 0 { 0 } else { word.after_resting };
                let limit = if states & busy == 0 {
                    until.min(text.bytes.len())
                } else {
                    text.bytes.len()
                };
                let changes =
                    |&byte: &u8| takers(byte) & possible != states || starts_elsewhere(byte);
                if !changes(&byte) {
                    let rest = &text.bytes[offset + 1..limit];
                    offset += 1 + rest.iter().position(changes).unwrap_or(rest.len());
                    continue;
                }
            }
            if states & rare != 0 {
                if states & word.leaving != 0 {
                    break;
                }
                if states & word.last != 0 {
                    self.report(
                        text,
                        offset,
                        |word| if word == index { states } else { 0 },
                        ends,
                    );
                }
                let context = text.context(offset);
                for jump in &automaton.jumps[word.jumps.clone()] {
                    let is_taken = (states & jump.from != 0) & (jump.to.when & context != 0);
                    next |= if is_taken { jump.to.bits } else { 0 };
                }
            }
            states = takers(byte);
            if states & word.first_sometimes != 0 {
                let context = text.context(offset);
                for first in &automaton.first {
                    let is_taken = first.word == index && first.when & context != 0;
                    next |= if is_taken { first.bits } else { 0 };
                }
            }
            states &= next;
            offset += 1;
        }
        *kept = states;
        offset
    }

    /// Takes one byte, in time that follows the words that hold a state.
    #[inline(always)]
    fn step(
        &self,
        text: &Text,
        offset: usize,
        states: &mut [u64],
        room: &mut Room,
        ends: &mut impl Ends,
    ) {
        let automaton = &self.automaton;
        let Room {
            next,
            live,
            reached,
        } = room;
        if live
            .iter()
            .any(|&index| states[index] & automaton.words[index].last != 0)
        {
            self.report(text, offset, |word| states[word], ends);
        }
        let context = text.context(offset);
        let takers = automaton.takers_of(text.bytes[offset]);
        let mut enter = |word: usize, bits: u64| {
            let bits = bits & takers[word];
            if bits != 0 {
                reached.extend((next[word] == 0).then_some(word));
                next[word] |= bits;
            }
        };
        for index in live.drain(..) {
            let (word, states) = (&automaton.words[index], std::mem::take(&mut states[index]));
            let [stay, by_one, by_two] = word.shifts.map(|shift| shift & states);
            enter(index, stay | by_one << 1 | by_two << 2);
            let carried = by_one >> 63 | by_two >> 62;
            if carried != 0 {
                enter(index + 1, carried);
            }
            if states & word.jumping != 0 {
                for jump in &automaton.jumps[word.jumps.clone()] {
                    if states & jump.from != 0 && jump.to.when & context != 0 {
                        enter(jump.to.word, jump.to.bits);
                    }
                }
            }
        }
        for first in automaton
            .first
            .iter()
            .filter(|first| first.when & context != 0)
        {
            enter(first.word, first.bits);
        }
        for &word in &*reached {
            states[word] = std::mem::take(&mut next[word]);
        }
        std::mem::swap(live, reached);
    }

    /// Reports the match that ends at `offset`, if there is one.
    #[inline(always)]
    fn report(
        &self,
        text: &Text,
        offset: usize,
        states: impl Fn(usize) -> u64 + Copy,
        ends: &mut impl Ends,
    ) {
        let last = &self.automaton.last;
        if any_of(last, states, text.context(offset)) {
            ends.certain(offset);
        } else if text.bytes[offset..] == *b"\n"
            && any_of(
                last,
                states,
                context(text.before(offset), Side::LastNewline),
            )
        {
            match text.is_last {
                true => ends.certain(offset),
                false => ends.if_last(),
            }
        }
    }

    /// Whether a text that starts with `byte` can start with a match.
    pub fn may_start_with(&self, byte: u8) -> bool {
        let takers = self.automaton.takers_of(byte);
        any_of(
            &self.automaton.first,
            |word| takers[word],
            context(Side::Edge, Side::of(byte)),
        )
    }

    /// Whether a text that ends with `byte` can have a match at its end, or before a last newline.
    pub fn may_end_with(&self, byte: u8) -> bool {
        let takers = self.automaton.takers_of(byte);
        byte == b'\n'
            || any_of(
                &self.automaton.last,
                |word| takers[word],
                context(Side::of(byte), Side::Edge),
            )
    }
}
