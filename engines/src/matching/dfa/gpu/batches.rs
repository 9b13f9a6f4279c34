//! Cuts a segment into batches, and lays out their packets.

use std::ops::Range;

use wattmatch_datasets::Segment;

#[derive(Clone, Copy)]
pub(super) struct Batcher {
    pub batch_bytes: usize,
    pub bucket_bytes: usize,
    pub in_buckets: bool,
    pub max_packets: usize,
}

/// What goes to the device in one transfer: whole packets, or a stream in pieces of a bucket.
#[derive(Clone, Copy)]
pub(super) struct Packets<'a> {
    pub bytes: &'a [u8],
    /// The offset of `bytes[0]` in the data set.
    pub base: u64,
    /// The packets' ends in their segment. `None` for a stream.
    ends: Option<&'a [u32]>,
    /// The offset of `bytes[0]` in that segment.
    origin: usize,
    pub bucket_bytes: usize,
    /// Whether each packet starts a bucket, and takes as many as it needs.
    pub in_buckets: bool,
}

pub(super) struct Placement {
    /// Where the packet lies in the batch's bytes.
    pub range: Range<usize>,
    /// Where it starts in the device's buffer.
    pub start: usize,
}

impl Batcher {
    /// A batch has one packet at least, however long that is.
    pub fn batches<'a>(self, segment: Segment<'a>) -> impl Iterator<Item = Packets<'a>> {
        let mut start = 0;
        let mut rest = segment.packet_ends;
        std::iter::from_fn(move || {
            let left = Some(segment.bytes.len() - start).filter(|&left| left > 0)?;
            let ends = rest
                .as_mut()
                .and_then(|rest| rest.split_off(..self.count(rest, start)));
            let len = match ends {
                Some(ends) => ends[ends.len() - 1] as usize - start,
                None => (left.min(self.batch_bytes))
                    .min(self.max_packets.saturating_mul(self.bucket_bytes)),
            };
            let first = start;
            start += len;
            Some(Packets {
                bytes: &segment.bytes[first..start],
                base: segment.base + first as u64,
                ends,
                origin: first,
                bucket_bytes: self.bucket_bytes,
                in_buckets: self.in_buckets && ends.is_some(),
            })
        })
    }

    /// How many of the packets from `start` fill a batch.
    fn count(self, ends: &[u32], start: usize) -> usize {
        let ends = &ends[..ends.len().min(self.max_packets)];
        if !self.in_buckets {
            return ends
                .partition_point(|&end| end as usize - start <= self.batch_bytes)
                .max(1);
        }
        let (mut previous, mut taken) = (start, 0);
        let fits = |&&end: &&u32| {
            let len = end as usize - std::mem::replace(&mut previous, end as usize);
            taken += len.next_multiple_of(self.bucket_bytes);
            taken <= self.batch_bytes
        };
        ends.iter().take_while(fits).count().max(1)
    }
}

impl Packets<'_> {
    pub fn is_stream(&self) -> bool {
        self.ends.is_none()
    }

    pub fn count(&self) -> usize {
        let pieces = || self.bytes.len().div_ceil(self.bucket_bytes);
        self.ends.map_or_else(pieces, <[u32]>::len)
    }

    /// Where a packet lies in `bytes`.
    #[inline]
    pub fn range(&self, packet: usize) -> Range<usize> {
        let end = |packet: usize| match self.ends {
            Some(ends) => ends[packet] as usize - self.origin,
            None => self.bytes.len().min((packet + 1) * self.bucket_bytes),
        };
        packet.checked_sub(1).map_or(0, end)..end(packet)
    }

    pub fn placements(&self) -> impl Iterator<Item = Placement> {
        (0..self.count()).scan(0, |free, packet| {
            let range = self.range(packet);
            let start = *free;
            *free += match self.in_buckets {
                true => range.len().next_multiple_of(self.bucket_bytes),
                false => range.len(),
            };
            Some(Placement { range, start })
        })
    }
}
