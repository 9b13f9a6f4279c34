//! From a capture file to its TCP and UDP payloads.

mod frame;
mod link;
mod records;

use std::io;
use std::ops::{AddAssign, Range};

use serde::Serialize;

use crate::input::{Format, Stream};
pub(crate) use frame::Fields;
use frame::{Decoded, UnsupportedLink};
use records::Records;

/// The packets of a capture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CaptureCounts {
    /// All whole records.
    pub packets: u64,
    /// Packets with at least one byte of TCP or UDP payload.
    pub payload_packets: u64,
    /// The bytes of those payloads.
    pub payload_bytes: u64,
    /// TCP and UDP packets of which the capture holds only the start.
    pub packets_truncated: u64,
    /// Packets skipped because their link type is not decoded.
    pub packets_unsupported_link: u64,
}

impl AddAssign for CaptureCounts {
    fn add_assign(&mut self, other: Self) {
        self.packets += other.packets;
        self.payload_packets += other.payload_packets;
        self.payload_bytes += other.payload_bytes;
        self.packets_truncated += other.packets_truncated;
        self.packets_unsupported_link += other.packets_unsupported_link;
    }
}

pub(crate) struct Capture {
    records: Records,
    /// Where the current payload is in `records.buffered()`.
    payload: Range<usize>,
    counts: CaptureCounts,
    unsupported_link: Option<u16>,
}

impl Capture {
    pub fn new(stream: Stream, format: Format) -> Self {
        Self {
            records: Records::new(stream, format == Format::PcapNg),
            payload: 0..0,
            counts: CaptureCounts::default(),
            unsupported_link: None,
        }
    }

    /// Moves to the next packet that has a payload. False at the end.
    pub fn advance(&mut self) -> io::Result<bool> {
        while let Some(record) = self.records.next()? {
            self.counts.packets += 1;
            let buffered = self.records.buffered();
            match frame::decode(record.link_type, &buffered[record.frame]) {
                Decoded::Transport {
                    payload,
                    is_truncated,
                } => {
                    self.counts.packets_truncated += u64::from(is_truncated);
                    if !payload.is_empty() {
                        let start = payload.as_ptr().addr() - buffered.as_ptr().addr();
                        self.payload = start..start + payload.len();
                        self.counts.payload_packets += 1;
                        self.counts.payload_bytes += payload.len() as u64;
                        return Ok(true);
                    }
                }
                Decoded::UnsupportedLink => self.skip_link(record.link_type),
                Decoded::Other => {}
            }
        }
        Ok(false)
    }

    /// The next IP packet, and the second of its time stamp if it has one.
    pub fn next_header(&mut self) -> io::Result<Option<(Fields, Option<u64>)>> {
        while let Some(record) = self.records.next()? {
            self.counts.packets += 1;
            match frame::ip_packet(record.link_type, &self.records.buffered()[record.frame]) {
                Ok(packet) => match packet.and_then(frame::fields) {
                    Some(fields) => return Ok(Some((fields, self.records.second()))),
                    None => continue,
                },
                Err(UnsupportedLink) => self.skip_link(record.link_type),
            }
        }
        Ok(None)
    }

    fn skip_link(&mut self, link_type: u16) {
        self.counts.packets_unsupported_link += 1;
        self.unsupported_link.get_or_insert(link_type);
    }

    pub fn payload(&self) -> &[u8] {
        &self.records.buffered()[self.payload.clone()]
    }

    pub fn counts(&self) -> CaptureCounts {
        self.counts
    }

    pub fn warnings(&self, is_finished: bool) -> Vec<String> {
        let (packets, truncated) = (self.counts.packets, self.counts.packets_truncated);
        let mut warnings = Vec::from_iter(self.link_warning());
        if warnings.is_empty() && is_finished && self.counts.payload_packets == 0 {
            warnings.push(format!("no TCP or UDP payload in its {packets} packet(s)"));
        }
        warnings.extend(self.end_warning().filter(|_| is_finished));
        if truncated > 0 {
            warnings.push(format!(
                "{truncated} packet(s) were captured only in part, as by a short snap length; \
                 the captured bytes are used"
            ));
        }
        warnings
    }

    /// The warnings that remain where only headers were read.
    pub fn header_warnings(&self) -> impl Iterator<Item = String> {
        self.link_warning().into_iter().chain(self.end_warning())
    }

    fn link_warning(&self) -> Option<String> {
        let number = self.unsupported_link?;
        let name = link::name(number).map_or_else(String::new, |name| format!(" ({name})"));
        Some(format!(
            "link type {number}{name} is not supported, so {} packet(s) were skipped; \
             convert the capture to Ethernet or raw IP, or use the raw view",
            self.counts.packets_unsupported_link
        ))
    }

    fn end_warning(&self) -> Option<String> {
        let packets = self.counts.packets;
        (self.records.is_cut_off())
            .then(|| format!("the capture is cut off; its {packets} whole packet(s) are used"))
    }
}
