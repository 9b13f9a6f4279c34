//! Inputs of the `firewall` and `classify` jobs: packet headers, filter rules, and flows as
//! series of packet lengths.

mod captured;
mod classbench;
pub(crate) mod header;
pub(crate) mod lengths;
pub(crate) mod plain;
pub(crate) mod rule;
mod rules;
mod series;

pub use header::{Flow, Header, LAST_SECOND, LONGEST_TTL_S, Packet, words};
pub use lengths::Series;
pub use rule::{Prefix, Rule};
pub use rules::Rules;
pub use series::SeriesSet;

use crate::{Error, TrafficSpec, synthetic};

/// Hands `visit` every IP packet of a capture, a ClassBench trace, a folder of them or `synthetic:flows`, with the
/// bytes of its TCP or UDP payload. Returns the warnings.
pub fn each_header(
    spec: &TrafficSpec,
    visit: &mut dyn FnMut(Header, u32),
) -> Result<Vec<String>, Error> {
    plain::check_traffic(spec)?;
    match spec.is_synthetic() {
        true => synthetic::flows::generate(&spec.source, visit).map(|()| Vec::new()),
        false => captured::each_header(&spec.source, visit),
    }
}
