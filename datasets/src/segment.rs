/// The payload of a full TCP segment on Ethernet.
pub const FULL_PACKET: usize = 1460;

/// A stretch of the input, handed to an engine in order.
///
/// Without `packet_ends` the segments of a pass form one stream, and a match may span any number
/// of them. With it, a segment holds whole packets and no match crosses a packet's end.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    /// At most [`Segment::MAX_BYTES`] bytes.
    pub bytes: &'a [u8],
    /// The offset of `bytes[0]` in the whole data set.
    pub base: u64,
    /// Where each packet ends in `bytes`: strictly rising, the last one at `bytes.len()`.
    pub packet_ends: Option<&'a [u32]>,
}

impl Segment<'_> {
    /// Keeps offsets within a segment, plus a pattern's length, inside 31 bits.
    pub const MAX_BYTES: usize = 1 << 30;

    /// Where each packet lies in `bytes`; none in a stream.
    pub fn packets(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let ends = self
            .packet_ends
            .unwrap_or_default()
            .iter()
            .map(|&end| end as usize);
        ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
    }
}
