//! Automata for input that defeats the filters. They take linear time whatever the text.

use std::ops::Range;

use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::contiguous::NFA;
use aho_corasick::{Anchored, BuildError};

use super::literals::{Literal, Literals};
use super::stretch::{Packets, STRETCH};
use crate::matching::Hit;

pub struct Fallback {
    /// One that heeds case and one that ignores it, each with its literals.
    automata: Vec<(NFA, Vec<Literal>)>,
    longest: usize,
    stride: usize,
}

impl Fallback {
    pub fn new(literals: &Literals) -> Result<Self, BuildError> {
        let mut automata = Vec::new();
        for nocase in [false, true] {
            let mut own = literals.list.clone();
            own.retain(|literal| literal.nocase == nocase);
            if !own.is_empty() {
                let mut builder = NFA::builder();
                builder.prefilter(false).ascii_case_insensitive(nocase);
                automata.push((builder.build(own.iter().map(|l| literals.bytes(l)))?, own));
            }
        }
        let longest = literals.list.iter().map(|literal| literal.len).max();
        let longest = longest.unwrap_or(0).into();
        Ok(Self {
            automata,
            longest,
            stride: literals.shape.stride,
        })
    }

    /// How many positions to take over at a time: whole stretches, and enough of them to outweigh
    /// both the abandoned work and the reading beyond either end.
    pub fn span(&self) -> usize {
        (4 * self.longest).next_multiple_of(4 * STRETCH)
    }

    /// Reports the matches whose last keys start in `anchors`, with `room` to gather them in. A
    /// stretch starts at a tested position, so those are the very matches that its filter owns.
    pub fn search(
        &self,
        packets: Packets,
        anchors: Range<usize>,
        room: &mut [Hit],
        found: &mut impl FnMut(&[Hit]),
    ) {
        let mut len = 0;
        for packet in packets.from(anchors.start).until(anchors.end).iter() {
            let start = packet.start.max(anchors.start.saturating_sub(self.longest));
            let text = &packets.bytes[start..packet.end.min(anchors.end + self.longest)];
            for (nfa, literals) in &self.automata {
                let mut state = nfa
                    .start_state(Anchored::No)
                    .expect("an NFA has both starts");
                for (end, &byte) in (start + 1..).zip(text) {
                    state = nfa.next_state(Anchored::No, state, byte);
                    let matches = if nfa.is_match(state) {
                        nfa.match_len(state)
                    } else {
                        0
                    };
                    for index in 0..matches {
                        let literal = &literals[nfa.match_pattern(state, index).as_usize()];
                        let anchor =
                            end - usize::from(literal.len - literal.anchor) + self.stride - 1;
                        room[len] = Hit {
                            id: literal.id,
                            end: end as u32,
                        };
                        len += usize::from(anchors.contains(&anchor));
                        if len == room.len() {
                            found(&room[..std::mem::take(&mut len)]);
                        }
                    }
                }
            }
        }
        found(&room[..len]);
    }

    pub fn table_bytes(&self) -> usize {
        let bytes = |(nfa, own): &(NFA, Vec<_>)| nfa.memory_usage() + size_of_val(&own[..]);
        self.automata.iter().map(bytes).sum()
    }
}
