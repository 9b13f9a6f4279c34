//! The order of samples, and when a trial has enough of them.

use std::collections::HashMap;

use indexmap::IndexMap;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use wattmatch_results::{RunningMean, Sample, Status};

use super::Session;
use super::progress::Progress;
use crate::experiment::Experiment;
use crate::plan::Trial;

/// With fewer samples an interval is too unsure to stop on.
const LEAST_FOR_PRECISION: usize = 3;

/// How a set of trials is sampled.
#[derive(Clone, Debug)]
pub struct Rounds {
    /// The samples' `stage`. Those that a stage already has are not taken again.
    pub stage: String,
    pub repeats: u32,
    pub precision: Option<Precision>,
    pub pause_s: f64,
}

/// When to go on past `repeats`.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    /// The interval's half-width to reach, as a share of the mean.
    pub share: f64,
    /// The seconds of timed passes after which to give up.
    pub budget_s: f64,
}

/// Trials that are sampled in the same rounds.
#[derive(Clone, Debug)]
pub struct Stage {
    pub rounds: Rounds,
    pub trials: Vec<Trial>,
}

impl Rounds {
    pub fn of(experiment: &Experiment, stage: &str) -> Self {
        Self {
            stage: stage.into(),
            repeats: experiment.repeats,
            precision: experiment.precision.map(|share| Precision {
                share,
                budget_s: experiment.budget_s,
            }),
            pause_s: experiment.pause_s,
        }
    }

    /// The first of `samples`, up to where these rounds stop.
    pub fn taken<'a, 'b>(&self, samples: &'a [&'b Sample]) -> &'a [&'b Sample] {
        &samples[..self.tally(samples).samples]
    }

    fn tally(&self, samples: &[&Sample]) -> Tally {
        let mut tally = Tally::default();
        for sample in samples {
            if self.planned(&tally) == 0 {
                break;
            }
            tally.add(sample);
        }
        tally
    }

    /// How many more samples a trial is known to need.
    ///
    /// Depends on the samples alone, so that a resumed run decides as an unbroken one would.
    fn planned(&self, tally: &Tally) -> u64 {
        if tally.failed {
            return 0;
        }
        let unsure = self.precision.is_some_and(|Precision { share, budget_s }| {
            let loose = |mean: RunningMean| mean.relative_half_width() > Some(share);
            tally.spent_s < budget_s
                && (tally.samples < LEAST_FOR_PRECISION || loose(tally.time) || loose(tally.energy))
        });
        u64::from(self.repeats)
            .saturating_sub(tally.samples as u64)
            .max(unsure.into())
    }
}

/// What stopping depends on. Going over all samples after each would come to take longer than a
/// sample, and heat the machine between them.
#[derive(Default)]
struct Tally {
    samples: usize,
    failed: bool,
    spent_s: f64,
    time: RunningMean,
    energy: RunningMean,
}

impl Tally {
    fn add(&mut self, sample: &Sample) {
        let row = &sample.measured;
        self.samples += 1;
        self.failed |= sample.status != Status::Ok;
        if let Some(ms) = row.total_ms {
            // The offered load fixes a paced trial's time.
            self.time.push(row.latency_p99_us.unwrap_or(ms));
            self.spent_s += ms * row.passes.unwrap_or(0) as f64 / 1e3;
        }
        if let Some(energy) = if sample.trial.paced {
            row.power_w
        } else {
            row.energy_j
        } {
            self.energy.push(energy);
        }
    }
}

impl Session {
    /// Samples `trials` in shuffled rounds, so that heat and drift favour none.
    ///
    /// Trials on the same traffic go together, since the worker holds one traffic set at a time.
    pub fn measure(&mut self, Stage { rounds, trials }: &Stage) -> anyhow::Result<()> {
        let data = self.runner.executor.data.iter();
        let keys = Vec::from_iter(data.map(|data| data.inputs.traffic_key()));
        let mut groups: IndexMap<&str, Vec<&Trial>> = IndexMap::new();
        let mut tallies = HashMap::new();
        for trial in trials {
            groups.entry(&keys[trial.data]).or_default().push(trial);
            let tally = rounds.tally(&self.samples(&rounds.stage, trial));
            tallies.insert(self.runner.key(trial).trial_id, tally);
        }
        let left = tallies.values().map(|tally| rounds.planned(tally)).sum();
        let mut progress = Progress::new(&rounds.stage, left, rounds.precision.is_some());
        for (group, mut trials) in groups.into_values().enumerate() {
            for round in 0.. {
                // The order comes from the whole group, and so is the same after a resume.
                let seed = crate::digest::seed(&(
                    self.runner.experiment.seed,
                    &rounds.stage,
                    group,
                    round,
                ));
                trials.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
                let mut unfinished = false;
                let mut has_begun = false;
                for trial in &trials {
                    let tally = tallies.entry(self.runner.key(trial).trial_id).or_default();
                    let before = rounds.planned(tally);
                    if tally.samples <= round && before > 0 {
                        if !std::mem::replace(&mut has_begun, true) {
                            self.begin_round(&rounds.stage, &trials, round);
                        }
                        progress.starting(&trial.engine().name);
                        let sample = self.take(&rounds.stage, trial, rounds.pause_s)?;
                        progress.report(sample);
                        tally.add(sample);
                        progress.advance(before, rounds.planned(tally));
                    }
                    unfinished |= rounds.planned(tally) > 0;
                }
                if !unfinished {
                    break;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use wattmatch_results::Measured;

    use super::*;

    fn wants_more(precision: Option<(f64, f64)>, times_and_energies: &[(f64, f64)]) -> bool {
        let sample = |&(ms, joules)| Sample {
            measured: Measured {
                total_ms: Some(ms),
                energy_j: Some(joules),
                passes: Some(10),
                ..Measured::default()
            },
            ..Sample::default()
        };
        let samples: Vec<Sample> = times_and_energies.iter().map(sample).collect();
        let rounds = Rounds {
            stage: String::new(),
            repeats: 2,
            precision: precision.map(|(share, budget_s)| Precision { share, budget_s }),
            pause_s: 0.0,
        };
        rounds.planned(&rounds.tally(&Vec::from_iter(&samples))) > 0
    }

    #[test]
    fn repeats_stop_at_the_count_the_precision_or_the_budget() {
        let steady = [(100.0, 5.0), (100.1, 5.0), (99.9, 5.0)];
        let noisy_time = [(100.0, 5.0), (120.0, 5.0), (80.0, 5.0)];
        let noisy_energy = [(100.0, 5.0), (100.0, 6.0), (100.0, 4.0)];
        assert!(wants_more(None, &steady[..1]) && !wants_more(None, &noisy_time[..2]));
        let two_percent = Some((0.02, 60.0));
        assert!(wants_more(two_percent, &steady[..2]) && !wants_more(two_percent, &steady));
        assert!(wants_more(two_percent, &noisy_time) && wants_more(two_percent, &noisy_energy));
        assert!(!wants_more(Some((0.02, 2.5)), &noisy_time));
    }

    #[test]
    fn samples_after_the_stop_do_not_reopen_a_trial() {
        let samples = [100.0, 100.1, 99.9, 500.0].map(|ms| (ms, 5.0));
        assert!(!wants_more(Some((0.02, 60.0)), &samples));
    }

    #[test]
    fn a_noisy_trial_goes_on_until_its_interval_is_narrow() {
        // The deviation is the mean's half, so 0.5 % takes (1.96 * 0.5 / ln 1.005)^2 = 38,608 samples.
        let samples = [(1.0, 5.0), (3.0, 5.0)].repeat(19_350);
        let precision = Some((0.005, 1e6));
        assert!(wants_more(precision, &samples[..38_600]) && !wants_more(precision, &samples));
    }
}
