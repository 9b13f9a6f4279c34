//! The IP packet inside a tunnel.

use etherparse::IpNumber;

use super::link::{ETHERNET, Found, IPV4, IPV6, MPLS, after, u16_at, under};

/// `None` if `data`, the payload of an IP packet, is no tunnel.
#[inline]
pub(super) fn inner(protocol: IpNumber, data: &[u8]) -> Option<Found<'_>> {
    match protocol {
        IpNumber::UDP => over_udp(data),
        IpNumber::IPV4 | IpNumber::IPV6 => Some(Ok(data)),
        IpNumber::GRE => Some(gre(data)),
        IpNumber::MPLS_IN_IP => Some(under(MPLS, data)),
        _ => None,
    }
}

fn gre(data: &[u8]) -> Found<'_> {
    const CHECKSUM: u16 = 0x8000;
    const KEY: u16 = 0x2000;
    const SEQUENCE: u16 = 0x1000;
    /// Only in version 1, which is PPTP's.
    const ACKNOWLEDGEMENT: u16 = 0x0080;
    let flags = u16_at(data, 0)?;
    let optional = CHECKSUM | KEY | SEQUENCE | if flags & 7 == 1 { ACKNOWLEDGEMENT } else { 0 };
    let rest = after(data, 4 + 4 * (flags & optional).count_ones() as usize)?;
    match u16_at(data, 2)? {
        // ERSPAN's type I has no header of its own, and type II has a sequence number.
        0x88be => under(
            ETHERNET,
            after(rest, if flags & SEQUENCE == 0 { 0 } else { 8 })?,
        ),
        // Type III may carry IP alone, and may have a platform's header too.
        0x22eb => {
            let last = u16_at(rest, 10)?;
            let kind = if last >> 10 & 0x1f == 2 {
                IPV4
            } else {
                ETHERNET
            };
            under(kind, after(rest, if last & 1 == 1 { 20 } else { 12 })?)
        }
        ether_type => under(ether_type, rest),
    }
}

/// Other traffic may use these ports too, so a header that does not fit is ordinary payload.
fn over_udp(datagram: &[u8]) -> Option<Found<'_>> {
    let (header, rest) = datagram.get(8..)?.split_first_chunk::<8>()?;
    let ports = [u16_at(datagram, 0).ok()?, u16_at(datagram, 2).ok()?];
    Some(match (ports, *header) {
        // VXLAN on its own port and on Linux's older one. The flag says that it has a network's id.
        ([_, 4789 | 8472], [flags, ..]) if flags & 0x7f == 0x08 => under(ETHERNET, rest),
        // VXLAN's generic extension names what follows.
        ([_, 4790], [0x0c, 0, 0, next @ 1..=3, ..]) => {
            under([IPV4, IPV6, ETHERNET][usize::from(next) - 1], rest)
        }
        // Geneve of version 0, with its options' length in words.
        ([_, 6081], [words @ ..0x40, flags, high, low, .., 0]) if flags & 0x3f == 0 => under(
            u16::from_be_bytes([high, low]),
            rest.get(4 * usize::from(words)..)?,
        ),
        // GTP-U of version 1, with a user's packet.
        ([2152, _] | [_, 2152], [flags @ 0x30..=0x37, 0xff, ..]) => Ok(under_gtp(flags, rest)?),
        _ => return None,
    })
}

fn under_gtp(flags: u8, mut rest: &[u8]) -> Option<&[u8]> {
    if flags & 7 != 0 {
        let mut next = if flags & 4 != 0 { *rest.get(3)? } else { 0 };
        rest = rest.get(4..)?;
        // Each extension starts with its length in words, and ends with the next one's type.
        while next != 0 {
            let (extension, following) = rest.split_at_checked(4 * usize::from(*rest.first()?))?;
            (next, rest) = (*extension.last()?, following);
        }
    }
    matches!(rest.first()? >> 4, 4 | 6).then_some(rest)
}
