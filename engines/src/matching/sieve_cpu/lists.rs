//! The lists that carry a stretch from one stage to the next.

use super::probes::{Hits, Tasks};
use super::simd::{Gathered, Simd, Spilled};
use super::stretch::{GROUP, Marks, Positions, STRETCH, View, zeroed};

/// What the stages hand to one another.
pub struct Lists {
    pub spilled: Box<Spilled>,
    pub marks: Marks,
    /// The parts of `marks` that are not zero.
    marked: Box<Positions>,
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
            marked: zeroed(),
            positions: zeroed(),
            tasks: zeroed(),
            partial: zeroed(),
            hits: zeroed(),
            cuts: zeroed(),
        }
    }

    /// Turns the first `groups` words of the marks into positions, and counts those.
    #[inline(always)]
    pub fn list<S: Simd>(
        &mut self,
        simd: S,
        gathered: Option<&dyn Gathered>,
        groups: usize,
    ) -> usize {
        const MARK_BYTES: usize = size_of::<Marks>();
        if groups < self.marks.len() {
            self.marks[groups..].fill(0);
        }
        if let Some(way) = gathered {
            return way.list(&self.marks, groups, &mut self.marked, &mut self.positions);
        }
        // Where few bytes hold a mark, finding those first spares going through every word.
        let mut summary = [0; MARK_BYTES / GROUP];
        let bytes: &mut [u8; MARK_BYTES] = bytemuck::cast_mut(&mut self.marks);
        for offset in (0..MARK_BYTES).step_by(S::BYTES) {
            summary[offset / GROUP] |=
                simd.nonzero(simd.load(&bytes[offset..])) << (offset % GROUP);
        }
        let marked: u32 = summary.iter().map(|word| word.count_ones()).sum();
        if S::BYTES == 4 || marked as usize > 3 * groups / 2 {
            return simd.list(&self.marks[..groups], &mut self.positions);
        }
        let (places, positions) = (&mut *self.marked, &mut *self.positions);
        let mut left = simd.list(&summary, places);
        let mut len = 0;
        while left > 0 {
            for index in 0..std::mem::take(&mut left).min(MARK_BYTES) {
                let place = places[index];
                let byte = &mut bytes[usize::from(place) % MARK_BYTES];
                positions[len % STRETCH] = 8 * place + byte.trailing_zeros() as u16;
                len += 1;
                *byte &= byte.wrapping_sub(1);
                places[left % MARK_BYTES] = place;
                left += usize::from(*byte != 0);
            }
        }
        len
    }
}
