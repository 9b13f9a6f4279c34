use bytemuck::{Pod, Zeroable};
use wattmatch_datasets::PatternSet;
use wattmatch_kernels::dfc::{FILTER_BYTES, HASH};

use super::text::{LONG_BYTES, load, spellings};

/// The flags of `dfc_filters.cl`: a short, or a long pattern may start at a position.
pub(super) const SHORT: u8 = 1;
pub(super) const LONG: u8 = 2;

/// One bit for each 16-bit index, the lowest bit of the first byte first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Filter([[u32; 1024]; FILTER_BYTES / 4096]);

impl Filter {
    #[inline(always)]
    pub fn has(&self, index: u16) -> bool {
        let word = self.0.as_flattened()[usize::from(index / 32)];
        u32::from_le(word) & 1 << (index % 32) != 0
    }

    fn add(&mut self, index: u16) {
        self.0.as_flattened_mut()[usize::from(index / 32)] |= u32::to_le(1 << (index % 32));
    }
}

/// The three direct filters, laid out as the kernels read them.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Filters {
    /// Filter 1: the first two bytes of the patterns of 1 to 3 bytes.
    pub short: Filter,
    /// Filter 2: the first two bytes of the longer ones.
    pub long: Filter,
    /// Filter 3: [`hash`] of their first four.
    pub hashed: Filter,
}

/// Ignores case, so that a `nocase` pattern sets one bit and not sixteen.
#[inline(always)]
pub(super) fn hash(word: u32) -> u16 {
    ((word | 0x2020_2020).wrapping_mul(HASH) >> 16) as u16
}

impl Filters {
    pub fn new(patterns: &PatternSet) -> Box<Self> {
        let mut this = Box::new(Self::zeroed());
        for pattern in patterns.patterns() {
            let filter = if pattern.bytes().len() < LONG_BYTES {
                &mut this.short
            } else {
                this.hashed.add(hash(load(pattern.bytes(), 0) as u32));
                &mut this.long
            };
            for first in spellings(pattern, 0) {
                let add = |second| filter.add(u16::from_le_bytes([first, second]));
                match pattern.bytes().len() {
                    1 => (0..=u8::MAX).for_each(add),
                    _ => spellings(pattern, 1).into_iter().for_each(add),
                }
            }
        }
        this
    }

    /// The shares of positions that pass filter 1, filter 2, and both 2 and 3; none if no bytes.
    pub fn hit_rates(&self, bytes: &[u8]) -> Vec<f64> {
        let mut hits = [0u32; 3];
        for position in 0..bytes.len() {
            let word = load(bytes, position) as u32;
            let long = self.long.has(word as u16);
            hits[0] += u32::from(self.short.has(word as u16));
            hits[1] += u32::from(long);
            hits[2] += u32::from(long & self.hashed.has(hash(word)));
        }
        match bytes.len() {
            0 => Vec::new(),
            len => hits.map(|hits| f64::from(hits) / len as f64).into(),
        }
    }
}
