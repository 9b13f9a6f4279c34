//! What engines that search one block at a time must remember between segments.

use std::ops::Range;

use wattmatch_datasets::{PatternSet, Segment};

/// The end of the stream so far, as far back as a match can reach.
pub(super) struct History {
    tail: Vec<u8>,
    reach: usize,
}

impl History {
    pub fn new(patterns: &PatternSet) -> Self {
        let longest = patterns.patterns().iter().map(|p| p.bytes().len()).max();
        let reach = longest.unwrap_or(1) - 1;
        let tail = Vec::with_capacity(reach);
        Self { tail, reach }
    }

    /// The most bytes that a match across a seam can have on one side of it.
    pub fn reach(&self) -> usize {
        self.reach
    }

    /// Copies the bytes around the start of `piece` into `copy`: all that a match needs if it
    /// starts before the piece and ends in it. Returns how many of them lie before the piece.
    pub fn copy_seam(&self, segment: Segment, piece: Range<usize>, copy: &mut Vec<u8>) -> usize {
        copy.clear();
        for part in self.before(segment, piece.start) {
            copy.extend(part);
        }
        let before = copy.len();
        copy.extend(&segment.bytes[piece.start..][..piece.len().min(self.reach)]);
        before
    }

    /// Up to `reach` bytes that come just before `offset` in `segment`: those from earlier
    /// segments, then those from this one.
    fn before<'a>(&'a self, segment: Segment<'a>, offset: usize) -> [&'a [u8]; 2] {
        let own = &segment.bytes[offset.saturating_sub(self.reach)..offset];
        let earlier = self.tail.len().min(self.reach - own.len());
        [&self.tail[self.tail.len() - earlier..], own]
    }

    /// Moves past `segment`.
    pub fn advance(&mut self, segment: Segment) {
        if segment.packet_ends.is_some() {
            return self.clear();
        }
        let [earlier, own] = self.before(segment, segment.bytes.len()).map(<[u8]>::len);
        self.tail.drain(..self.tail.len() - earlier);
        self.tail
            .extend(&segment.bytes[segment.bytes.len() - own..]);
    }

    pub fn clear(&mut self) {
        self.tail.clear();
    }
}
