//! Shares out the automata's work among the host's threads. A share is some of a window's packets,
//! or a [piece](super::pieces) of a stream.

use std::sync::Arc;

use wattmatch_datasets::Segment;

use super::collector::{Collector, MAX_SHARES};
use super::pieces::{self, Piece};
use crate::matching::forks::some_packets;
use crate::matching::triggers::{Automata, Compiled, Pause};
use crate::matching::{Pool, Sink};
use crate::opencl::Result;

/// Threads take shares as they become free, so that one heavy share does not hold up the rest.
const SHARES_PER_THREAD: usize = 4;
/// A thread is worth waking for this many hits, or bytes.
const THREAD_HITS: usize = 2 << 10;
const THREAD_BYTES: usize = 64 << 10;
/// Every automaton is woken at the end of a piece, so pieces should be long.
const PIECE_BYTES: usize = 256 << 10;

pub struct Shares {
    pool: Pool,
    /// One for each thread.
    automata: Vec<Automata>,
    count: usize,
    least_piece_bytes: usize,
    /// See [`Compiled::endless_states`].
    endless: Vec<u64>,
    open_stream: Option<Pause>,
}

impl Shares {
    pub fn new(compiled: Compiled, threads: usize, chunk_bytes: usize) -> Self {
        let count = match threads {
            1 => 1,
            _ => MAX_SHARES.min(SHARES_PER_THREAD * threads),
        };
        let compiled = Arc::new(compiled);
        let threads = threads.min(count);
        Self {
            pool: Pool::new(threads),
            automata: Vec::from_iter((0..threads).map(|_| Automata::new(compiled.clone()))),
            count,
            least_piece_bytes: PIECE_BYTES.min(chunk_bytes.div_ceil(SHARES_PER_THREAD)),
            endless: compiled.endless_states(),
            open_stream: None,
        }
    }

    pub fn compiled(&self) -> &Compiled {
        self.automata[0].compiled()
    }

    pub fn steps(&self) -> u64 {
        self.automata.iter().map(Automata::steps).sum()
    }

    fn packets_in_share(&self, ends: &[u32]) -> usize {
        ends.len().div_ceil(self.count)
    }

    /// Where each share of `window` stops.
    pub fn ends(&self, window: Segment) -> Vec<u32> {
        if let Some(ends) = window.packet_ends {
            let shares = ends.chunks(self.packets_in_share(ends));
            return shares.map(|own| own[own.len() - 1]).collect();
        }
        let len = window.bytes.len();
        let each = len.div_ceil(self.count).max(self.least_piece_bytes);
        let starts = (0..len).step_by(each);
        starts.map(|start| len.min(start + each) as u32).collect()
    }

    /// Delivers the matches in `window`, whose `hits` hits were collected by its [shares](Self::ends).
    pub fn scan(
        &mut self,
        window: Segment,
        ends_stream: bool,
        collector: &Collector,
        hits: usize,
        sink: &mut Sink,
    ) -> Result<()> {
        let ends = self.ends(window);
        let worth = 1 + hits / THREAD_HITS + window.bytes.len() / THREAD_BYTES;
        let threads = self.automata.len().min(ends.len()).min(worth);
        let starts = [0].into_iter().chain(ends.iter().copied());
        let Some(packet_ends) = window.packet_ends else {
            let spans = starts
                .zip(&ends)
                .map(|(start, &end)| start as usize..end as usize);
            let pieces = Piece::cut(
                window,
                spans,
                ends_stream,
                self.open_stream.take(),
                &self.endless,
            );
            return self.scan_pieces(pieces, threads, collector, sink);
        };
        let shares = starts.zip(packet_ends.chunks(self.packets_in_share(packet_ends)));
        let automata = &mut self.automata[..threads];
        self.pool.share_out(
            automata,
            shares.enumerate(),
            sink,
            |automata, (share, (start, ends)), sink| {
                let mut room = Vec::new();
                let own = some_packets(window, start, ends, &mut room);
                let blocks = collector.blocks(share, start, own.bytes.len());
                automata.scan(own, true, sink, &mut |offset, hits| {
                    hits.extend(blocks.at(offset));
                    Ok(())
                })
            },
        )
    }

    fn scan_pieces(
        &mut self,
        mut pieces: Vec<Piece>,
        threads: usize,
        collector: &Collector,
        sink: &mut Sink,
    ) -> Result<()> {
        let (automata, shares) = (&mut self.automata[..threads], pieces.iter_mut().enumerate());
        (self.pool).share_out(automata, shares, sink, |automata, (share, piece), sink| {
            piece.scan(automata, collector, share, sink)
        })?;
        // Each round makes at least one more piece right.
        loop {
            let wrong = pieces::wrong_guesses(&mut pieces, &self.endless);
            if wrong.is_empty() {
                self.open_stream = pieces.pop().and_then(|last| last.end);
                return Ok(());
            }
            let automata = &mut self.automata[..threads.min(wrong.len())];
            (self.pool).share_out(
                automata,
                wrong.into_iter(),
                sink,
                |automata, (piece, words), sink| piece.correct(automata, words, sink),
            )?;
        }
    }

    /// Ends the stream, if one is open.
    pub fn finish(&mut self, sink: &mut Sink) {
        if let Some(pause) = self.open_stream.take() {
            self.automata[0].go_on(&pause, |_| true);
            self.automata[0].finish(sink);
        }
    }
}
