//! Regular expressions: the device finds the [triggers](crate::matching::triggers) and walks the DFAs,
//! and host threads run the automata that are woken.

mod collector;
mod pieces;
mod shares;

use std::time::{Duration, Instant};

use wattmatch_datasets::{PatternSet, Segment};

use super::Settings;
use super::matcher::SieveMatcher;
use crate::matching::dfa::DfaMatcher;
use crate::matching::forks::{some_bytes, some_packets};
use crate::matching::launch::MAX_LIST_BYTES;
use crate::matching::sieve_cpu::class_matcher;
use crate::matching::triggers::{Compiled, DFA_STATES, METRICS};
use crate::matching::{Hit, Matcher, Sink};
use crate::metrics::TABLE_BYTES;
use crate::opencl::{Device, Kernel, Result};
use crate::{Breakdown, EngineError, HostMemory, Metric};
use collector::Collector;
use shares::Shares;

/// A window's hits as they are collected, with room to grow, and once more in order.
pub(super) const HIT_MEMORY: u64 = 3 * MAX_LIST_BYTES;

pub(super) struct Expressions {
    triggers: SieveMatcher,
    collector: Collector,
    shares: Shares,
    dfas: DfaMatcher,
    /// The expressions that are one class of bytes. Their matches are so dense that the host finds
    /// one in less time than it would take to unpack it.
    classes: Option<Box<dyn Matcher>>,
    /// The input whose hits are collected before the automata run. It shrinks until they fit.
    window_bytes: usize,
    /// Whether a stream is one segment, so that nothing need be kept for the next.
    whole: bool,
    /// The time of the host's own matching in this pass.
    on_host: Duration,
    /// The bytes of all passes.
    seen: u64,
}

impl Expressions {
    pub fn new(
        device: &Device,
        kernel: Kernel,
        settings: Settings,
        patterns: &PatternSet,
    ) -> Result<Self> {
        let mut compiled = Compiled::new(patterns.expressions())?;
        let classes = &compiled.classes;
        let classes =
            (!classes.is_empty()).then(|| class_matcher(classes, settings.threads as u64));
        let hit_bytes = MAX_LIST_BYTES.min(device.info().limits.allocation_bytes);
        Ok(Self {
            triggers: SieveMatcher::new(device, kernel, settings, &compiled.triggers)?,
            collector: Collector::new(settings.threads, hit_bytes as usize / size_of::<Hit>()),
            dfas: DfaMatcher::beside(
                device,
                settings.launch,
                &compiled.take_others(),
                DFA_STATES,
                settings.threads,
            )?,
            shares: Shares::new(compiled, settings.threads, settings.launch.chunk_bytes),
            classes: classes.transpose()?,
            window_bytes: settings.launch.batch_bytes(),
            whole: false,
            on_host: Duration::ZERO,
            seen: 0,
        })
    }

    /// Runs the automata on a part of a stream, window by window.
    fn scan_stream(&mut self, stream: Segment, ends_stream: bool, sink: &mut Sink) -> Result<()> {
        let len = stream.bytes.len();
        let mut start = 0;
        while start < len {
            let end = start + self.window_bytes.min(len - start);
            let window = some_bytes(stream, start..end);
            if self.try_window(window, ends_stream && end == len, sink)? {
                start = end;
            }
        }
        Ok(())
    }

    /// Likewise on packets. One that is longer than a window is a stream of its own.
    fn scan_packets(&mut self, segment: Segment, mut ends: &[u32], sink: &mut Sink) -> Result<()> {
        let (mut start, mut own) = (0, Vec::new());
        while !ends.is_empty() {
            let fitting = ends.partition_point(|&end| (end - start) as usize <= self.window_bytes);
            let (taken, rest) = ends.split_at(fitting.max(1));
            let window = some_packets(segment, start, taken, &mut own);
            if fitting == 0 {
                self.scan_stream(window, true, sink)?;
            } else if !self.try_window(window, true, sink)? {
                continue;
            }
            (start, ends) = (taken[taken.len() - 1], rest);
        }
        Ok(())
    }

    /// Delivers the automata's matches in `window`. If it has too many hits, it shrinks the windows
    /// instead, and returns false.
    fn try_window(&mut self, window: Segment, ends_stream: bool, sink: &mut Sink) -> Result<bool> {
        let ends = self.shares.ends(window);
        let is_sought = !self.shares.compiled().triggers.is_empty();
        let hits = self.collector.collect(ends, |sink| match is_sought {
            true => self.triggers.scan(Segment { base: 0, ..window }, sink),
            false => Ok(()),
        })?;
        self.triggers.end_stream();
        let room = self.collector.room();
        if hits > room {
            // With a margin, so that the next window is unlikely to overflow too.
            let parts = (hits + hits / 4).div_ceil(room);
            self.window_bytes = window.bytes.len().div_ceil(parts);
            return match window.bytes.len() {
                1 => Err(EngineError::Unsupported(format!(
                    "{hits} triggers end at one offset, but there is room for {room}; use fewer expressions"
                ))),
                _ => Ok(false),
            };
        }
        let started = Instant::now();
        self.shares
            .scan(window, ends_stream, &self.collector, hits, sink)?;
        self.on_host += started.elapsed();
        Ok(true)
    }
}

impl Matcher for Expressions {
    fn batch_bytes(&self) -> usize {
        self.triggers.batch_bytes()
    }

    fn allocate(&mut self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        self.triggers.allocate(bytes)
    }

    fn in_place_bytes(&self) -> Option<usize> {
        self.triggers.in_place_bytes()
    }

    fn load(&mut self, _segment: Segment, whole: bool) -> Result<bool> {
        self.whole = whole;
        Ok(false)
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<()> {
        self.seen += segment.bytes.len() as u64;
        self.dfas.scan(segment, sink)?;
        if let Some(classes) = &mut self.classes {
            let started = Instant::now();
            classes.scan(segment, sink)?;
            self.on_host += started.elapsed();
        }
        match segment.packet_ends {
            Some(ends) => self.scan_packets(segment, ends, sink),
            None => self.scan_stream(segment, self.whole, sink),
        }
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown> {
        self.shares.finish(sink);
        if let Some(classes) = &mut self.classes {
            classes.finish(sink)?;
        }
        let mut all = self.triggers.finish(sink)?;
        let dfas = self.dfas.finish(sink)?;
        if self.dfas.count() > 0 {
            all = all.then(dfas);
        }
        let on_host = std::mem::take(&mut self.on_host);
        all.cpu = all.cpu.map(|delivering| delivering + on_host);
        Ok(all)
    }

    fn metrics(&mut self, segment: Segment) -> Vec<(Metric, f64)> {
        let compiled = self.shares.compiled();
        let table_bytes = compiled.table_bytes() + self.dfas.table_bytes();
        let mut metrics = self.triggers.metrics(segment);
        for (_, bytes) in metrics
            .iter_mut()
            .filter(|(metric, _)| *metric == TABLE_BYTES)
        {
            *bytes += table_bytes as f64;
        }
        let values = [
            compiled.triggers.len() as f64,
            self.shares.steps() as f64 / self.seen.max(1) as f64,
            self.dfas.count() as f64,
        ];
        metrics.extend(METRICS.into_iter().zip(values));
        metrics
    }
}
