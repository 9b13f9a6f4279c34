//! Verification: from candidate positions to matches.
//!
//! Whether a candidate passes a test is close to a coin's toss. So each test is a loop over a list
//! that stores every item in the next list and advances only past those that passed.

use super::lists::{Lists, MAX_PROBES, Task};
use super::literals::{Literals, Shape};
use super::simd::{Simd, index_shift};
use super::stretch::{MARGIN, STRETCH, Stretch, View, word};
use crate::matching::Hit;
use crate::matching::bytes::FOLD;

/// The most bytes that a stretch may compare in full.
const MAX_COMPARED: usize = 512 * STRETCH;

/// Up to eight bytes of a literal.
#[derive(Clone, Copy, Default)]
struct Probe {
    value: u64,
    /// Clear past the literal's end, and in the case bit of letters that may have either case.
    mask: u64,
    /// The pattern's id if the probe is all of it, or else the literal's index.
    target: u32,
    /// From the anchor to the literal's end.
    tail: u16,
    /// From the anchor to these bytes, plus [`MARGIN`].
    offset: u8,
    flags: u8,
}

impl Probe {
    /// The next probe is in the same bucket.
    const MORE: u8 = 1;
    /// The literal has bytes that the probe does not cover.
    const PARTIAL: u8 = 2;

    /// For the key that starts `step` bytes after the anchor of the literal at `index`.
    fn new(literals: &Literals, index: usize, step: usize) -> Self {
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

/// A hash table from keys to runs of probes.
pub struct Buckets {
    shape: Shape,
    /// The index of a bucket's first probe; 0 if it has none.
    slots: Vec<u32>,
    probes: Vec<Probe>,
}

#[inline(always)]
fn slot(key: u64, shift: u32) -> usize {
    // The filters' cheaper folding would give runs of spaces and of zeros one long bucket.
    let key = key & !((key & 0x4040_4040_4040_4040) >> 1);
    let high = ((key >> 32) as u32).wrapping_mul(0x7FEB_352D);
    ((key as u32).wrapping_mul(0x2C1B_3C6D).wrapping_add(high) >> shift) as usize
}

impl Buckets {
    pub fn new(literals: &Literals) -> Self {
        let stride = literals.shape.stride;
        let count = stride * literals.list.len();
        let mut slots = vec![
            0;
            (4 * count / stride.min(2))
                .clamp(1 << 10, 1 << 22)
                .next_power_of_two()
        ];
        let shift = index_shift(slots.len());
        let mut order: Vec<_> = literals
            .keys()
            .map(|key| slot(key, shift))
            .zip(0..)
            .collect();
        order.sort_unstable();
        let mut probes = Vec::with_capacity(count + 1);
        probes.push(Probe::default());
        for bucket in order.chunk_by(|a, b| a.0 == b.0) {
            let first = probes.len();
            slots[bucket[0].0] = first as u32;
            probes.extend(
                bucket
                    .iter()
                    .map(|&(_, key)| Probe::new(literals, key / stride, key % stride)),
            );
            for probe in &mut probes[first..first + bucket.len() - 1] {
                probe.flags |= Probe::MORE;
            }
        }
        Self {
            shape: literals.shape,
            slots,
            probes,
        }
    }

    /// Turns the first `candidates` positions into hits, and counts those.
    ///
    /// `None` if that is more work than a stretch is allowed.
    pub fn verify<S: Simd>(
        &self,
        simd: S,
        literals: &Literals,
        stretch: &Stretch,
        candidates: usize,
        lists: &mut Lists,
    ) -> Option<usize> {
        let positions = &lists.positions[..candidates];
        let tasks = &mut *lists.tasks;
        let tasks = simd.enter(
            #[inline(always)]
            || match self.shape.stride {
                1 => self.find::<false>(stretch.view, positions, tasks),
                _ => self.find::<true>(stretch.view, positions, tasks),
            },
        );
        let mut is_cut = false;
        for index in stretch.cuts() {
            (lists.cuts[index], is_cut) = (u8::MAX, true);
        }
        let counts = match is_cut {
            true => simd.enter(
                #[inline(always)]
                || self.probe::<true>(stretch, tasks, lists),
            ),
            false => simd.enter(
                #[inline(always)]
                || self.probe::<false>(stretch, tasks, lists),
            ),
        };
        stretch.cuts().for_each(|index| lists.cuts[index] = 0);
        let (hits, partial) = counts?;
        let partial = &lists.partial[..partial];
        let room = &mut lists.hits[hits..];
        let confirmed = simd.enter(
            #[inline(always)]
            || confirm(simd, literals, stretch, partial, room),
        );
        Some(hits + confirmed?)
    }

    /// Makes a task of each position whose key has a bucket.
    #[inline(always)]
    fn find<const STRIDED: bool>(
        &self,
        view: &View,
        positions: &[u16],
        tasks: &mut [Task; STRETCH],
    ) -> usize {
        let slots = &self.slots[..];
        // With no stride, keys are short, and the compiler drops the upper half of the hash.
        let (stride, key_mask) = match STRIDED {
            true => (self.shape.stride as u16, self.shape.key_mask()),
            false => (1, self.shape.key_mask() & u64::from(u32::MAX)),
        };
        let shift = index_shift(slots.len());
        let mut len = 0;
        for position in positions.iter().map(|mark| mark * stride) {
            let key = word(view, MARGIN + usize::from(position) % STRETCH) & key_mask;
            let probe = slots[slot(key, shift)];
            tasks[len % STRETCH] = Task::new(position, probe);
            len += usize::from(probe != 0);
        }
        len
    }

    /// Works through the buckets in rounds, one probe of each at a time. Counts the matches, and
    /// the literals that matched in part. With `CUT`, a probe fails where it spans two packets.
    #[inline(always)]
    fn probe<const CUT: bool>(
        &self,
        stretch: &Stretch,
        mut left: usize,
        lists: &mut Lists,
    ) -> Option<(usize, usize)> {
        let view = stretch.view;
        let start = stretch.start as u32;
        let probes = &self.probes[..];
        let tasks = &mut *lists.tasks;
        let cuts = &*lists.cuts;
        let (hits, partial) = (&mut *lists.hits, &mut *lists.partial);
        let mut hit_count = 0;
        let mut partial_count = 0;
        let mut allowed = MAX_PROBES - 1;
        while left > 0 {
            allowed = allowed.checked_sub(left)?;
            for index in 0..std::mem::take(&mut left).min(STRETCH) {
                let task = tasks[index];
                let probe = &probes[task.probe()];
                let at = task.position() + usize::from(probe.offset);
                let mut difference = word(view, at) & probe.mask ^ probe.value;
                if CUT {
                    difference |= word(cuts, at + 1) & probe.mask >> 8;
                }
                let hit = Hit {
                    id: probe.target,
                    end: start + task.position() as u32 + u32::from(probe.tail),
                };
                let passed = usize::from(difference == 0);
                let flags = usize::from(probe.flags);
                hits[hit_count % MAX_PROBES] = hit;
                partial[partial_count % MAX_PROBES] = hit;
                tasks[left % STRETCH] = task.next();
                hit_count += passed & !(flags / usize::from(Probe::PARTIAL));
                partial_count += passed & (flags / usize::from(Probe::PARTIAL));
                left += flags & usize::from(Probe::MORE);
            }
        }
        Some((hit_count, partial_count))
    }

    pub fn table_bytes(&self) -> usize {
        size_of_val(&self.slots[..]) + size_of_val(&self.probes[..])
    }
}

/// Compares in full the literals whose probes passed, and counts those that it puts in `hits`.
#[inline(always)]
fn confirm<S: Simd>(
    simd: S,
    literals: &Literals,
    stretch: &Stretch,
    partial: &[Hit],
    hits: &mut [Hit],
) -> Option<usize> {
    let packets = stretch.packets;
    let mut len = 0;
    let mut allowed = MAX_COMPARED;
    for &Hit { id: index, end } in partial {
        let literal = &literals.list[index as usize];
        let pattern = literals.bytes(literal);
        allowed = allowed.checked_sub(pattern.len())?;
        let range = (end as usize).wrapping_sub(pattern.len())..end as usize;
        if let Some(text) = packets.bytes.get(range.clone()) {
            hits[len] = Hit {
                id: literal.id,
                end,
            };
            len += usize::from(simd.same(text, pattern, literal.nocase) & packets.hold(range));
        }
    }
    Some(len)
}
