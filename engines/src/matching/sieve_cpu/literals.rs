//! The patterns of one tier, each with the place at which it is looked for.

use wattmatch_datasets::Pattern;

/// Clears the bit that tells the cases apart. Keys lose it in every byte, letter or not.
pub const FOLD: u32 = 0xDFDF_DFDF;

/// The bytes that match `byte` of a pattern.
pub fn spellings(byte: u8, nocase: bool) -> impl Iterator<Item = u8> {
    let other = (nocase && byte.is_ascii_alphabetic()).then_some(byte ^ 0x20);
    [byte].into_iter().chain(other)
}

/// Up to four bytes as a folded number, the first one lowest.
pub fn key(bytes: &[u8]) -> u32 {
    let word = |word, &byte| word << 8 | u32::from(byte);
    bytes.iter().rev().fold(0, word) & FOLD
}

#[derive(Clone, Copy)]
pub struct Literal {
    pub id: u32,
    /// Where its bytes are in [`Literals`].
    start: u32,
    pub len: u16,
    /// The offset of the bytes that the filter looks for.
    pub anchor: u16,
    /// The offset of the eight bytes that are compared first.
    pub probe: u16,
    pub nocase: bool,
}

pub struct Literals {
    /// How many bytes from its anchor make a literal's key.
    pub key_bytes: usize,
    pub list: Vec<Literal>,
    /// In lower case where case is ignored.
    bytes: Vec<u8>,
}

impl Literals {
    /// `place` gives a pattern's anchor and probe.
    pub fn new<'a>(
        key_bytes: usize,
        patterns: impl Iterator<Item = (u32, &'a Pattern)>,
        mut place: impl FnMut(&Pattern) -> (usize, usize),
    ) -> Self {
        let (mut list, mut bytes) = (Vec::new(), Vec::new());
        for (id, pattern) in patterns {
            let (start, (anchor, probe)) = (bytes.len(), place(pattern));
            bytes.extend(pattern.bytes());
            if pattern.nocase() {
                bytes[start..].make_ascii_lowercase();
            }
            list.push(Literal {
                id,
                start: start as u32,
                len: pattern.bytes().len() as u16,
                anchor: anchor as u16,
                probe: probe as u16,
                nocase: pattern.nocase(),
            });
        }
        list.shrink_to_fit();
        bytes.shrink_to_fit();
        Self {
            key_bytes,
            list,
            bytes,
        }
    }

    #[inline(always)]
    pub fn bytes(&self, literal: &Literal) -> &[u8] {
        &self.bytes[literal.start as usize..][..literal.len.into()]
    }

    /// The literal from its anchor on.
    pub fn tail(&self, literal: &Literal) -> &[u8] {
        &self.bytes(literal)[literal.anchor.into()..]
    }

    pub fn key(&self, literal: &Literal) -> u32 {
        key(&self.tail(literal)[..self.key_bytes])
    }

    pub fn table_bytes(&self) -> usize {
        size_of_val(&self.list[..]) + self.bytes.len()
    }
}
