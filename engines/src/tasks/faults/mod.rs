//! `resilient`: a computation that goes on from its checkpoints, and may run each block twice.
//!
//! This is one *life* of it. The harness starts each life as a process, and kills it.

mod checkpoints;
mod redundancy;
mod storage;

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};

use super::{Answer, number};
use crate::declare::{choice, switch};
use crate::{Config, EngineError, Metric, Parameter, Unit};
pub use checkpoints::Checkpoints;
use redundancy::Executor;
pub use storage::{Level, Storage};

/// A computation as a series of blocks, each of which changes a state.
pub trait Blocks {
    /// How many there are.
    fn count(&self) -> usize;

    /// The state before the first.
    fn start(&self) -> Vec<u64>;

    /// The data that a block reads beside the state.
    fn input(&self, block: usize) -> &[u8];

    /// Fills the empty `output`. The same arguments always give the same.
    fn compute(&self, state: &[u64], block: usize, input: &[u8], output: &mut Vec<u64>);

    /// Takes a block's output into the state.
    fn apply(&self, state: &mut [u64], block: usize, output: &[u64]);

    /// The result, from the state after the last block.
    fn answer_of(&self, state: &[u64]) -> Answer;
}

/// The kills in a pass.
pub const KILLS: Metric = Metric::plain("kills", "Kills");
/// The time of one checkpoint.
pub const CHECKPOINT_MS: Metric =
    Metric::lower("checkpoint_ms", "Time per checkpoint", Unit::Milliseconds);
/// The bits that were flipped in a pass.
pub const FLIPS: Metric = Metric::plain("bit_flips", "Bit flips");
/// The share of those that made two runs of a block differ.
pub const CAUGHT: Metric = Metric::plain("caught_share", "Share of flips caught");
/// The share that changed no output.
pub const HARMLESS: Metric = Metric::plain("harmless_share", "Share of flips with no effect");

pub(super) const METRICS: [Metric; 9] = [
    KILLS,
    Metric::plain("checkpoints", "Checkpoints"),
    CHECKPOINT_MS,
    Metric::lower("checkpoint_bytes", "Bytes per checkpoint", Unit::Bytes),
    Metric::lower("restore_ms", "Time per restore", Unit::Milliseconds),
    FLIPS,
    CAUGHT,
    HARMLESS,
    Metric::plain("retries", "Retries"),
];

pub(super) fn parameters() -> Vec<Parameter> {
    // A search must not win by doing without protection or faults, so all but the interval have one candidate.
    let mut parameters = vec![
        choice(
            "checkpoint",
            "what is saved: nothing, all the state, or its changed pages",
            ["none", "full", "incremental"],
        ),
        choice(
            "storage",
            "one folder, a copy in a second, or Reed-Solomon shards in six",
            ["local", "partner", "erasure"],
        ),
        number(
            "mtbf_ms",
            "the mean time between kills; 0 for none",
            (0.0, 1e9),
            0.0,
        ),
        choice(
            "damage",
            "what a kill does to one folder: nothing, tear its newest file, or lose it",
            ["none", "torn", "lost"],
        ),
        switch(
            "redundancy",
            "run each block twice, and again while the two differ",
        ),
        number(
            "flip_rate",
            "the chance that a run of a block has one bit flipped",
            (0.0, 1.0),
            0.0,
        ),
    ];
    parameters
        .iter_mut()
        .for_each(|parameter| parameter.candidates.truncate(1));
    let mut interval = number(
        "interval_ms",
        "the time of computing between checkpoints",
        (0.0, 1e9),
        20.0,
    );
    interval
        .candidates
        .extend([5.0, 10.0, 40.0, 80.0, 160.0].map(crate::Value::Number));
    parameters.insert(1, interval);
    parameters
}

/// What has happened so far, over all lives.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Tally {
    /// The lives that were ended early.
    pub kills: u64,
    /// The block at which the latest life began.
    pub resumed_at: u64,
    checkpoints: u64,
    checkpoint_bytes: u64,
    checkpoint_s: f64,
    restores: u64,
    restore_s: f64,
    flips: u64,
    caught: u64,
    harmless: u64,
    retries: u64,
}

impl Tally {
    /// The engine's metrics, if this is the tally of so many passes. Those with no value are not finite.
    pub fn metrics(&self, passes: u64) -> Vec<(Metric, f64)> {
        let over = |sum: u64, count: u64| sum as f64 / count as f64;
        let values = [
            over(self.kills, passes),
            over(self.checkpoints, passes),
            self.checkpoint_s * 1e3 / self.checkpoints as f64,
            over(self.checkpoint_bytes, self.checkpoints),
            self.restore_s * 1e3 / self.restores as f64,
            over(self.flips, passes),
            over(self.caught, self.flips),
            over(self.harmless, self.flips),
            over(self.retries, passes),
        ];
        METRICS.into_iter().zip(values).collect()
    }
}

/// A computation with its protection.
pub struct Resilient {
    blocks: Box<dyn Blocks>,
    /// Where the checkpoints go.
    pub storage: Storage,
    interval: Option<Duration>,
    is_incremental: bool,
    is_redundant: bool,
    flip_rate: f64,
}

impl Resilient {
    /// Keeps its checkpoints under `folder`, which is its own.
    pub fn new(
        blocks: Box<dyn Blocks>,
        config: &Config,
        folder: &Path,
    ) -> Result<Self, EngineError> {
        let level = match config.text("storage")? {
            "partner" => Level::Partner,
            "erasure" => Level::Erasure,
            _ => Level::Local,
        };
        let interval = Duration::from_secs_f64(config.number("interval_ms")? / 1e3);
        Ok(Self {
            blocks,
            storage: Storage::new(folder, level),
            interval: (config.text("checkpoint")? != "none").then_some(interval),
            is_incremental: config.text("checkpoint")? == "incremental",
            is_redundant: config.bool("redundancy")?,
            flip_rate: config.number("flip_rate")?,
        })
    }

    /// The blocks of a pass.
    pub fn blocks(&self) -> usize {
        self.blocks.count()
    }

    /// Computes from the newest sound checkpoint to the end. `seed` decides the flips, and `tell` gets each change to `tally`.
    ///
    /// It stops with no answer at a block whose runs never agreed.
    pub fn live(
        &self,
        seed: u64,
        mut tally: Tally,
        mut tell: impl FnMut(&Tally) -> io::Result<()>,
    ) -> io::Result<Option<Answer>> {
        let mut state = self.blocks.start();
        let mut checkpoints = Checkpoints::new(&self.storage, self.is_incremental);
        let start = Instant::now();
        tally.resumed_at = checkpoints.restore(&mut state);
        if tally.resumed_at > 0 {
            tally.restores += 1;
            tally.restore_s += start.elapsed().as_secs_f64();
        }
        tell(&tally)?;
        let mut executor = Executor::new(&*self.blocks, self.is_redundant, self.flip_rate, seed);
        let mut saved = Instant::now();
        for block in tally.resumed_at as usize..self.blocks.count() {
            let flips = tally.flips;
            let output = executor.run(&state, block, &mut tally);
            if tally.flips > flips {
                tell(&tally)?;
            }
            let Some(output) = output else {
                return Ok(None);
            };
            self.blocks.apply(&mut state, block, output);
            if block + 1 < self.blocks.count()
                && self
                    .interval
                    .is_some_and(|interval| saved.elapsed() >= interval)
            {
                let start = Instant::now();
                tally.checkpoint_bytes += checkpoints.save(block as u64 + 1, &state)?;
                tally.checkpoints += 1;
                tally.checkpoint_s += start.elapsed().as_secs_f64();
                tell(&tally)?;
                saved = Instant::now();
            }
        }
        Ok(Some(self.blocks.answer_of(&state)))
    }
}
