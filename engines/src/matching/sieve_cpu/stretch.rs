//! The piece of input that goes through all stages together, and the lists between the stages.

use std::ops::Range;

/// Positions in a stretch. Its text and lists share the first-level cache with a filter.
pub const STRETCH: usize = 4096;
/// Bytes that can be read on either side of a stretch.
pub const MARGIN: usize = 128;
/// Positions that one word of [`Marks`] covers.
pub const GROUP: usize = 64;

/// A stretch with its margins. Any position plus any `u8` leaves room for a word.
pub type View = [u8; STRETCH + 2 * MARGIN + 8];
/// A bit for each position.
pub type Marks = [u64; STRETCH / GROUP];
/// Positions in any order, with room for a whole vector past the last.
pub type Positions = [u16; STRETCH + GROUP];

/// Packets that lie back to back in `bytes`. A plain block is one packet.
#[derive(Clone, Copy)]
pub struct Packets<'a> {
    pub bytes: &'a [u8],
    pub start: usize,
    pub ends: &'a [u32],
}

impl Packets<'_> {
    pub fn end(self) -> usize {
        self.ends.last().map_or(self.start, |&end| end as usize)
    }

    /// Leaves out the packets that end at or before `offset`.
    pub fn from(self, offset: usize) -> Self {
        let before = self.ends.iter().take_while(|&&end| end as usize <= offset);
        let (before, ends) = self.ends.split_at(before.count());
        let start = before.last().map_or(self.start, |&end| end as usize);
        Self {
            start,
            ends,
            ..self
        }
    }

    /// Leaves out the packets that start at or after `offset`.
    pub fn until(self, offset: usize) -> Self {
        let last = self.ends.iter().position(|&end| end as usize >= offset);
        let ends = last.map_or(self.ends, |last| &self.ends[..=last]);
        Self { ends, ..self }
    }

    pub fn iter(self) -> impl Iterator<Item = Range<usize>> {
        let ends = self.ends.iter().map(|&end| end as usize);
        let starts = [self.start].into_iter().chain(ends.clone());
        starts.zip(ends).map(|(start, end)| start..end)
    }

    /// Whether one packet holds all of `range`.
    #[inline(always)]
    pub fn hold(self, range: Range<usize>) -> bool {
        let packet = self
            .ends
            .partition_point(|&end| end as usize <= range.start);
        let end = self.ends.get(packet).map_or(0, |&end| end as usize);
        self.start <= range.start && range.end <= end
    }
}

/// Up to [`STRETCH`] positions of the input. It owns the matches whose anchors lie in it.
pub struct Stretch<'a> {
    /// Position 0 is at index [`MARGIN`]. What lies outside the input is arbitrary.
    pub view: &'a View,
    /// The offset of position 0 in the input.
    pub start: usize,
    pub len: usize,
    /// The packets that overlap the view.
    pub packets: Packets<'a>,
}

impl<'a> Stretch<'a> {
    /// Borrows the input where it can, and at its ends copies it to `spare`.
    #[inline]
    pub fn new(packets: Packets<'a>, start: usize, spare: &'a mut View) -> Self {
        let bytes = packets.bytes;
        let from = start.saturating_sub(MARGIN);
        let view = match bytes[from..].first_chunk() {
            Some(view) if start >= MARGIN => view,
            _ => {
                let room = &mut spare[from + MARGIN - start..];
                let len = room.len().min(bytes.len() - from);
                room[..len].copy_from_slice(&bytes[from..from + len]);
                &*spare
            }
        };
        Self {
            view,
            start,
            len: STRETCH.min(packets.end() - start),
            packets: packets.until(start + size_of::<View>() - MARGIN),
        }
    }

    /// The indices in the view before which a packet starts or ends.
    #[inline]
    pub fn cuts(&self) -> impl Iterator<Item = usize> {
        let ends = self.packets.ends.iter().map(|&end| end as usize);
        let offsets = [self.packets.start].into_iter().chain(ends);
        let indices = offsets.map(|offset| (offset + MARGIN).wrapping_sub(self.start));
        indices.filter(|&index| index < size_of::<View>())
    }

    /// How many words of marks it takes, if every `stride`th position has a bit.
    #[inline(always)]
    pub fn groups(&self, stride: usize) -> usize {
        self.len.min(STRETCH).div_ceil(GROUP * stride)
    }

    /// The `bytes` bytes of the `index`th piece of that length, and 8 to spare.
    #[inline(always)]
    pub fn piece(&self, index: usize, bytes: usize) -> &[u8] {
        &self.view[MARGIN + index * bytes % STRETCH..][..bytes + 8]
    }

    /// Marks every `stride`th position with `test`. That is given a [piece](Self::piece) with
    /// `width` such positions, and its index. False if nothing passed.
    #[inline(always)]
    pub fn mark(
        &self,
        stride: usize,
        width: usize,
        marks: &mut Marks,
        test: impl Fn(&[u8], usize) -> u64,
    ) -> bool {
        let groups = self.groups(stride);
        let parts = GROUP / width;
        let mut any = 0;
        for (group, mark) in marks[..groups].iter_mut().enumerate() {
            let text = self.piece(group, GROUP * stride);
            for line in 0..stride {
                crate::wide::prefetch_line(text.as_ptr().wrapping_add(2 * STRETCH + 64 * line));
            }
            let mut bits = 0;
            for part in 0..parts {
                bits |=
                    test(&text[part * width * stride..], group * parts + part) << (part * width);
            }
            *mark = bits;
            any |= bits;
        }
        marks[groups - 1] &= u64::MAX >> (groups * GROUP - self.len.div_ceil(stride));
        any != 0
    }
}

/// The eight bytes at `index`, the first one lowest.
#[inline(always)]
pub fn word(bytes: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(bytes[index..index + 8].try_into().expect("eight bytes"))
}

/// A zeroed array that is never on the stack.
pub fn zeroed<T: Clone + Default, const N: usize>() -> Box<[T; N]> {
    let array = vec![T::default(); N].try_into();
    array.unwrap_or_else(|_| unreachable!("the length is N"))
}
