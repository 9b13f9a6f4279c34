use wattmatch_datasets::flows::{Flow, Header, Packet};

/// Packets in memory. The two versions of IP share no flow, so each has a list of its own.
#[derive(Default)]
pub struct Trace {
    pub(super) v4: Vec<Packet<1>>,
    pub(super) v6: Vec<Packet<4>>,
    /// The distinct flows of each.
    pub(super) flows: [usize; 2],
}

fn distinct<const N: usize>(packets: &[Packet<N>]) -> usize {
    let mut flows = hashbrown::HashSet::<Flow<N>>::new();
    packets.iter().filter(|p| flows.insert(p.flow)).count()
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

    /// Its distinct flows of IPv4 and of IPv6.
    pub fn flows(&self) -> [usize; 2] {
        self.flows
    }
}
