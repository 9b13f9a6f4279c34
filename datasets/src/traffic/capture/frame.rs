//! From a frame to its TCP or UDP payload.
//!
//! etherparse reads IP. The link layers are walked here, as it knows neither MPLS, PPPoE nor SLL2.

use std::net::IpAddr;

use etherparse::{IpNumber, Ipv6ExtensionSlice, LaxIpSlice};

use super::link;

pub(super) enum Decoded<'a> {
    Transport {
        payload: &'a [u8],
        is_truncated: bool,
    },
    /// Neither TCP nor UDP.
    Other,
    UnsupportedLink,
}

/// What a filter and a classifier need of an IP packet.
pub(crate) struct Fields {
    pub addresses: [IpAddr; 2],
    pub ports: [u16; 2],
    pub protocol: u8,
    /// Of TCP or UDP, as it was sent, however little of it was captured.
    pub payload_bytes: u32,
}

pub(super) struct UnsupportedLink;

pub(super) fn decode(link_type: u16, frame: &[u8]) -> Decoded<'_> {
    match ip_packet(link_type, frame) {
        Ok(packet) => packet.and_then(transport).unwrap_or(Decoded::Other),
        Err(UnsupportedLink) => Decoded::UnsupportedLink,
    }
}

#[inline]
pub(super) fn ip_packet(link_type: u16, frame: &[u8]) -> Result<Option<&[u8]>, UnsupportedLink> {
    Ok(match link_type {
        link::ETHERNET => after_link_header(frame, 12, 14),
        link::LINUX_SLL => after_link_header(frame, 14, 16),
        link::LINUX_SLL2 => after_link_header(frame, 0, 20),
        // The address family's number differs between systems; the IP version does not.
        link::NULL | link::LOOP => frame.get(4..),
        link::RAW | link::IPV4 | link::IPV6 => Some(frame),
        link::PPP | link::PPP_HDLC => after_ppp(frame.strip_prefix(&[0xff, 0x03]).unwrap_or(frame)),
        link::PPP_ETHER => frame.get(6..).and_then(after_ppp),
        link::C_HDLC => after_link_header(frame, 2, 4),
        // What DLT_RAW is on most systems and on OpenBSD, which old writers stored unmapped.
        _ if matches!(link_type, 12 | 14) => Some(frame),
        _ => return Err(UnsupportedLink),
    })
}

fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// The IP packet under a header with an EtherType, and under any tags and labels after that.
fn after_link_header(frame: &[u8], type_at: usize, header_len: usize) -> Option<&[u8]> {
    let mut ether_type = u16_at(frame, type_at)?;
    let mut rest = frame.get(header_len..)?;
    loop {
        (ether_type, rest) = match ether_type {
            0x0800 | 0x86dd => return Some(rest),
            0x8100 | 0x88a8 | 0x9100 => (u16_at(rest, 2)?, rest.get(4..)?),
            0x8864 => return after_ppp(rest.get(6..)?),
            0x8847 | 0x8848 => return after_mpls(rest),
            // An 802.3 length, then LLC and SNAP.
            0..=1500 if rest.starts_with(&[0xaa, 0xaa, 3, 0, 0, 0]) => {
                (u16_at(rest, 6)?, rest.get(8..)?)
            }
            _ => return None,
        };
    }
}

fn after_ppp(frame: &[u8]) -> Option<&[u8]> {
    match frame {
        // Peers may agree to leave out the protocol's leading zero.
        [0, 0x21 | 0x57, packet @ ..] | [0x21 | 0x57, packet @ ..] => Some(packet),
        [0x02, 0x81, labels @ ..] => after_mpls(labels),
        _ => None,
    }
}

fn after_mpls(stack: &[u8]) -> Option<&[u8]> {
    let bottom = stack.chunks_exact(4).position(|label| label[2] & 1 == 1)?;
    stack.get(4 * (bottom + 1)..)
}

fn transport(packet: &[u8]) -> Option<Decoded<'_>> {
    let (ip, _) = LaxIpSlice::from_slice(packet).ok()?;
    let later_fragment = later_fragment_protocol(&ip);
    let data = ip.payload();
    let header_len = match later_fragment {
        Some(IpNumber::TCP | IpNumber::UDP) => 0,
        Some(_) => return None,
        None => transport_header_len(data.ip_number, data.payload)?,
    };
    Some(Decoded::Transport {
        payload: data.payload.get(header_len..).unwrap_or_default(),
        is_truncated: data.incomplete,
    })
}

fn transport_header_len(protocol: IpNumber, segment: &[u8]) -> Option<usize> {
    match (protocol, segment.get(12).map(|byte| byte >> 4)) {
        (IpNumber::UDP, _) => Some(8),
        (IpNumber::TCP, Some(words @ 5..)) => Some(usize::from(words) * 4),
        (IpNumber::TCP, None) => Some(20),
        _ => None,
    }
}

/// A fragment other than the first has neither ports nor a payload of its own.
pub(super) fn fields(packet: &[u8]) -> Option<Fields> {
    let (ip, _) = LaxIpSlice::from_slice(packet).ok()?;
    let later_fragment = later_fragment_protocol(&ip);
    let data = ip.payload();
    let mut fields = Fields {
        addresses: [ip.source_addr(), ip.destination_addr()],
        ports: [0; 2],
        protocol: later_fragment.unwrap_or(data.ip_number).0,
        payload_bytes: 0,
    };
    let with_ports = [IpNumber::TCP, IpNumber::UDP, IpNumber::SCTP];
    if later_fragment.is_some() || !with_ports.contains(&data.ip_number) {
        return Some(fields);
    }
    fields.ports = [0, 2].map(|at| u16_at(data.payload, at).unwrap_or(0));
    let packet_len = match &ip {
        LaxIpSlice::Ipv4(ip) => usize::from(ip.header().total_len()),
        LaxIpSlice::Ipv6(ip) => 40 + usize::from(ip.header().payload_length()),
    };
    let sent = data.payload.len() + packet_len.saturating_sub(packet.len());
    let header_len = transport_header_len(data.ip_number, data.payload);
    fields.payload_bytes = header_len.map_or(0, |len| sent.saturating_sub(len)) as u32;
    Some(fields)
}

/// The protocol of a fragment other than the first, which is all data.
fn later_fragment_protocol(ip: &LaxIpSlice) -> Option<IpNumber> {
    match ip {
        LaxIpSlice::Ipv4(ip) => {
            let header = ip.header();
            (header.fragments_offset().value() != 0).then(|| header.protocol())
        }
        LaxIpSlice::Ipv6(ip) if ip.is_payload_fragmented() => {
            let mut headers = ip.extensions().clone().into_iter();
            headers.find_map(|header| match header {
                Ipv6ExtensionSlice::Fragment(header) if header.fragment_offset().value() != 0 => {
                    Some(header.next_header())
                }
                _ => None,
            })
        }
        LaxIpSlice::Ipv6(_) => None,
    }
}
