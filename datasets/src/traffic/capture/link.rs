//! From a frame to its IP packet.
//!
//! etherparse reads IP. The link layers are walked here, as it knows few of them.

use super::left_out::{LeftOut, MALFORMED};
use super::link_types as link;

pub(super) const IPV4: u16 = 0x0800;
pub(super) const IPV6: u16 = 0x86dd;
pub(super) const MPLS: u16 = 0x8847;
/// GRE's and Geneve's number for a whole Ethernet frame, and GRE's for a PPP frame.
pub(super) const ETHERNET: u16 = 0x6558;
const PPP: u16 = 0x880b;
const SNAP: [u8; 3] = [0xaa, 0xaa, 3];

pub(super) type Found<'a> = Result<&'a [u8], LeftOut>;

pub(super) fn u16_at(bytes: &[u8], at: usize) -> Result<u16, LeftOut> {
    Ok(u16::from_be_bytes(
        *after(bytes, at)?.first_chunk().ok_or(MALFORMED)?,
    ))
}

pub(super) fn after(bytes: &[u8], count: usize) -> Found<'_> {
    bytes.get(count..).ok_or(MALFORMED)
}

#[inline]
pub(super) fn ip_packet(link_type: u16, frame: &[u8]) -> Found<'_> {
    let little = |at| u16_at(frame, at).map(u16::swap_bytes);
    match link_type {
        link::ETHERNET => under(ETHERNET, frame),
        link::LINUX_SLL => under(u16_at(frame, 14)?, after(frame, 16)?),
        link::LINUX_SLL2 => under(u16_at(frame, 0)?, after(frame, 20)?),
        // The address family's number differs between systems; the IP version does not.
        link::NULL | link::LOOP => after(frame, 4),
        // 12 and 14 are DLT_RAW on most systems and on OpenBSD, which old writers stored unmapped.
        link::RAW | link::IPV4 | link::IPV6 | 12 | 14 => Ok(frame),
        link::PPP | link::PPP_HDLC => under(PPP, frame),
        link::PPP_ETHER => under(PPP, after(frame, 6)?),
        link::C_HDLC => under(u16_at(frame, 2)?, after(frame, 4)?),
        link::NFLOG => nflog(after(frame, 4)?),
        link::IEEE802_11 => wireless(frame),
        link::IEEE802_11_RADIOTAP => wireless(after(frame, little(2)?.into())?),
        // Files of the first type may hold the second's header, which starts with a mark of its own.
        link::IEEE802_11_PRISM if u16_at(frame, 0)? != 0x8021 => wireless(after(frame, 144)?),
        link::IEEE802_11_PRISM | link::IEEE802_11_AVS => {
            wireless(after(frame, u16_at(frame, 6)?.into())?)
        }
        link::PPI => match little(4)? {
            link::PPI => Err(MALFORMED),
            inner => ip_packet(inner, after(frame, little(2)?.into())?),
        },
        _ => Err(LeftOut::Link(link_type)),
    }
}

/// The IP packet in `rest`, which an EtherType has announced, under any tags and labels.
#[inline]
pub(super) fn under(mut ether_type: u16, mut rest: &[u8]) -> Found<'_> {
    loop {
        (ether_type, rest) = match ether_type {
            IPV4 | IPV6 => return Ok(rest),
            ETHERNET => (u16_at(rest, 12)?, after(rest, 14)?),
            // VLAN and QinQ.
            0x8100 | 0x88a8 | 0x9100 => (u16_at(rest, 2)?, after(rest, 4)?),
            // VN-Tag.
            0x8926 => (u16_at(rest, 4)?, after(rest, 6)?),
            // FabricPath, and provider backbone bridges.
            0x8903 => (ETHERNET, after(rest, 2)?),
            0x88e7 => (ETHERNET, after(rest, 4)?),
            // A PPPoE session.
            0x8864 => (PPP, after(rest, 6)?),
            PPP => match rest.strip_prefix(&[0xff, 0x03]).unwrap_or(rest) {
                // Peers may agree to leave out the protocol's leading zero.
                [0, 0x21 | 0x57, packet @ ..] | [0x21 | 0x57, packet @ ..] => return Ok(packet),
                [0x02, 0x81, labels @ ..] => (MPLS, labels),
                _ => return Err(LeftOut::Named("PPP without IP")),
            },
            MPLS | 0x8848 => under_mpls(rest)?,
            // An 802.3 length, then LLC and SNAP.
            0..=1500 => under_snap(rest).ok_or(LeftOut::Named("LLC, such as spanning tree"))?,
            _ => return Err(LeftOut::EtherType(ether_type)),
        };
    }
}

fn under_snap(llc: &[u8]) -> Option<(u16, &[u8])> {
    match llc.strip_prefix(&SNAP)? {
        [0, 0, 0 | 0xf8, high, low, rest @ ..] => Some((u16::from_be_bytes([*high, *low]), rest)),
        _ => None,
    }
}

/// Labels do not say what they carry, so it is told by its looks.
fn under_mpls(stack: &[u8]) -> Result<(u16, &[u8]), LeftOut> {
    let bottom = stack.chunks_exact(4).position(|label| label[2] & 1 == 1);
    let rest = after(stack, 4 * (bottom.ok_or(MALFORMED)? + 1))?;
    let is_ethernet = |frame: &[u8]| {
        let is_ip_or_arp = matches!(
            frame.get(12..),
            Some(
                [0x08, 0x00, 0x45..=0x4f, ..]
                    | [0x86, 0xdd, 0x60..=0x6f, ..]
                    | [0x08, 0x06, 0, 1, ..]
            )
        );
        is_ip_or_arp
            || matches!(
                frame.get(12..),
                Some([0x81, 0x00, ..] | [0x88, 0xa8 | 0x47 | 0x64, ..])
            )
    };
    let has_right_checksum = || {
        etherparse::Ipv4Header::from_slice(rest)
            .is_ok_and(|(header, _)| header.calc_header_checksum() == header.header_checksum)
    };
    match rest.first().ok_or(MALFORMED)? >> 4 {
        4 | 6 if !is_ethernet(rest) || has_right_checksum() => Ok((IPV4, rest)),
        // A pseudowire's control word.
        0 if is_ethernet(after(rest, 4)?) => Ok((ETHERNET, after(rest, 4)?)),
        _ if is_ethernet(rest) => Ok((ETHERNET, rest)),
        _ => Err(LeftOut::Named("MPLS without IP")),
    }
}

/// Attributes of a length and a type, in the byte order of the machine that wrote them.
fn nflog(mut attributes: &[u8]) -> Found<'_> {
    const PAYLOAD: u16 = 9;
    loop {
        let [mut len, mut kind] = [u16_at(attributes, 0)?, u16_at(attributes, 2)?];
        // Types are small, but for their top two bits.
        if kind & 0x3f00 != 0 {
            (len, kind) = (len.swap_bytes(), kind.swap_bytes());
        }
        match (usize::from(len), kind) {
            (..4, _) => return Err(MALFORMED),
            (len, PAYLOAD) => return Ok(&attributes[4..len.min(attributes.len())]),
            (len, _) => attributes = after(attributes, len.next_multiple_of(4))?,
        }
    }
}

fn wireless(frame: &[u8]) -> Found<'_> {
    let [kind, flags] = u16_at(frame, 0)?.to_be_bytes();
    // Of the type "data", less its subtypes that carry none.
    if kind & 0x4f != 0x08 {
        return Err(LeftOut::Named("802.11 management and control"));
    }
    let has_qos = kind & 0x80 != 0;
    let addressed = if flags & 3 == 3 { 30 } else { 24 };
    let header_len: usize = addressed
        + if !has_qos {
            0
        } else if flags & 0x80 != 0 {
            6
        } else {
            2
        };
    // Some drivers pad the header to whole words, and some decrypt but leave the mark.
    let mut starts = [header_len, header_len.next_multiple_of(4)].into_iter();
    match starts.find_map(|start| under_snap(frame.get(start..)?)) {
        Some((ether_type, rest)) => under(ether_type, rest),
        None if flags & 0x40 != 0 => Err(LeftOut::Named("encrypted 802.11")),
        None => Err(LeftOut::Named("802.11 aggregates, mesh and other data")),
    }
}
