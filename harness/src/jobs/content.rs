//! The hash of traffic, taken of the very bytes that an engine is given.

use sha2::{Digest, Sha256};
use wattmatch_datasets::Segment;
use wattmatch_results::DataSet;

use super::Failure;

#[derive(Default)]
pub struct Content {
    bytes: Sha256,
    /// The same bytes cut into other packets have other matches.
    packet_ends: Option<Sha256>,
}

impl Content {
    pub fn add(&mut self, segment: Segment) {
        self.add_bytes(segment.bytes);
        self.add_packet_ends(segment);
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) {
        self.bytes.update(bytes);
    }

    pub fn add_packet_ends(&mut self, segment: Segment) {
        for &end in segment.packet_ends.unwrap_or_default() {
            let ends = self.packet_ends.get_or_insert_default();
            ends.update((segment.base + u64::from(end)).to_le_bytes());
        }
    }

    pub fn sha256(mut self) -> String {
        if let Some(ends) = self.packet_ends {
            self.bytes.update(ends.finalize());
        }
        format!("{:x}", self.bytes.finalize())
    }

    /// Fails unless this is what the run has on record.
    pub fn check(self, described: &DataSet) -> Result<(), Failure> {
        (self.sha256() == described.sha256)
            .then_some(())
            .ok_or_else(|| Failure::changed(described))
    }
}
