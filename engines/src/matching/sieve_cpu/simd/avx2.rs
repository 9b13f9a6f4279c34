//! AVX2 with BMI2: Haswell, Excavator and later.

use std::arch::x86_64::*;

use super::{Simd, index_shift, nibbles};

#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }

    /// Zero where the top bit of an index is set.
    #[inline(always)]
    fn shuffle(self, table: &[u8; 16], indices: __m256i) -> __m256i {
        // SAFETY: `self` proves the features, and the table is half a vector long.
        unsafe {
            let table = _mm256_broadcastsi128_si256(_mm_loadu_si128(table.as_ptr().cast()));
            _mm256_shuffle_epi8(table, indices)
        }
    }

    #[inline(always)]
    fn high_nibbles(self, bytes: __m256i) -> __m256i {
        // SAFETY: `self` proves the features.
        let shifted = unsafe { _mm256_srli_epi16::<4>(bytes) };
        self.and(shifted, self.splat(0x0F0F_0F0F))
    }
}

impl Simd for Avx2 {
    type Vector = __m256i;
    type Table = nibbles::Tables;
    type Set = nibbles::Tables;

    const BYTES: usize = 32;

    fn gathers_fast(self) -> bool {
        crate::wide::has_fast_gathers()
    }

    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `detect` found these features.
        unsafe { with_avx2(work) }
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> __m256i {
        // SAFETY: `self` proves the features, and the slice is a vector long.
        unsafe { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
    }

    #[inline(always)]
    fn splat(self, lane: u32) -> __m256i {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_set1_epi32(lane as i32) }
    }

    #[inline(always)]
    fn and(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_and_si256(a, b) }
    }

    #[inline(always)]
    fn multiply(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_mullo_epi32(a, b) }
    }

    #[inline(always)]
    fn store(self, a: __m256i, bytes: &mut [u8]) {
        // SAFETY: `self` proves the features, and the slice is a vector long.
        unsafe { _mm256_storeu_si256(bytes[..32].as_mut_ptr().cast(), a) }
    }

    #[inline(always)]
    fn add(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_add_epi32(a, b) }
    }

    #[inline(always)]
    fn add_bytes(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_add_epi8(a, b) }
    }

    #[inline(always)]
    fn shift_right(self, a: __m256i, bits: u32) -> __m256i {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_srlv_epi32(a, self.splat(bits)) }
    }

    #[inline(always)]
    fn unzip(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
        // SAFETY: `self` proves the features.
        unsafe {
            let order = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
            let a = _mm256_permutevar8x32_epi32(a, order);
            let b = _mm256_permutevar8x32_epi32(b, order);
            [
                _mm256_permute2x128_si256::<0x20>(a, b),
                _mm256_permute2x128_si256::<0x31>(a, b),
            ]
        }
    }

    #[inline(always)]
    fn tops(self, a: __m256i) -> u64 {
        // SAFETY: `self` proves the features.
        unsafe { u64::from(_mm256_movemask_ps(_mm256_castsi256_ps(a)) as u8) }
    }

    #[inline(always)]
    fn equal(self, a: __m256i, b: __m256i) -> u64 {
        // SAFETY: `self` proves the features.
        unsafe { u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)) as u32) }
    }

    #[inline(always)]
    fn raise(self, a: __m256i, counts: __m256i) -> __m256i {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_sllv_epi32(a, self.and(counts, self.splat(31))) }
    }

    #[inline(always)]
    fn gather(self, table: &[u32], hashes: __m256i) -> __m256i {
        let shift = self.splat(index_shift(table.len()));
        // SAFETY: `self` proves the features, and `index_shift` keeps the indices within the table.
        unsafe {
            _mm256_i32gather_epi32::<4>(table.as_ptr().cast(), _mm256_srlv_epi32(hashes, shift))
        }
    }

    #[inline(always)]
    fn signs(self, [a, b, c, d]: [__m256i; 4]) -> u64 {
        // SAFETY: `self` proves the features.
        unsafe {
            // Packing keeps signs, and leaves each half as four lanes of `a`, of `b`, and so on.
            let packed = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            let order = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
            let ordered = _mm256_shuffle_epi8(packed, _mm256_broadcastsi128_si256(order));
            u64::from(_mm256_movemask_epi8(ordered) as u32)
        }
    }

    fn table(self, exact: &[u8; 256]) -> Self::Table {
        nibbles::table(exact)
    }

    #[inline(always)]
    fn look_up(self, [low, high]: &Self::Table, bytes: __m256i) -> __m256i {
        let by_low = self.shuffle(low, self.and(bytes, self.splat(0x0F0F_0F0F)));
        self.and(by_low, self.shuffle(high, self.high_nibbles(bytes)))
    }

    fn entry(table: &Self::Table, byte: u8) -> u8 {
        nibbles::entry(table, byte)
    }

    #[inline(always)]
    fn nonzero(self, bytes: __m256i) -> u64 {
        // SAFETY: `self` proves the features.
        let zero = unsafe { _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, self.splat(0))) };
        u64::from(!zero as u32)
    }

    fn set(self, members: &[bool; 256]) -> Self::Set {
        nibbles::set(members)
    }

    #[inline(always)]
    fn members(self, [lower, upper]: &Self::Set, bytes: __m256i) -> u64 {
        // SAFETY: `self` proves the features.
        let row = unsafe {
            let flipped = _mm256_xor_si256(bytes, self.splat(0x8080_8080));
            _mm256_or_si256(self.shuffle(lower, bytes), self.shuffle(upper, flipped))
        };
        self.nonzero(self.and(row, self.shuffle(&nibbles::BITS, self.high_nibbles(bytes))))
    }
}
