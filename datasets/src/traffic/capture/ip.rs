//! IP packets, and the payloads of the protocols above them.

use std::net::IpAddr;

use etherparse::{IpNumber, Ipv6ExtensionSlice, LaxIpSlice};

use super::left_out::{LeftOut, MALFORMED};
use super::link::u16_at;

/// What a filter and a classifier need of an IP packet.
pub(crate) struct Fields {
    pub addresses: [IpAddr; 2],
    pub ports: [u16; 2],
    pub protocol: u8,
    /// Of TCP or UDP, as it was sent, however little of it was captured.
    pub payload_bytes: u32,
    /// Likewise of the whole IP packet.
    pub ip_bytes: u32,
}

/// An IP packet, past its extension headers.
pub(super) struct Datagram<'a> {
    pub addresses: [IpAddr; 2],
    pub protocol: IpNumber,
    pub data: &'a [u8],
    /// The bytes that were sent and not captured.
    pub missing: usize,
    /// The whole packet's length, as it was sent.
    pub ip_bytes: u32,
    pub fragment: Option<Fragment>,
}

#[derive(Clone, Copy)]
pub(super) struct Fragment {
    pub id: u32,
    pub offset: usize,
    pub is_last: bool,
}

impl<'a> Datagram<'a> {
    #[inline]
    pub fn parse(packet: &'a [u8]) -> Result<Self, LeftOut> {
        let (ip, _) = LaxIpSlice::from_slice(packet).map_err(|_| MALFORMED)?;
        let data = ip.payload();
        let mut protocol = data.ip_number;
        let (sent, fragment) = match &ip {
            LaxIpSlice::Ipv4(ip) => {
                let header = ip.header();
                let fragment = header.is_fragmenting_payload().then(|| Fragment {
                    id: header.identification().into(),
                    offset: header.fragments_offset().byte_offset().into(),
                    is_last: !header.more_fragments(),
                });
                (usize::from(header.total_len()), fragment)
            }
            LaxIpSlice::Ipv6(ip) => {
                let mut headers = ip
                    .is_payload_fragmented()
                    .then(|| ip.extensions().clone().into_iter());
                let fragment = headers
                    .iter_mut()
                    .flatten()
                    .find_map(|header| match header {
                        Ipv6ExtensionSlice::Fragment(header) if header.is_fragmenting_payload() => {
                            Some(header)
                        }
                        _ => None,
                    });
                let fragment = fragment.map(|header| {
                    let offset = header.fragment_offset().byte_offset().into();
                    if offset != 0 {
                        protocol = header.next_header();
                    }
                    Fragment {
                        id: header.identification(),
                        offset,
                        is_last: !header.more_fragments(),
                    }
                });
                (40 + usize::from(ip.header().payload_length()), fragment)
            }
        };
        Ok(Self {
            addresses: [ip.source_addr(), ip.destination_addr()],
            protocol,
            data: data.payload,
            missing: sent.saturating_sub(packet.len()),
            ip_bytes: sent as u32,
            fragment,
        })
    }

    /// Whether it is a fragment other than the first, which is all data.
    pub fn is_later_fragment(&self) -> bool {
        self.fragment.is_some_and(|fragment| fragment.offset != 0)
    }

    fn header_len(&self) -> Result<usize, LeftOut> {
        match (self.protocol, self.data.get(12).map(|byte| byte >> 4)) {
            (IpNumber::UDP | IpNumber::ICMP | IpNumber::IPV6_ICMP, _) => Ok(8),
            (IpNumber::TCP, Some(words @ 5..)) => Ok(usize::from(words) * 4),
            (IpNumber::TCP, None) => Ok(20),
            (IpNumber::TCP, _) => Err(MALFORMED),
            (other, _) => Err(LeftOut::Protocol(other.0)),
        }
    }

    /// Hands `each` its payloads, which may be empty. Only SCTP has more than one.
    #[inline]
    pub fn payloads(&self, mut each: impl FnMut(&'a [u8])) -> Result<(), LeftOut> {
        use IpNumber as P;
        match self.protocol {
            P::TCP
            | P::UDP
            | P::ICMP
            | P::IPV6_ICMP
            | P::SCTP
            | P::GRE
            | P::IPV4
            | P::IPV6
            | P::MPLS_IN_IP
                if self.is_later_fragment() =>
            {
                each(self.data)
            }
            P::SCTP => sctp_data(self.data, each),
            _ => each(self.data.get(self.header_len()?..).unwrap_or_default()),
        }
        Ok(())
    }

    /// A fragment other than the first has neither ports nor a payload of its own.
    pub fn fields(&self) -> Fields {
        let mut fields = Fields {
            addresses: self.addresses,
            ports: [0; 2],
            protocol: self.protocol.0,
            payload_bytes: 0,
            ip_bytes: self.ip_bytes,
        };
        let with_ports = [IpNumber::TCP, IpNumber::UDP, IpNumber::SCTP];
        if !self.is_later_fragment() && with_ports.contains(&self.protocol) {
            fields.ports = [0, 2].map(|at| u16_at(self.data, at).unwrap_or(0));
            let sent = self.data.len() + self.missing;
            fields.payload_bytes =
                self.header_len().map_or(0, |len| sent.saturating_sub(len)) as u32;
        }
        fields
    }
}

fn sctp_data<'a>(packet: &'a [u8], mut each: impl FnMut(&'a [u8])) {
    let mut chunks = packet.get(12..).unwrap_or_default();
    while let Ok(len @ 4..) = u16_at(chunks, 2).map(usize::from) {
        let header_len = match chunks[0] {
            // DATA and I-DATA.
            0 => 16,
            64 => 20,
            _ => len,
        };
        each(
            chunks
                .get(header_len..len.min(chunks.len()))
                .unwrap_or_default(),
        );
        chunks = chunks.get(len.next_multiple_of(4)..).unwrap_or_default();
    }
}
