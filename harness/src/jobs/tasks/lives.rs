//! Kills a computation at seeded times, and starts it again until it ends.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use bytemuck::{bytes_of, bytes_of_mut};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wattmatch_engines::tasks::Answer;
use wattmatch_engines::tasks::faults::{Resilient, Tally};
use wattmatch_engines::{Config, Metric};
use wattmatch_results::Status;

use crate::jobs::Failure;
use crate::process::fork::Forker;

/// Lifetimes are drawn this many at a time, one from each part of the distribution, so that a few already have its mean.
const STRATA: u32 = 16;
/// A computation is given up after so many lives in a row that got it no further.
const FUTILE_LIVES: u32 = 4 * STRATA;

/// Exponential times with a mean of 1.
fn lifetimes(seed: u64) -> impl Iterator<Item = f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let draw = move || {
        let quantile = |part| (f64::from(part) + rng.random::<f64>()) / f64::from(STRATA);
        let mut times = Vec::from_iter((0..STRATA).map(quantile).map(|share| -(1.0 - share).ln()));
        times.shuffle(&mut rng);
        times
    };
    std::iter::repeat_with(draw).flatten()
}

pub struct Lives {
    resilient: Resilient,
    forker: Forker,
    mtbf_s: f64,
    lifetimes: Box<dyn Iterator<Item = f64>>,
    /// What the latest pass left of its last life. The next takes that up, so long lives are not cut short.
    left: Option<Duration>,
    damage: String,
    /// A life writes its tally here, where that outlasts it.
    notes: File,
    tally: Tally,
    /// Of the latest life's bit flips.
    seed: u64,
    passes: u64,
}

impl Lives {
    pub fn new(
        resilient: Resilient,
        config: &Config,
        seed: u64,
        folder: &Path,
    ) -> Result<Self, Failure> {
        Ok(Self {
            resilient,
            forker: Forker::new().map_err(Failure::crashed)?,
            mtbf_s: config.number("mtbf_ms")? / 1e3,
            lifetimes: Box::new(lifetimes(seed)),
            left: None,
            damage: config.text("damage")?.into(),
            notes: tempfile::tempfile_in(folder).map_err(Failure::crashed)?,
            tally: Tally::default(),
            seed: seed << 32,
            passes: 0,
        })
    }

    /// The answer, and the time from the first start to the end.
    pub fn pass(&mut self) -> Result<(Answer, Duration), Failure> {
        self.resilient
            .storage
            .remove_before(u64::MAX)
            .map_err(Failure::crashed)?;
        self.passes += 1;
        self.tally.resumed_at = 0;
        let start = Instant::now();
        let (mut furthest, mut futile) = (0, 0);
        while futile < FUTILE_LIVES {
            if let Some(answer) = self.live().map_err(Failure::crashed)? {
                return Ok((answer, start.elapsed()));
            }
            futile = if self.tally.resumed_at > furthest {
                0
            } else {
                futile + 1
            };
            furthest = furthest.max(self.tally.resumed_at);
        }
        let reason = format!(
            "{FUTILE_LIVES} lives in a row got no further than block {furthest} of {}; checkpoint more often or more safely, or inject fewer faults",
            self.resilient.blocks()
        );
        Err(Failure::Trial(Status::Unsupported, reason))
    }

    fn live(&mut self) -> io::Result<Option<Answer>> {
        let fresh = || {
            self.lifetimes
                .next()
                .filter(|_| self.mtbf_s > 0.0)
                .map(|time| Duration::from_secs_f64(time * self.mtbf_s))
        };
        let lifetime = self.left.take().or_else(fresh);
        self.seed += 1;
        let tell = |tally: &Tally| self.notes.write_all_at(bytes_of(tally), 0);
        tell(&self.tally)?;
        let start = Instant::now();
        let said = self.forker.run(lifetime, || {
            let ended = self
                .resilient
                .live(self.seed, self.tally, tell)
                .map_err(|error| error.to_string());
            serde_json::to_vec(&ended).expect("plain data has a JSON form")
        })?;
        self.notes.read_exact_at(bytes_of_mut(&mut self.tally), 0)?;
        if let Some(said) = said {
            self.left = lifetime.map(|lifetime| lifetime.saturating_sub(start.elapsed()));
            let ended: Result<Option<Answer>, String> = serde_json::from_slice(&said)?;
            let answer = ended
                .map_err(|error| io::Error::other(format!("cannot write a checkpoint: {error}")))?;
            self.tally.kills += u64::from(answer.is_none());
            return Ok(answer);
        }
        match &*self.damage {
            "torn" => self.resilient.storage.tear(self.tally.kills)?,
            "lost" => self.resilient.storage.lose(self.tally.kills)?,
            _ => {}
        }
        self.tally.kills += 1;
        Ok(None)
    }

    pub fn metrics(&self) -> Vec<(Metric, f64)> {
        self.tally.metrics(self.passes)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn lifetimes_are_exponential() {
        let times = Vec::from_iter(super::lifetimes(1).take(1600));
        assert!((times.iter().sum::<f64>() / 1600.0 - 1.0).abs() < 0.03);
        assert_eq!(times.iter().filter(|time| **time > 2f64.ln()).count(), 800);
    }
}
