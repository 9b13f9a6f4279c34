//! Turns marks into positions.

use std::arch::x86_64::*;
use std::mem::take;

use super::super::super::stretch::{GROUP, Marks, Positions};
use super::{Avx512, LANES, Simd, first_lanes};

#[inline(always)]
pub fn dense(simd: Avx512, marks: &[u64], positions: &mut Positions) -> usize {
    let numbers = simd.load(&std::array::from_fn::<u8, 64, _>(|n| n as u8));
    let marked: u32 = marks.iter().map(|mark| mark.count_ones()).sum();
    // Storing the upper half every time costs less than guessing wrong about it now and then.
    let crowded = marked as usize > marks.len() * GROUP / 4;
    let mut len = 0;
    let mut first = simd.splat(0);
    for &mark in marks {
        let room: *mut __m512i = positions[len..][..GROUP].as_mut_ptr().cast();
        let count = mark.count_ones() as usize;
        // SAFETY: `simd` proves the features, and `room` is two vectors long.
        unsafe {
            // The zeroing form has a false dependency on Zen 4.
            let packed = _mm512_mask_compress_epi8(numbers, mark, numbers);
            let low = _mm512_cvtepu8_epi16(_mm512_castsi512_si256(packed));
            _mm512_storeu_si512(room, _mm512_add_epi16(low, first));
            if crowded || count > GROUP / 2 {
                let high = _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64::<1>(packed));
                _mm512_storeu_si512(room.add(1), _mm512_add_epi16(high, first));
            }
            first = _mm512_add_epi16(first, _mm512_set1_epi16(GROUP as i16));
        }
        len += count;
    }
    len
}

/// Each 16 bits with a mark become a lane, with their first position in its upper half. A round
/// takes one mark from every lane, and keeps the lanes that have more.
#[inline(always)]
pub fn sparse(
    simd: Avx512,
    marks: &Marks,
    groups: usize,
    spare: &mut Positions,
    positions: &mut Positions,
) -> usize {
    let queue: &mut [u8] = bytemuck::cast_slice_mut(spare);
    // SAFETY: `simd` proves the features, and each pointer is to a slice of the size used.
    unsafe {
        let (mut left, mut len) = (0, 0);
        let numbers = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        let mut firsts = _mm512_slli_epi32::<20>(numbers);
        for words in marks.as_chunks::<4>().0.iter().take(groups.div_ceil(4)) {
            let pieces = _mm512_cvtepu16_epi32(_mm256_loadu_si256(words.as_ptr().cast()));
            let marked = _mm512_test_epi32_mask(pieces, pieces);
            let lanes = _mm512_or_si512(pieces, firsts);
            simd.store(
                _mm512_mask_compress_epi32(lanes, marked, lanes),
                &mut queue[4 * left..],
            );
            left += marked.count_ones() as usize;
            firsts = simd.add(firsts, simd.splat((4 * GROUP as u32) << 16));
        }
        // With three pieces in four marked, it is quicker to go through every word.
        if left > 3 * groups {
            return dense(simd, &marks[..groups], positions);
        }
        while left > 0 {
            let count = take(&mut left);
            for index in (0..count).step_by(LANES) {
                let live = first_lanes(count - index);
                let lanes = _mm512_maskz_mov_epi32(live, simd.load(&queue[4 * index..]));
                let rest = simd.and(lanes, _mm512_sub_epi32(lanes, simd.splat(1)));
                let zeros = _mm512_lzcnt_epi32(_mm512_xor_si512(lanes, rest));
                let bit = _mm512_sub_epi32(simd.splat(31), zeros);
                let found = _mm512_cvtepi32_epi16(simd.add(simd.shift_right(lanes, 16), bit));
                _mm256_storeu_si256(positions[len..][..LANES].as_mut_ptr().cast(), found);
                len += (count - index).min(LANES);
                let more = _mm512_test_epi32_mask(rest, simd.splat(0xFFFF));
                simd.store(
                    _mm512_mask_compress_epi32(rest, more, rest),
                    &mut queue[4 * left..],
                );
                left += more.count_ones() as usize;
            }
        }
        len
    }
}
