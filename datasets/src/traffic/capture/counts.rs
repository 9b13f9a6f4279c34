//! What became of a capture's packets.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Serialize, Serializer};

use super::left_out::{self, LeftOut};

/// The packets of a capture.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CaptureCounts {
    /// All whole records.
    pub packets: u64,
    /// Packets with at least one byte of payload. In the `streams` view, joined fragments are one.
    pub payload_packets: u64,
    /// The bytes of those payloads.
    pub payload_bytes: u64,
    /// Packets of which the capture holds only the start.
    pub packets_truncated: u64,
    /// Packets that were taken out of a tunnel.
    pub packets_tunnelled: u64,
    /// Packets skipped because their link type is not decoded.
    pub packets_unsupported_link: u64,
    /// In the `streams` view: the places where the capture lacks a part of a stream.
    pub stream_gaps: u64,
    /// Likewise, the places where a stream was cut to stay within the limits.
    pub stream_cuts: u64,
    #[serde(rename = "packets_left_out", serialize_with = "by_name")]
    left_out: BTreeMap<LeftOut, u64>,
}

fn by_name<S: Serializer>(counts: &BTreeMap<LeftOut, u64>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(counts.iter().map(|(kind, count)| (kind.to_string(), count)))
}

impl CaptureCounts {
    /// The packets that were not opened, by kind.
    pub fn left_out(&self) -> impl Iterator<Item = (String, u64)> {
        self.left_out
            .iter()
            .map(|(kind, count)| (kind.to_string(), *count))
    }

    pub(super) fn leave_out(&mut self, kind: LeftOut, count: u64) {
        if count > 0 {
            *self.left_out.entry(kind).or_default() += count;
        }
        if matches!(kind, LeftOut::Link(_)) {
            self.packets_unsupported_link += count;
        }
    }

    /// What a reader of results on these packets must know.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let Self {
            packets_truncated: truncated,
            stream_gaps: gaps,
            stream_cuts: cuts,
            ..
        } = self;
        let mut warnings = Vec::from_iter(self.left_out_warning());
        if *truncated > 0 {
            warnings.push(format!(
                "{truncated} packet(s) were captured only in part, as by a short snap length; \
                 the captured bytes are used"
            ));
        }
        if gaps + cuts > 0 {
            warnings.push(format!(
                "streams are broken at {gaps} gap(s) in the capture and {cuts} cut(s) for size; no match spans those"
            ));
        }
        warnings
    }

    pub(crate) fn left_out_warning(&self) -> Option<String> {
        left_out::warning(&self.left_out, self.packets)
    }
}

impl AddAssign<&Self> for CaptureCounts {
    fn add_assign(&mut self, other: &Self) {
        self.packets += other.packets;
        self.payload_packets += other.payload_packets;
        self.payload_bytes += other.payload_bytes;
        self.packets_truncated += other.packets_truncated;
        self.packets_tunnelled += other.packets_tunnelled;
        self.stream_gaps += other.stream_gaps;
        self.stream_cuts += other.stream_cuts;
        for (&kind, &count) in &other.left_out {
            self.leave_out(kind, count);
        }
    }
}
