//! Buckets of four flows, which for IPv4 fill one cache line. The buckets of a batch of packets
//! are fetched while the batch before is judged, so the waits for memory overlap.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use wattmatch_datasets::flows::{Flow, Packet};

use super::{Entry, SlowPath, Table};
use crate::wide::prefetch;

const SLOTS: usize = 4;
/// A flow lies in the first of this many buckets that had room for it.
const REACH: usize = 4;

type Slots = [u32; SLOTS];

/// A field of all slots at a time, to be compared as one vector.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Bucket<const N: usize> {
    sources: [Slots; N],
    destinations: [Slots; N],
    ports: Slots,
    /// The entry above the protocol; 0 in a slot that was never used.
    tails: Slots,
}

fn ports<const N: usize>(flow: &Flow<N>) -> u32 {
    u32::from(flow.ports[0]) | u32::from(flow.ports[1]) << 16
}

impl<const N: usize> Bucket<N> {
    const EMPTY: Self = Self {
        sources: [[0; SLOTS]; N],
        destinations: [[0; SLOTS]; N],
        ports: [0; SLOTS],
        tails: [0; SLOTS],
    };

    /// The tail of the slot that holds `flow`, and 0 for the others.
    #[inline(always)]
    fn tails_of(&self, flow: &Flow<N>) -> Slots {
        std::array::from_fn(|slot| {
            let mut difference = self.ports[slot] ^ ports(flow);
            difference |= self.tails[slot] & 0xff ^ u32::from(flow.protocol);
            for word in 0..N {
                difference |= self.sources[word][slot] ^ flow.source[word];
                difference |= self.destinations[word][slot] ^ flow.destination[word];
            }
            self.tails[slot] & u32::from(difference == 0).wrapping_neg()
        })
    }

    #[inline(always)]
    fn entry_of(&self, flow: &Flow<N>) -> Entry {
        Entry(
            self.tails_of(flow)
                .into_iter()
                .fold(0, |all, tail| all | tail)
                >> 8,
        )
    }

    fn put(&mut self, slot: usize, flow: &Flow<N>, entry: Entry) {
        for word in 0..N {
            self.sources[word][slot] = flow.source[word];
            self.destinations[word][slot] = flow.destination[word];
        }
        self.ports[slot] = ports(flow);
        self.tails[slot] = entry.0 << 8 | u32::from(flow.protocol);
    }
}

pub struct Tuned<const N: usize> {
    buckets: Vec<Bucket<N>>,
    batch: usize,
}

impl<const N: usize> Tuned<N> {
    /// Half full at `capacity`, where about one flow in twenty lies past its first bucket.
    pub fn new(capacity: usize, batch: usize) -> Self {
        let buckets = vec![Bucket::EMPTY; (2 * capacity).div_ceil(SLOTS) + REACH - 1];
        Self { buckets, batch }
    }

    #[inline(always)]
    fn fetch(&self, packets: &[Packet<N>], homes: &mut [u32]) {
        let count = (self.buckets.len() - (REACH - 1)) as u64;
        for (packet, home) in packets.iter().zip(homes) {
            let hash = FixedState::default().hash_one(packet.flow);
            *home = (((hash >> 32) * count) >> 32) as u32;
            prefetch(&self.buckets[*home as usize]);
        }
    }

    /// For a packet whose first bucket has no verdict. A new entry takes the place of the flow's
    /// old one, or else of the one that expires first.
    #[inline(never)]
    fn search(&mut self, home: usize, packet: &Packet<N>, slow: &mut SlowPath<N>) -> bool {
        let buckets = &mut self.buckets[home..home + REACH];
        let mut place = u64::MAX;
        for (number, bucket) in buckets.iter().enumerate() {
            let known = bucket.entry_of(&packet.flow);
            if known.holds_at(packet.second) {
                return known.allows();
            }
            let first = (number * SLOTS) as u64;
            if known.0 != 0 {
                let tails = bucket.tails_of(&packet.flow);
                place = first + tails.iter().take_while(|&&tail| tail == 0).count() as u64;
                break;
            }
            for (slot, tail) in (first..).zip(bucket.tails) {
                place = place.min(u64::from(tail >> 9) << 32 | slot);
            }
            // Slots fill in order and never empty, so no flow lies past one that is unused.
            if bucket.tails[SLOTS - 1] == 0 {
                break;
            }
        }
        let (allows, entry) = slow.judge(packet);
        if let Some(entry) = entry {
            let place = place as u32 as usize;
            buckets[place / SLOTS].put(place % SLOTS, &packet.flow, entry);
        }
        allows
    }
}

impl<const N: usize> Table<N> for Tuned<N> {
    fn clear(&mut self) {
        self.buckets.fill(Bucket::EMPTY);
    }

    fn filter(&mut self, packets: &[Packet<N>], slow: &mut SlowPath<N>, verdicts: &mut [bool]) {
        let (mut homes, mut next_homes) = (vec![0; self.batch], vec![0; self.batch]);
        let mut ahead = packets.chunks(self.batch);
        self.fetch(ahead.next().unwrap_or_default(), &mut homes);
        for (batch, verdicts) in packets
            .chunks(self.batch)
            .zip(verdicts.chunks_mut(self.batch))
        {
            self.fetch(ahead.next().unwrap_or_default(), &mut next_homes);
            for ((packet, &home), verdict) in batch.iter().zip(&homes).zip(verdicts) {
                let entry = self.buckets[home as usize].entry_of(&packet.flow);
                *verdict = match entry.holds_at(packet.second) {
                    true => entry.allows(),
                    false => self.search(home as usize, packet, slow),
                };
            }
            std::mem::swap(&mut homes, &mut next_homes);
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.buckets[..])
    }
}
