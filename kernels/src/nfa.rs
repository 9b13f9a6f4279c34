//! The kernel of `nfa-gpu`, and the flags of its nodes.

use crate::{LISTING, Source};

macro_rules! flags {
    ($($name:ident = $value:expr, $doc:literal;)*) => {
        $(#[doc = $doc] pub const $name: u32 = $value;)*

        /// The kernel.
        pub fn kernel() -> Source {
            let files = [LISTING, include_str!("../cl/nfa_word.cl"), include_str!("../cl/nfa.cl")];
            Source::new("nfa_match", &files, &[$((stringify!($name), $name)),*])
        }
    };
}

flags! {
    STATE = 1, "A state.";
    COUNTER = 2, "A counter.";
    AND_GATE = 4, "An `and` gate that has inputs.";
    NOR_GATE = 8, "A `nor` gate. A node with none of these four flags is an `or` gate.";
    AT_START = 16, "A state that is enabled for the first byte.";
    ANYWHERE = 32, "A state that is enabled for every byte.";
    LATCHES = 64, "A state or a counter that stays high.";
    LOOPS = 128, "A state that enables itself.";
    ROLLS = 256, "A counter that starts again.";
    ONLY_AT_END = 512, "It can be high only on the last byte.";
    REPORTS = 1024, "It reports.";
}
