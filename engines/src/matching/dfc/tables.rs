//! The compact tables, in which a position that passed the filters is verified.

use wattmatch_datasets::{Pattern, PatternSet};

use super::layout::{Entry, HEAD_BYTES, Node};
use super::text::{LONG_BYTES, load, spellings};
use super::tree;
use crate::EngineError;
use crate::matching::{Batch, pattern_bytes};

const NO_PATTERN: u32 = u32::MAX;

pub(in crate::matching) struct CompactTables {
    /// For each byte, the one-byte patterns that match it: one of each kind at most.
    singles: Box<[[u32; 2]; 256]>,
    /// Node 0 holds the patterns of 2 and 3 bytes, and node 1 the long ones.
    nodes: Vec<Node>,
    entries: Vec<Entry>,
    /// By id, where a pattern is in `text`, if it is longer than its head.
    text_starts: Vec<u32>,
    text: Vec<u8>,
}

impl CompactTables {
    /// Fails unless offsets into the patterns' text fit.
    pub fn check_size(patterns: &PatternSet) -> Result<(), EngineError> {
        if pattern_bytes(patterns) > i32::MAX as u64 {
            let reason = "the patterns come to more than 2 GB; use fewer";
            return Err(EngineError::Unsupported(reason.into()));
        }
        Ok(())
    }

    /// Takes patterns with their ids, which must rise.
    pub fn new<'a>(patterns: impl Iterator<Item = (u32, &'a Pattern)>) -> Self {
        let mut singles = Box::new([[NO_PATTERN; 2]; 256]);
        let mut roots = [Vec::new(), Vec::new()];
        let (mut text_starts, mut text) = (Vec::new(), Vec::new());
        for (id, pattern) in patterns {
            match pattern.bytes().len() {
                1 => {
                    for byte in spellings(pattern, 0) {
                        singles[usize::from(byte)][usize::from(pattern.nocase())] = id;
                    }
                }
                length => roots[usize::from(length >= LONG_BYTES)].push((id, pattern)),
            }
            text_starts.resize(id as usize + 1, text.len() as u32);
            if pattern.bytes().len() > HEAD_BYTES {
                text.extend(pattern.bytes());
            }
        }
        let (nodes, entries) = tree::build(roots);
        Self {
            singles,
            nodes,
            entries,
            text_starts,
            text,
        }
    }

    pub fn bytes(&self) -> usize {
        self.parts().iter().map(|part| part.len()).sum()
    }

    /// In the order of the kernel's arguments.
    pub fn parts(&self) -> [&[u8]; 5] {
        [
            bytemuck::cast_slice(&self.singles[..]),
            bytemuck::cast_slice(&self.nodes),
            bytemuck::cast_slice(&self.entries),
            bytemuck::cast_slice(&self.text_starts),
            &self.text,
        ]
    }

    /// Reports the patterns of 1 to 3 bytes that start at `position` and lie within `block`.
    #[inline(always)]
    pub fn verify_short(&self, block: &[u8], position: usize, found: &mut Batch) {
        let head = load(block, position);
        for id in self.singles[usize::from(head as u8)] {
            found.push_if(id != NO_PATTERN, id, position + 1);
        }
        self.walk(0, head, block, position, found);
    }

    /// Reports the longer patterns that start at `position` and lie within `block`.
    #[inline(always)]
    pub fn verify_long(&self, block: &[u8], position: usize, found: &mut Batch) {
        self.walk(1, load(block, position), block, position, found);
    }

    #[inline(always)]
    fn walk(&self, root: usize, head: u64, block: &[u8], position: usize, found: &mut Batch) {
        let mut node = &self.nodes[root];
        // Testing the root apart from the loop lets the processor predict the loop's branches.
        if node.entry_count == 0 && node.children != 0 {
            node = &self.nodes[node.child(block, position)];
        }
        loop {
            let entries = &self.entries[node.first_entry as usize..][..node.entry_count.into()];
            for entry in entries {
                let end = position + usize::from(entry.length);
                let mut matched = (head & entry.head_mask == entry.head) & (end <= block.len());
                if root == 1 && matched & (usize::from(entry.length) > HEAD_BYTES) {
                    matched = self.rest_matches(entry, &block[position..end]);
                }
                found.push_if(matched, entry.id, end);
            }
            if node.children == 0 {
                return;
            }
            node = &self.nodes[node.child(block, position)];
        }
    }

    fn rest_matches(&self, entry: &Entry, candidate: &[u8]) -> bool {
        let pattern = &self.text[self.text_starts[entry.id as usize] as usize..];
        let pattern = &pattern[HEAD_BYTES..candidate.len()];
        let candidate = &candidate[HEAD_BYTES..];
        match entry.nocase {
            0 => candidate == pattern,
            _ => candidate.eq_ignore_ascii_case(pattern),
        }
    }
}
