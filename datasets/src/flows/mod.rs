//! Inputs of the `firewall` and `classify` jobs: packet headers, filter rules, and flows as
//! series of packet lengths.

mod captured;
mod classbench;
mod gather;
pub(crate) mod header;
pub(crate) mod lengths;
pub(crate) mod plain;
pub(crate) mod rule;
mod rules;
mod series;
mod whole;

pub use gather::FlowPackets;
pub use header::{Flow, Header, LAST_SECOND, LONGEST_TTL_S, Packet, words};
pub use lengths::Series;
pub use rule::{Prefix, Rule};
pub use rules::Rules;
pub use series::SeriesSet;
pub use whole::Packets;

use std::time::Duration;

use crate::{Error, TrafficSpec, synthetic};

/// Hands `visit` every IP packet of a capture, a ClassBench trace, a folder of them or `synthetic:flows`, with the
/// bytes of its TCP or UDP payload. Returns the warnings.
pub fn each_header(
    spec: &TrafficSpec,
    visit: &mut dyn FnMut(Header, u32),
) -> Result<Vec<String>, Error> {
    each_packet(spec, &mut |header, sent| visit(header, sent.payload_bytes))
}

/// What a capture says of a packet beside its header. Other sources leave it empty.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sent {
    /// The bytes of its TCP or UDP payload.
    pub payload_bytes: u32,
    /// The bytes of the whole IP packet.
    pub ip_bytes: Option<u32>,
    /// Its time since the first packet.
    pub time: Option<Duration>,
}

/// As [`each_header`], with all that is known of each packet.
pub fn each_packet(
    spec: &TrafficSpec,
    visit: &mut dyn FnMut(Header, Sent),
) -> Result<Vec<String>, Error> {
    plain::check_traffic(spec)?;
    if !spec.is_synthetic() {
        return captured::each_packet(&spec.source, false, &mut |_| {}, &mut |header, sent, _| {
            visit(header, sent)
        });
    }
    synthetic::flows::generate(&spec.source, &mut |header| visit(header, Sent::default()))?;
    Ok(Vec::new())
}
