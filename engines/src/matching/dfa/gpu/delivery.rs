//! Turns the states that a launch listed into matches, and corrects its wrong guesses.

use std::ops::Range;

use super::batches::Packets;
use super::program::Program;
use crate::matching::batch::hit_buffer;
use crate::matching::{Batch, Sink};

pub(super) struct Delivery<'a> {
    program: &'a Program,
    batch: Packets<'a>,
    part: Range<usize>,
    /// For each DFA and piece, the offset up to which the host has done the work instead.
    /// Empty while every guess was right.
    redone: Vec<u32>,
}

// The two loops are kept out of the closures that call them, where they ran 2 to 5 % slower.
impl<'a> Delivery<'a> {
    pub fn new(program: &'a Program, batch: Packets<'a>, part: Range<usize>) -> Self {
        Self {
            program,
            batch,
            part,
            redone: Vec::new(),
        }
    }

    /// Takes each DFA's states before and after each packet, and delivers the matches that need a
    /// packet's end.
    ///
    /// Where a piece of a stream began in another state than the one before it ended in, the host
    /// walks from both until they meet. From there on the device's matches are right.
    #[inline(never)]
    pub fn check_guesses(&mut self, states: &[[u32; 2]], carried: &mut [u32], sink: &mut Sink) {
        let dfas = &self.program.dfas;
        let batch = self.batch;
        let mut hits = hit_buffer();
        let mut found = Batch::new(&mut hits, sink, batch.base);
        for (number, own) in states.chunks(self.part.len()).enumerate() {
            let table = &dfas.tables[number];
            let state = &mut carried[number];
            for (packet, &[mut guess, last]) in self.part.clone().zip(own) {
                let Range { start: mut at, end } = batch.range(packet);
                if !batch.is_stream() {
                    let finals = table.at_end(last, end);
                    finals.for_each(|(id, end)| found.push(id, end));
                    continue;
                }
                if guess != *state {
                    while guess != *state && at < end {
                        guess = table.step(guess, batch.bytes[at]);
                        *state = table.step(*state, batch.bytes[at]);
                        at += 1;
                        for &id in table.matches.of(*state) {
                            found.push(id, at - dfas.delay);
                        }
                    }
                    self.redone.resize(states.len(), 0);
                    self.redone[number * self.part.len() + packet - self.part.start] = at as u32;
                }
                if guess == *state {
                    *state = last;
                }
            }
        }
    }

    /// Takes the listed states, each with the offset past the byte that led to it.
    #[inline(never)]
    pub fn expand(&self, list: &[[u32; 2]], sink: &mut Sink) {
        let tables = &self.program.dfas.tables[..];
        let delay = self.program.dfas.delay;
        let first_states = &self.program.first_states[..];
        let mut hits = hit_buffer();
        let mut found = Batch::new(&mut hits, sink, self.batch.base);
        for &[state, past] in list {
            let number = first_states.partition_point(|&first| first <= state) - 1;
            if !self.redone.is_empty() {
                let piece = (past as usize - 1) / self.batch.bucket_bytes - self.part.start;
                if past <= self.redone[number * self.part.len() + piece] {
                    continue;
                }
            }
            let ids = tables[number].matches.of(state - first_states[number]);
            ids.iter()
                .for_each(|&id| found.push(id, past as usize - delay));
        }
    }
}
