//! Turns the states that a launch listed into matches, and corrects its wrong guesses.

use std::ops::Range;

use super::batches::Packets;
use super::program::Program;
use crate::matching::batch::hit_buffer;
use crate::matching::dfa::build::Dfas;
use crate::matching::dfa::table::Table;
use crate::matching::{Batch, Pool, Sink};
use crate::opencl::Result;

/// A thread is worth waking for this many listed states, or pieces of a stream.
const THREAD_STATES: usize = 1 << 14;
pub const THREAD_PIECES: usize = 16;

pub(super) struct Delivery<'a> {
    dfas: &'a Dfas,
    /// See [`Program::first_states`].
    first_states: &'a [u32],
    batch: Packets<'a>,
    part: Range<usize>,
    pool: &'a Pool,
    /// For each DFA and piece, the offset up to which the host has done the work instead.
    /// A DFA has none while all its guesses were right.
    redone: Vec<Vec<u32>>,
}

// The two loops are kept out of the closures that call them, where they ran 2 to 5 % slower.
impl<'a> Delivery<'a> {
    pub fn new(
        program: &'a Program,
        batch: Packets<'a>,
        part: Range<usize>,
        pool: &'a Pool,
    ) -> Self {
        Self {
            dfas: &program.dfas,
            first_states: &program.first_states,
            batch,
            part,
            pool,
            redone: vec![Vec::new(); program.dfas.tables.len()],
        }
    }

    /// Takes each DFA's states before and after each packet, and delivers the matches that need a
    /// packet's end. Threads share out the DFAs.
    pub fn check_guesses(
        &mut self,
        states: &[[u32; 2]],
        carried: &mut [u32],
        sink: &mut Sink,
    ) -> Result<()> {
        let mut redone = std::mem::take(&mut self.redone);
        let of_dfas = self.dfas.tables.iter().zip(states.chunks(self.part.len()));
        let mut walks = Vec::from_iter(of_dfas.zip(carried.iter_mut().zip(&mut redone)));
        let is_long = self.batch.is_stream() && self.part.len() >= THREAD_PIECES;
        let each = walks
            .len()
            .div_ceil(if is_long { self.pool.threads() } else { 1 });
        let mut shares = Vec::from_iter(walks.chunks_mut(each.max(1)));
        self.pool.run(&mut shares, sink, |share, sink| {
            let mut hits = hit_buffer();
            let mut found = Batch::new(&mut hits, sink, self.batch.base);
            for ((table, states), (state, redone)) in share.iter_mut() {
                self.check_dfa(table, states, state, redone, &mut found);
            }
            Ok(())
        })?;
        self.redone = redone;
        Ok(())
    }

    /// Where a piece of a stream began in another state than the one before it ended in, the host
    /// walks from both until they meet. From there on the device's matches are right.
    #[inline(never)]
    fn check_dfa(
        &self,
        table: &Table,
        states: &[[u32; 2]],
        carried: &mut u32,
        redone: &mut Vec<u32>,
        found: &mut Batch,
    ) {
        let (batch, mut state) = (self.batch, *carried);
        for (packet, &[mut guess, last]) in self.part.clone().zip(states) {
            let Range { start: mut at, end } = batch.range(packet);
            if !batch.is_stream() {
                let finals = table.at_end(last, end);
                finals.for_each(|(id, end)| found.push(id, end));
                continue;
            }
            if guess != state {
                while guess != state && at < end {
                    guess = table.step(guess, batch.bytes[at]);
                    state = table.step(state, batch.bytes[at]);
                    at += 1;
                    for &id in table.matches.of(state) {
                        found.push(id, at - self.dfas.delay);
                    }
                }
                redone.resize(states.len(), 0);
                redone[packet - self.part.start] = at as u32;
            }
            if guess == state {
                state = last;
            }
        }
        *carried = state;
    }

    /// Takes the listed states, each with the offset past the byte that led to it.
    pub fn expand(&self, list: &[[u32; 2]], sink: &mut Sink) -> Result<()> {
        let shares = list.chunks(THREAD_STATES);
        let takers = &mut vec![(); shares.len()];
        self.pool
            .share_out(takers, shares, sink, |(), share, sink| {
                self.expand_share(share, sink);
                Ok(())
            })
    }

    #[inline(never)]
    fn expand_share(&self, list: &[[u32; 2]], sink: &mut Sink) {
        let (tables, delay) = (&self.dfas.tables[..], self.dfas.delay);
        let (first_states, redone) = (self.first_states, &self.redone[..]);
        let is_any_redone = redone.iter().any(|pieces| !pieces.is_empty());
        let mut hits = hit_buffer();
        let mut found = Batch::new(&mut hits, sink, self.batch.base);
        for &[state, past] in list {
            let number = first_states.partition_point(|&first| first <= state) - 1;
            if is_any_redone {
                let piece = (past as usize - 1) / self.batch.bucket_bytes - self.part.start;
                if redone[number]
                    .get(piece)
                    .is_some_and(|&until| past <= until)
                {
                    continue;
                }
            }
            let ids = tables[number].matches.of(state - first_states[number]);
            ids.iter()
                .for_each(|&id| found.push(id, past as usize - delay));
        }
    }
}
