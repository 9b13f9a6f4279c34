//! One rule of a filter.

use std::net::IpAddr;
use std::ops::RangeInclusive;

/// The addresses that begin with the first `bits` of `address`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix {
    /// Its later bits are ignored.
    pub address: IpAddr,
    /// At most the address's.
    pub bits: u8,
}

/// A condition on a packet, and a verdict. `None` stands for any value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// The verdict.
    pub allows: bool,
    /// The protocol's number.
    pub protocol: Option<u8>,
    /// The source's and the destination's.
    pub addresses: [Option<Prefix>; 2],
    /// Likewise.
    pub ports: [RangeInclusive<u16>; 2],
}
