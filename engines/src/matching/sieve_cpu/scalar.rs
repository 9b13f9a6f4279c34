//! The filters for a processor with no vectors, where each instruction counts once for a position.
//!
//! Shifts by a variable and multiplications are dear there, and memory is comparatively cheap.

use super::literals::Literals;
use super::stretch::{GROUP, zeroed};
use crate::matching::bytes::{FOLD, spellings};

const HASH: u32 = 0x9E37_79B1 << 8;
const BITS: usize = 15;

/// A byte for each pair of bytes: 1 if a literal starts so.
pub struct PairBytes(Box<[u8; 1 << 16]>);

impl PairBytes {
    pub fn new(literals: &Literals) -> Self {
        let mut bytes: Box<[u8; _]> = zeroed();
        for literal in &literals.list {
            let spellings =
                |offset: usize| spellings(literals.tail(literal)[offset], literal.nocase);
            for (a, b) in spellings(0).flat_map(|a| spellings(1).map(move |b| (a, b))) {
                bytes[usize::from(u16::from_le_bytes([a, b]))] = 1;
            }
        }
        Self(bytes)
    }

    /// Judges a group of positions.
    #[inline(always)]
    pub fn test(&self, text: &[u8]) -> u64 {
        by_steps(
            text,
            1,
            #[inline(always)]
            |text| self.0[usize::from(u16::from_le_bytes(bytes(text)))].into(),
        )
    }
}

/// As in the vector filter, the three bytes that two neighbouring keys share choose a word, here of
/// sixteen bits. The fourth byte of a key chooses its bit.
pub struct QuadWords {
    words: Box<[u16; 1 << BITS]>,
}

/// The bit of a key's first byte, and that of its last.
static BIT_OF: [[u16; 256]; 2] = {
    let mut bits = [[0; 256]; 2];
    let mut byte = 0;
    while byte < 256 {
        let bit = ((byte as u32 & FOLD).wrapping_mul(0x9E37_79B1) >> 28) as u16;
        (bits[0][byte], bits[1][byte]) = (1 << bit, 1 << (bit ^ 5));
        byte += 1;
    }
    bits
};

/// The top byte of `shared` plays no part.
#[inline(always)]
fn place(shared: u32) -> usize {
    ((shared & FOLD).wrapping_mul(HASH) >> (32 - BITS)) as usize
}

impl QuadWords {
    /// `None` if the set would fill it.
    pub fn new(literals: &Literals) -> Option<Self> {
        if literals.list.len() > 1 << BITS {
            return None;
        }
        let mut words: Box<[u16; _]> = zeroed();
        for key in literals.keys().map(|key| key as u32 & FOLD) {
            words[place(key >> 8)] |= BIT_OF[0][key as usize % 256];
            words[place(key)] |= BIT_OF[1][(key >> 24) as usize];
        }
        Some(Self { words })
    }

    /// Judges a group of positions.
    #[inline(always)]
    pub fn test(&self, text: &[u8]) -> u64 {
        by_steps(
            text,
            2,
            #[inline(always)]
            |text| {
                let word = self.words[place(u32::from_le_bytes(bytes(&text[1..])))];
                let passes =
                    |side: usize, byte: u8| u64::from(word & BIT_OF[side][usize::from(byte)] != 0);
                2 * passes(1, text[4]) + passes(0, text[0])
            },
        )
    }
}

/// As one load, which the compiler does not make of single bytes.
#[inline(always)]
fn bytes<const N: usize>(text: &[u8]) -> [u8; N] {
    *text.first_chunk().expect("a group has bytes to spare")
}

/// Marks a group with `test`, which judges `step` positions. Chains of eight keep the processor's
/// units busy, where one of 64 would have them wait.
#[inline(always)]
pub fn by_steps(text: &[u8], step: usize, test: impl Fn(&[u8]) -> u64) -> u64 {
    let text = &text[..GROUP + 8];
    let mut marks = 0;
    for part in (0..GROUP / 8).rev() {
        let text = &text[8 * part..][..16];
        let mut eight = 0;
        for n in (0..8 / step).rev() {
            eight = (eight << step) + test(&text[n * step..]);
        }
        marks = marks << 8 | eight;
    }
    marks
}
