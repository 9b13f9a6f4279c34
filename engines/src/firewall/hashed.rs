//! A flow table in hashbrown's map, with the hasher that the other tables use.

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use hashbrown::hash_map::Entry::{Occupied, Vacant};
use wattmatch_datasets::flows::{Flow, Packet};

use super::{Entry, SlowPath, Table};

/// Something for each flow.
pub type FlowMap<const N: usize, V> = HashMap<Flow<N>, V, FixedState>;

pub(super) struct Hashed<const N: usize> {
    map: FlowMap<N, Entry>,
    capacity: usize,
}

impl<const N: usize> Hashed<N> {
    pub fn new(capacity: usize) -> Self {
        // One spare, since a flow is entered before room is made for the next.
        let map = FlowMap::with_capacity_and_hasher(capacity + 1, FixedState::default());
        Self { map, capacity }
    }

    /// Drops what has expired, or else a quarter of all, so that it is seldom needed.
    #[cold]
    fn make_room(&mut self, second: u32) {
        self.map.retain(|_, entry| entry.holds_at(second));
        // Entering the rest afresh leaves no tombstones, which would make the map grow.
        let kept = Vec::from_iter(self.map.drain().take(self.capacity - self.capacity / 4));
        kept.into_iter().for_each(|(flow, entry)| {
            self.map.insert(flow, entry);
        });
    }
}

impl<const N: usize> Table<N> for Hashed<N> {
    fn clear(&mut self) {
        self.map.clear();
    }

    fn filter(&mut self, packets: &[Packet<N>], slow: &mut SlowPath<N>, verdicts: &mut [bool]) {
        for (packet, verdict) in packets.iter().zip(verdicts) {
            let place = match self.map.entry(packet.flow) {
                Occupied(known) if known.get().holds_at(packet.second) => {
                    *verdict = known.get().allows();
                    continue;
                }
                place @ (Occupied(_) | Vacant(_)) => place,
            };
            let entry;
            (*verdict, entry) = slow.judge(packet);
            if let Some(entry) = entry {
                place.insert(entry);
                if self.map.len() > self.capacity {
                    self.make_room(packet.second);
                }
            }
        }
    }

    fn bytes(&self) -> usize {
        self.map.allocation_size()
    }
}
