//! An array of buckets, each with a linked list to whose head new flows are added.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use wattmatch_datasets::flows::{Flow, Packet};

use super::{Entry, SlowPath, Table};

const END: u32 = u32::MAX;

struct Node<const N: usize> {
    flow: Flow<N>,
    entry: Entry,
    next: u32,
}

pub struct Chained<const N: usize> {
    heads: Vec<u32>,
    nodes: Vec<Node<N>>,
    capacity: usize,
    /// The list of nodes that have expired.
    free: u32,
    /// Goes round the nodes of a full table, to evict each in turn.
    hand: usize,
}

impl<const N: usize> Chained<N> {
    pub fn new(capacity: usize) -> Self {
        Self {
            heads: vec![END; capacity.next_power_of_two()],
            nodes: Vec::with_capacity(capacity),
            capacity,
            free: END,
            hand: 0,
        }
    }

    fn bucket(&self, flow: &Flow<N>) -> usize {
        FixedState::default().hash_one(flow) as usize & (self.heads.len() - 1)
    }

    /// Walks a list up to the flow, and frees each node on the way that is `doomed`.
    #[inline]
    fn find(
        &mut self,
        bucket: usize,
        flow: &Flow<N>,
        doomed: impl Fn(&Node<N>) -> bool,
    ) -> Option<Entry> {
        let mut before = END;
        let mut at = self.heads[bucket];
        while let Some(node) = self.nodes.get_mut(at as usize) {
            let next = node.next;
            if doomed(node) {
                node.next = std::mem::replace(&mut self.free, at);
                match self.nodes.get_mut(before as usize) {
                    Some(before) => before.next = next,
                    None => self.heads[bucket] = next,
                }
            } else if node.flow == *flow {
                return Some(node.entry);
            } else {
                before = at;
            }
            at = next;
        }
        None
    }

    fn insert(&mut self, bucket: usize, flow: Flow<N>, entry: Entry) {
        if self.free == END && self.nodes.len() == self.capacity {
            let victim = self.nodes[self.hand].flow;
            self.find(self.bucket(&victim), &victim, |node| node.flow == victim);
            self.hand = (self.hand + 1) % self.capacity;
        }
        let next = self.heads[bucket];
        let node = Node { flow, entry, next };
        self.heads[bucket] = match self.nodes.get_mut(self.free as usize) {
            Some(spare) => std::mem::replace(&mut self.free, std::mem::replace(spare, node).next),
            None => {
                self.nodes.push(node);
                self.nodes.len() as u32 - 1
            }
        };
    }
}

impl<const N: usize> Table<N> for Chained<N> {
    fn clear(&mut self) {
        self.heads.fill(END);
        self.nodes.clear();
        (self.free, self.hand) = (END, 0);
    }

    fn filter(&mut self, packets: &[Packet<N>], slow: &mut SlowPath<N>, verdicts: &mut [bool]) {
        for (packet, verdict) in packets.iter().zip(verdicts) {
            let bucket = self.bucket(&packet.flow);
            let has_expired = |node: &Node<N>| !node.entry.holds_at(packet.second);
            if let Some(entry) = self.find(bucket, &packet.flow, has_expired) {
                *verdict = entry.allows();
                continue;
            }
            let entry;
            (*verdict, entry) = slow.judge(packet);
            if let Some(entry) = entry {
                self.insert(bucket, packet.flow, entry);
            }
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.heads[..]) + self.capacity * size_of::<Node<N>>()
    }
}
