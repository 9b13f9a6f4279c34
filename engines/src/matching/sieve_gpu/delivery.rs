//! Unpacks the kernel's list of matches into the sink, on several threads if it is long.

use wattmatch_kernels::sieve::{BLOCK_MARK, BLOCK_WORDS, HEADER_WORDS};

use super::tiling::Packing;
use crate::matching::{Hit, Pool, Sink};
use crate::opencl::Result;
use crate::wide::with_wide_vectors;

/// The words that a thread takes at a time.
const SHARE_WORDS: usize = 1 << 14;

/// A list, as `sieve_match.cl` describes it.
#[derive(Clone, Copy)]
pub(super) struct List<'a> {
    pub words: &'a [u32],
    pub packing: Option<Packing>,
    pub stride: u32,
    /// The offset in the kernel's input at which the data set's offset is `base`.
    pub origin: u32,
    pub base: u64,
}

impl List<'_> {
    pub fn deliver(self, pool: &Pool, sink: &mut Sink) -> Result<()> {
        let shares = self.words.len().div_ceil(SHARE_WORDS);
        pool.share_out(shares / 2, 0..shares, sink, |share, sink| {
            self.deliver_share(share, &mut [Hit::default(); BLOCK_WORDS as usize], sink);
            Ok(())
        })
    }

    /// Delivers the blocks that start in the share numbered `share`.
    fn deliver_share(self, share: usize, hits: &mut [Hit], sink: &mut Sink) {
        let from = &self.words[share * SHARE_WORDS..];
        let len = from.len().min(SHARE_WORDS);
        let mark = from[..len].iter().position(|&word| word == BLOCK_MARK);
        let mut at = mark.unwrap_or(len);
        while at < len {
            let words = from[at + 1] as usize;
            let tile = from[at + 2];
            let block = &from[at + HEADER_WORDS..][..words];
            let count = with_wide_vectors(
                #[inline(always)]
                || self.unpack(block, tile.wrapping_sub(self.origin), hits),
            );
            sink.deliver(self.base, &hits[..count]);
            at += HEADER_WORDS + words;
        }
    }

    #[inline(always)]
    fn unpack(self, block: &[u32], tile: u32, hits: &mut [Hit]) -> usize {
        let hit = |id, end| Hit {
            id,
            end: tile.wrapping_add(end),
        };
        let Some(packing) = self.packing else {
            for (place, &[id, end]) in hits.iter_mut().zip(block.as_chunks().0) {
                *place = hit(id, end);
            }
            return block.len() / 2;
        };
        let below = |word: u32, shift: u32| word & ((1 << shift) - 1);
        for (place, &word) in hits.iter_mut().zip(block) {
            let stripe = below(word, packing.id_shift) >> packing.stripe_shift;
            let end = stripe * self.stride + below(word, packing.stripe_shift);
            *place = hit(word >> packing.id_shift, end);
        }
        block.len()
    }
}
