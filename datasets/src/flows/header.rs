//! What a filter sees of a packet.

use std::net::IpAddr;

use sha2::{Digest, Sha256};

/// A 5-tuple, whose addresses have `N` words: 1 for IPv4 and 4 for IPv6.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flow<const N: usize> {
    /// The most significant word first.
    pub source: [u32; N],
    /// Likewise.
    pub destination: [u32; N],
    /// The source's and the destination's; 0 where the packet has none.
    pub ports: [u16; 2],
    /// The number of the protocol above IP and its extension headers.
    pub protocol: u8,
}

impl<const N: usize> Flow<N> {
    /// The size of its fields on the wire.
    pub const BYTES: u64 = 8 * N as u64 + 5;

    /// The flow of the replies.
    #[must_use]
    pub fn reversed(self) -> Self {
        Self {
            source: self.destination,
            destination: self.source,
            ports: [self.ports[1], self.ports[0]],
            protocol: self.protocol,
        }
    }
}

/// It hashes whole words, since a hasher takes about as long for a byte as for eight.
impl<const N: usize> std::hash::Hash for Flow<N> {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        for (&source, &destination) in self.source.iter().zip(&self.destination) {
            state.write_u64(u64::from(source) | u64::from(destination) << 32);
        }
        let [from, to] = self.ports.map(u64::from);
        state.write_u64(from | to << 16 | u64::from(self.protocol) << 32);
    }
}

/// What a filter sees of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<const N: usize> {
    /// Its 5-tuple.
    pub flow: Flow<N>,
    /// Whole seconds since the first packet, up to [`LAST_SECOND`]. They never fall.
    pub second: u32,
}

impl<const N: usize> Packet<N> {
    pub(crate) fn new(
        addresses: [[u32; N]; 2],
        ports: [u16; 2],
        protocol: u8,
        second: u32,
    ) -> Self {
        let [source, destination] = addresses;
        let flow = Flow {
            source,
            destination,
            ports,
            protocol,
        };
        Self { flow, second }
    }
}

/// The latest time of a packet, which is 48 days.
pub const LAST_SECOND: u32 = 1 << 22;
/// The longest time to live. A longer silence in a capture is shortened to this.
pub const LONGEST_TTL_S: u32 = 86_400;

/// A packet of either version of IP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    /// IPv4.
    V4(Packet<1>),
    /// IPv6.
    V6(Packet<4>),
}

impl Header {
    /// Adds it to the hash of its data set, in a form that never changes. Gives its size in bytes.
    pub fn add_to(self, hash: &mut Sha256) -> u64 {
        match self {
            Self::V4(packet) => add(packet, hash),
            Self::V6(packet) => add(packet, hash),
        }
    }
}

fn add<const N: usize>(Packet { flow, second }: Packet<N>, hash: &mut Sha256) -> u64 {
    let [from, to] = flow.ports.map(u32::from);
    let rest = [
        (N as u32) << 8 | u32::from(flow.protocol),
        from << 16 | to,
        second,
    ];
    hash.update(rest.map(u32::to_be_bytes).as_flattened());
    let addresses = [flow.source, flow.destination].map(|words| words.map(u32::to_be_bytes));
    hash.update(addresses.as_flattened().as_flattened());
    Flow::<N>::BYTES
}

/// The words of an address of the version that has `N`.
pub fn words<const N: usize>(address: IpAddr) -> Option<[u32; N]> {
    let bits = match address {
        IpAddr::V4(address) if N == 1 => address.to_bits().into(),
        IpAddr::V6(address) if N == 4 => address.to_bits(),
        _ => return None,
    };
    Some(std::array::from_fn(|i| (bits >> (32 * (N - 1 - i))) as u32))
}
