//! The filters for many literals, whose tables are too large for registers.

use super::literals::Literals;
use super::simd::{Simd, Spilled, index_shift};
use super::stretch::{GROUP, Marks, Stretch};
use crate::matching::bytes::{FOLD, spellings};

const WORD_HASH: u32 = 0x9E37_79B1;
const BIT_HASH: u32 = 0x85EB_CA6B;
const TOP_BIT: u32 = 1 << 31;

/// A filter that judges a vector of positions by `N` vectors of words from its table.
pub trait Hashed<const N: usize> {
    /// The distance between the positions that it judges.
    const STRIDE: usize = 1;

    fn table(&self) -> &[u32];
    /// The top bits of each lane choose a word.
    fn hashes<S: Simd>(&self, simd: S, text: &[u8]) -> [S::Vector; N];
    fn judge<S: Simd>(&self, simd: S, text: &[u8], words: [S::Vector; N]) -> u64;

    /// Fills `marks`; false if nothing passed. With room to spill to, it uses no gather.
    fn mark<S: Simd>(
        &self,
        simd: S,
        stretch: &Stretch,
        spilled: Option<&mut Spilled>,
        marks: &mut Marks,
    ) -> bool {
        let table = self.table();
        let Some(spilled) = spilled else {
            return simd.enter(
                #[inline(always)]
                || {
                    stretch.mark(
                        Self::STRIDE,
                        width_of::<S>(Self::STRIDE),
                        marks,
                        #[inline(always)]
                        |text, _| {
                            let mut words = self.hashes(simd, text);
                            for word in &mut words {
                                *word = simd.gather(table, *word);
                            }
                            self.judge(simd, text, words)
                        },
                    )
                },
            );
        };
        simd.enter(
            #[inline(always)]
            || {
                let (stride, width) = (Self::STRIDE, width_of::<S>(Self::STRIDE));
                let pieces = stretch.groups(stride) * GROUP / width;
                let all = spilled.look_up(
                    simd,
                    table,
                    pieces,
                    #[inline(always)]
                    |index| self.hashes(simd, stretch.piece(index, width * stride)),
                );
                stretch.mark(
                    stride,
                    width,
                    marks,
                    #[inline(always)]
                    |text, index| {
                        let own = &all[index * N * S::BYTES..][..N * S::BYTES];
                        let mut words = [simd.splat(0); N];
                        for (vector, word) in words.iter_mut().enumerate() {
                            *word = simd.load(&own[vector * S::BYTES..]);
                        }
                        self.judge(simd, text, words)
                    },
                )
            },
        )
    }
}

/// How many positions are judged at once: with a stride one for each lane, or else for each byte.
#[inline(always)]
fn width_of<S: Simd>(stride: usize) -> usize {
    if stride == 1 { S::BYTES } else { S::BYTES / 4 }
}

/// For literals of 2 or 3 bytes: a bit for each pair of bytes.
pub struct Pairs(Box<[u32; 2048]>);

impl Pairs {
    pub fn new(literals: &Literals) -> Self {
        let mut words = Box::new([0; 2048]);
        for literal in &literals.list {
            let spellings =
                |offset: usize| spellings(literals.tail(literal)[offset], literal.nocase);
            for (a, b) in spellings(0).flat_map(|a| spellings(1).map(move |b| (a, b))) {
                let pair = usize::from(u16::from_le_bytes([a, b]));
                words[pair / 32] |= TOP_BIT >> (pair % 32);
            }
        }
        Self(words)
    }
}

impl Hashed<4> for Pairs {
    #[inline(always)]
    fn table(&self) -> &[u32] {
        &self.0[..]
    }

    #[inline(always)]
    fn hashes<S: Simd>(&self, simd: S, text: &[u8]) -> [S::Vector; 4] {
        let mut hashes = [simd.splat(1 << 16); 4];
        for (offset, hash) in hashes.iter_mut().enumerate() {
            *hash = simd.multiply(simd.load(&text[offset..]), *hash);
        }
        hashes
    }

    #[inline(always)]
    fn judge<S: Simd>(&self, simd: S, text: &[u8], mut words: [S::Vector; 4]) -> u64 {
        for (offset, word) in words.iter_mut().enumerate() {
            *word = simd.raise(*word, simd.load(&text[offset..]));
        }
        simd.signs(words)
    }
}

/// For keys of four bytes: a Bloom filter in which one word serves two positions.
///
/// Keys at neighbouring positions share three bytes, and those choose the word. So each key is
/// entered twice: under its last three bytes, and under its first three.
pub struct Quads(Vec<u32>);

impl Quads {
    pub fn new(literals: &Literals) -> Self {
        let len = literals.list.len().clamp(4096, 1 << 18);
        let mut words = vec![0; len.next_power_of_two()];
        let shift = index_shift(words.len());
        for key in literals.keys().map(|key| key as u32 & FOLD) {
            let hashed_bit = TOP_BIT >> (key.wrapping_mul(BIT_HASH) >> 27);
            for (shared, other) in [(key >> 8, key), (key, key >> 24)] {
                let word = shared.wrapping_mul(WORD_HASH << 8) >> shift;
                words[word as usize] |= hashed_bit | TOP_BIT >> (other % 32);
            }
        }
        Self(words)
    }
}

#[inline(always)]
fn folded<S: Simd>(simd: S, text: &[u8]) -> S::Vector {
    simd.and(simd.load(text), simd.splat(FOLD))
}

/// `other` starts with the byte of `key` that had no part in choosing `word`.
#[inline(always)]
fn test_key<S: Simd>(simd: S, word: S::Vector, key: S::Vector, other: S::Vector) -> S::Vector {
    let hashed = simd.shift_right(simd.multiply(key, simd.splat(BIT_HASH)), 27);
    simd.and(simd.raise(word, hashed), simd.raise(word, other))
}

impl Hashed<2> for Quads {
    #[inline(always)]
    fn table(&self) -> &[u32] {
        &self.0
    }

    #[inline(always)]
    fn hashes<S: Simd>(&self, simd: S, text: &[u8]) -> [S::Vector; 2] {
        let factor = simd.splat(WORD_HASH << 8);
        [
            simd.multiply(folded(simd, &text[1..]), factor),
            simd.multiply(folded(simd, &text[3..]), factor),
        ]
    }

    #[inline(always)]
    fn judge<S: Simd>(&self, simd: S, text: &[u8], words: [S::Vector; 2]) -> u64 {
        let mut phases = [simd.splat(0); 4];
        for (offset, phase) in phases.iter_mut().enumerate() {
            let key = folded(simd, &text[offset..]);
            let other = if offset % 2 == 0 {
                key
            } else {
                simd.load(&text[offset + 3..])
            };
            *phase = test_key(simd, words[offset / 2], key, other);
        }
        simd.signs(phases)
    }
}

/// For long literals: a Bloom filter of keys of up to eight bytes, tested at every 4th or 8th position.
pub struct Windows<const STRIDE: usize> {
    words: Vec<u32>,
    /// Keeps the bytes of a key beyond its fourth, folded.
    high_mask: u32,
}

impl<const STRIDE: usize> Windows<STRIDE> {
    /// Where a hash has the numbers of its two bits, below those that choose the word.
    const BITS_AT: [u32; 2] = [4, 9];

    pub fn new(literals: &Literals) -> Self {
        let len = (STRIDE * literals.list.len() / 2).clamp(4096, 1 << 18);
        let mut words = vec![0; len.next_power_of_two()];
        let shift = index_shift(words.len());
        for key in literals.keys() {
            let high = ((key >> 32) as u32 & FOLD).wrapping_mul(BIT_HASH);
            let hash = (key as u32 & FOLD)
                .wrapping_mul(WORD_HASH)
                .wrapping_add(high);
            for at in Self::BITS_AT {
                words[(hash >> shift) as usize] |= TOP_BIT >> ((hash >> at) % 32);
            }
        }
        Self {
            words,
            high_mask: (literals.shape.key_mask() >> 32) as u32 & FOLD,
        }
    }
}

impl<const STRIDE: usize> Hashed<1> for Windows<STRIDE> {
    const STRIDE: usize = STRIDE;

    #[inline(always)]
    fn table(&self) -> &[u32] {
        &self.words
    }

    #[inline(always)]
    fn hashes<S: Simd>(&self, simd: S, text: &[u8]) -> [S::Vector; 1] {
        let [low, high] = match STRIDE {
            4 => [simd.load(text), simd.load(&text[4..])],
            _ => simd.unzip(simd.load(text), simd.load(&text[S::BYTES..])),
        };
        let low = simd.multiply(simd.and(low, simd.splat(FOLD)), simd.splat(WORD_HASH));
        let high = simd.and(high, simd.splat(self.high_mask));
        [simd.add(low, simd.multiply(high, simd.splat(BIT_HASH)))]
    }

    #[inline(always)]
    fn judge<S: Simd>(&self, simd: S, text: &[u8], [word]: [S::Vector; 1]) -> u64 {
        let [hash] = self.hashes(simd, text);
        let first = simd.raise(word, simd.shift_right(hash, Self::BITS_AT[0]));
        let second = simd.raise(word, simd.shift_right(hash, Self::BITS_AT[1]));
        simd.tops(simd.and(first, second))
    }
}
