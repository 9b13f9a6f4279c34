//! A faster walk through DFAs, for the expressions that `sieve-cpu` finds no literal in.
//!
//! One walk waits for each look-up before the next. So a block is cut into lanes that are walked
//! abreast, each from a guessed state. The start of each lane and packet is then walked again from
//! its true state, until that agrees with the guess. No byte is walked more than twice.

use std::sync::Arc;

use wattmatch_datasets::{PatternSet, Segment};

use super::build::Dfas;
use super::table::Table;
use crate::EngineError;
use crate::matching::{Batch, Sink};

const LANES: usize = 8;
const LANE_BYTES: usize = 512;
const BLOCK_BYTES: usize = LANES * LANE_BYTES;

/// A table whose entries are the offsets of rows, so that a step takes no multiplication.
struct Rows {
    next: Vec<u32>,
    /// From a state to its offset.
    shift: u32,
}

impl Rows {
    /// Takes the entries out of `table`.
    fn of(table: &mut Table) -> Self {
        let shift = table.columns.next_power_of_two().ilog2();
        let mut next = Vec::with_capacity(table.states() << shift);
        for row in std::mem::take(&mut table.next).chunks(table.columns) {
            next.extend(row.iter().map(|state| state << shift));
            next.resize(next.len().next_multiple_of(1 << shift), 0);
        }
        Self { next, shift }
    }
}

/// DFAs, and where each stands in a stream. A clone shares the tables.
#[derive(Clone)]
pub struct Lanes {
    dfas: Arc<Dfas>,
    rows: Arc<[Rows]>,
    states: Vec<u32>,
    /// Where the stream has got to.
    end: u64,
}

/// One DFA on one block.
struct Walk<'a> {
    table: &'a Table,
    rows: &'a Rows,
    text: &'a [u8],
    /// The row that each byte of `text` leads to. The lanes are interleaved, so that the stores of
    /// one step share a cache line.
    trail: &'a mut [[u32; LANES]; LANE_BYTES],
}

impl Walk<'_> {
    #[inline(always)]
    fn step(&self, row: u32, byte: u8) -> u32 {
        self.rows.next[row as usize + usize::from(self.table.classes[usize::from(byte)])]
    }

    #[inline(always)]
    fn trail_at(&mut self, offset: usize) -> &mut u32 {
        &mut self.trail[offset % LANE_BYTES][offset / LANE_BYTES % LANES]
    }

    /// Fills the trail, if the block is whole. A state that lasts is likelier than the start, so
    /// every lane begins in `row`.
    #[inline(never)]
    fn guess(&mut self, row: u32) -> bool {
        let Some(text) = self.text.as_array::<BLOCK_BYTES>() else {
            self.trail.fill([0; LANES]);
            return false;
        };
        let (next, classes) = (&self.rows.next[..], &self.table.classes);
        let mut rows = [row as usize; LANES];
        for (offset, trail) in self.trail.iter_mut().enumerate() {
            for lane in 0..LANES {
                let class = classes[usize::from(text[lane * LANE_BYTES + offset])];
                trail[lane] = next[rows[lane] + usize::from(class)];
                rows[lane] = trail[lane] as usize;
            }
        }
        true
    }

    /// Makes the trail true from `start` to `end`, given the true `row` before that.
    fn correct(&mut self, mut row: u32, mut start: usize, end: usize, is_guessed: bool) -> u32 {
        while start < end {
            row = self.step(row, self.text[start]);
            let agrees = std::mem::replace(self.trail_at(start), row) == row;
            start += 1;
            if agrees && is_guessed {
                start = start.next_multiple_of(LANE_BYTES).min(end);
                row = *self.trail_at(start - 1);
            }
        }
        row
    }

    /// A match shows on the step after its end, so that end is the offset of the step's byte.
    fn report(&self, offset: usize, found: &mut Batch) {
        let first_match = self.table.first_match << self.rows.shift;
        let mut marked = [0u8; 64];
        // A small batch would pay for the whole trail.
        let used = &self.trail[..self.text.len().min(LANE_BYTES).next_multiple_of(64 / LANES)];
        for (piece, rows) in used.as_flattened().as_chunks::<64>().0.iter().enumerate() {
            if !rows
                .iter()
                .fold(false, |any, &row| any | (row >= first_match))
            {
                continue;
            }
            let mut count = 0;
            for (index, &row) in rows.iter().enumerate() {
                marked[count % 64] = index as u8;
                count += usize::from(row >= first_match);
            }
            for index in marked[..count].iter().map(|&index| usize::from(index)) {
                let end = offset + index % LANES * LANE_BYTES + (64 * piece + index) / LANES;
                for &id in self.table.matches.of(rows[index] >> self.rows.shift) {
                    found.push(id, end);
                }
            }
        }
    }
}

impl Lanes {
    pub fn new(expressions: &PatternSet, max_states: usize) -> Result<Self, EngineError> {
        let mut dfas = Dfas::new(expressions, max_states)?;
        Ok(Self {
            rows: dfas.tables.iter_mut().map(Rows::of).collect(),
            states: vec![0; dfas.tables.len()],
            dfas: Arc::new(dfas),
            end: 0,
        })
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    pub fn table_bytes(&self) -> usize {
        self.rows
            .iter()
            .map(|rows| size_of_val(&rows.next[..]))
            .sum()
    }

    /// The ends that it reports count from the start of `segment`.
    pub fn scan(&mut self, segment: Segment, found: &mut Batch) {
        let trail = &mut [[0; LANES]; LANE_BYTES];
        let tables = self.dfas.tables.iter().zip(&*self.rows);
        for ((table, rows), state) in tables.zip(&mut self.states) {
            let mut row = *state << rows.shift;
            let ends = segment.packet_ends.unwrap_or_default().iter();
            let mut ends = ends.map(|&end| end as usize).peekable();
            for (text, offset) in segment
                .bytes
                .chunks(BLOCK_BYTES)
                .zip((0..).step_by(BLOCK_BYTES))
            {
                let mut walk = Walk {
                    table,
                    rows,
                    text,
                    trail,
                };
                let is_guessed = walk.guess(row);
                let mut start = 0;
                while let Some(end) = ends.next_if(|&end| end <= offset + text.len()) {
                    let last =
                        walk.correct(std::mem::take(&mut row), start, end - offset, is_guessed);
                    table
                        .at_end(last >> rows.shift, end)
                        .for_each(|(id, end)| found.push(id, end));
                    start = end - offset;
                }
                row = walk.correct(row, start, text.len(), is_guessed);
                walk.report(offset, found);
            }
            *state = row >> rows.shift;
        }
        self.end = segment.base + segment.bytes.len() as u64;
    }

    /// Ends the stream, if one is open.
    pub fn finish(&mut self, sink: &mut Sink) {
        self.dfas.end_stream(&mut self.states, self.end, sink);
    }
}
