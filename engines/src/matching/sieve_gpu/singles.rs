//! The one-byte patterns whose matches the kernel lists in half a word. See `sieve_singles.cl`.

use wattmatch_kernels::sieve::{SINGLE_BITS, SINGLES_BYTES};

use super::chains::Anchored;
use crate::matching::Hit;

const NUMBERS: usize = 1 << SINGLE_BITS;

/// By a pattern's number.
pub(super) type SingleIds = [u32; NUMBERS];

pub(super) struct Singles {
    pub ids: SingleIds,
    count: usize,
    /// By byte. A letter may be a pattern both with and without `nocase`.
    table: [[u8; 2]; SINGLES_BYTES / 2],
}

impl Singles {
    pub fn new() -> Self {
        Self {
            ids: [0; _],
            count: 0,
            table: [[0; 2]; _],
        }
    }

    /// False if the pattern is longer than a byte, or there is no room for it.
    pub fn add(&mut self, member: &Anchored) -> bool {
        let bytes = || member.spellings(0).map(usize::from);
        // The last number is not used, so that no word of singles looks like the mark of a block.
        let fits = member.pattern.bytes().len() == 1
            && self.count < NUMBERS - 1
            && bytes().all(|byte| self.table[byte][1] == 0);
        if fits {
            self.ids[self.count] = member.id;
            self.count += 1;
            for byte in bytes() {
                let numbers = &mut self.table[byte];
                numbers[usize::from(numbers[0] != 0)] = self.count as u8;
            }
        }
        fits
    }

    /// Empty if there are no patterns.
    pub fn table(&self) -> &[u8] {
        match self.count {
            0 => &[],
            _ => self.table.as_flattened(),
        }
    }
}

/// Makes a hit of each single in `run`, whose first byte ends at `first_end`.
#[inline(always)]
#[allow(unsafe_code)]
pub(super) fn unpack(ids: &SingleIds, run: &[u16], first_end: u32, hits: &mut [Hit]) {
    #[cfg(target_arch = "x86_64")]
    if run.len() >= LANES && crate::wide::has_fast_gathers() && is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { unpack_by_gathers(ids, run, first_end, hits) };
    }
    unpack_each(ids, run, first_end, hits);
}

#[inline(never)]
fn unpack_each(ids: &SingleIds, run: &[u16], first_end: u32, hits: &mut [Hit]) {
    for (hit, &single) in hits.iter_mut().zip(run) {
        hit.id = ids[usize::from(single) % NUMBERS];
        hit.end = first_end.wrapping_add(u32::from(single) >> SINGLE_BITS);
    }
}

#[cfg(target_arch = "x86_64")]
const LANES: usize = 8;

/// The run must fill a vector. Its last vector overlaps the one before.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[allow(unsafe_code)]
fn unpack_by_gathers(ids: &SingleIds, run: &[u16], first_end: u32, hits: &mut [Hit]) {
    use std::arch::x86_64::*;

    let last = run.len() - LANES;
    let mut unpack = |at: usize| {
        let singles = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&run[at..at + LANES]));
        let singles = _mm256_cvtepu16_epi32(singles);
        let numbers = _mm256_and_si256(singles, _mm256_set1_epi32(NUMBERS as i32 - 1));
        // SAFETY: the numbers are indices into `ids`.
        let ids = unsafe { _mm256_i32gather_epi32::<4>(ids.as_ptr().cast(), numbers) };
        let places = _mm256_srli_epi32::<{ SINGLE_BITS as i32 }>(singles);
        let ends = _mm256_add_epi32(places, _mm256_set1_epi32(first_end as i32));
        let (even, odd) = (
            _mm256_unpacklo_epi32(ids, ends),
            _mm256_unpackhi_epi32(ids, ends),
        );
        let halves = [
            _mm256_permute2x128_si256::<0x20>(even, odd),
            _mm256_permute2x128_si256::<0x31>(even, odd),
        ];
        hits[at..at + LANES].copy_from_slice(bytemuck::cast_slice(&halves));
    };
    (0..last).step_by(LANES).for_each(&mut unpack);
    unpack(last);
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    /// Most processors never take this way by themselves.
    #[test]
    #[allow(unsafe_code)]
    fn gathers_unpack_a_run_as_the_plain_loop_does() {
        if !wattmatch_testing::has("AVX2", || is_x86_feature_detected!("avx2")) {
            return;
        }
        let ids = std::array::from_fn(|number| 70_001 * number as u32);
        for len in LANES..50 {
            let run = Vec::from_iter((0..len as u16).map(|n| n.wrapping_mul(40_503)));
            let [mut plain, mut gathered] = [[Hit::default(); 64]; 2];
            unpack_each(&ids, &run, u32::MAX - 9, &mut plain);
            // SAFETY: the processor has AVX2.
            unsafe { unpack_by_gathers(&ids, &run, u32::MAX - 9, &mut gathered) };
            assert_eq!(gathered, plain);
        }
    }
}
