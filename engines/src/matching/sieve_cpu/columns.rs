//! A filter for few patterns that stays in registers, after Hyperscan's Teddy.
//!
//! The patterns are dealt into eight groups. A table for each of `N` consecutive bytes says which
//! groups allow that byte there, and a position passes if some group allows all `N`.

use super::literals::{Literal, Literals};
use super::rarity::least;
use super::simd::Simd;
use crate::matching::bytes::{FOLD, frequency, spellings};

const GROUPS: usize = 8;
/// With more, the groups allow nearly everything.
const MAX_LITERALS: usize = 256;

#[derive(Clone, Copy)]
pub struct Columns<S: Simd, const N: usize>([S::Table; N]);

impl<S: Simd, const N: usize> Columns<S, N> {
    /// With the share of positions that it is expected to pass, unless that is over `limit`.
    pub fn new(simd: S, literals: &Literals, limit: f32) -> Option<(Self, f32)> {
        if literals.list.len() > MAX_LITERALS {
            return None;
        }
        let frequencies: [f32; 256] = std::array::from_fn(|byte| frequency(byte as u8));
        // The share of positions that each group passes.
        let rates = |exact: &[[u8; 256]; N]| {
            let mut rates = [1.0; GROUPS];
            for table in exact.iter().map(|column| simd.table(column)) {
                let mut allowed = [0.0; GROUPS];
                for (byte, frequency) in (0..=255).zip(frequencies) {
                    let entry = S::entry(&table, byte);
                    for (group, sum) in allowed.iter_mut().enumerate() {
                        *sum += frequency * f32::from(entry >> group & 1);
                    }
                }
                rates = std::array::from_fn(|group| rates[group] * allowed[group]);
            }
            rates
        };
        let with = |mut exact: [[u8; 256]; N], literal: &Literal, groups: u8| {
            for (offset, column) in exact.iter_mut().enumerate() {
                match literals.tail(literal).get(offset) {
                    Some(&byte) => spellings(byte, literal.nocase)
                        .for_each(|byte| column[usize::from(byte)] |= groups),
                    None => column.iter_mut().for_each(|entry| *entry |= groups),
                }
            }
            exact
        };
        let mut order: Vec<_> = literals.list.iter().collect();
        order.sort_by_key(|literal| literals.tail(literal).len().min(N));
        let mut exact = [[0; 256]; N];
        let mut before = [0.0; GROUPS];
        for literal in order {
            let after = rates(&with(exact, literal, u8::MAX));
            let group = least(0..GROUPS, |group| after[group] - before[group]);
            (exact, before[group]) = (with(exact, literal, 1 << group), after[group]);
            if before.iter().sum::<f32>() > limit {
                return None;
            }
        }
        Some((
            Self(exact.map(|column| simd.table(&column))),
            before.iter().sum(),
        ))
    }

    /// Judges a vector of positions.
    #[inline(always)]
    pub fn test(&self, simd: S, text: &[u8]) -> u64 {
        let mut groups = simd.splat(u32::MAX);
        for (offset, table) in self.0.iter().enumerate() {
            groups = simd.and(groups, simd.look_up(table, simd.load(&text[offset..])));
        }
        simd.nonzero(groups)
    }
}

/// For a single literal: two bytes of its key, folded.
#[derive(Clone, Copy)]
pub struct Lone([u8; 2]);

impl Lone {
    /// Bytes that lie apart say more together than neighbours do.
    const OFFSETS: [usize; 2] = [0, 3];

    pub fn new(literals: &Literals) -> Self {
        let key = (literals.key(&literals.list[0], 0) as u32 & FOLD).to_le_bytes();
        Self(Self::OFFSETS.map(|offset| key[offset]))
    }

    /// Judges a vector of positions.
    #[inline(always)]
    pub fn test<S: Simd>(&self, simd: S, text: &[u8]) -> u64 {
        let mut passed = u64::MAX;
        for (offset, byte) in Self::OFFSETS.into_iter().zip(self.0) {
            let folded = simd.and(simd.load(&text[offset..]), simd.splat(FOLD));
            passed &= simd.equal(folded, simd.splat(u32::from_le_bytes([byte; 4])));
        }
        passed
    }
}
