//! Marks where texts start and end in the input.

use std::ops::Range;

use wattmatch_datasets::Segment;

/// Bytes that follow those of the piece before.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub segment: Segment<'a>,
    /// Whether its first byte starts a text, and whether its last ends one.
    starts: bool,
    ends: bool,
}

impl Piece<'_> {
    /// Sets a bit for each byte of `range` that starts a text, and for each that ends one.
    pub fn mark(&self, range: Range<usize>, firsts: &mut [u64], lasts: &mut [u64]) {
        let set = |words: &mut [u64], offset: usize| {
            if range.contains(&offset) {
                words[(offset - range.start) / 64] |= 1 << ((offset - range.start) % 64);
            }
        };
        firsts.fill(0);
        lasts.fill(0);
        let ends = self.segment.packet_ends.unwrap_or_default();
        let ends = ends[ends.partition_point(|&end| (end as usize) < range.start)..].iter();
        let ends = ends
            .map(|&end| end as usize)
            .take_while(|&end| end <= range.end);
        for end in ends.chain(self.ends.then_some(self.segment.bytes.len())) {
            set(firsts, end);
            set(lasts, end - 1);
        }
        if self.starts {
            set(firsts, 0);
        }
    }
}

/// Holds back a stream's latest byte, if it matters whether that is the last.
pub(super) struct Feeder {
    holds_back: bool,
    held: Option<(u8, u64)>,
    under_way: bool,
}

impl Feeder {
    pub fn new(holds_back: bool) -> Self {
        Self {
            holds_back,
            held: None,
            under_way: false,
        }
    }

    pub fn feed<E>(
        &mut self,
        mut segment: Segment,
        mut take: impl FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some((&last, others)) = segment.bytes.split_last() else {
            return Ok(());
        };
        self.release(false, &mut take)?;
        if self.holds_back && segment.packet_ends.is_none() {
            (self.held, segment.bytes) = (Some((last, segment.base + others.len() as u64)), others);
        }
        if segment.bytes.is_empty() {
            return Ok(());
        }
        let starts = !std::mem::replace(&mut self.under_way, segment.packet_ends.is_none());
        take(Piece {
            segment,
            starts,
            ends: false,
        })
    }

    pub fn finish<E>(&mut self, take: impl FnMut(Piece) -> Result<(), E>) -> Result<(), E> {
        self.release(true, take)?;
        self.under_way = false;
        Ok(())
    }

    fn release<E>(
        &mut self,
        ends: bool,
        mut take: impl FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some((byte, base)) = self.held.take() else {
            return Ok(());
        };
        let segment = Segment {
            bytes: &[byte],
            base,
            packet_ends: None,
        };
        let starts = !std::mem::replace(&mut self.under_way, true);
        take(Piece {
            segment,
            starts,
            ends,
        })
    }
}
