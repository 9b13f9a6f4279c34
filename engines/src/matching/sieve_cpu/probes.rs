//! What verification works on, whether it takes one candidate at a time or a vector of them.

use super::literals::Literals;
use super::stretch::{GROUP, MARGIN, STRETCH};
use crate::matching::Hit;
use crate::matching::bytes::FOLD;

/// The most probes that a stretch may take, and so the most matches that it may give.
pub const MAX_PROBES: usize = 32 * STRETCH;

/// Like positions, these have room for a whole vector past the last.
pub type Tasks = [Task; STRETCH + GROUP];
pub type Hits = [Hit; MAX_PROBES + GROUP];

/// The multipliers of a key's lower and upper half.
pub const SLOT_FACTORS: [u32; 2] = [0x2C1B_3C6D, 0x7FEB_352D];

/// The place of `key` in a table of buckets.
#[inline(always)]
pub fn slot(key: u64, shift: u32) -> usize {
    // The filters' cheaper folding would give runs of spaces and of zeros one long bucket.
    let key = key & !((key & 0x4040_4040_4040_4040) >> 1);
    let high = ((key >> 32) as u32).wrapping_mul(SLOT_FACTORS[1]);
    ((key as u32)
        .wrapping_mul(SLOT_FACTORS[0])
        .wrapping_add(high)
        >> shift) as usize
}

/// Up to eight bytes of a literal.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Probe {
    pub value: u64,
    /// Clear past the literal's end, and in the case bit of letters that may have either case.
    pub mask: u64,
    /// The pattern's id if the probe is all of it, or else the literal's index.
    pub target: u32,
    /// From the anchor to the literal's end.
    pub tail: u16,
    /// From the anchor to these bytes, plus [`MARGIN`].
    pub offset: u8,
    pub flags: u8,
}

impl Probe {
    /// The next probe is in the same bucket.
    pub const MORE: u8 = 1;
    /// The literal has bytes that the probe does not cover.
    pub const PARTIAL: u8 = 2;

    /// For the key that starts `step` bytes after the anchor of the literal at `index`.
    pub fn new(literals: &Literals, index: usize, step: usize) -> Self {
        let literal = &literals.list[index];
        let len = usize::from(literal.len);
        let anchor = usize::from(literal.anchor) + step;
        let after = anchor + literals.shape.key_bytes;
        let probe = match literals.shape.stride {
            1 => literal.probe.into(),
            // The key has most likely matched, so the bytes beside it tell most.
            _ if anchor > len - after => anchor.saturating_sub(8),
            _ => after.min(len.saturating_sub(8)),
        };
        let (mut value, mut mask) = ([0; 8], [0; 8]);
        let bytes = &literals.bytes(literal)[probe..];
        for (n, byte) in bytes.iter().take(8).enumerate() {
            let caseless = literal.nocase && byte.is_ascii_alphabetic();
            mask[n] = if caseless { FOLD as u8 } else { u8::MAX };
            value[n] = byte & mask[n];
        }
        let partial = literal.len > 8;
        Self {
            value: u64::from_le_bytes(value),
            mask: u64::from_le_bytes(mask),
            target: if partial { index as u32 } else { literal.id },
            tail: (len - anchor) as u16,
            offset: (MARGIN + probe - anchor) as u8,
            flags: if partial { Self::PARTIAL } else { 0 },
        }
    }
}

/// A position and the probe to try there.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Task(u64);

impl Task {
    #[inline(always)]
    pub fn new(position: u16, probe: u32) -> Self {
        Self(u64::from(position) << 32 | u64::from(probe))
    }

    #[inline(always)]
    pub fn position(self) -> usize {
        (self.0 >> 32) as usize % STRETCH
    }

    #[inline(always)]
    pub fn probe(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline(always)]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// How far the probing of a stretch has come.
#[derive(Clone, Copy)]
pub struct Counts {
    /// The tasks of the next round.
    pub tasks: usize,
    pub hits: usize,
    /// The literals that matched as far as their probes go.
    pub partial: usize,
    /// The probes that it may still take.
    pub allowed: usize,
}

impl Counts {
    pub fn new(tasks: usize) -> Self {
        Self {
            tasks,
            hits: 0,
            partial: 0,
            allowed: MAX_PROBES - 1,
        }
    }
}
