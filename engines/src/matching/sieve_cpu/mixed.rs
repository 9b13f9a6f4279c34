//! A filter in registers for a few hundred keys of four bytes, where a look-up has 128 entries.
//!
//! It works as [`Columns`](super::columns::Columns) do, but each table is indexed by a mix of two
//! bytes. Keys and text then spread over all the entries, and not only over those of letters.

use super::literals::Literals;
use super::rarity::least;
use super::simd::Simd;
use crate::matching::bytes::FOLD;

const GROUPS: usize = 8;
const COLUMNS: usize = 4;

#[derive(Clone, Copy)]
pub struct Mixed<S: Simd> {
    scramble: S::Table,
    columns: [S::Table; COLUMNS],
}

impl<S: Simd> Mixed<S> {
    /// With the share of positions that it is expected to pass, unless that is over `limit`.
    pub fn new(simd: S, literals: &Literals, limit: f32) -> Option<(Self, f32)> {
        let scramble: [u8; 256] = std::array::from_fn(|byte| {
            let folded = byte as u32 & FOLD & 0x7F;
            (folded.wrapping_add(1).pow(2).wrapping_mul(0x9E37_79B1) >> 25) as u8
        });
        let scramble = simd.table(&scramble);
        // The entries that each group has in each column.
        let mut groups = [[0u128; COLUMNS]; GROUPS];
        let rate = |group: &[u128; COLUMNS]| {
            group
                .iter()
                .map(|entries| entries.count_ones() as f32 / 128.0)
                .product::<f32>()
        };
        for key in literals.keys().map(|key| (key as u32 & FOLD).to_le_bytes()) {
            let with = |group: usize| {
                std::array::from_fn(|column| {
                    let index =
                        key[column].wrapping_add(S::entry(&scramble, key[(column + 1) % COLUMNS]));
                    groups[group][column] | 1 << (index % 128)
                })
            };
            let group = least(0..GROUPS, |group| rate(&with(group)) - rate(&groups[group]));
            groups[group] = with(group);
            if groups.iter().map(rate).sum::<f32>() > limit {
                return None;
            }
        }
        let columns = std::array::from_fn(|column| {
            let bit = |index: usize, group: usize| {
                ((groups[group][column] >> (index % 128)) as u8 & 1) << group
            };
            simd.table(&std::array::from_fn(|index| {
                (0..GROUPS).map(|group| bit(index, group)).sum()
            }))
        });
        Some((Self { scramble, columns }, groups.iter().map(rate).sum()))
    }

    /// Judges a vector of positions.
    #[inline(always)]
    pub fn test(&self, simd: S, text: &[u8]) -> u64 {
        let mut bytes = [simd.splat(FOLD); COLUMNS];
        for (offset, bytes) in bytes.iter_mut().enumerate() {
            *bytes = simd.and(*bytes, simd.load(&text[offset..]));
        }
        let mut groups = simd.splat(u32::MAX);
        for (column, table) in self.columns.iter().enumerate() {
            let next = simd.look_up(&self.scramble, bytes[(column + 1) % COLUMNS]);
            groups = simd.and(
                groups,
                simd.look_up(table, simd.add_bytes(bytes[column], next)),
            );
        }
        simd.nonzero(groups)
    }
}
