//! Look-ups in a large table with no gather.
//!
//! Vectors of indices are spilled to memory, a scalar loop swaps each index for its word, and the
//! words are read back as vectors. That needs no move between scalar and vector
//! registers. Each step finishes a whole stretch, so no load waits for a store.

use super::super::stretch::STRETCH;
use super::{Simd, index_shift};

/// Lanes that are swapped in one round of the scalar loop.
const ROUND: usize = 8;

/// Room for a lane for each position of a stretch.
#[repr(align(64))]
pub struct Spilled([[u8; 4]; STRETCH]);

impl Spilled {
    pub fn new() -> Box<Self> {
        Box::new(Self([[0; 4]; _]))
    }

    /// What [`Simd::gather`] would give for `hashes(0)` to `hashes(count - 1)`, back to back. The
    /// lanes must come to a multiple of [`ROUND`].
    #[inline(always)]
    pub fn look_up<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        table: &[u32],
        count: usize,
        hashes: impl Fn(usize) -> [S::Vector; N],
    ) -> &[u8] {
        let shift = index_shift(table.len());
        let lanes = &mut self.0[..count * N * S::BYTES / 4];
        assert!(lanes.len().is_multiple_of(ROUND));
        for (step, room) in lanes
            .as_flattened_mut()
            .chunks_exact_mut(N * S::BYTES)
            .enumerate()
        {
            for (vector, hashes) in hashes(step).into_iter().enumerate() {
                simd.store(
                    simd.shift_right(hashes, shift),
                    &mut room[vector * S::BYTES..],
                );
            }
        }
        // SAFETY: every lane was just written, and `index_shift` keeps it within the table.
        unsafe { swap(table, lanes) };
        lanes.as_flattened()
    }
}

/// Replaces each index with its word. Inlined among vector code, it would be turned into gathers.
///
/// # Safety
///
/// Every lane must be an index into `table`.
#[inline(never)]
unsafe fn swap(table: &[u32], lanes: &mut [[u8; 4]]) {
    // SAFETY: the caller vouches for the index.
    let word = |index: u32| unsafe { *table.get_unchecked(index as usize) };
    // Memory is what limits this loop, so two lanes share each load and store.
    let swap_two = |pair: &mut [u8; 8]| {
        let indices = u64::from_le_bytes(*pair);
        let [low, high] = [indices as u32, (indices >> 32) as u32].map(word);
        *pair = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    };
    for round in lanes
        .as_flattened_mut()
        .as_chunks_mut()
        .0
        .as_chunks_mut::<{ ROUND / 2 }>()
        .0
    {
        round.iter_mut().for_each(swap_two);
    }
}
