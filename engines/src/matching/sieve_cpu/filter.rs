//! The filters, which mark every position where a literal's anchor may lie, and the choice of one.

use super::columns::Columns;
use super::literals::{FOLD, Literals, spellings};
use super::scalar::{PairBytes, QuadWords};
use super::simd::{Simd, index_shift};
use super::stretch::{GROUP, Marks, Stretch};

const WORD_HASH: u32 = 0x9E37_79B1 << 8;
const BIT_HASH: u32 = 0x85EB_CA6B;
const TOP_BIT: u32 = 1 << 31;

pub enum Filter<S: Simd> {
    /// For a few literals of 2 or 3 bytes.
    ThreeColumns(Columns<S, 3>),
    /// For a few longer ones.
    FourColumns(Columns<S, 4>),
    /// For many short literals: a bit for each pair of bytes.
    Pairs(Box<[u32; 2048]>),
    /// For many longer ones: a Bloom filter of their keys, in which one word serves two positions.
    ///
    /// Keys at neighbouring positions share three bytes, and those choose the word. So each key is
    /// entered twice: under its last three bytes, and under its first three.
    Quads(Vec<u32>),
    /// The last two, for a processor with no vectors.
    PairBytes(PairBytes),
    QuadWords(QuadWords),
}

impl<S: Simd> Filter<S> {
    pub fn new(simd: S, literals: &Literals) -> Self {
        match literals.key_bytes {
            2 if S::BYTES == 4 => Self::PairBytes(PairBytes::new(literals)),
            _ if S::BYTES == 4 => {
                QuadWords::new(literals).map_or_else(|| Self::quads(literals), Self::QuadWords)
            }
            2 => Columns::new(simd, literals, 2.0 * S::LOOK_UP_LIMIT)
                .map_or_else(|| Self::pairs(literals), Self::ThreeColumns),
            _ => Columns::new(simd, literals, 0.2 * S::LOOK_UP_LIMIT)
                .map_or_else(|| Self::quads(literals), Self::FourColumns),
        }
    }

    fn pairs(literals: &Literals) -> Self {
        let mut words = Box::new([0; 2048]);
        for literal in &literals.list {
            let spellings =
                |offset: usize| spellings(literals.tail(literal)[offset], literal.nocase);
            for (a, b) in spellings(0).flat_map(|a| spellings(1).map(move |b| (a, b))) {
                let pair = usize::from(u16::from_le_bytes([a, b]));
                words[pair / 32] |= TOP_BIT >> (pair % 32);
            }
        }
        Self::Pairs(words)
    }

    fn quads(literals: &Literals) -> Self {
        let len = literals.list.len().clamp(4096, 1 << 18);
        let mut words = vec![0; len.next_power_of_two()];
        let shift = index_shift(words.len());
        for key in literals.list.iter().map(|literal| literals.key(literal)) {
            let hashed_bit = TOP_BIT >> (key.wrapping_mul(BIT_HASH) >> 27);
            for (shared, other) in [(key >> 8, key), (key, key >> 24)] {
                let word = shared.wrapping_mul(WORD_HASH) >> shift;
                words[word as usize] |= hashed_bit | TOP_BIT >> (other % 32);
            }
        }
        Self::Quads(words)
    }

    /// Fills `marks`. False if nothing passed.
    pub fn mark(&self, simd: S, stretch: &Stretch, marks: &mut Marks) -> bool {
        // Each loop gets a function of its own, with its tables in registers.
        macro_rules! mark {
            ($tables:expr, $test:expr) => {
                simd.enter(
                    #[inline(always)]
                    || {
                        let tables = $tables;
                        stretch.mark(
                            S::BYTES,
                            marks,
                            #[inline(always)]
                            |text| $test(&tables, simd, text),
                        )
                    },
                )
            };
        }
        match self {
            Self::ThreeColumns(columns) => mark!(*columns, Columns::test),
            Self::FourColumns(columns) => mark!(*columns, Columns::test),
            Self::Pairs(words) => mark!(&words[..], test_pairs),
            Self::Quads(words) => mark!(&words[..], test_quads),
            Self::PairBytes(pairs) => {
                simd.enter(|| stretch.mark(GROUP, marks, |text| pairs.test(text)))
            }
            Self::QuadWords(quads) => {
                simd.enter(|| stretch.mark(GROUP, marks, |text| quads.test(text)))
            }
        }
    }

    pub fn table_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Pairs(words) => size_of_val(&words[..]),
                Self::Quads(words) => size_of_val(&words[..]),
                Self::PairBytes(_) | Self::QuadWords(_) => 1 << 16,
                _ => 0,
            }
    }
}

#[inline(always)]
fn test_pairs<S: Simd>(words: &[u32], simd: S, text: &[u8]) -> u64 {
    let mut phases = [simd.splat(0); 4];
    for (offset, phase) in phases.iter_mut().enumerate() {
        let bytes = simd.load(&text[offset..]);
        let word = simd.gather(words, simd.multiply(bytes, simd.splat(1 << 16)));
        *phase = simd.raise(word, bytes);
    }
    simd.signs(phases)
}

#[inline(always)]
fn test_quads<S: Simd>(words: &[u32], simd: S, text: &[u8]) -> u64 {
    let [a, b] = test_neighbours(words, simd, text);
    let [c, d] = test_neighbours(words, simd, &text[2..]);
    simd.signs([a, b, c, d])
}

/// Judges the first two positions of each lane, in its top bit.
#[inline(always)]
fn test_neighbours<S: Simd>(words: &[u32], simd: S, text: &[u8]) -> [S::Vector; 2] {
    let first = simd.and(simd.load(text), simd.splat(FOLD));
    let second = simd.and(simd.load(&text[1..]), simd.splat(FOLD));
    let word = simd.gather(words, simd.multiply(second, simd.splat(WORD_HASH)));
    [
        test_key(simd, word, first, first),
        test_key(simd, word, second, simd.load(&text[4..])),
    ]
}

/// `other` starts with the byte of `key` that had no part in choosing `word`.
#[inline(always)]
fn test_key<S: Simd>(simd: S, word: S::Vector, key: S::Vector, other: S::Vector) -> S::Vector {
    let hashed = simd.top_five(simd.multiply(key, simd.splat(BIT_HASH)));
    simd.and(simd.raise(word, hashed), simd.raise(word, other))
}
