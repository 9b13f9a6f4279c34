use std::fmt::Debug;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::wide::with_wide_vectors;

/// An occurrence of a pattern. Matches sort by end, then by id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Match {
    /// The offset in the data set just past its last byte.
    pub end: u64,
    /// The pattern's id.
    pub id: u32,
}

/// A match as engines deliver it: its end counts from the base of its batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    /// The pattern's id.
    pub id: u32,
    /// The offset from the base just past its last byte.
    pub end: u32,
}

/// What a pass found, whatever the order of its matches. The sums wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Answer {
    /// The number of matches.
    pub matches: u64,
    /// The sum of their ends.
    pub end_sum: u64,
    /// The sum of `(id * 0x9E3779B1 ^ end) * (end ^ 0x85EBCA6B)`, each factor cut to 32 bits.
    pub checksum: u64,
}

impl Answer {
    fn add(&mut self, other: Self) {
        self.matches = self.matches.wrapping_add(other.matches);
        self.end_sum = self.end_sum.wrapping_add(other.end_sum);
        self.checksum = self.checksum.wrapping_add(other.checksum);
    }
}

/// Takes the matches of a [forwarding](Sink::forwarding) sink, from any of the engine's threads.
pub trait Listener: Debug + Send + Sync {
    /// Takes a batch of matches whose ends count from `base`.
    fn take(&self, base: u64, hits: &[Hit]);
}

/// Where every engine delivers its matches.
#[derive(Clone, Debug, Default)]
pub struct Sink {
    answer: Answer,
    listed: Option<Vec<Match>>,
    listener: Option<Arc<dyn Listener>>,
}

impl Sink {
    /// A sink that keeps only the [`Answer`].
    pub fn new() -> Self {
        Self::default()
    }

    /// A sink that also keeps each match.
    pub fn listing() -> Self {
        Self {
            listed: Some(Vec::new()),
            ..Self::default()
        }
    }

    /// A sink that keeps no match, and hands each to `listener` as it comes.
    pub fn forwarding(listener: Arc<dyn Listener>) -> Self {
        Self {
            listener: Some(listener),
            ..Self::default()
        }
    }

    /// An empty sink of the same sort, for another thread to fill.
    pub fn fork(&self) -> Self {
        Self {
            answer: Answer::default(),
            listed: self.listed.as_ref().map(|_| Vec::new()),
            listener: self.listener.clone(),
        }
    }

    /// Takes a batch of matches whose ends count from `base`.
    pub fn deliver(&mut self, base: u64, hits: &[Hit]) {
        self.answer.add(with_wide_vectors(
            #[inline(always)]
            || summarise(base, hits),
        ));
        if let Some(listed) = &mut self.listed {
            listed.extend(hits.iter().map(|hit| Match {
                id: hit.id,
                end: base + u64::from(hit.end),
            }));
        }
        if let Some(listener) = &self.listener {
            listener.take(base, hits);
        }
    }

    /// Takes over what `other` received.
    pub fn merge(&mut self, other: Self) {
        self.answer.add(other.answer);
        if let (Some(listed), Some(more)) = (&mut self.listed, other.listed) {
            listed.extend(more);
        }
    }

    /// The summary of all that was delivered.
    pub fn answer(&self) -> Answer {
        self.answer
    }

    /// Removes and returns the matches that a listing sink holds, sorted. The answer stays.
    pub fn take_matches(&mut self) -> Vec<Match> {
        let mut matches = self.listed.as_mut().map(std::mem::take).unwrap_or_default();
        matches.sort_unstable();
        matches
    }
}

/// A hit is one lane of 64 bits throughout, and the products are of 32 by 32 bits, which SSE2, AVX2 and
/// NEON all have.
#[inline(always)]
fn summarise(base: u64, hits: &[Hit]) -> Answer {
    let low = |lane: u64| lane & u64::from(u32::MAX);
    let id_shift = if cfg!(target_endian = "big") { 32 } else { 0 };
    let (mut end_sum, mut checksum) = (0u64, 0u64);
    for &hit in bytemuck::cast_slice::<Hit, [u8; 8]>(hits) {
        let lane = u64::from_ne_bytes(hit).rotate_right(id_shift);
        let end = base.wrapping_add(lane >> 32);
        let mixed = (low(lane) * 0x9E37_79B1) ^ end;
        checksum = checksum.wrapping_add(low(mixed) * low(end ^ 0x85EB_CA6B));
        end_sum = end_sum.wrapping_add(end);
    }
    Answer {
        matches: hits.len() as u64,
        end_sum,
        checksum,
    }
}
