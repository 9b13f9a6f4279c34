//! Puts each direction of a TCP connection in order, in bounded memory.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;

use indexmap::IndexMap;

use crate::limits::MIN_BUFFER_BYTES;

/// A longer stream is cut into parts of this size, so that any buffer holds a part.
const PART_BYTES: usize = MIN_BUFFER_BYTES;
/// A gap is waited for until this much has come after it.
const AHEAD_BYTES: usize = 4 << 20;
/// Beyond either, the streams that have been silent longest are handed over as they are.
const HELD_BYTES: usize = 64 << 20;
const DIRECTIONS: usize = 1 << 17;
/// What keeping a segment out of order costs beside its bytes.
const OVERHEAD_BYTES: usize = 96;
/// No window is this large, so a segment so far off belongs to a later connection on the same ports.
const FAR: u32 = 1 << 30;

const FIN: u8 = 1;
const SYN: u8 = 2;

/// The streams that are finished, and how often one had to be broken.
#[derive(Default)]
pub(super) struct Ready {
    pub parts: VecDeque<Vec<u8>>,
    /// Where bytes are missing from the capture.
    pub gaps: u64,
    /// Where a stream was too long, or too much was held.
    pub cuts: u64,
}

#[derive(Default)]
pub(super) struct Connections {
    directions: IndexMap<([IpAddr; 2], [u8; 4]), Direction>,
    held: usize,
    segments: u64,
}

/// Offsets count from the first byte that was seen, and do not wrap.
#[derive(Default)]
struct Direction {
    /// The sequence number of offset 0.
    origin: u32,
    /// Whether nothing can come before `bytes` any more: the SYN was seen, or a part is out.
    is_anchored: bool,
    /// In order, and not yet handed over. They end at `next`.
    bytes: Vec<u8>,
    next: i64,
    ahead: BTreeMap<i64, Vec<u8>>,
    ahead_bytes: usize,
    fin: Option<i64>,
    /// Whether a part has been handed over that ends at `next`.
    was_cut: bool,
    last_segment: u64,
}

impl Connections {
    /// Takes a TCP segment, whose data is `payload`.
    pub fn add(
        &mut self,
        addresses: [IpAddr; 2],
        segment: &[u8],
        payload: &[u8],
        ready: &mut Ready,
    ) {
        let Some(&[a, b, c, d, s0, s1, s2, s3, _, _, _, _, _, flags]) = segment.first_chunk()
        else {
            return;
        };
        if payload.is_empty() && flags & (SYN | FIN) == 0 {
            return;
        }
        let is_syn = flags & SYN != 0;
        // A SYN takes up one number.
        let sequence = u32::from_be_bytes([s0, s1, s2, s3]).wrapping_add(is_syn.into());
        let fresh = || Direction {
            origin: sequence,
            is_anchored: is_syn,
            ..Direction::default()
        };
        let direction = self
            .directions
            .entry((addresses, [a, b, c, d]))
            .or_insert_with(fresh);
        self.held -= direction.held();
        let mut distance =
            sequence.wrapping_sub(direction.origin.wrapping_add(direction.next as u32)) as i32;
        let is_late_syn = !direction.is_anchored && (-(AHEAD_BYTES as i32)..=0).contains(&distance);
        if distance.unsigned_abs() > FAR || is_syn && sequence != direction.origin && !is_late_syn {
            direction.flush(ready);
            (*direction, distance) = (fresh(), 0);
        }
        let offset = direction.next + i64::from(distance);
        direction.add(offset, payload, ready);
        if flags & FIN != 0 {
            direction.fin = Some(offset + payload.len() as i64);
        }
        // What is known of it stays, so that a late copy of a segment is not matched again.
        if direction.is_anchored && direction.fin.is_some_and(|fin| fin <= direction.next) {
            direction.flush(ready);
        }
        self.segments += 1;
        direction.last_segment = self.segments;
        self.held += direction.held();
        if self.held > HELD_BYTES || self.directions.len() > DIRECTIONS {
            self.make_room(ready);
        }
    }

    fn make_room(&mut self, ready: &mut Ready) {
        self.directions
            .sort_unstable_by_key(|_, direction| direction.last_segment);
        let surplus = if self.directions.len() > DIRECTIONS {
            DIRECTIONS / 2
        } else {
            0
        };
        for (place, direction) in self.directions.values_mut().enumerate() {
            if place >= surplus && self.held <= HELD_BYTES / 2 {
                break;
            }
            self.held -= direction.held();
            direction.flush(ready);
        }
        self.directions.drain(..surplus);
    }

    /// Ends the capture.
    pub fn finish(&mut self, ready: &mut Ready) {
        for (_, mut direction) in self.directions.drain(..) {
            direction.flush(ready);
        }
        self.held = 0;
    }
}

impl Direction {
    fn held(&self) -> usize {
        self.bytes.capacity() + self.ahead_bytes
    }

    /// Of two segments that overlap, the bytes that were in order first count.
    fn add(&mut self, offset: i64, data: &[u8], ready: &mut Ready) {
        if self.is_anchored && offset <= self.next {
            self.append(offset, data, ready);
            self.take_next(ready);
        } else if !data.is_empty() {
            // Without a SYN, all is kept apart for as long as an earlier segment may yet come.
            let known = self.ahead.entry(offset).or_default();
            let new = data.get(known.len()..).unwrap_or_default();
            self.ahead_bytes += new.len() + if known.is_empty() { OVERHEAD_BYTES } else { 0 };
            known.extend_from_slice(new);
            while self.ahead_bytes
                > if self.is_anchored {
                    AHEAD_BYTES
                } else {
                    PART_BYTES / 8
                }
            {
                self.skip_gap(ready);
            }
        }
    }

    fn append(&mut self, offset: i64, data: &[u8], ready: &mut Ready) {
        let known = usize::try_from(self.next - offset).unwrap_or(usize::MAX);
        let mut new = data.get(known..).unwrap_or_default();
        while !new.is_empty() {
            ready.cuts += u64::from(std::mem::take(&mut self.was_cut));
            let (part, rest) = new.split_at(new.len().min(PART_BYTES - self.bytes.len()));
            self.bytes.extend_from_slice(part);
            self.next += part.len() as i64;
            if self.bytes.len() == PART_BYTES {
                self.hand_over(ready);
            }
            new = rest;
        }
    }

    /// Appends the segments that were waiting and now follow on.
    fn take_next(&mut self, ready: &mut Ready) {
        while let Some(first) = self
            .ahead
            .first_entry()
            .filter(|first| *first.key() <= self.next)
        {
            let (offset, data) = first.remove_entry();
            self.ahead_bytes -= data.len() + OVERHEAD_BYTES;
            self.append(offset, &data, ready);
        }
    }

    /// Goes on with the first segment that is waiting. No match spans the gap before it.
    fn skip_gap(&mut self, ready: &mut Ready) {
        let Some((&offset, _)) = self.ahead.first_key_value() else {
            return;
        };
        ready.gaps += u64::from(std::mem::replace(&mut self.is_anchored, true));
        self.hand_over(ready);
        (self.next, self.was_cut) = (offset, false);
        self.take_next(ready);
    }

    fn hand_over(&mut self, ready: &mut Ready) {
        if !self.bytes.is_empty() {
            ready.parts.push_back(std::mem::take(&mut self.bytes));
            self.was_cut = true;
        }
    }

    fn flush(&mut self, ready: &mut Ready) {
        while !self.ahead.is_empty() {
            self.skip_gap(ready);
        }
        self.hand_over(ready);
    }
}
