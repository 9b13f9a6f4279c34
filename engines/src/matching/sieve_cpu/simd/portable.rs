//! Plain integers, as a vector of one lane.

use super::super::stretch::{GROUP, Marks, Positions, STRETCH, word};
use super::{Simd, index_shift};

#[derive(Clone, Copy)]
pub struct Portable;

impl Simd for Portable {
    type Vector = u32;
    type Table = [u8; 256];
    type Set = [bool; 256];

    const BYTES: usize = 4;

    fn gathers_fast(self) -> bool {
        // A gather of one lane is a plain load.
        true
    }

    #[inline(never)]
    fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> u32 {
        u32::from_le_bytes(bytes[..4].try_into().expect("four bytes"))
    }

    #[inline(always)]
    fn splat(self, lane: u32) -> u32 {
        lane
    }

    #[inline(always)]
    fn and(self, a: u32, b: u32) -> u32 {
        a & b
    }

    #[inline(always)]
    fn multiply(self, a: u32, b: u32) -> u32 {
        a.wrapping_mul(b)
    }

    #[inline(always)]
    fn store(self, a: u32, bytes: &mut [u8]) {
        bytes[..4].copy_from_slice(&a.to_le_bytes());
    }

    #[inline(always)]
    fn add(self, a: u32, b: u32) -> u32 {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn add_bytes(self, a: u32, b: u32) -> u32 {
        ((a & 0x7F7F_7F7F) + (b & 0x7F7F_7F7F)) ^ (a ^ b) & 0x8080_8080
    }

    #[inline(always)]
    fn shift_right(self, a: u32, bits: u32) -> u32 {
        a >> bits
    }

    #[inline(always)]
    fn unzip(self, a: u32, b: u32) -> [u32; 2] {
        [a, b]
    }

    #[inline(always)]
    fn tops(self, a: u32) -> u64 {
        (a >> 31).into()
    }

    #[inline(always)]
    fn equal(self, a: u32, b: u32) -> u64 {
        self.nonzero(a ^ b) ^ 0b1111
    }

    #[inline(always)]
    fn raise(self, a: u32, counts: u32) -> u32 {
        a.wrapping_shl(counts)
    }

    #[inline(always)]
    fn gather(self, table: &[u32], hash: u32) -> u32 {
        let index = hash >> index_shift(table.len());
        // SAFETY: `index_shift` keeps the index within the table.
        unsafe { *table.get_unchecked(index as usize) }
    }

    #[inline(always)]
    fn signs(self, [a, b, c, d]: [u32; 4]) -> u64 {
        u64::from((a >> 31) + 2 * (b >> 31) + 4 * ((c >> 31) + 2 * (d >> 31)))
    }

    fn table(self, exact: &[u8; 256]) -> Self::Table {
        *exact
    }

    #[inline(always)]
    fn look_up(self, table: &Self::Table, bytes: u32) -> u32 {
        u32::from_le_bytes(bytes.to_le_bytes().map(|byte| Self::entry(table, byte)))
    }

    #[inline(always)]
    fn entry(table: &Self::Table, byte: u8) -> u8 {
        table[usize::from(byte)]
    }

    #[inline(always)]
    fn nonzero(self, bytes: u32) -> u64 {
        let bit = |n: u32| u64::from((bytes >> (8 * n)) as u8 != 0) << n;
        bit(0) | bit(1) | bit(2) | bit(3)
    }

    fn set(self, members: &[bool; 256]) -> Self::Set {
        *members
    }

    #[inline(always)]
    fn members(self, set: &Self::Set, bytes: u32) -> u64 {
        let bit = |n: u32| u64::from(set[usize::from((bytes >> (8 * n)) as u8)]);
        bit(0) + 2 * bit(1) + 4 * (bit(2) + 2 * bit(3))
    }
}

/// For each byte, the numbers of its set bits and how many they are.
static SET_BITS: ([[u16; 8]; 256], [u8; 256]) = {
    let mut numbers = [[0; 8]; 256];
    let mut counts = [0; 256];
    let mut index = 0;
    while index < 256 * 8 {
        let byte = index / 8;
        let bit = index % 8;
        if byte >> bit & 1 == 1 {
            numbers[byte][counts[byte] as usize] = bit as u16;
            counts[byte] += 1;
        }
        index += 1;
    }
    (numbers, counts)
};

#[inline(always)]
pub fn list(marks: &[u64], positions: &mut Positions) -> usize {
    let marked: u32 = marks.iter().map(|mark| mark.count_ones()).sum();
    match marked as usize > marks.len() * GROUP / 16 {
        true => list_by_table(marks, positions),
        false => list_in_rounds(marks, positions),
    }
}

/// Where few bytes hold a mark, finding those first spares going through every word.
#[inline(always)]
pub fn list_sparse<S: Simd>(
    simd: S,
    marks: &mut Marks,
    groups: usize,
    places: &mut Positions,
    positions: &mut Positions,
) -> usize {
    const MARK_BYTES: usize = size_of::<Marks>();
    let mut summary = [0; MARK_BYTES / GROUP];
    let bytes: &mut [u8; MARK_BYTES] = bytemuck::cast_mut(marks);
    for offset in (0..MARK_BYTES).step_by(S::BYTES) {
        summary[offset / GROUP] |= simd.nonzero(simd.load(&bytes[offset..])) << (offset % GROUP);
    }
    let marked: u32 = summary.iter().map(|word| word.count_ones()).sum();
    if S::BYTES == 4 || marked as usize > 3 * groups / 2 {
        return simd.list(&marks[..groups], positions);
    }
    let mut left = simd.list(&summary, places);
    let mut len = 0;
    while left > 0 {
        for index in 0..std::mem::take(&mut left).min(MARK_BYTES) {
            let place = places[index];
            let byte = &mut bytes[usize::from(place) % MARK_BYTES];
            positions[len % STRETCH] = 8 * place + byte.trailing_zeros() as u16;
            len += 1;
            *byte &= byte.wrapping_sub(1);
            places[left % MARK_BYTES] = place;
            left += usize::from(*byte != 0);
        }
    }
    len
}

#[inline(always)]
fn list_by_table(marks: &[u64], positions: &mut Positions) -> usize {
    let mut len = 0;
    let mut first = [0u16; 8];
    for mark in marks {
        let room = &mut positions[len..][..GROUP + 8 - 8];
        let mut used = 0;
        for byte in mark.to_le_bytes().map(usize::from) {
            let listed: [u16; 8] = std::array::from_fn(|n| first[n] + SET_BITS.0[byte][n]);
            room[used..][..8].copy_from_slice(&listed);
            used += usize::from(SET_BITS.1[byte]);
            first = first.map(|position| position + 8);
        }
        len += used;
    }
    len
}

/// Each round takes one bit from every word that has any. A loop over each word's bits would end
/// at a point that the processor cannot guess, once for every word.
#[inline(always)]
fn list_in_rounds(marks: &[u64], positions: &mut Positions) -> usize {
    const WORDS: usize = STRETCH / GROUP;
    let mut words = [0; WORDS];
    let mut firsts = [0; WORDS];
    let mut left = 0;
    for (group, &mark) in marks.iter().enumerate() {
        (words[left % WORDS], firsts[left % WORDS]) = (mark, (group * GROUP) as u16);
        left += usize::from(mark != 0);
    }
    let mut len = 0;
    while left > 0 {
        let round = &mut positions[len..][..std::mem::take(&mut left).min(WORDS)];
        len += round.len();
        for (index, position) in round.iter_mut().enumerate() {
            let (word, first) = (words[index], firsts[index]);
            *position = first + word.trailing_zeros() as u16;
            let rest = word & word.wrapping_sub(1);
            (words[left % WORDS], firsts[left % WORDS]) = (rest, first);
            left += usize::from(rest != 0);
        }
    }
    len
}

#[inline(always)]
pub fn same(text: &[u8], pattern: &[u8], nocase: bool) -> bool {
    const ONES: u64 = u64::MAX / 255;
    let case_bits = if nocase { 0x20 * ONES } else { 0 };
    let last = pattern.len() - 8;
    let difference = |index: usize| {
        let expected = word(pattern, index.min(last));
        // The top bit of each byte tells whether it lies from `a` to `z`.
        let low = expected & (0x7F * ONES);
        let letters = (low + 0x1F * ONES) & !(low + 0x05 * ONES) & !expected;
        (word(text, index.min(last)) | letters >> 2 & case_bits) ^ expected
    };
    (0..pattern.len())
        .step_by(16)
        .all(|index| difference(index) | difference(index + 8) == 0)
}
