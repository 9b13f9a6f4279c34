//! Walks the DFAs on the CPU. Threads share literals' text, and expressions' DFAs.

use std::ops::Range;

use wattmatch_datasets::{Language, PatternSet, Segment};

use super::build::Dfas;
use super::table::Table;
use crate::matching::batch::hit_buffer;
use crate::matching::{Batch, Compiler, Matcher, Pool, Searcher, Sink, cpu_compiler};
use crate::{Breakdown, Config, EngineError, Metric};

/// Walking several tables at once lets their look-ups wait for memory together.
const ABREAST: usize = 4;

pub(super) fn setup(config: Config) -> Result<Box<dyn Compiler>, EngineError> {
    let max_states = config.integer("max_states")? as usize;
    let threads = config.integer("threads")? as usize;
    Ok(Box::new(move |patterns: &PatternSet| {
        let build = move |patterns: &PatternSet| Dfas::new(patterns, max_states);
        if patterns.language() == Language::Literals {
            return cpu_compiler(&config, build)?.compile(patterns);
        }
        let dfas = build(patterns)?;
        let states = vec![0; dfas.tables.len()];
        Ok(Box::new(Carrying {
            dfas,
            states,
            pool: Pool::new(threads),
            end: 0,
        }) as Box<dyn Matcher>)
    }))
}

/// Takes `tables` from `states` through `bytes[range]`.
fn walk(
    tables: &[Table],
    states: &mut [u32],
    bytes: &[u8],
    range: Range<usize>,
    delay: usize,
    found: &mut Batch,
) {
    let text = &bytes[range.clone()];
    let first_end = range.start + 1 - delay;
    let (tables, other_tables) = tables.as_chunks::<ABREAST>();
    let (states, other_states) = states.as_chunks_mut::<ABREAST>();
    for (tables, states) in tables.iter().zip(states) {
        walk_abreast(tables, states, text, first_end, found);
    }
    for (table, state) in other_tables.iter().zip(other_states) {
        walk_abreast(
            std::array::from_ref(table),
            std::array::from_mut(state),
            text,
            first_end,
            found,
        );
    }
}

fn walk_abreast<const N: usize>(
    tables: &[Table; N],
    kept: &mut [u32; N],
    text: &[u8],
    first_end: usize,
    found: &mut Batch,
) {
    let mut states = *kept;
    for (offset, &byte) in text.iter().enumerate() {
        for (table, state) in tables.iter().zip(&mut states) {
            *state = table.step(*state, byte);
            if *state >= table.first_match {
                table
                    .matches
                    .of(*state)
                    .iter()
                    .for_each(|&id| found.push(id, first_end + offset));
            }
        }
    }
    *kept = states;
}

impl Searcher for Dfas {
    type Scratch = Vec<u32>;

    fn scratch(&self) -> Result<Vec<u32>, EngineError> {
        Ok(vec![0; self.tables.len()])
    }

    fn search(
        &self,
        states: &mut Vec<u32>,
        block: &[u8],
        found: &mut Batch,
    ) -> Result<(), EngineError> {
        states.fill(0);
        walk(
            &self.tables,
            states,
            block,
            0..block.len(),
            self.delay,
            found,
        );
        Ok(())
    }

    fn metrics(&self, _segment: Segment) -> Vec<(Metric, f64)> {
        Dfas::metrics(self, size_of::<u32>())
    }
}

/// A match of an expression may be of any length, so a stream's states are carried along.
struct Carrying {
    dfas: Dfas,
    states: Vec<u32>,
    pool: Pool,
    /// Where the stream has got to.
    end: u64,
}

impl Matcher for Carrying {
    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        let bytes = segment.bytes;
        let delay = self.dfas.delay;
        let share = self.states.len().div_ceil(self.pool.threads()).max(1);
        let shares = self
            .dfas
            .tables
            .chunks(share)
            .zip(self.states.chunks_mut(share));
        self.pool.run(
            &mut Vec::from_iter(shares),
            sink,
            |(tables, states), sink| {
                let mut hits = hit_buffer();
                let mut found = Batch::new(&mut hits, sink, segment.base);
                if segment.packet_ends.is_none() {
                    walk(tables, states, bytes, 0..bytes.len(), delay, &mut found);
                }
                // Tables outside and packets inside, as the tables are what must stay in the cache.
                for (tables, states) in tables.chunks(ABREAST).zip(states.chunks_mut(ABREAST)) {
                    for packet in segment.packets() {
                        walk(tables, states, bytes, packet.clone(), delay, &mut found);
                        for (table, state) in tables.iter().zip(&mut *states) {
                            let ending = table.at_end(std::mem::take(state), packet.end);
                            ending.for_each(|(id, end)| found.push(id, end));
                        }
                    }
                }
                Ok(())
            },
        )?;
        self.end = segment.base + bytes.len() as u64;
        Ok(())
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.dfas.end_stream(&mut self.states, self.end, sink);
        Ok(Breakdown::default())
    }

    fn metrics(&mut self, _segment: Segment) -> Vec<(Metric, f64)> {
        self.dfas.metrics(size_of::<u32>())
    }
}
