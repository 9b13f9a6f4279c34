//! AVX-512 with VBMI2: Ice Lake, Zen 4 and later.

mod gathered;
mod listing;

use std::arch::x86_64::*;

use super::super::stretch::{Marks, Positions};
use super::{Gathered, Simd, index_shift};

/// A vector has this many lanes of 32 bits.
const LANES: usize = 16;

/// A bit for each of the first `count` lanes, of 16 at most.
#[inline(always)]
fn first_lanes(count: usize) -> u16 {
    ((1_u32 << count.min(LANES)) - 1) as u16
}

#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let present = super::Avx2::detect().is_some()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512cd")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("avx512vbmi2");
        present.then_some(Self(()))
    }
}

impl Simd for Avx512 {
    type Vector = __m512i;
    /// A permute ignores the top bit of its index.
    type Table = [u8; 128];
    /// A bit for each byte, twice over.
    type Set = [u8; 64];

    const BYTES: usize = 64;

    fn gathers_fast(self) -> bool {
        crate::wide::has_fast_gathers()
    }

    fn gathered(&self) -> Option<&dyn Gathered> {
        Some(self)
    }

    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2")]
        #[target_feature(enable = "avx512cd,bmi1,bmi2,lzcnt,popcnt")]
        fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `detect` found these features.
        unsafe { with_avx512(work) }
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> __m512i {
        // SAFETY: `self` proves the features, and the slice is a vector long.
        unsafe { _mm512_loadu_si512(bytes[..64].as_ptr().cast()) }
    }

    #[inline(always)]
    fn splat(self, lane: u32) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_set1_epi32(lane as i32) }
    }

    #[inline(always)]
    fn and(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_and_si512(a, b) }
    }

    #[inline(always)]
    fn multiply(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_mullo_epi32(a, b) }
    }

    #[inline(always)]
    fn store(self, a: __m512i, bytes: &mut [u8]) {
        // SAFETY: `self` proves the features, and the slice is a vector long.
        unsafe { _mm512_storeu_si512(bytes[..64].as_mut_ptr().cast(), a) }
    }

    #[inline(always)]
    fn add(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_add_epi32(a, b) }
    }

    #[inline(always)]
    fn add_bytes(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_add_epi8(a, b) }
    }

    #[inline(always)]
    fn shift_right(self, a: __m512i, bits: u32) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_srlv_epi32(a, self.splat(bits)) }
    }

    #[inline(always)]
    fn unzip(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        // SAFETY: `self` proves the features.
        unsafe {
            let evens =
                _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
            let odds = self.add(evens, self.splat(1));
            [
                _mm512_permutex2var_epi32(a, evens, b),
                _mm512_permutex2var_epi32(a, odds, b),
            ]
        }
    }

    #[inline(always)]
    fn tops(self, a: __m512i) -> u64 {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_movepi32_mask(a).into() }
    }

    #[inline(always)]
    fn equal(self, a: __m512i, b: __m512i) -> u64 {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_cmpeq_epi8_mask(a, b) }
    }

    #[inline(always)]
    fn raise(self, a: __m512i, counts: __m512i) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_rolv_epi32(a, counts) }
    }

    #[inline(always)]
    fn gather(self, table: &[u32], hashes: __m512i) -> __m512i {
        let shift = self.splat(index_shift(table.len()));
        // SAFETY: `self` proves the features, and `index_shift` keeps the indices within the table.
        unsafe {
            _mm512_i32gather_epi32::<4>(_mm512_srlv_epi32(hashes, shift), table.as_ptr().cast())
        }
    }

    #[inline(always)]
    fn signs(self, [a, b, c, d]: [__m512i; 4]) -> u64 {
        // SAFETY: `self` proves the features.
        unsafe {
            // Each double shift pushes a lane's top byte in below those gathered so far.
            let dc = _mm512_shldi_epi32::<8>(_mm512_srli_epi32::<24>(d), c);
            _mm512_movepi8_mask(_mm512_shldi_epi32::<8>(_mm512_shldi_epi32::<8>(dc, b), a))
        }
    }

    fn table(self, exact: &[u8; 256]) -> Self::Table {
        std::array::from_fn(|byte| exact[byte] | exact[byte + 128])
    }

    #[inline(always)]
    fn look_up(self, table: &Self::Table, bytes: __m512i) -> __m512i {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_permutex2var_epi8(self.load(table), bytes, self.load(&table[64..])) }
    }

    fn entry(table: &Self::Table, byte: u8) -> u8 {
        table[usize::from(byte % 128)]
    }

    #[inline(always)]
    fn nonzero(self, bytes: __m512i) -> u64 {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_test_epi8_mask(bytes, bytes) }
    }

    fn set(self, members: &[bool; 256]) -> Self::Set {
        let bits = |index: usize| (0..8).map(move |n| u8::from(members[32 * n + index % 32]) << n);
        std::array::from_fn(|index| bits(index).sum())
    }

    #[inline(always)]
    fn members(self, set: &Self::Set, bytes: __m512i) -> u64 {
        // SAFETY: `self` proves the features.
        unsafe {
            let powers = _mm512_set1_epi64(0x8040_2010_0804_0201_u64 as i64);
            let bit = _mm512_permutexvar_epi8(_mm512_srli_epi16::<5>(bytes), powers);
            _mm512_test_epi8_mask(_mm512_permutexvar_epi8(bytes, self.load(set)), bit)
        }
    }

    #[inline(always)]
    fn list(self, marks: &[u64], positions: &mut Positions) -> usize {
        listing::dense(self, marks, positions)
    }

    #[inline(always)]
    fn list_sparse(
        self,
        marks: &mut Marks,
        groups: usize,
        spare: &mut Positions,
        positions: &mut Positions,
    ) -> usize {
        listing::sparse(self, marks, groups, spare, positions)
    }

    #[inline(always)]
    fn same(self, text: &[u8], pattern: &[u8], nocase: bool) -> bool {
        let text = &text[..pattern.len()];
        let (mut index, mut differences) = (0, 0);
        while index < pattern.len() && differences == 0 {
            // SAFETY: `self` proves the features, and `within` keeps the loads inside the slices.
            unsafe {
                let within = _bzhi_u64(u64::MAX, (pattern.len() - index).min(64) as u32);
                let found = _mm512_maskz_loadu_epi8(within, text.as_ptr().add(index).cast());
                let expected = _mm512_maskz_loadu_epi8(within, pattern.as_ptr().add(index).cast());
                let from_a = _mm512_sub_epi8(found, _mm512_set1_epi8(b'A' as i8));
                let upper = _mm512_cmplt_epu8_mask(from_a, _mm512_set1_epi8(26));
                let case_bit = _mm512_set1_epi8(0x20 * i8::from(nocase));
                let folded = _mm512_mask_add_epi8(found, upper, found, case_bit);
                differences = _mm512_cmpneq_epi8_mask(folded, expected);
            }
            index += 64;
        }
        differences == 0
    }
}
