//! Splits a set by length, and takes the input through each part a stretch at a time.

use std::ops::RangeInclusive;

use wattmatch_datasets::{Pattern, PatternSet, Segment};

use super::lists::Lists;
use super::literals::Literals;
use super::rarity::Rarity;
use super::simd::Simd;
use super::singles::Singles;
use super::stretch::{MARGIN, Packets, STRETCH, Stretch, View, zeroed};
use super::tier::Tier;
use crate::matching::{Batch, Searcher, pattern_bytes};
use crate::metrics::TABLE_BYTES;
use crate::{EngineError, Metric};

pub const METRICS: [Metric; 4] = [
    TABLE_BYTES,
    Metric::plain("short_hit_rate", "Hit rate of the short tier"),
    Metric::plain("long_hit_rate", "Hit rate of the long tier"),
    Metric::plain("fallback_rate", "Share left to the fallback"),
];

/// A compiled set.
pub struct Sieve<S: Simd> {
    simd: S,
    singles: Vec<Singles<S>>,
    /// Patterns of 2 or 3 bytes, and longer ones.
    tiers: [Option<Tier<S>>; 2],
}

pub struct Scratch {
    lists: Lists,
    spare: Box<View>,
}

impl Scratch {
    fn new() -> Self {
        Self {
            lists: Lists::new(),
            spare: zeroed(),
        }
    }
}

impl<S: Simd> Sieve<S> {
    pub fn new(simd: S, patterns: &PatternSet) -> Result<Self, EngineError> {
        if pattern_bytes(patterns) > i32::MAX as u64 {
            let reason = "the patterns come to more than 2 GB; use fewer";
            return Err(EngineError::Unsupported(reason.into()));
        }
        let of_length = |lengths: RangeInclusive<usize>| {
            let all = (0..).zip(patterns.patterns());
            all.filter(move |(_, pattern)| lengths.contains(&pattern.bytes().len()))
        };
        let short = Literals::new(2, of_length(2..=3), |_| (0, 0));
        let long = of_length(4..=Pattern::MAX_BYTES);
        let mut rarity = Rarity::new(long.clone().map(|(_, pattern)| pattern));
        let long = Literals::new(4, long, |pattern| rarity.place(pattern));
        Ok(Self {
            simd,
            singles: Singles::layers(simd, patterns),
            tiers: [short, long].map(|literals| Tier::new(simd, literals)),
        })
    }
}

/// Calls `visit` on each stretch in turn. Stretches run on across the packets' ends, so small
/// packets fill the vectors and the lists as well as a stream does.
fn for_each_stretch(
    mut packets: Packets,
    spare: &mut View,
    mut visit: impl FnMut(&Stretch, Packets) -> Result<(), EngineError>,
) -> Result<(), EngineError> {
    for start in (packets.start..packets.end()).step_by(STRETCH) {
        packets = packets.from(start.saturating_sub(MARGIN));
        visit(&Stretch::new(packets, start, spare), packets)?;
    }
    Ok(())
}

impl<S: Simd> Searcher for Sieve<S> {
    type Scratch = Scratch;

    fn scratch(&self) -> Result<Scratch, EngineError> {
        Ok(Scratch::new())
    }

    fn search(
        &self,
        scratch: &mut Scratch,
        block: &[u8],
        found: &mut Batch,
    ) -> Result<(), EngineError> {
        self.search_packets(scratch, block, 0, &[block.len() as u32], found)
    }

    fn search_packets(
        &self,
        Scratch { lists, spare }: &mut Scratch,
        bytes: &[u8],
        start: usize,
        ends: &[u32],
        found: &mut Batch,
    ) -> Result<(), EngineError> {
        // For each tier, the offset up to which its fallback has done the work.
        let mut done = [0; 2];
        for_each_stretch(Packets { bytes, start, ends }, spare, |stretch, rest| {
            for singles in &self.singles {
                found.extend(singles.search(self.simd, stretch, lists));
            }
            for (tier, done) in self.tiers.iter().flatten().zip(&mut done) {
                if stretch.start < *done {
                    continue;
                }
                match tier.search(self.simd, stretch, lists) {
                    Some([]) => {}
                    Some(hits) => found.extend(hits),
                    None => {
                        let fallback = tier.fallback()?;
                        *done = stretch.start + fallback.span();
                        fallback.search(rest, stretch.start..*done, found);
                    }
                }
            }
            Ok(())
        })
    }

    fn metrics(&self, segment: Segment) -> Vec<(Metric, f64)> {
        const SAMPLE_BYTES: usize = 32_000_000;
        let whole = [segment.bytes.len().min(SAMPLE_BYTES) as u32];
        let packets = Packets {
            bytes: segment.bytes,
            start: 0,
            ends: segment.packet_ends.unwrap_or(&whole),
        };
        let sample = packets.until(SAMPLE_BYTES);
        let Scratch { lists, spare } = &mut Scratch::new();
        let mut passed = [0; 2];
        let mut given_up = 0;
        let counted = for_each_stretch(sample, spare, |stretch, _| {
            let mut gave_up = false;
            for (tier, passed) in self.tiers.iter().zip(&mut passed) {
                let Some(tier) = tier else { continue };
                *passed += tier.filter(self.simd, stretch, lists);
                gave_up |= tier.search(self.simd, stretch, lists).is_none();
            }
            given_up += if gave_up { stretch.len } else { 0 };
            Ok(())
        });
        counted.expect("counting cannot fail");
        let tiers = self.tiers.iter().flatten().map(Tier::table_bytes);
        let table_bytes = size_of_val(&self.singles[..]) + tiers.sum::<usize>();
        let rate = |count: usize| count as f64 / sample.end().max(1) as f64;
        let values = [
            table_bytes as f64,
            rate(passed[0]),
            rate(passed[1]),
            rate(given_up),
        ];
        METRICS.into_iter().zip(values).collect()
    }
}
