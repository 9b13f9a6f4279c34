//! Shares out the automata's work among the host's threads.
//!
//! A match may be of any length, so a stream cannot be cut into pieces. A share is therefore some of
//! the packets with all the automata, but all of a stream with some of them.

use std::sync::{Arc, Mutex, PoisonError};

use wattmatch_datasets::Segment;

use super::collector::{Collector, MAX_SHARES, Route};
use crate::matching::forks::some_packets;
use crate::matching::triggers::{Automata, Compiled};
use crate::matching::{Pool, Sink};
use crate::opencl::Result;

/// Threads take shares as they become free, so that one heavy share does not hold up the rest.
const SHARES_PER_THREAD: usize = 4;
/// A thread is worth starting for this many hits, or bytes.
const THREAD_HITS: usize = 2 << 10;
const THREAD_BYTES: usize = 64 << 10;

pub struct Shares {
    of_packets: Vec<Automata>,
    of_stream: Vec<Automata>,
    /// See [`Route::ByTrigger`].
    woken: Arc<[Vec<(usize, u32)>]>,
    pool: Pool,
}

impl Shares {
    pub fn new(mut compiled: Compiled, threads: usize) -> Self {
        let count = if threads == 1 {
            1
        } else {
            MAX_SHARES.min(SHARES_PER_THREAD * threads)
        };
        let stream_count = count.min(compiled.sleepers.len());
        let owners = balance(&compiled, stream_count);
        let woken = compiled.split_wakes(&owners).into();
        let compiled = Arc::new(compiled);
        let own = |share| Automata::new(compiled.clone(), |index| owners[index] == share);
        Self {
            of_packets: (0..count)
                .map(|_| Automata::new(compiled.clone(), |_| true))
                .collect(),
            of_stream: (0..stream_count).map(own).collect(),
            woken,
            pool: Pool::new(threads),
        }
    }

    pub fn compiled(&self) -> &Compiled {
        self.of_packets[0].compiled()
    }

    pub fn steps(&self) -> u64 {
        self.of_packets
            .iter()
            .chain(&self.of_stream)
            .map(Automata::steps)
            .sum()
    }

    fn packets_in_share(&self, ends: &[u32]) -> usize {
        ends.len().div_ceil(self.of_packets.len())
    }

    pub fn route(&self, window: Segment) -> Route {
        let Some(ends) = window.packet_ends else {
            return Route::ByTrigger(self.woken.clone());
        };
        let shares = ends.chunks(self.packets_in_share(ends));
        Route::ByOffset(shares.map(|own| own[own.len() - 1]).collect())
    }

    /// Delivers the matches in `window`, whose `hits` hits were collected by its [route](Self::route).
    pub fn scan(
        &mut self,
        window: Segment,
        ends_stream: bool,
        collector: &Collector,
        hits: usize,
        sink: &mut Sink,
    ) -> Result<()> {
        let packets = window
            .packet_ends
            .map(|ends| (ends, self.packets_in_share(ends)));
        let shares = match packets {
            Some((ends, each)) => &mut self.of_packets[..ends.len().div_ceil(each)],
            None => &mut self.of_stream[..],
        };
        let worth = 1 + hits / THREAD_HITS + window.bytes.len() / THREAD_BYTES;
        let mut rooms = vec![Vec::new(); self.pool.threads().min(shares.len()).min(worth)];
        let queue = Mutex::new(shares.iter_mut().enumerate());
        let take = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        self.pool.run(&mut rooms, sink, |room, sink| {
            while let Some((share, automata)) = take() {
                let (start, own) = packets.map_or((0, window), |(ends, each)| {
                    let (before, own) = ends.split_at(share * each);
                    let start = before.last().map_or(0, |&end| end);
                    (
                        start,
                        some_packets(window, start, &own[..each.min(own.len())], room),
                    )
                });
                let blocks = collector.blocks(share, start, own.bytes.len());
                automata.scan(own, ends_stream, sink, &mut |offset, hits| {
                    hits.extend(blocks.at(offset));
                    Ok(())
                })?;
            }
            Ok(())
        })
    }

    /// Ends the stream, if one is open.
    pub fn finish(&mut self, sink: &mut Sink) {
        self.of_stream
            .iter_mut()
            .for_each(|automata| automata.finish(sink));
    }
}

/// A share for each automaton: the dearest first, each to the share that has least to do.
fn balance(compiled: &Compiled, shares: usize) -> Vec<usize> {
    let cost = |index: usize| compiled.sleepers[index].cost;
    let mut order = Vec::from_iter(0..compiled.sleepers.len());
    order.sort_by(|&a, &b| cost(b).total_cmp(&cost(a)));
    let (mut owners, mut loads) = (vec![0; order.len()], vec![0f32; shares]);
    for index in order {
        let idlest = (0..shares).min_by(|&a, &b| loads[a].total_cmp(&loads[b]));
        owners[index] = idlest.expect("there is a share if there is an automaton");
        loads[owners[index]] += cost(index);
    }
    owners
}
