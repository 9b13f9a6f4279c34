//! Compiles a set into the kernel's two filters and the chains behind them.

use wattmatch_datasets::PatternSet;
use wattmatch_kernels::sieve::{FILTER_HASH, HEAD_HASH, RUN_ITEMS};

use super::anchors::{Rarity, WINDOW, window};
use super::chains::{Anchored, Chains};
use super::singles::Singles;
use crate::matching::bytes::frequency;

/// A bit for every two bytes.
pub(super) const PAIR_FILTER_BYTES: usize = 8192;
pub(super) const LEAST_WINDOW_FILTER_BYTES: usize = 1024;

/// The numbers that the kernel needs to use the tables.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub window_filter_bytes: usize,
    /// 0 if no pattern but the singles is shorter than a window.
    pub pair_filter_bytes: usize,
    pub singles_bytes: usize,
    /// The roots of the chains for windows. Those for pairs follow. Both are powers of two.
    pub window_roots: usize,
    pub pair_roots: usize,
    /// The most bytes of a pattern before its anchor, and from its anchor on.
    pub before_anchor: usize,
    pub from_anchor: usize,
}

pub(super) struct Tables {
    pub shape: Shape,
    /// The window filter, the pair filter, and the table of singles.
    pub filters: Vec<u32>,
    pub singles: Singles,
    pub chains: Chains,
}

impl Tables {
    /// The window filter takes at most `max_window_bytes`, and both at most `local_bytes`.
    pub fn new(
        patterns: &PatternSet,
        max_window_bytes: usize,
        local_bytes: usize,
        workgroup: usize,
    ) -> Self {
        let rarity = Rarity::new(patterns);
        let anchored = (0..)
            .zip(patterns.patterns())
            .map(|(id, pattern)| Anchored {
                id,
                pattern,
                anchor: rarity.anchor(pattern.bytes()),
            });
        let (long, mut short): (Vec<_>, Vec<_>) = anchored.partition(|m| len(m) >= WINDOW);
        let mut singles = Singles::new();
        if workgroup.is_multiple_of(RUN_ITEMS) {
            short.sort_by(|a, b| share(b).total_cmp(&share(a)));
            short.retain(|member| !singles.add(member));
        }
        let pair_filter_bytes = PAIR_FILTER_BYTES * usize::from(!short.is_empty());
        let room = max_window_bytes.min(local_bytes - pair_filter_bytes);
        let wanted = (4 * long.len()).max(4096).next_power_of_two();
        let with_pairs = short.iter().filter(|member| len(member) > 1).count();
        let all = || long.iter().chain(&short);
        let shape = Shape {
            window_filter_bytes: wanted.min(1 << room.ilog2()),
            pair_filter_bytes,
            singles_bytes: singles.table().len(),
            window_roots: (4 * long.len()).max(2).next_power_of_two(),
            pair_roots: 256 * (8 * with_pairs).min(256).next_power_of_two(),
            before_anchor: all().map(|m| m.anchor).max().unwrap_or(0),
            from_anchor: all().map(|m| len(m) - m.anchor).max().unwrap_or(0),
        };
        let mut this = Self {
            shape,
            filters: vec![0; (shape.window_filter_bytes + pair_filter_bytes) / 4],
            singles,
            chains: Chains::new(shape.window_roots + shape.pair_roots),
        };
        this.add_long(&long);
        this.add_short(&short);
        let singles = this.singles.table().as_chunks().0.iter();
        this.filters
            .extend(singles.copied().map(u32::from_ne_bytes));
        this
    }

    /// The filters, heads, nodes and pieces.
    pub fn parts(&self) -> [&[u8]; 4] {
        [
            bytemuck::cast_slice(&self.filters),
            bytemuck::cast_slice(&self.chains.heads),
            bytemuck::cast_slice(&self.chains.nodes),
            bytemuck::cast_slice(&self.chains.pieces),
        ]
    }

    fn add_long(&mut self, members: &[Anchored]) {
        let shift = self.shape.window_shift();
        let rooted = members.iter().map(|&member| {
            let window = window(&member.pattern.bytes()[member.anchor..]);
            let hash = ((u64::from(window) * u64::from(FILTER_HASH)) >> 32) as u32;
            let word = hash as usize % self.shape.window_filter_bytes / 4;
            self.filters[word] |= bit(window) | bit(window >> 24);
            ((window.wrapping_mul(HEAD_HASH) >> shift) as usize, member)
        });
        let rooted = rooted.collect();
        self.add_chains(rooted);
    }

    /// The low byte of a pair's root is its first byte, so every chain can end with the patterns
    /// that are only that byte.
    fn add_short(&mut self, members: &[Anchored]) {
        let (first_root, roots) = (self.shape.window_roots, self.shape.pair_roots);
        let filter = &mut self.filters[self.shape.window_filter_bytes / 4..];
        let mut pass = |pair: usize| filter[pair / 32] |= bit(pair as u32);
        let mut singles = vec![Vec::new(); 256];
        let mut rooted = Vec::new();
        for &member in members {
            for first in member.spellings(0).map(usize::from) {
                if len(&member) == 1 {
                    singles[first].push(member);
                }
                for second in member.spellings(1).map(usize::from) {
                    pass(second << 8 | first);
                    rooted.push((first_root + (second << 8 | first) % roots, member));
                }
            }
        }
        for (first, members) in singles.iter().enumerate().filter(|(_, m)| !m.is_empty()) {
            (first..1 << 16).step_by(256).for_each(&mut pass);
            let head = self.chains.add(members, 0);
            for root in (first..roots).step_by(256) {
                self.chains.heads[first_root + root] = head;
            }
        }
        self.add_chains(rooted);
    }

    /// Puts each pattern before what its root already leads to.
    fn add_chains(&mut self, mut rooted: Vec<(usize, Anchored)>) {
        rooted.sort_unstable_by_key(|(root, member)| (*root, member.id));
        rooted.dedup_by_key(|(root, member)| (*root, member.id));
        let mut members = Vec::new();
        for group in rooted.chunk_by(|a, b| a.0 == b.0) {
            members.clear();
            members.extend(group.iter().map(|&(_, member)| member));
            let root = group[0].0;
            self.chains.heads[root] = self.chains.add(&members, self.chains.heads[root]);
        }
    }
}

impl Shape {
    /// Turns a window's hash into its root.
    pub fn window_shift(self) -> u32 {
        32 - self.window_roots.ilog2()
    }
}

/// Roughly the share of traffic that is the pattern's first byte.
fn share(member: &Anchored) -> f32 {
    member.spellings(0).map(frequency).sum()
}

fn len(member: &Anchored) -> usize {
    member.pattern.bytes().len()
}

/// The filters count bits from the top of a word.
fn bit(number: u32) -> u32 {
    0x8000_0000 >> (number % 32)
}
