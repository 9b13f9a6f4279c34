//! Cuts the input into chunks, so that each match belongs to exactly one.

use std::ops::Range;

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::INPUT_PADDING;

use super::Slot;
use crate::matching::seam::History;
use crate::opencl::{Argument, Buffer, Result, Scope};

/// The input of one upload. Its matches are those in `bytes` that start before `starts`, end
/// after `min_end`, and cross no packet's end.
#[derive(Clone, Copy)]
pub(in crate::matching) struct Chunk<'a> {
    pub bytes: &'a [u8],
    /// The offset of `bytes[0]` in the data set.
    pub base: u64,
    /// At least 1.
    pub starts: usize,
    pub min_end: usize,
    /// The ends of the packets that hold the starts; empty for a stream.
    pub packet_ends: &'a [u32],
    /// Where `bytes[0]` is on the scale of `packet_ends`.
    pub packet_origin: usize,
}

impl<'a> Chunk<'a> {
    /// The chunk whose matches start at the `starts` offsets from `first`.
    fn cut(segment: Segment<'a>, first: usize, starts: usize, reach: usize) -> Self {
        let rest = &segment.bytes[first..];
        let starts = starts.min(rest.len());
        let packet_ends = segment.packet_ends.map_or(&[][..], |ends| {
            let packet_of = |offset| ends.partition_point(|&end| end as usize <= offset);
            &ends[packet_of(first)..=packet_of(first + starts - 1)]
        });
        Self {
            bytes: &rest[..rest.len().min(starts + reach)],
            base: segment.base + first as u64,
            starts,
            min_end: 0,
            packet_ends,
            packet_origin: first,
        }
    }

    /// Sends the bytes to the slot's input.
    pub fn upload<S>(self, slot: &mut Slot<S>, scope: &Scope<'a>) -> Result<()> {
        slot.input.reserve(self.bytes.len() + INPUT_PADDING)?;
        slot.queue.send(&slot.input, self.bytes, scope)
    }

    /// Sends the ends of its packets to the slot.
    pub fn upload_packets<S>(self, slot: &mut Slot<S>, scope: &Scope<'a>) -> Result<()> {
        let ends = bytemuck::cast_slice(self.packet_ends);
        slot.packets.reserve(ends.len())?;
        slot.queue.send(&slot.packets, ends, scope)
    }

    /// Those of `LISTING_ARGUMENTS` that describe the input, for a launch on the starts `part`.
    pub fn arguments<'b>(
        self,
        input: &'b Buffer,
        packets: &'b Buffer,
        part: &Range<usize>,
        granularity: usize,
    ) -> [Argument<'b>; 9] {
        use Argument::{Buffer, Number};

        [
            Buffer(input),
            Number(self.bytes.len()),
            Number(part.start),
            Number(part.end),
            Number(self.min_end),
            Number(granularity),
            Buffer(packets),
            Number(self.packet_ends.len()),
            Number(self.packet_origin),
        ]
    }
}

pub(in crate::matching) struct Chunker {
    chunk_bytes: usize,
    history: History,
    /// The bytes on both sides of the current segment's start.
    seam: Vec<u8>,
}

impl Chunker {
    pub fn new(patterns: &PatternSet, chunk_bytes: usize) -> Self {
        Self {
            chunk_bytes,
            history: History::new(patterns),
            seam: Vec::new(),
        }
    }

    /// The chunks of the next segment, and one for the matches that started before it.
    pub fn chunks<'a>(&'a mut self, segment: Segment<'a>) -> impl Iterator<Item = Chunk<'a>> {
        let len = segment.bytes.len();
        let size = self.chunk_bytes;
        let reach = self.history.reach();
        let before = self.history.copy_seam(segment, 0..len, &mut self.seam);
        self.history.advance(segment);
        let across_segments = (before > 0 && len > 0).then(|| Chunk {
            bytes: &self.seam,
            base: segment.base - before as u64,
            starts: before,
            min_end: before,
            packet_ends: &[],
            packet_origin: 0,
        });
        let cut = move |first| Chunk::cut(segment, first, size, reach);
        (0..len).step_by(size).map(cut).chain(across_segments)
    }

    pub fn end_pass(&mut self) {
        self.history.clear();
    }
}
