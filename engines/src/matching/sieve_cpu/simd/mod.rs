//! The vector operations that the filters need. All of the engine's `unsafe` code is below here.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
mod portable;
mod spilled;

#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
pub use neon::Neon;
pub use portable::Portable;
pub use spilled::Spilled;
#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512};

use super::lists::Lists;
use super::literals::Shape;
use super::probes::{Counts, Hits, Probe, Tasks};
use super::stretch::{Marks, Positions, Stretch, View};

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

    /// Whether [`Simd::gather`] beats a load for each lane on this processor.
    fn gathers_fast(self) -> bool;

    /// For use where gathers are fast. Only AVX-512 can pack the lanes that pass a test.
    fn gathered(&self) -> Option<&dyn Gathered> {
        None
    }

    /// Runs `work` in a function that may use the instructions. Only inlined code gains by it.
    fn enter<R>(self, work: impl FnOnce() -> R) -> R;

    /// The first [`Simd::BYTES`] of `bytes`.
    fn load(self, bytes: &[u8]) -> Self::Vector;
    /// Fills the first [`Simd::BYTES`] of `bytes`.
    fn store(self, a: Self::Vector, bytes: &mut [u8]);
    fn splat(self, lane: u32) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The low halves of the lanes' products.
    fn multiply(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Byte by byte, wrapping.
    fn add_bytes(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `bits` is below 32.
    fn shift_right(self, a: Self::Vector, bits: u32) -> Self::Vector;
    /// The even lanes of `a` and then of `b`, and likewise the odd ones.
    fn unzip(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];
    /// Moves bit `31 - n % 32` of each lane to the top, where `n` is that lane of `counts`.
    fn raise(self, a: Self::Vector, counts: Self::Vector) -> Self::Vector;
    /// For each lane, the word of `table` that its top bits select: see [`index_shift`].
    fn gather(self, table: &[u32], hashes: Self::Vector) -> Self::Vector;
    /// Bit `4 * n + k` is the top bit of lane `n` of `phases[k]`.
    fn signs(self, phases: [Self::Vector; 4]) -> u64;
    /// Bit `n` is the top bit of lane `n`.
    fn tops(self, a: Self::Vector) -> u64;
    fn equal(self, a: Self::Vector, b: Self::Vector) -> u64;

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
    fn list(self, marks: &[u64], positions: &mut Positions) -> usize {
        portable::list(marks, positions)
    }

    /// Likewise for the first `groups` words of `marks`, where few may be marked. The other words
    /// are zero. It may change the marks.
    #[inline(always)]
    fn list_sparse(
        self,
        marks: &mut Marks,
        groups: usize,
        spare: &mut Positions,
        positions: &mut Positions,
    ) -> usize {
        portable::list_sparse(self, marks, groups, spare, positions)
    }

    /// Compares two slices of one length, at least 8. With `nocase`, `pattern` is in lower case.
    #[inline(always)]
    fn same(self, text: &[u8], pattern: &[u8], nocase: bool) -> bool {
        portable::same(text, pattern, nocase)
    }
}

/// The stages after a filter, for a vector of candidates at a time.
pub trait Gathered {
    /// Makes a hit of each marked position, with the id of its byte, and counts those.
    fn singles(&self, ids: &[u32; 256], stretch: &Stretch, lists: &mut Lists) -> usize;

    /// Makes a task of each of the first `count` positions whose key has a bucket, and counts those.
    fn find(
        &self,
        shape: Shape,
        slots: &[u32],
        view: &View,
        positions: &Positions,
        count: usize,
        tasks: &mut Tasks,
    ) -> usize;

    /// Takes rounds of probes for as long as the tasks fill a vector, and adds to the whole and the
    /// partial matches in `found`. `None` if that is more probes than are allowed.
    fn probe(
        &self,
        probes: &[Probe],
        stretch: &Stretch,
        cuts: Option<&View>,
        tasks: &mut Tasks,
        found: [&mut Hits; 2],
        counts: Counts,
    ) -> Option<Counts>;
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
