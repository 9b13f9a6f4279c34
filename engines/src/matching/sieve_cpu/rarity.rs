//! Guesses how common a few bytes are in traffic, from the patterns and from general frequencies.

use wattmatch_datasets::Pattern;

use super::literals::Shape;
use super::simd::index_shift;
use super::stretch::MARGIN;
use crate::matching::bytes::{FOLD, frequency, key};

/// How often each key of four bytes occurs in the patterns. Rules are written about real traffic,
/// so what many of them contain is common there too.
pub struct Rarity {
    /// By hash.
    counts: Vec<u16>,
    total: f32,
    /// The frequency of each folded byte.
    folded: [f32; 256],
    /// For each window of the pattern at hand.
    shares: Vec<f32>,
}

impl Rarity {
    pub fn new<'a>(patterns: impl Iterator<Item = &'a Pattern> + Clone) -> Self {
        let total: usize = patterns.clone().map(|p| p.bytes().len()).sum();
        let both = |byte: u8| frequency(byte & FOLD as u8) + frequency(byte | !FOLD as u8);
        let mut this = Self {
            counts: vec![0; 4 * total.clamp(1 << 10, 1 << 20).next_power_of_two()],
            total: total as f32,
            folded: std::array::from_fn(|byte| both(byte as u8)),
            shares: Vec::new(),
        };
        for window in patterns.flat_map(|pattern| pattern.bytes().array_windows()) {
            let slot = this.slot(window);
            this.counts[slot] = this.counts[slot].saturating_add(1);
        }
        this
    }

    fn slot(&self, window: &[u8; 4]) -> usize {
        (key(window).wrapping_mul(0x9E37_79B1) >> index_shift(self.counts.len())) as usize
    }

    /// The share of positions in traffic at which `window` is expected.
    fn share(&self, window: &[u8; 4]) -> f32 {
        let by_bytes: f32 = window
            .iter()
            .map(|&b| self.folded[usize::from(b)])
            .product();
        let others = f32::from(self.counts[self.slot(window)] - 1);
        by_bytes + 0.2 * others / self.total.max(1e5)
    }

    /// The offsets of the rarest four bytes of `pattern`, and of the eight that add most to them.
    pub fn place(&mut self, pattern: &Pattern) -> (usize, usize) {
        let mut shares = std::mem::take(&mut self.shares);
        shares.clear();
        shares.extend(pattern.bytes().array_windows().map(|w| self.share(w)));
        let anchor = least(0..shares.len(), |offset| shares[offset]);
        // A window that overlaps the anchor is likely to match wherever the anchor does.
        for (offset, share) in shares.iter_mut().enumerate() {
            *share = share.ln() * offset.abs_diff(anchor).min(4) as f32;
        }
        let probes = anchor.saturating_sub(MARGIN)..shares.len().saturating_sub(4);
        let probe = least(probes.take(MARGIN + anchor.min(MARGIN)), |offset| {
            shares[offset..offset + 5].iter().sum()
        });
        self.shares = shares;
        (anchor, probe)
    }

    /// The offset of the first of the neighbouring keys of `pattern` that together are rarest.
    pub fn place_run(&mut self, pattern: &Pattern, shape: Shape) -> usize {
        let mut shares = std::mem::take(&mut self.shares);
        shares.clear();
        shares.extend(pattern.bytes().array_windows().map(|w| self.share(w)));
        let keys = pattern.bytes().len() + 1 - shape.key_bytes;
        // A key is no more common than its rarest four bytes.
        for offset in 0..keys {
            let within = &shares[offset..=offset + shape.key_bytes - 4];
            shares[offset] = within.iter().copied().fold(1.0, f32::min);
        }
        let anchor = least(0..keys + 1 - shape.stride, |offset| {
            shares[offset..offset + shape.stride].iter().sum()
        });
        self.shares = shares;
        anchor
    }
}

/// The first of `choices` with the least `cost`, or 0 if there is none.
pub fn least(choices: impl Iterator<Item = usize>, cost: impl Fn(usize) -> f32) -> usize {
    let costs = choices.map(|choice| (choice, cost(choice)));
    let best = costs.min_by(|a, b| a.1.total_cmp(&b.1));
    best.map_or(0, |(choice, _)| choice)
}
