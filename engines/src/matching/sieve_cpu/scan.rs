//! Takes the input through each tier of a set, a stretch at a time.

use wattmatch_datasets::{PatternSet, Segment};

use super::lists::Lists;
use super::simd::Simd;
use super::singles::Singles;
use super::split::tiers;
use super::stretch::{MARGIN, Packets, STRETCH, Stretch, View, zeroed};
use super::tier::Tier;
use crate::matching::triggers::Class;
use crate::matching::{Batch, Hit, Searcher, pattern_bytes};
use crate::metrics::TABLE_BYTES;
use crate::{EngineError, Metric};

pub const METRICS: [Metric; 7] = [
    TABLE_BYTES,
    Metric::plain("short_hit_rate", "Hit rate of the short tier"),
    Metric::plain("long_hit_rate", "Hit rate of the long tiers"),
    Metric::plain("fallback_rate", "Share left to the fallback"),
    Metric::plain("gathers", "Uses gathers"),
    Metric::plain("filter_stride", "Stride of the longest tier"),
    Metric::plain("key_bytes", "Key of the longest tier"),
];

/// A compiled set.
pub struct Sieve<S: Simd> {
    simd: S,
    gather: bool,
    singles: Vec<Singles<S>>,
    /// From the shortest patterns to the longest.
    tiers: [Option<Tier<S>>; 3],
}

pub struct Scratch {
    lists: Lists,
    spare: Box<View>,
}

impl Scratch {
    pub fn new() -> Self {
        Self {
            lists: Lists::new(),
            spare: zeroed(),
        }
    }
}

impl<S: Simd> Sieve<S> {
    pub fn new(simd: S, gather: bool, patterns: &PatternSet) -> Result<Self, EngineError> {
        if pattern_bytes(patterns) > i32::MAX as u64 {
            let reason = "the patterns come to more than 2 GB; use fewer";
            return Err(EngineError::Unsupported(reason.into()));
        }
        Ok(Self {
            simd,
            gather,
            singles: Singles::layers(simd, patterns),
            tiers: tiers(simd, gather, patterns),
        })
    }

    /// For patterns that are each a class of bytes, with their ids.
    pub fn of_classes(simd: S, gather: bool, classes: &[(u32, Class)]) -> Self {
        let singles = |&(id, class): &(u32, Class)| {
            let members = std::array::from_fn(|byte| class.contains(byte as u8));
            Singles::of_class(simd, id, &members)
        };
        Self {
            simd,
            gather,
            singles: classes.iter().map(singles).collect(),
            tiers: Default::default(),
        }
    }

    /// Passes the matches in `packets` to `found`, in no order.
    pub fn find(
        &self,
        Scratch { lists, spare }: &mut Scratch,
        packets: Packets,
        mut found: impl FnMut(&[Hit]),
    ) -> Result<(), EngineError> {
        // For each tier, the offset up to which its fallback has done the work.
        let mut done = [0; 3];
        for_each_stretch(packets, spare, |stretch, rest| {
            for singles in &self.singles {
                found(singles.search(self.simd, self.gather, stretch, lists));
            }
            for (tier, done) in self.tiers.iter().flatten().zip(&mut done) {
                if stretch.start < *done {
                    continue;
                }
                match tier.search(self.simd, stretch, lists) {
                    Some([]) => {}
                    Some(hits) => found(hits),
                    None => {
                        let fallback = tier.fallback()?;
                        *done = stretch.start + fallback.span();
                        fallback.search(
                            rest,
                            stretch.start..*done,
                            &mut lists.hits[..1024],
                            &mut found,
                        );
                    }
                }
            }
            Ok(())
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
        scratch: &mut Scratch,
        bytes: &[u8],
        start: usize,
        ends: &[u32],
        found: &mut Batch,
    ) -> Result<(), EngineError> {
        self.find(scratch, Packets { bytes, start, ends }, |hits| {
            found.extend(hits)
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
        let mut passed = [0; 3];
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
        let longest = self.tiers.iter().flatten().map(Tier::shape).next_back();
        let values = [
            table_bytes as f64,
            rate(passed[0]),
            rate(passed[1] + passed[2]),
            rate(given_up),
            u8::from(self.gather && S::BYTES > 4).into(),
            longest.map_or(1, |shape| shape.stride) as f64,
            longest.map_or(1, |shape| shape.key_bytes) as f64,
        ];
        METRICS.into_iter().zip(values).collect()
    }
}
