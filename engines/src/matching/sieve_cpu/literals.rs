//! The patterns of one tier, each with the place at which it is looked for.

use wattmatch_datasets::Pattern;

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

/// How a tier looks for its literals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// How many bytes make a key.
    pub key_bytes: usize,
    /// Only every so many positions are tested. A literal then has that many keys, from its anchor
    /// on, so that one of them falls on such a position.
    pub stride: usize,
}

impl Shape {
    pub const fn new(key_bytes: usize, stride: usize) -> Self {
        Self { key_bytes, stride }
    }

    /// The shortest literal that has room for its keys.
    pub fn shortest(self) -> usize {
        self.key_bytes + self.stride - 1
    }

    /// Keeps the bytes of a key.
    pub fn key_mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.key_bytes)
    }
}

pub struct Literals {
    pub shape: Shape,
    pub list: Vec<Literal>,
    /// In lower case where case is ignored.
    bytes: Vec<u8>,
}

impl Literals {
    /// `place` gives a pattern's anchor and probe.
    pub fn new<'a>(
        shape: Shape,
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
        Self { shape, list, bytes }
    }

    #[inline(always)]
    pub fn bytes(&self, literal: &Literal) -> &[u8] {
        &self.bytes[literal.start as usize..][..literal.len.into()]
    }

    /// The literal from its anchor on.
    pub fn tail(&self, literal: &Literal) -> &[u8] {
        &self.bytes(literal)[literal.anchor.into()..]
    }

    /// The key that starts `step` bytes after the anchor.
    pub fn key(&self, literal: &Literal, step: usize) -> u64 {
        let bytes = &self.tail(literal)[step..][..self.shape.key_bytes];
        let word = |word, &byte| word << 8 | u64::from(byte);
        bytes.iter().rev().fold(0, word)
    }

    /// The keys of all literals, not folded.
    pub fn keys(&self) -> impl Iterator<Item = u64> {
        let keys_of =
            move |literal| (0..self.shape.stride).map(move |step| self.key(literal, step));
        self.list.iter().flat_map(keys_of)
    }

    pub fn table_bytes(&self) -> usize {
        size_of_val(&self.list[..]) + self.bytes.len()
    }
}
