//! Regular expressions, as both sieve engines match them: a filter finds the literals that matches
//! must hold, and automata run only around those. `docs/sieve-cpu.md` has the design.

mod automata;
mod class;
mod compile;
mod context;
mod glushkov;
mod literals;
mod plan;
mod sleep;
mod tree;
mod walk;

use wattmatch_datasets::PatternSet;

pub use automata::{Automata, BLOCK_BYTES, Pause};
pub use class::Class;
pub use compile::Compiled;
pub use literals::MAX_BYTES as MAX_TRIGGER_BYTES;

use crate::Metric;

pub const METRICS: [Metric; 3] = [
    Metric::plain("triggers", "Literals that wake an automaton"),
    Metric::plain("steps_per_byte", "Steps of woken automata for each byte"),
    Metric::plain("plain_dfas", "DFAs of the expressions with no trigger"),
];

/// The most states of a DFA of the expressions that have no trigger. It keeps the part of a table
/// that is in use within the cache.
pub const DFA_STATES: usize = 1 << 13;

/// An upper estimate: the automata, and DFAs while they are built.
pub fn memory_needed(patterns: &PatternSet) -> u64 {
    match patterns.expressions().len() as u64 {
        0 => 0,
        count => (64 << 20) + (1 << 17) * count,
    }
}
