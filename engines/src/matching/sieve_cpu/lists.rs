//! The lists that carry a stretch from one stage to the next.

use super::probes::{Hits, Tasks};
use super::simd::{Simd, Spilled};
use super::stretch::{Marks, Positions, View, zeroed};

/// What the stages hand to one another.
pub struct Lists {
    pub spilled: Box<Spilled>,
    pub marks: Marks,
    /// Room for one stage's own use.
    pub spare: Box<Positions>,
    pub positions: Box<Positions>,
    pub tasks: Box<Tasks>,
    /// Like hits, but with the indices of literals that are yet to be compared in full.
    pub partial: Box<Hits>,
    pub hits: Box<Hits>,
    /// While a stretch is probed, 255 at each of its cuts. Otherwise all zeros.
    pub cuts: Box<View>,
}

impl Lists {
    pub fn new() -> Self {
        Self {
            spilled: Spilled::new(),
            marks: [0; _],
            spare: zeroed(),
            positions: zeroed(),
            tasks: zeroed(),
            partial: zeroed(),
            hits: zeroed(),
            cuts: zeroed(),
        }
    }

    /// Turns the first `groups` words of the marks into positions, and counts those.
    #[inline(always)]
    pub fn list<S: Simd>(&mut self, simd: S, groups: usize) -> usize {
        if groups < self.marks.len() {
            self.marks[groups..].fill(0);
        }
        simd.list_sparse(
            &mut self.marks,
            groups,
            &mut self.spare,
            &mut self.positions,
        )
    }
}
