//! Takes the triggers' hits from the threads that deliver them, and sorts them into shares.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::matching::triggers::BLOCK_BYTES;
use crate::matching::{Hit, Listener, Sink};
use crate::opencl::Result;

/// With more, the lists of a tray would not stay in the cache.
pub const MAX_SHARES: usize = 64;

/// The hits that one thread took, by share.
type Tray = [Vec<Hit>; MAX_SHARES];

pub struct Collector {
    trays: Arc<[Mutex<Tray>]>,
    room: usize,
}

#[derive(Debug)]
struct Sorter {
    /// The offset at which each share ends.
    ends: Vec<u32>,
    trays: Arc<[Mutex<Tray>]>,
    room: usize,
    /// It goes on past the room, to tell how much was needed.
    count: AtomicUsize,
}

/// A panic in another thread ends the pass anyway.
fn open(tray: &Mutex<Tray>) -> MutexGuard<'_, Tray> {
    tray.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Listener for Sorter {
    fn take(&self, base: u64, hits: &[Hit]) {
        let count = hits.len();
        let more = |before: usize| Some(before.saturating_add(count).min(usize::MAX / 2));
        let before = self
            .count
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, more);
        if before.is_ok_and(|before| before + count > self.room) {
            return;
        }
        let thread = rayon_core::current_thread_index().map_or(0, |helper| helper + 1);
        let mut tray = open(&self.trays[thread % self.trays.len()]);
        for &Hit { id, end } in hits {
            let end = base as u32 + end;
            tray[self.ends.partition_point(|&last| last < end)].push(Hit { id, end });
        }
    }
}

impl Collector {
    /// With a tray for each of `threads`, and room for `room` hits in all.
    pub fn new(threads: usize, room: usize) -> Self {
        let trays = (0..threads).map(|_| Mutex::new([const { Vec::new() }; MAX_SHARES]));
        Self {
            trays: trays.collect(),
            room,
        }
    }

    pub fn room(&self) -> usize {
        self.room
    }

    /// Keeps what `find` delivers in place of the hits before, by the shares that stop at `ends`, and
    /// gives their number. If that is more than the [room](Self::room), some are lost.
    pub fn collect(
        &mut self,
        ends: Vec<u32>,
        find: impl FnOnce(&mut Sink) -> Result<()>,
    ) -> Result<usize> {
        for tray in &*self.trays {
            for hits in &mut *open(tray) {
                // Hits move between trays from window to window, and each would keep its peak.
                hits.shrink_to(2 * hits.len());
                hits.clear();
            }
        }
        let sorter = Arc::new(Sorter {
            ends,
            trays: self.trays.clone(),
            room: self.room,
            count: AtomicUsize::new(0),
        });
        find(&mut Sink::forwarding(sorter.clone()))?;
        Ok(sorter.count.load(Ordering::Relaxed))
    }

    /// The hits of `share`, whose input is the `len` bytes from `start` in the window.
    pub fn blocks(&self, share: usize, start: u32, len: usize) -> Blocks {
        let take = |tray| std::mem::take(&mut open(tray)[share]);
        let lists = Vec::from_iter(self.trays.iter().map(take));
        let place = |hit: &Hit| {
            let last = (hit.end - start - 1) as usize;
            (last / BLOCK_BYTES, (last % BLOCK_BYTES) as u32 + 1)
        };
        let mut ends = vec![0; len.div_ceil(BLOCK_BYTES)];
        lists
            .iter()
            .flatten()
            .for_each(|hit| ends[place(hit).0] += 1);
        let mut total = 0;
        for end in &mut ends {
            total += std::mem::replace(end, total);
        }
        let mut hits = vec![Hit::default(); total];
        for hit in lists.iter().flatten() {
            let (block, end) = place(hit);
            hits[ends[block]] = Hit { end, ..*hit };
            ends[block] += 1;
        }
        for (tray, list) in self.trays.iter().zip(lists) {
            open(tray)[share] = list;
        }
        Blocks { hits, ends }
    }
}

/// Hits by their block of [`BLOCK_BYTES`], with their ends counted from its start.
#[derive(Default)]
pub struct Blocks {
    hits: Vec<Hit>,
    /// Where each block's hits stop.
    ends: Vec<usize>,
}

impl Blocks {
    /// Those of the block that starts at `offset`.
    pub fn at(&self, offset: usize) -> &[Hit] {
        let block = offset / BLOCK_BYTES;
        let first = block.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.hits[first..self.ends[block]]
    }

    /// Those whose last byte is in `range`, with their ends counted from its start.
    pub fn within(&self, range: Range<usize>) -> impl Iterator<Item = Hit> {
        let blocks = (range.start / BLOCK_BYTES * BLOCK_BYTES..range.end).step_by(BLOCK_BYTES);
        let all = blocks.flat_map(|block| {
            self.at(block)
                .iter()
                .map(move |hit| (hit.id, block + hit.end as usize))
        });
        let own = all.filter(move |&(_, end)| range.start < end && end <= range.end);
        own.map(move |(id, end)| Hit {
            id,
            end: (end - range.start) as u32,
        })
    }
}
