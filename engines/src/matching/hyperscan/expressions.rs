//! Regular expressions, whose matches may be of any length and so cannot be found around a seam.
//!
//! Packets, and a stream that is one segment, take block mode. A longer stream takes stream mode.

use std::sync::Arc;

use wattmatch_datasets::{PatternSet, Segment};

use super::library::{Database, Library, Mode, Scratch, Streaming};
use crate::matching::batch::hit_buffer;
use crate::matching::forks::{self, Fork};
use crate::matching::{Batch, Hit, Matcher, Sink};
use crate::metrics::TABLE_BYTES;
use crate::{Breakdown, Config, EngineError, Metric};

pub(super) fn matcher(
    library: &'static Library,
    config: &Config,
    patterns: &PatternSet,
) -> Result<Box<dyn Matcher>, EngineError> {
    forks::matcher(config, patterns, move |patterns| {
        let database = Arc::new(library.compile(patterns, Mode::Block)?);
        Expressions::new(library, Arc::new(patterns.clone()), database)
    })
}

struct Expressions {
    library: &'static Library,
    patterns: Arc<PatternSet>,
    scratch: Scratch,
    database: Arc<Database>,
    whole: bool,
    /// Compiled only for data that needs it, as that takes as long again.
    streaming: Option<Streaming>,
    /// The offset at which the open stream began.
    origin: Option<u64>,
}

impl Fork for Expressions {
    fn fork(&self) -> Result<Self, EngineError> {
        Self::new(self.library, self.patterns.clone(), self.database.clone())
    }
}

impl Expressions {
    fn new(
        library: &'static Library,
        patterns: Arc<PatternSet>,
        database: Arc<Database>,
    ) -> Result<Self, EngineError> {
        Ok(Self {
            library,
            patterns,
            scratch: database.scratch()?,
            database,
            whole: false,
            streaming: None,
            origin: None,
        })
    }

    fn streaming(&mut self) -> Result<&mut Streaming, EngineError> {
        let streaming = match self.streaming.take() {
            Some(streaming) => streaming,
            None => Streaming::new(self.library.compile(&self.patterns, Mode::Stream)?)?,
        };
        Ok(self.streaming.insert(streaming))
    }
}

/// Passes the matches of a stream to `sink`, in batches that share their upper bits.
fn batched(
    origin: u64,
    sink: &mut Sink,
    work: impl FnOnce(&mut dyn FnMut(u32, u64)) -> Result<(), EngineError>,
) -> Result<(), EngineError> {
    let mut hits = Vec::new();
    let mut base = 0;
    work(&mut |id, end| {
        if hits.len() == 1024 || end >> 31 << 31 != base {
            sink.deliver(origin + base, &hits);
            hits.clear();
            base = end >> 31 << 31;
        }
        hits.push(Hit {
            id,
            end: (end - base) as u32,
        });
    })?;
    sink.deliver(origin + base, &hits);
    Ok(())
}

impl Matcher for Expressions {
    fn load(&mut self, segment: Segment, whole: bool) -> Result<bool, EngineError> {
        self.whole = whole;
        let compiles = !whole && segment.packet_ends.is_none() && self.streaming.is_none();
        if compiles {
            self.streaming()?;
        }
        Ok(compiles)
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        let is_stream = segment.packet_ends.is_none();
        if is_stream && !self.whole {
            let origin = *self.origin.get_or_insert(segment.base);
            return batched(origin, sink, |to| self.streaming()?.scan(segment.bytes, to));
        }
        let mut hits = hit_buffer();
        let mut found = Batch::new(&mut hits, sink, segment.base);
        for block in segment
            .packets()
            .chain(is_stream.then_some(0..segment.bytes.len()))
        {
            found.start_block(block.start);
            self.database
                .scan(&mut self.scratch, &segment.bytes[block], &mut found)?;
        }
        Ok(())
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        if let Some(origin) = self.origin.take() {
            batched(origin, sink, |to| self.streaming()?.close(to))?;
        }
        Ok(Breakdown::default())
    }

    fn metrics(&mut self, _segment: Segment) -> Vec<(Metric, f64)> {
        let bytes = self.database.bytes();
        Vec::from_iter(bytes.map(|bytes| (TABLE_BYTES, bytes as f64)))
    }
}
