//! The order of samples, and when a trial has enough of them.

use indexmap::IndexMap;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use wattmatch_results::{Estimate, Sample, Status};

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
    /// The relative half-width to reach, and the seconds of passes after which to give up.
    pub precision: Option<(f64, f64)>,
    pub pause_s: f64,
}

impl Rounds {
    pub fn of(experiment: &Experiment, stage: &str) -> Self {
        Self {
            stage: stage.into(),
            repeats: experiment.repeats,
            precision: experiment
                .precision
                .map(|precision| (precision, experiment.budget_s)),
            pause_s: experiment.pause_s,
        }
    }

    /// The first of `samples`, up to where these rounds stop.
    pub fn taken<'a, 'b>(&self, samples: &'a [&'b Sample]) -> &'a [&'b Sample] {
        &samples[..(0..samples.len())
            .find(|&count| !self.wants_more(&samples[..count]))
            .unwrap_or(samples.len())]
    }

    /// Depends on the samples alone, so that a resumed run decides as an unbroken one would.
    fn wants_more(&self, samples: &[&Sample]) -> bool {
        if samples.iter().any(|sample| sample.status != Status::Ok) {
            return false;
        }
        if samples.len() < self.repeats as usize {
            return true;
        }
        let Some((precision, budget_s)) = self.precision else {
            return false;
        };
        let measured = || samples.iter().map(|sample| &sample.measured);
        let spent_s: f64 = measured()
            .filter_map(|row| Some(row.total_ms? * row.passes? as f64 / 1e3))
            .sum();
        let loose = |values: Vec<f64>| {
            let half_width = Estimate::of(&values)
                .and_then(|estimate| Some((estimate.ci?.1 - estimate.mean) / estimate.mean));
            half_width.is_some_and(|half_width| half_width > precision)
        };
        let unsure = samples.len() < LEAST_FOR_PRECISION
            || loose(measured().filter_map(|row| row.total_ms).collect())
            || loose(measured().filter_map(|row| row.energy_j).collect());
        unsure && spent_s < budget_s
    }
}

impl Session {
    /// Samples `trials` in shuffled rounds, so that heat and drift favour none.
    ///
    /// Trials on the same traffic go together, since the worker holds one traffic set at a time.
    pub fn measure(&mut self, trials: &[Trial], rounds: &Rounds) -> anyhow::Result<()> {
        let keys: Vec<String> = self
            .rig
            .data
            .iter()
            .map(|data| data.inputs.traffic_key())
            .collect();
        let mut groups: IndexMap<&str, Vec<&Trial>> = IndexMap::new();
        let mut left = 0;
        for trial in trials {
            groups.entry(&keys[trial.data]).or_default().push(trial);
            left += self.planned(trial, rounds);
        }
        let mut progress = Progress::new(&rounds.stage, left);
        for (group, mut trials) in groups.into_values().enumerate() {
            for round in 0.. {
                // The order comes from the whole group, and so is the same after a resume.
                let seed =
                    crate::digest::seed(&(self.rig.experiment.seed, &rounds.stage, group, round));
                trials.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
                let mut unfinished = false;
                for trial in &trials {
                    let samples = self.samples(&rounds.stage, trial);
                    let before = self.planned(trial, rounds);
                    if samples.len() <= round && before > 0 {
                        progress.starting(&trial.engine().name);
                        let sample = self.take(&rounds.stage, trial, rounds.pause_s)?;
                        progress.report(sample);
                        progress.advance(before, self.planned(trial, rounds));
                    }
                    unfinished |= self.planned(trial, rounds) > 0;
                }
                if !unfinished {
                    break;
                }
            }
        }
        Ok(())
    }

    /// How many more samples a trial is known to need.
    fn planned(&self, trial: &Trial, rounds: &Rounds) -> u64 {
        let samples = self.samples(&rounds.stage, trial);
        if rounds.wants_more(rounds.taken(&samples)) {
            u64::from(rounds.repeats)
                .saturating_sub(samples.len() as u64)
                .max(1)
        } else {
            0
        }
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
        Rounds {
            stage: String::new(),
            repeats: 2,
            precision,
            pause_s: 0.0,
        }
        .wants_more(&samples.iter().collect::<Vec<_>>())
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
}
