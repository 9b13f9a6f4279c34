use std::hash::BuildHasher;

use wattmatch_datasets::flows::{Flow, Header, Packet};

/// Packets in memory. The two versions of IP share no flow, so each has a list of its own.
#[derive(Default)]
pub struct Trace {
    pub(super) v4: Vec<Packet<1>>,
    pub(super) v6: Vec<Packet<4>>,
    /// The distinct flows of each.
    pub(super) flows: [usize; 2],
}

/// A growing set takes up to three times as much as the packets, if each is a flow of its own. So
/// the flows are counted a quarter at a time.
fn distinct<const N: usize>(packets: &[Packet<N>]) -> usize {
    let hasher = foldhash::quality::FixedState::default();
    let mut flows = hashbrown::HashSet::<Flow<N>>::new();
    let count = |quarter| {
        flows.clear();
        let own = |packet: &&Packet<N>| hasher.hash_one(packet.flow) % 4 == quarter;
        flows.extend(packets.iter().filter(own).map(|packet| packet.flow));
        flows.len()
    };
    (0..4).map(count).sum()
}

impl Trace {
    /// Holds the packets that `read` hands to its argument, which are in order of time.
    pub fn collect<E>(
        read: impl FnOnce(&mut dyn FnMut(Header)) -> Result<(), E>,
    ) -> Result<Self, E> {
        let mut trace = Self::default();
        read(&mut |header| match header {
            Header::V4(packet) => trace.v4.push(packet),
            Header::V6(packet) => trace.v6.push(packet),
        })?;
        trace.flows = [distinct(&trace.v4), distinct(&trace.v6)];
        Ok(trace)
    }

    /// How many it has.
    pub fn packets(&self) -> usize {
        self.v4.len() + self.v6.len()
    }

    /// How many of them are IPv4, and how many IPv6.
    pub fn lengths(&self) -> [usize; 2] {
        [self.v4.len(), self.v6.len()]
    }

    /// Its distinct flows of IPv4 and of IPv6.
    pub fn flows(&self) -> [usize; 2] {
        self.flows
    }
}
