//! Verification, for a vector of candidates at a time.
//!
//! Each step packs the lanes that pass its test, stores the whole vector, and advances by their
//! number.

use std::arch::x86_64::*;
use std::mem::{offset_of, take};

use super::super::super::lists::Lists;
use super::super::super::literals::Shape;
use super::super::super::probes::{Counts, Hits, Probe, SLOT_FACTORS, Tasks};
use super::super::super::stretch::{GROUP, MARGIN, Positions, STRETCH, Stretch, View};
use super::{Avx512, Gathered, LANES, Simd, first_lanes};
use crate::matching::Hit;

/// A vector has this many lanes of 64 bits.
const WIDE_LANES: usize = LANES / 2;

// A probe is gathered as three words. The last is a hit but for its top two bytes.
const _: () = assert!(
    size_of::<Probe>() == 24
        && offset_of!(Probe, value) == 0
        && offset_of!(Probe, mask) == 8
        && offset_of!(Probe, target) == 16 + offset_of!(Hit, id)
        && offset_of!(Probe, tail) == 16 + offset_of!(Hit, end)
        && offset_of!(Probe, offset) == 22
        && offset_of!(Probe, flags) == 23
);

impl Avx512 {
    /// Fills the start of `room` with pairs of a lane of `a` and the same lane of `b`.
    #[inline(always)]
    fn store_pairs(self, a: __m512i, b: __m512i, room: &mut [u8]) {
        // SAFETY: `self` proves the features.
        unsafe {
            let lower = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let upper = self.add(lower, self.splat(WIDE_LANES as u32));
            self.store(_mm512_permutex2var_epi32(a, lower, b), room);
            self.store(
                _mm512_permutex2var_epi32(a, upper, b),
                &mut room[Self::BYTES..],
            );
        }
    }
}

impl Gathered for Avx512 {
    fn singles(&self, ids: &[u32; 256], stretch: &Stretch, lists: &mut Lists) -> usize {
        let simd = *self;
        let marks = &lists.marks[..stretch.groups(1)];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut *lists.spare);
        let (positions, hits) = (&mut *lists.positions, &mut *lists.hits);
        simd.enter(
            #[inline(always)]
            // SAFETY: `simd` proves the features, and a byte is an index into `ids`. The other
            // pointers are to slices of the size used.
            || unsafe {
                let mut len = 0;
                for (group, &mark) in marks.iter().enumerate() {
                    let text = simd.load(stretch.piece(group, GROUP));
                    simd.store(
                        _mm512_mask_compress_epi8(text, mark, text),
                        &mut bytes[len..],
                    );
                    len += mark.count_ones() as usize;
                }
                simd.list(marks, positions);
                let first_end = simd.splat(stretch.start as u32 + 1);
                for index in (0..len).step_by(LANES) {
                    let bytes = _mm_loadu_si128(bytes[index..][..LANES].as_ptr().cast());
                    let ids = _mm512_i32gather_epi32::<4>(
                        _mm512_cvtepu8_epi32(bytes),
                        ids.as_ptr().cast(),
                    );
                    let at = _mm256_loadu_si256(positions[index..][..LANES].as_ptr().cast());
                    let ends = simd.add(_mm512_cvtepu16_epi32(at), first_end);
                    simd.store_pairs(ids, ends, bytemuck::cast_slice_mut(&mut hits[index..]));
                }
                len
            },
        )
    }

    fn find(
        &self,
        shape: Shape,
        slots: &[u32],
        view: &View,
        positions: &Positions,
        count: usize,
        tasks: &mut Tasks,
    ) -> usize {
        let simd = *self;
        simd.enter(
            #[inline(always)]
            // SAFETY: `simd` proves the features. `at` is below `STRETCH`, so the gathers end within
            // the view's margin. The other pointers are to slices of the size used.
            || unsafe {
                let stride = simd.splat(shape.stride.ilog2());
                let masks = [0, 32].map(|shift| (shape.key_mask() >> shift) as u32);
                let mut len = 0;
                for index in (0..count).step_by(LANES) {
                    let marks = _mm256_loadu_si256(positions[index..][..LANES].as_ptr().cast());
                    let at = _mm512_sllv_epi32(_mm512_cvtepu16_epi32(marks), stride);
                    let at = simd.and(at, simd.splat(STRETCH as u32 - 1));
                    // This is `slot`, on a half of the key at a time.
                    let mut hash = simd.splat(0);
                    for half in 0..2 {
                        if masks[half] == 0 {
                            break;
                        }
                        let text = _mm512_i32gather_epi32::<1>(
                            at,
                            view[MARGIN + 4 * half..].as_ptr().cast(),
                        );
                        let key = simd.and(text, simd.splat(masks[half]));
                        let case = simd.and(_mm512_srli_epi32::<1>(key), simd.splat(0x2020_2020));
                        let key = _mm512_andnot_si512(case, key);
                        hash = simd.add(hash, simd.multiply(key, simd.splat(SLOT_FACTORS[half])));
                    }
                    let probes = simd.gather(slots, hash);
                    let kept =
                        _mm512_mask_test_epi32_mask(first_lanes(count - index), probes, probes);
                    let probes = _mm512_mask_compress_epi32(probes, kept, probes);
                    let at = _mm512_mask_compress_epi32(at, kept, at);
                    simd.store_pairs(probes, at, bytemuck::cast_slice_mut(&mut tasks[len..]));
                    len += kept.count_ones() as usize;
                }
                len
            },
        )
    }

    fn probe(
        &self,
        probes: &[Probe],
        stretch: &Stretch,
        cuts: Option<&View>,
        tasks: &mut Tasks,
        [hits, partial]: [&mut Hits; 2],
        mut counts: Counts,
    ) -> Option<Counts> {
        let simd = *self;
        let last_probe = probes.len().checked_sub(1)? as u32;
        let table: *const i64 = probes.as_ptr().cast();
        simd.enter(
            #[inline(always)]
            // SAFETY: `simd` proves the features. `limits` keeps a task's probe within the table and
            // its position within the stretch, and a view has room for a word at any offset from
            // there. The other pointers are to slices of the size used.
            || unsafe {
                let wide = |value: u64| _mm512_set1_epi64(value as i64);
                let flag = |flag: u8| wide(u64::from(flag) << 56);
                let limits = wide((STRETCH as u64 - 1) << 32 | u64::from(last_probe));
                let start = wide((stretch.start as u64) << 32);
                while counts.tasks >= WIDE_LANES {
                    counts.allowed = counts.allowed.checked_sub(counts.tasks)?;
                    let count = take(&mut counts.tasks);
                    for index in (0..count).step_by(WIDE_LANES) {
                        let live = first_lanes(count - index) as u8;
                        let task = _mm512_maskz_loadu_epi64(
                            live,
                            tasks[index..][..WIDE_LANES].as_ptr().cast(),
                        );
                        let task = _mm512_min_epu32(task, limits);
                        let words = _mm512_mul_epu32(task, wide(3));
                        let about = _mm512_i64gather_epi64::<8>(words, table.add(2));
                        let mask = _mm512_i64gather_epi64::<8>(words, table.add(1));
                        let value = _mm512_i64gather_epi64::<8>(words, table);
                        let offset = simd.and(_mm512_srli_epi64::<48>(about), wide(0xFF));
                        let at = _mm512_add_epi64(_mm512_srli_epi64::<32>(task), offset);
                        let text = _mm512_i64gather_epi64::<1>(at, stretch.view.as_ptr().cast());
                        let mut passed =
                            _mm512_mask_cmpeq_epi64_mask(live, simd.and(text, mask), value);
                        if let Some(cuts) = cuts {
                            let cuts = _mm512_i64gather_epi64::<1>(at, cuts[1..].as_ptr().cast());
                            passed = _mm512_mask_testn_epi64_mask(
                                passed,
                                cuts,
                                _mm512_srli_epi64::<8>(mask),
                            );
                        }
                        // The upper half of a hit is its end: the tail, the start and the position.
                        let hit = simd.add(simd.and(about, wide(u64::MAX >> 16)), start);
                        let hit = _mm512_mask_add_epi32(hit, 0xAAAA, hit, task);
                        let in_part =
                            _mm512_mask_test_epi64_mask(passed, about, flag(Probe::PARTIAL));
                        let more = _mm512_mask_test_epi64_mask(live, about, flag(Probe::MORE));
                        macro_rules! keep {
                            ($list:ident, $lanes:expr, $kept:expr) => {
                                let room = $list[counts.$list..][..WIDE_LANES].as_mut_ptr().cast();
                                _mm512_storeu_si512(
                                    room,
                                    _mm512_mask_compress_epi64($lanes, $kept, $lanes),
                                );
                                counts.$list += $kept.count_ones() as usize;
                            };
                        }
                        keep!(hits, hit, passed ^ in_part);
                        keep!(partial, hit, in_part);
                        keep!(tasks, _mm512_add_epi64(task, wide(1)), more);
                    }
                }
                Some(counts)
            },
        )
    }
}
