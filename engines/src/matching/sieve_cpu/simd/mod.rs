//! The vector operations that the filters need. All of the engine's `unsafe` code is below here.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
mod portable;

#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
pub use neon::Neon;
pub use portable::Portable;
#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512};

use super::stretch::{Marks, Positions};

/// An instruction set. Holding a value proves that the processor has it.
///
/// A vector is seen as bytes or as little-endian lanes of 32 bits. In a result of type `u64`,
/// bit `n` stands for byte `n`.
pub trait Simd: Copy + Send + Sync + 'static {
    type Vector: Copy;
    /// A table from bytes to bytes, in the form that [`Simd::look_up`] needs.
    type Table: Copy + Send + Sync;
    /// A set of bytes, in the form that [`Simd::members`] needs.
    type Set: Copy + Send + Sync;

    /// The size of a vector.
    const BYTES: usize;
    /// The share of positions that a filter of look-ups may pass and still beat one of gathers.
    const LOOK_UP_LIMIT: f32;

    /// Runs `work` in a function that may use the instructions. Only inlined code gains by it.
    fn enter<R>(self, work: impl FnOnce() -> R) -> R;

    /// The first [`Simd::BYTES`] of `bytes`.
    fn load(self, bytes: &[u8]) -> Self::Vector;
    fn splat(self, lane: u32) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The low halves of the lanes' products.
    fn multiply(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Each lane's top five bits, as a number.
    fn top_five(self, a: Self::Vector) -> Self::Vector;
    /// Moves bit `31 - n % 32` of each lane to the top, where `n` is that lane of `counts`.
    fn raise(self, a: Self::Vector, counts: Self::Vector) -> Self::Vector;
    /// For each lane, the word of `table` that its top bits select: see [`index_shift`].
    fn gather(self, table: &[u32], hashes: Self::Vector) -> Self::Vector;
    /// Bit `4 * n + k` is the top bit of lane `n` of `phases[k]`.
    fn signs(self, phases: [Self::Vector; 4]) -> u64;

    /// The entries of `exact`, with more bits set if the instructions cannot tell all bytes apart.
    fn table(self, exact: &[u8; 256]) -> Self::Table;
    fn look_up(self, table: &Self::Table, bytes: Self::Vector) -> Self::Vector;
    /// What [`Simd::look_up`] gives for one byte.
    fn entry(table: &Self::Table, byte: u8) -> u8;
    fn nonzero(self, bytes: Self::Vector) -> u64;

    fn set(self, members: &[bool; 256]) -> Self::Set;
    fn members(self, set: &Self::Set, bytes: Self::Vector) -> u64;

    /// Lists the marked positions, and counts them.
    #[inline(always)]
    fn list(self, marks: &Marks, positions: &mut Positions) -> usize {
        portable::list(marks, positions)
    }

    /// Compares two slices of one length, at least 8. With `nocase`, `pattern` is in lower case.
    #[inline(always)]
    fn same(self, text: &[u8], pattern: &[u8], nocase: bool) -> bool {
        portable::same(text, pattern, nocase)
    }
}

/// A hash shifted right by this much is an index into a table of `len` entries.
#[inline(always)]
pub fn index_shift(len: usize) -> u32 {
    assert!((2..1 << 28).contains(&len));
    32 - len.ilog2()
}

/// Two tables of 16 entries, for the instruction sets whose shuffles take no more.
#[cfg(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_endian = "little")
))]
mod nibbles {
    pub type Tables = [[u8; 16]; 2];

    /// By low nibble and by high nibble.
    pub fn table(exact: &[u8; 256]) -> Tables {
        let mut tables = Tables::default();
        for (byte, entry) in exact.iter().enumerate() {
            tables[0][byte % 16] |= entry;
            tables[1][byte / 16] |= entry;
        }
        tables
    }

    pub fn entry(tables: &Tables, byte: u8) -> u8 {
        tables[0][usize::from(byte % 16)] & tables[1][usize::from(byte / 16)]
    }

    /// By top bit and low nibble, a bit for each value of the other three bits.
    pub fn set(members: &[bool; 256]) -> Tables {
        let mut tables = Tables::default();
        for (byte, &member) in members.iter().enumerate() {
            tables[byte / 128][byte % 16] |= u8::from(member) << (byte / 16 % 8);
        }
        tables
    }

    /// By high nibble, its bit in a [`set`].
    pub const BITS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];
}
