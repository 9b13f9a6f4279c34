//! Unpacks the kernel's list of matches into the sink, on several threads if it is long.

use wattmatch_kernels::sieve::{BLOCK_MARK, HEADER_WORDS, ITEM_BYTES, RUN_ITEMS, WORDS_BITS};

use super::singles::{self, SingleIds};
use super::tiling::Tiling;
use crate::matching::{Hit, Pool, Sink};
use crate::opencl::Result;
use crate::wide::{prefetch_line, with_wide_vectors};

/// The words that a thread takes at a time.
const SHARE_WORDS: usize = 1 << 14;
/// Unpacking and the sink take turns at so many hits, so that the sink works while memory is fetched.
const TURN_HITS: usize = 256;
/// Two patterns for each byte.
const MAX_RUN: usize = 2 * RUN_ITEMS * ITEM_BYTES;
const PREFETCH_BYTES: usize = 2048;

/// A list, as `sieve_match.cl` describes it.
#[derive(Clone, Copy)]
pub(super) struct List<'a> {
    pub words: &'a [u32],
    pub tiling: Tiling,
    pub single_ids: &'a SingleIds,
    pub stride: u32,
    /// The offset in the kernel's input at which the data set's offset is `base`.
    pub origin: u32,
    pub base: u64,
}

fn below(word: u32, bits: u32) -> u32 {
    word & ((1 << bits) - 1)
}

impl List<'_> {
    pub fn deliver(self, pool: &Pool, sink: &mut Sink) -> Result<()> {
        let shares = self.words.len().div_ceil(SHARE_WORDS);
        let takers = &mut vec![(); shares.div_ceil(2)];
        pool.count_out(takers, shares, sink, |(), share, sink| {
            let mut unpacked = Unpacked {
                hits: [Hit::default(); _],
                len: 0,
                base: self.base,
                sink,
            };
            with_wide_vectors(
                #[inline(always)]
                || self.unpack_share(share, &mut unpacked),
            );
            unpacked.deliver();
            Ok(())
        })
    }

    /// Takes the blocks that start in the share numbered `share`.
    #[inline(always)]
    fn unpack_share(self, share: usize, unpacked: &mut Unpacked) {
        let from = &self.words[share * SHARE_WORDS..];
        let len = from.len().min(SHARE_WORDS);
        let mark = from[..len].iter().position(|&word| word == BLOCK_MARK);
        let mut at = mark.unwrap_or(len);
        while at < len {
            let words = below(from[at + 1], WORDS_BITS) as usize;
            let singles = (from[at + 1] >> WORDS_BITS) as usize;
            let tile = from[at + 2].wrapping_sub(self.origin);
            at += HEADER_WORDS;
            self.unpack_words(&from[at..][..words], tile, unpacked);
            at += words;
            if singles > 0 {
                self.unpack_singles(bytemuck::cast_slice(&from[at..]), tile, unpacked);
                at += (self.tiling.stripes + singles).div_ceil(2);
            }
        }
    }

    #[inline(always)]
    fn unpack_words(self, words: &[u32], tile: u32, unpacked: &mut Unpacked) {
        let hit = |id, end| Hit {
            id,
            end: tile.wrapping_add(end),
        };
        for words in words.chunks(TURN_HITS) {
            match self.tiling.packing {
                None => unpacked.extend(words.as_chunks().0, |[id, end]| hit(id, end)),
                Some(packing) => unpacked.extend(words, |word| {
                    let stripe = below(word, packing.id_shift) >> packing.stripe_shift;
                    let end = stripe * self.stride + below(word, packing.stripe_shift);
                    hit(word >> packing.id_shift, end)
                }),
            }
        }
    }

    #[inline(always)]
    fn unpack_singles(self, halves: &[u16], tile: u32, unpacked: &mut Unpacked) {
        let (lengths, mut runs) = halves.split_at(self.tiling.stripes);
        let mut first_end = tile.wrapping_add(1);
        for &length in lengths {
            let run;
            (run, runs) = runs.split_at(length.into());
            singles::unpack(self.single_ids, run, first_end, unpacked.room_for(run));
            first_end = first_end.wrapping_add(self.stride);
        }
    }
}

/// Hits on their way to the sink.
struct Unpacked<'a> {
    hits: [Hit; TURN_HITS + MAX_RUN],
    len: usize,
    base: u64,
    sink: &'a mut Sink,
}

impl Unpacked<'_> {
    /// The hits that `listed` must be turned into, one for each.
    #[inline(always)]
    fn room_for<T>(&mut self, listed: &[T]) -> &mut [Hit] {
        let ahead = listed.as_ptr().cast::<u8>().wrapping_add(PREFETCH_BYTES);
        for line in (0..size_of_val(listed)).step_by(64) {
            prefetch_line(ahead.wrapping_add(line));
        }
        if self.len >= TURN_HITS {
            self.deliver();
        }
        self.len += listed.len();
        &mut self.hits[self.len - listed.len()..self.len]
    }

    #[inline(always)]
    fn extend<T: Copy>(&mut self, listed: &[T], hit: impl Fn(T) -> Hit) {
        for (place, &one) in self.room_for(listed).iter_mut().zip(listed) {
            *place = hit(one);
        }
    }

    fn deliver(&mut self) {
        let len = std::mem::take(&mut self.len);
        self.sink.deliver(self.base, &self.hits[..len]);
    }
}
