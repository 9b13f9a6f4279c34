//! Chooses the bytes by which each pattern is looked for: those least likely to turn up by chance.

use std::collections::HashMap;

use wattmatch_datasets::PatternSet;
use wattmatch_kernels::sieve::{FOLD, HEAD_HASH};

/// Patterns of at least this length are found by a window of as many bytes; others by a pair.
pub(super) const WINDOW: usize = 4;
/// Past this length, comparing a pattern costs enough that a window must not recur in it.
const LONG: usize = 64;

/// The window at the start of `bytes`, folded.
pub(super) fn window(bytes: &[u8]) -> u32 {
    u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) | FOLD
}

fn fold(byte: u8) -> usize {
    usize::from(byte | FOLD as u8)
}

/// Roughly the share of traffic that folds to `byte`: part text, part compressed, part padding.
fn general_share(byte: usize) -> f32 {
    let text = match byte as u8 {
        b' ' => 0.12,
        b'e' | b't' | b'a' | b'o' | b'i' | b'n' | b's' | b'r' | b'c' => 0.025,
        b'j' | b'q' | b'x' | b'z' | b'k' => 0.003,
        b'a'..=b'z' | b'-'..=b'2' | b'*' => 0.01,
        b'3'..=b'>' | b'"' | b',' | 0xFF => 0.005,
        _ => 0.0,
    };
    text + 0.003
}

/// A model of traffic, made from the patterns alone: what many rules mention, traffic has too.
pub(super) struct Rarity {
    /// The chance of each folded byte after each other one.
    follows: Vec<[f32; 256]>,
    /// How often the patterns hold each window, by its hash.
    counts: Vec<u16>,
    shift: u32,
    windows: f32,
}

impl Rarity {
    pub fn new(patterns: &PatternSet) -> Self {
        let all = || patterns.patterns().iter().map(|pattern| pattern.bytes());
        let windows: usize = all().map(|bytes| bytes.windows(WINDOW).len()).sum();
        let slots = (windows.clamp(64, 1 << 21) * 8).next_power_of_two();
        let mut this = Self {
            follows: vec![[0.0; 256]; 256],
            counts: vec![0; slots],
            shift: 32 - slots.ilog2(),
            // A few patterns say little about traffic.
            windows: windows as f32 + 10_000.0,
        };
        for bytes in all() {
            for pair in bytes.windows(2) {
                this.follows[fold(pair[0])][fold(pair[1])] += 1.0;
            }
            for bytes in bytes.windows(WINDOW) {
                let slot = this.slot(bytes);
                this.counts[slot] = this.counts[slot].saturating_add(1);
            }
        }
        for row in &mut this.follows {
            let seen: f32 = row.iter().sum();
            let unseen = 100.0 + seen / 2.0;
            for (byte, count) in row.iter_mut().enumerate() {
                *count = (*count + unseen * general_share(byte)) / (seen + unseen);
            }
        }
        this
    }

    /// The offset in `pattern` of its rarest window, or of its rarest pair if it is too short.
    pub fn anchor(&self, pattern: &[u8]) -> usize {
        if pattern.len() < WINDOW {
            return least(pattern.windows(2).map(|pair| self.chance_by_bytes(pair)));
        }
        let windows = || pattern.windows(WINDOW);
        if pattern.len() <= LONG {
            return least(windows().map(|bytes| self.chance(bytes)));
        }
        let mut repeats = HashMap::new();
        windows().for_each(|bytes| *repeats.entry(window(bytes)).or_insert(0u32) += 1);
        least(windows().map(|bytes| (repeats[&window(bytes)], self.chance(bytes))))
    }

    fn slot(&self, bytes: &[u8]) -> usize {
        (window(bytes).wrapping_mul(HEAD_HASH) >> self.shift) as usize
    }

    fn chance(&self, bytes: &[u8]) -> f32 {
        let elsewhere = f32::from(self.counts[self.slot(bytes)] - 1) / self.windows;
        let run = window(bytes) == window(bytes).rotate_left(8);
        self.chance_by_bytes(bytes) + elsewhere / 4.0 + if run { 1e-3 } else { 0.0 }
    }

    fn chance_by_bytes(&self, bytes: &[u8]) -> f32 {
        let follows = |pair: &[u8]| self.follows[fold(pair[0])][fold(pair[1])];
        general_share(fold(bytes[0])) * bytes.windows(2).map(follows).product::<f32>()
    }
}

/// The index of the first least value; 0 if there is none.
fn least<T: PartialOrd>(values: impl Iterator<Item = T>) -> usize {
    let lesser = |best: (usize, T), next: (usize, T)| if next.1 < best.1 { next } else { best };
    values.enumerate().reduce(lesser).map_or(0, |(at, _)| at)
}

#[cfg(test)]
mod tests {
    use wattmatch_datasets::Pattern;

    use super::*;

    #[test]
    fn the_anchor_avoids_what_is_shared_or_repeated() {
        let mut texts: Vec<_> = (0..500).map(|n| format!("User-Agent: {n:x}z")).collect();
        texts.push(format!("{}e{}", "qz".repeat(50), "qz".repeat(50)));
        let pattern = |text: &String| Pattern::new(text.as_bytes(), false).unwrap();
        let rarity = Rarity::new(&texts.iter().map(pattern).collect());
        assert!(rarity.anchor(texts[0x123].as_bytes()) + WINDOW > "User-Agent: ".len());
        assert!((97..=100).contains(&rarity.anchor(texts[500].as_bytes())));
    }
}
