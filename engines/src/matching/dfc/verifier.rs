//! The host's part in matching a chunk that the device has left unfinished.

use std::rc::Rc;

use wattmatch_datasets::PatternSet;

use super::Dfc;
use crate::matching::batch::{HitBuffer, hit_buffer};
use crate::matching::gpu::Chunk;
use crate::matching::{Batch, Sink};

pub(super) struct Verifier {
    dfc: Rc<Dfc>,
    /// Of each pattern.
    pub lengths: Vec<u32>,
    hits: Box<HitBuffer>,
}

impl Verifier {
    pub fn new(dfc: Rc<Dfc>, patterns: &PatternSet) -> Self {
        let lengths = patterns.patterns().iter().map(|p| p.bytes().len() as u32);
        Self {
            dfc,
            lengths: lengths.collect(),
            hits: hit_buffer(),
        }
    }

    /// The tables, and a batch that passes on only the matches that belong to `chunk`.
    pub fn open<'a>(&'a mut self, chunk: Chunk, sink: &'a mut Sink) -> (&'a Dfc, Batch<'a>) {
        let mut found = Batch::new(&mut self.hits, sink, chunk.base);
        if chunk.min_end > 0 {
            found.keep_only_across(chunk.min_end, &self.lengths);
        }
        (&self.dfc, found)
    }
}

/// Finds the bytes that a match may lie in, for positions of a chunk that come in rising order.
pub(super) struct Blocks<'a> {
    chunk: Chunk<'a>,
    packet_ends: std::slice::Iter<'a, u32>,
    block: &'a [u8],
}

impl<'a> Blocks<'a> {
    pub fn new(chunk: Chunk<'a>) -> Self {
        Self {
            chunk,
            packet_ends: chunk.packet_ends.iter(),
            block: &[],
        }
    }

    /// The chunk's bytes up to the end of the packet that holds `position`.
    #[inline(always)]
    pub fn around(&mut self, position: usize) -> &'a [u8] {
        let chunk = self.chunk;
        while position >= self.block.len() {
            let end = self.packet_ends.next();
            let end = end.map(|&end| end as usize - chunk.packet_origin);
            self.block = end
                .and_then(|end| chunk.bytes.get(..end))
                .unwrap_or(chunk.bytes);
            assert!(
                end.is_some() || position < self.block.len(),
                "a position past the input"
            );
        }
        self.block
    }
}
