//! The kinds of packet that give no payload because they are not opened.

use std::collections::BTreeMap;
use std::fmt;

use etherparse::IpNumber;

use super::link_types;
use crate::limits::TUNNELS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LeftOut {
    Link(u16),
    EtherType(u16),
    Protocol(u8),
    Named(&'static str),
    TooDeep,
}

/// A header that is cut off, or that makes no sense.
pub(super) const MALFORMED: LeftOut = LeftOut::Named("malformed or cut off in a header");

impl fmt::Display for LeftOut {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Link(number) => {
                write!(out, "link type {number}")?;
                link_types::name(number).map_or(Ok(()), |name| write!(out, " ({name})"))
            }
            Self::EtherType(0x0806) => out.write_str("ARP"),
            Self::EtherType(0x8863) => out.write_str("PPPoE discovery"),
            Self::EtherType(0x888e) => out.write_str("EAPOL"),
            Self::EtherType(0x88cc) => out.write_str("LLDP"),
            Self::EtherType(0x88e5) => out.write_str("MACsec"),
            Self::EtherType(number) => write!(out, "EtherType {number:#06x}"),
            Self::Protocol(number) => match IpNumber(number).keyword_str() {
                Some(name) => out.write_str(name),
                None => write!(out, "IP protocol {number}"),
            },
            Self::Named(name) => out.write_str(name),
            Self::TooDeep => write!(out, "more than {TUNNELS} tunnels deep"),
        }
    }
}

/// The one warning on all that was left out of `packets`, if anything was.
pub(crate) fn warning(left_out: &BTreeMap<LeftOut, u64>, packets: u64) -> Option<String> {
    const NAMED: usize = 8;
    let mut kinds = Vec::from_iter(left_out);
    kinds.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let total: u64 = left_out.values().sum();
    let mut named = Vec::from_iter(
        kinds
            .iter()
            .take(NAMED)
            .map(|(kind, count)| format!("{count} {kind}")),
    );
    named.extend((kinds.len() > NAMED).then(|| format!("and {} more kinds", kinds.len() - NAMED)));
    let remedy = match left_out.keys().any(|kind| matches!(kind, LeftOut::Link(_))) {
        true => "; convert the capture to Ethernet or raw IP, or use the raw view",
        false => "",
    };
    (total > 0).then(|| {
        format!(
            "{total} of {packets} packet(s) are left out: {}{remedy}",
            named.join(", ")
        )
    })
}
