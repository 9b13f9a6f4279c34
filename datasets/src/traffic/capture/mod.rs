//! From a capture file to its TCP and UDP payloads.

mod frame;
mod records;

use std::io;
use std::ops::{AddAssign, Range};

use serde::Serialize;

use crate::input::{Format, Stream};
use frame::Decoded;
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

pub(super) struct Capture {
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
                Decoded::UnsupportedLink => {
                    self.counts.packets_unsupported_link += 1;
                    self.unsupported_link.get_or_insert(record.link_type);
                }
                Decoded::Other => {}
            }
        }
        Ok(false)
    }

    pub fn payload(&self) -> &[u8] {
        &self.records.buffered()[self.payload.clone()]
    }

    pub fn counts(&self) -> CaptureCounts {
        self.counts
    }

    pub fn doubts(&self, is_finished: bool) -> Vec<String> {
        let counts = &self.counts;
        let mut doubts = Vec::new();
        if let Some(number) = self.unsupported_link {
            let name = pcap_file::DataLink::from(u32::from(number));
            doubts.push(format!(
                "link type {number} ({name:?}) is not supported, so {} packet(s) were skipped; \
                 convert the capture to Ethernet or raw IP, or use the raw view",
                counts.packets_unsupported_link
            ));
        } else if is_finished && counts.payload_packets == 0 {
            let packets = counts.packets;
            doubts.push(format!("no TCP or UDP payload in its {packets} packet(s)"));
        }
        if is_finished && self.records.is_cut_off() {
            let packets = counts.packets;
            doubts.push(format!(
                "the capture is cut off; its {packets} whole packet(s) are used"
            ));
        }
        if counts.packets_truncated > 0 {
            doubts.push(format!(
                "{} packet(s) were captured only in part, as by a short snap length; \
                 the captured bytes are used",
                counts.packets_truncated
            ));
        }
        doubts
    }
}
