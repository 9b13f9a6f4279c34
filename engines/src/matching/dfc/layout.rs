//! The records of the compact tables. `dfc_tables.cl` reads the same structures.

use bytemuck::{Pod, Zeroable};
use wattmatch_datasets::Pattern;
use wattmatch_kernels::dfc::{HASH, HASH_STEP};

use super::text::{load, significant_bits};

pub(super) const HEAD_BYTES: usize = 8;

/// A bucket: a few patterns to compare, and perhaps a hash table of further buckets.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Node {
    pub first_entry: u32,
    /// Where its table starts among the nodes; 0 if it has none.
    pub children: u32,
    /// The table's key is these bits of the four bytes at `key_offset` from the position.
    pub key_mask: u32,
    pub key_offset: u16,
    /// 32 less the bits of the table's index.
    pub shift: u8,
    pub entry_count: u8,
}

impl Node {
    /// The bucket for the text `bytes[position..]`.
    #[inline(always)]
    pub fn child(&self, bytes: &[u8], position: usize) -> usize {
        let key = load(bytes, position + usize::from(self.key_offset)) as u32 & self.key_mask;
        // Keys that collide in one table part in the next, as its multiplier is another.
        let multiplier = HASH.wrapping_add(self.children.wrapping_mul(HASH_STEP));
        (self.children + (key.wrapping_mul(multiplier) >> self.shift)) as usize
    }
}

/// A pattern, with its first bytes ready to be compared at once.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entry {
    pub head: u64,
    pub head_mask: u64,
    pub id: u32,
    pub length: u16,
    pub nocase: u16,
}

impl Entry {
    pub fn new(id: u32, pattern: &Pattern) -> Self {
        let mut mask = [0; HEAD_BYTES];
        for (offset, byte) in mask.iter_mut().take(pattern.bytes().len()).enumerate() {
            *byte = significant_bits(pattern, offset);
        }
        let head_mask = u64::from_le_bytes(mask);
        Self {
            head: load(pattern.bytes(), 0) & head_mask,
            head_mask,
            id,
            length: pattern.bytes().len() as u16,
            nocase: pattern.nocase().into(),
        }
    }
}
