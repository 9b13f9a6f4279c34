//! The lists that carry a stretch from one stage to the next.

use super::stretch::{Marks, Positions, STRETCH, View, zeroed};
use crate::matching::Hit;

/// The most probes that a stretch may take, and so the most matches that it may give.
pub const MAX_PROBES: usize = 32 * STRETCH;

/// A position and the probe to try there.
#[derive(Clone, Copy, Default)]
pub struct Task(u64);

impl Task {
    #[inline(always)]
    pub fn new(position: u16, probe: u32) -> Self {
        Self(u64::from(position) << 32 | u64::from(probe))
    }

    #[inline(always)]
    pub fn position(self) -> usize {
        (self.0 >> 32) as usize % STRETCH
    }

    #[inline(always)]
    pub fn probe(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline(always)]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// What the stages hand to one another.
pub struct Lists {
    pub marks: Marks,
    pub positions: Box<Positions>,
    pub tasks: Box<[Task; STRETCH]>,
    /// Like hits, but with the indices of literals that are yet to be compared in full.
    pub partial: Box<[Hit; MAX_PROBES]>,
    pub hits: Box<[Hit; MAX_PROBES]>,
    /// While a stretch is probed, 255 at each of its cuts. Otherwise all zeros.
    pub cuts: Box<View>,
}

impl Lists {
    pub fn new() -> Self {
        Self {
            marks: [0; _],
            positions: zeroed(),
            tasks: zeroed(),
            partial: zeroed(),
            hits: zeroed(),
            cuts: zeroed(),
        }
    }
}
