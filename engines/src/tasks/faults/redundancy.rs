//! Runs a block under injected bit flips: once, or twice and compared.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Blocks, Tally};

const RETRIES: usize = 3;

pub struct Executor<'a> {
    blocks: &'a dyn Blocks,
    is_redundant: bool,
    flip_rate: f64,
    rng: ChaCha8Rng,
    outputs: [Vec<u64>; 2],
}

impl<'a> Executor<'a> {
    pub fn new(blocks: &'a dyn Blocks, is_redundant: bool, flip_rate: f64, seed: u64) -> Self {
        Self {
            blocks,
            is_redundant,
            flip_rate,
            rng: ChaCha8Rng::seed_from_u64(seed),
            outputs: Default::default(),
        }
    }

    /// Computes into one of the outputs. Returns the bits that were flipped: half are in the input as
    /// this run reads it, and half in the output.
    fn compute(&mut self, state: &[u64], block: usize, which: usize, flip_rate: f64) -> u64 {
        let output = &mut self.outputs[which];
        let input = self.blocks.input(block);
        output.clear();
        let flips = self.rng.random_bool(flip_rate);
        if flips && !input.is_empty() && self.rng.random() {
            let mut misread = input.to_vec();
            misread[self.rng.random_range(0..input.len())] ^= 1 << self.rng.random_range(0..8);
            self.blocks.compute(state, block, &misread, output);
        } else {
            self.blocks.compute(state, block, input, output);
            if flips {
                let word = self.rng.random_range(0..output.len());
                output[word] ^= 1 << self.rng.random_range(0..64);
            }
        }
        flips.into()
    }

    /// A block's output, unless its two runs still differ after the retries.
    pub fn run(&mut self, state: &[u64], block: usize, tally: &mut Tally) -> Option<&[u64]> {
        for attempt in 0..=RETRIES {
            let mut flips = self.compute(state, block, 0, self.flip_rate);
            if !self.is_redundant {
                tally.flips += flips;
                return Some(&self.outputs[0]);
            }
            flips += self.compute(state, block, 1, self.flip_rate);
            tally.flips += flips;
            tally.retries += u64::from(attempt > 0);
            if self.outputs[0] != self.outputs[1] {
                tally.caught += flips;
                continue;
            }
            // Two flips may have spoilt both runs alike. A clean run tells, but only for the tally.
            if flips == 2 {
                self.compute(state, block, 1, 0.0);
            }
            tally.harmless += flips * u64::from(self.outputs[0] == self.outputs[1]);
            return Some(&self.outputs[0]);
        }
        None
    }
}
