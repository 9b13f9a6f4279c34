//! NEON on little-endian aarch64.

use std::arch::aarch64::*;

use super::{Simd, index_shift, nibbles};

#[derive(Clone, Copy)]
pub struct Neon(());

impl Neon {
    pub fn detect() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(()))
    }

    #[inline(always)]
    fn bytes(self, bytes: &[u8; 16]) -> uint8x16_t {
        // SAFETY: `self` proves NEON, and the array is a vector long.
        unsafe { vld1q_u8(bytes.as_ptr()) }
    }

    /// A bit for each byte, all of which are 0 or 255.
    #[inline(always)]
    fn bits(self, verdicts: uint8x16_t) -> u64 {
        // SAFETY: `self` proves NEON.
        unsafe {
            let bits = vandq_u8(verdicts, self.bytes(&nibbles::BITS));
            let halves = vzip1q_u8(bits, vextq_u8::<8>(bits, bits));
            vaddvq_u16(vreinterpretq_u16_u8(halves)).into()
        }
    }
}

impl Simd for Neon {
    type Vector = uint32x4_t;
    type Table = nibbles::Tables;
    type Set = nibbles::Tables;

    const BYTES: usize = 16;

    fn gathers_fast(self) -> bool {
        false
    }

    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "neon")]
        #[inline(never)]
        fn with_neon<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `detect` found NEON.
        unsafe { with_neon(work) }
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> uint32x4_t {
        // SAFETY: `self` proves NEON, and the slice is a vector long.
        unsafe { vreinterpretq_u32_u8(vld1q_u8(bytes[..16].as_ptr())) }
    }

    #[inline(always)]
    fn splat(self, lane: u32) -> uint32x4_t {
        // SAFETY: `self` proves NEON.
        unsafe { vdupq_n_u32(lane) }
    }

    #[inline(always)]
    fn and(self, a: uint32x4_t, b: uint32x4_t) -> uint32x4_t {
        // SAFETY: `self` proves NEON.
        unsafe { vandq_u32(a, b) }
    }

    #[inline(always)]
    fn multiply(self, a: uint32x4_t, b: uint32x4_t) -> uint32x4_t {
        // SAFETY: `self` proves NEON.
        unsafe { vmulq_u32(a, b) }
    }

    #[inline(always)]
    fn store(self, a: uint32x4_t, bytes: &mut [u8]) {
        // SAFETY: `self` proves NEON, and the slice is a vector long.
        unsafe { vst1q_u8(bytes[..16].as_mut_ptr(), vreinterpretq_u8_u32(a)) }
    }

    #[inline(always)]
    fn add(self, a: uint32x4_t, b: uint32x4_t) -> uint32x4_t {
        // SAFETY: `self` proves NEON.
        unsafe { vaddq_u32(a, b) }
    }

    #[inline(always)]
    fn add_bytes(self, a: uint32x4_t, b: uint32x4_t) -> uint32x4_t {
        // SAFETY: `self` proves NEON.
        unsafe { vreinterpretq_u32_u8(vaddq_u8(vreinterpretq_u8_u32(a), vreinterpretq_u8_u32(b))) }
    }

    #[inline(always)]
    fn shift_right(self, a: uint32x4_t, bits: u32) -> uint32x4_t {
        // SAFETY: `self` proves NEON.
        unsafe { vshlq_u32(a, vdupq_n_s32(-(bits as i32))) }
    }

    #[inline(always)]
    fn unzip(self, a: uint32x4_t, b: uint32x4_t) -> [uint32x4_t; 2] {
        // SAFETY: `self` proves NEON.
        unsafe { [vuzp1q_u32(a, b), vuzp2q_u32(a, b)] }
    }

    #[inline(always)]
    fn tops(self, a: uint32x4_t) -> u64 {
        // SAFETY: `self` proves NEON, and the array is a vector long.
        unsafe {
            let weights = vld1q_u32([1, 2, 4, 8].as_ptr());
            vaddvq_u32(vandq_u32(vcltzq_s32(vreinterpretq_s32_u32(a)), weights)).into()
        }
    }

    #[inline(always)]
    fn equal(self, a: uint32x4_t, b: uint32x4_t) -> u64 {
        // SAFETY: `self` proves NEON.
        unsafe { self.bits(vceqq_u8(vreinterpretq_u8_u32(a), vreinterpretq_u8_u32(b))) }
    }

    #[inline(always)]
    fn raise(self, a: uint32x4_t, counts: uint32x4_t) -> uint32x4_t {
        // SAFETY: `self` proves NEON.
        unsafe { vshlq_u32(a, vreinterpretq_s32_u32(self.and(counts, self.splat(31)))) }
    }

    #[inline(always)]
    fn gather(self, table: &[u32], hashes: uint32x4_t) -> uint32x4_t {
        let shift = index_shift(table.len()) as i32;
        // SAFETY: `self` proves NEON, and `index_shift` keeps the indices within the table.
        unsafe {
            // Two lanes at a time, since moves out of the vector unit are slow.
            let indices = vreinterpretq_u64_u32(vshlq_u32(hashes, vdupq_n_s32(-shift)));
            let (low, high) = (vgetq_lane_u64::<0>(indices), vgetq_lane_u64::<1>(indices));
            let at = |index: u64| table.as_ptr().add(index as u32 as usize);
            let words = vld1q_lane_u32::<1>(at(low >> 32), vld1q_dup_u32(at(low)));
            vld1q_lane_u32::<3>(at(high >> 32), vld1q_lane_u32::<2>(at(high), words))
        }
    }

    #[inline(always)]
    fn signs(self, [a, b, c, d]: [uint32x4_t; 4]) -> u64 {
        // SAFETY: `self` proves NEON.
        self.bits(unsafe {
            let tops = vsriq_n_u32::<16>(vsriq_n_u32::<8>(d, c), vsriq_n_u32::<8>(b, a));
            vcltzq_s8(vreinterpretq_s8_u32(tops))
        })
    }

    fn table(self, exact: &[u8; 256]) -> Self::Table {
        nibbles::table(exact)
    }

    #[inline(always)]
    fn look_up(self, [low, high]: &Self::Table, bytes: uint32x4_t) -> uint32x4_t {
        // SAFETY: `self` proves NEON.
        unsafe {
            let bytes = vreinterpretq_u8_u32(bytes);
            let by_low = vqtbl1q_u8(self.bytes(low), vandq_u8(bytes, vdupq_n_u8(15)));
            let by_high = vqtbl1q_u8(self.bytes(high), vshrq_n_u8::<4>(bytes));
            vreinterpretq_u32_u8(vandq_u8(by_low, by_high))
        }
    }

    fn entry(table: &Self::Table, byte: u8) -> u8 {
        nibbles::entry(table, byte)
    }

    #[inline(always)]
    fn nonzero(self, bytes: uint32x4_t) -> u64 {
        // SAFETY: `self` proves NEON.
        self.bits(unsafe { vtstq_u8(vreinterpretq_u8_u32(bytes), vreinterpretq_u8_u32(bytes)) })
    }

    fn set(self, members: &[bool; 256]) -> Self::Set {
        nibbles::set(members)
    }

    #[inline(always)]
    fn members(self, [lower, upper]: &Self::Set, bytes: uint32x4_t) -> u64 {
        // SAFETY: `self` proves NEON.
        self.bits(unsafe {
            let bytes = vreinterpretq_u8_u32(bytes);
            let rows = uint8x16x2_t(self.bytes(lower), self.bytes(upper));
            let row = vqtbl2q_u8(rows, vsliq_n_u8::<4>(bytes, vshrq_n_u8::<7>(bytes)));
            let bit = vqtbl1q_u8(self.bytes(&nibbles::BITS), vshrq_n_u8::<4>(bytes));
            vtstq_u8(row, bit)
        })
    }
}
