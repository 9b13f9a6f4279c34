//! Verification: from candidate positions to matches.
//!
//! Whether a candidate passes a test is close to a coin's toss. So each test is a loop over a list
//! that stores every item in the next list and advances only past those that passed.

use super::lists::Lists;
use super::literals::{Literals, Shape};
use super::probes::{Counts, MAX_PROBES, Probe, Task, Tasks, slot};
use super::simd::{Gathered, Simd, index_shift};
use super::stretch::{MARGIN, STRETCH, Stretch, View, word};
use crate::matching::Hit;

/// The most bytes that a stretch may compare in full.
const MAX_COMPARED: usize = 512 * STRETCH;

/// A hash table from keys to runs of probes.
pub struct Buckets {
    shape: Shape,
    /// The index of a bucket's first probe; 0 if it has none.
    slots: Vec<u32>,
    probes: Vec<Probe>,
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
        gathered: Option<&dyn Gathered>,
        literals: &Literals,
        stretch: &Stretch,
        candidates: usize,
        lists: &mut Lists,
    ) -> Option<usize> {
        let (view, positions, tasks) = (stretch.view, &*lists.positions, &mut *lists.tasks);
        let tasks = match gathered {
            Some(way) => way.find(self.shape, &self.slots, view, positions, candidates, tasks),
            None => simd.enter(
                #[inline(always)]
                || match self.shape.stride {
                    1 => self.find::<false>(view, &positions[..candidates], tasks),
                    _ => self.find::<true>(view, &positions[..candidates], tasks),
                },
            ),
        };
        let mut is_cut = false;
        for index in stretch.cuts() {
            (lists.cuts[index], is_cut) = (u8::MAX, true);
        }
        let counts = Counts::new(tasks);
        let counts = gathered.map_or(Some(counts), |way| {
            let cuts = is_cut.then_some(&*lists.cuts);
            let found = [&mut *lists.hits, &mut *lists.partial];
            way.probe(&self.probes, stretch, cuts, &mut lists.tasks, found, counts)
        });
        let counts = counts.and_then(|counts| match is_cut {
            true => simd.enter(
                #[inline(always)]
                || self.probe::<true>(stretch, counts, lists),
            ),
            false => simd.enter(
                #[inline(always)]
                || self.probe::<false>(stretch, counts, lists),
            ),
        });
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
        tasks: &mut Tasks,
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
        counts: Counts,
        lists: &mut Lists,
    ) -> Option<(usize, usize)> {
        let view = stretch.view;
        let start = stretch.start as u32;
        let probes = &self.probes[..];
        let tasks = &mut *lists.tasks;
        let cuts = &*lists.cuts;
        let (hits, partial) = (&mut *lists.hits, &mut *lists.partial);
        let (mut left, mut allowed) = (counts.tasks, counts.allowed);
        let (mut hit_count, mut partial_count) = (counts.hits, counts.partial);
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
