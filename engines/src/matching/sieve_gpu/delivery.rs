//! Unpacks the kernel's list of matches into the sink, on several threads if it is long.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon_core::{ThreadPool, ThreadPoolBuilder};
use wattmatch_kernels::sieve::{BLOCK_MARK, BLOCK_WORDS, HEADER_WORDS};

use super::tiling::Packing;
use crate::matching::{Hit, Sink};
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

pub(super) struct Delivery {
    threads: usize,
    /// The threads beside the caller's, started by the first long list. `None` if they cannot be.
    helpers: OnceCell<Option<ThreadPool>>,
}

impl Delivery {
    pub fn new(threads: usize) -> Self {
        Self {
            threads,
            helpers: OnceCell::new(),
        }
    }

    pub fn deliver(&self, list: List, sink: &mut Sink) {
        let shares = list.words.len().div_ceil(SHARE_WORDS);
        let taken = AtomicUsize::new(0);
        let work = |sink: &mut Sink| {
            let mut hits = [Hit::default(); BLOCK_WORDS as usize];
            let take = || Some(taken.fetch_add(1, Ordering::Relaxed)).filter(|&n| n < shares);
            std::iter::from_fn(take).for_each(|share| list.deliver_share(share, &mut hits, sink));
        };
        let helpers = self.threads.min(shares / 2).saturating_sub(1);
        let Some(pool) = (helpers > 0).then(|| self.pool()).flatten() else {
            return work(sink);
        };
        let mut forks = vec![sink.fork(); helpers];
        pool.in_place_scope(|scope| {
            for fork in &mut forks {
                scope.spawn(|_| {
                    // Neighbours in `forks` share cache lines.
                    let mut own = std::mem::take(fork);
                    work(&mut own);
                    *fork = own;
                });
            }
            work(sink);
        });
        forks.into_iter().for_each(|fork| sink.merge(fork));
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let builder = || ThreadPoolBuilder::new().num_threads(self.threads - 1);
        self.helpers.get_or_init(|| builder().build().ok()).as_ref()
    }
}
