//! Makes a [`Matcher`] of a search over one block: segments, packets and threads are handled here.

use std::ops::Range;
use std::thread;

use wattmatch_datasets::{PatternSet, Segment};

use super::batch::{HitBuffer, hit_buffer};
use super::seam::History;
use super::{Batch, Compiler, Matcher, Pool, Sink};
use crate::{Breakdown, Config, EngineError, Kind, Metric, Parameter, Value};

/// Threads take pieces as they become free, so that a slow core does not hold up the fast ones.
pub(super) const PIECES_PER_THREAD: usize = 16;

/// The core of a CPU engine: compiled patterns that can be searched for in a block of bytes.
pub trait Searcher: Sync + 'static {
    /// What each thread needs for itself.
    type Scratch: Send;

    /// Makes one thread's scratch space.
    fn scratch(&self) -> Result<Self::Scratch, EngineError>;

    /// Reports every match that lies wholly within `block`, once, in any order.
    fn search(
        &self,
        scratch: &mut Self::Scratch,
        block: &[u8],
        found: &mut Batch,
    ) -> Result<(), EngineError>;

    /// Searches packets that lie back to back in `bytes`: the first starts at `start`, and each
    /// stops at its entry in `ends`. An engine that replaces this reports offsets in `bytes`.
    fn search_packets(
        &self,
        scratch: &mut Self::Scratch,
        bytes: &[u8],
        mut start: usize,
        ends: &[u32],
        found: &mut Batch,
    ) -> Result<(), EngineError> {
        for end in ends.iter().map(|&end| end as usize) {
            found.start_block(start);
            self.search(scratch, &bytes[start..end], found)?;
            start = end;
        }
        Ok(())
    }

    /// See [`Matcher::metrics`].
    fn metrics(&self, _segment: Segment) -> Vec<(Metric, f64)> {
        Vec::new()
    }
}

/// The `threads` parameter, which [`cpu_compiler`] reads.
pub fn threads_parameter() -> Parameter {
    let cores = thread::available_parallelism().map_or(1, |n| n.get().min(1024) as u64);
    let powers = (0..10).map(|power| 1 << power).filter(|&n| n < cores);
    Parameter {
        name: "threads".into(),
        help: "CPU threads".into(),
        kind: Kind::Integer { min: 1, max: 1024 },
        default: Value::Integer(1),
        candidates: powers.chain([cores]).map(Value::Integer).collect(),
    }
}

/// The [`Compiler`] of a CPU engine whose [`Searcher`] is made by `build`.
pub fn cpu_compiler<S: Searcher>(
    config: &Config,
    build: impl FnOnce(&PatternSet) -> Result<S, EngineError> + 'static,
) -> Result<Box<dyn Compiler>, EngineError> {
    let threads = config.integer("threads")?.max(1);
    Ok(Box::new(move |patterns: &PatternSet| {
        let matcher = CpuMatcher::new(build(patterns)?, patterns, threads)?;
        Ok(Box::new(matcher) as Box<dyn Matcher>)
    }))
}

pub(super) struct CpuMatcher<S: Searcher> {
    pool: Pool,
    workers: Vec<Worker<S>>,
    shared: Shared<S>,
}

struct Shared<S> {
    searcher: S,
    lengths: Vec<u32>,
    history: History,
}

impl<S: Searcher> CpuMatcher<S> {
    pub fn new(searcher: S, patterns: &PatternSet, threads: u64) -> Result<Self, EngineError> {
        let lengths = patterns.patterns().iter().map(|p| p.bytes().len() as u32);
        let shared = Shared {
            searcher,
            lengths: lengths.collect(),
            history: History::new(patterns),
        };
        let workers = (0..threads).map(|_| Worker::new(&shared));
        let workers = workers.collect::<Result<_, _>>()?;
        Ok(Self {
            pool: Pool::new(threads as usize),
            workers,
            shared,
        })
    }

    fn scan_in_parallel(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        let shared = &self.shared;
        let len = segment.bytes.len();
        let piece_bytes = len
            .div_ceil(self.workers.len() * PIECES_PER_THREAD)
            .max(shared.history.reach())
            .max(1);
        let pieces = len.div_ceil(piece_bytes);
        (self.pool).count_out(&mut self.workers, pieces, sink, |worker, piece, sink| {
            let start = piece * piece_bytes;
            worker.scan(shared, segment, start..len.min(start + piece_bytes), sink)
        })
    }
}

impl<S: Searcher> Matcher for CpuMatcher<S> {
    fn batch_bytes(&self) -> usize {
        1_000_000 * self.workers.len()
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        match &mut self.workers[..] {
            [worker] => worker.scan(&self.shared, segment, 0..segment.bytes.len(), sink)?,
            _ => self.scan_in_parallel(segment, sink)?,
        }
        self.shared.history.advance(segment);
        Ok(())
    }

    fn finish(&mut self, _sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.shared.history.clear();
        Ok(Breakdown::default())
    }

    fn metrics(&mut self, segment: Segment) -> Vec<(Metric, f64)> {
        self.shared.searcher.metrics(segment)
    }
}

struct Worker<S: Searcher> {
    scratch: S::Scratch,
    hits: Box<HitBuffer>,
    seam: Vec<u8>,
}

impl<S: Searcher> Worker<S> {
    fn new(shared: &Shared<S>) -> Result<Self, EngineError> {
        Ok(Self {
            scratch: shared.searcher.scratch()?,
            hits: hit_buffer(),
            seam: Vec::with_capacity(2 * shared.history.reach()),
        })
    }

    /// Finds the matches that end in `piece`, or those of the packets that end in it.
    fn scan(
        &mut self,
        shared: &Shared<S>,
        segment: Segment,
        piece: Range<usize>,
        sink: &mut Sink,
    ) -> Result<(), EngineError> {
        let searcher = &shared.searcher;
        let scratch = &mut self.scratch;
        let mut found = Batch::new(&mut self.hits, sink, segment.base);
        let Some(ends) = segment.packet_ends else {
            found.start_block(piece.start);
            searcher.search(scratch, &segment.bytes[piece.clone()], &mut found)?;
            drop(found);
            return self.scan_seam(shared, segment, piece, sink);
        };
        let ended_by = |offset| ends.partition_point(|&end| end as usize <= offset);
        let (earlier, own) = ends[..ended_by(piece.end)].split_at(ended_by(piece.start));
        let start = earlier.last().map_or(0, |&end| end as usize);
        searcher.search_packets(scratch, segment.bytes, start, own, &mut found)
    }

    /// Finds the matches that start before `piece` and end in it, in a copy of the bytes around.
    fn scan_seam(
        &mut self,
        shared: &Shared<S>,
        segment: Segment,
        piece: Range<usize>,
        sink: &mut Sink,
    ) -> Result<(), EngineError> {
        let seam = segment.base + piece.start as u64;
        let before = shared.history.copy_seam(segment, piece, &mut self.seam);
        if before == 0 {
            return Ok(());
        }
        let base = seam - before as u64;
        let mut found = Batch::new(&mut self.hits, sink, base);
        found.keep_only_across(before, &shared.lengths);
        let searcher = &shared.searcher;
        searcher.search(&mut self.scratch, &self.seam, &mut found)
    }
}
