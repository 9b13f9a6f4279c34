//! What the samples of one trial on one machine say.

use std::collections::HashMap;

use indexmap::IndexMap;
use wattmatch_core::{Direction, Metric};

use crate::stats::median;

use crate::{
    Allowance, Coverage, DataSet, Estimate, Machine, Manifest, Ratio, Role, Sample, Sensor, Status,
    Trial, measured,
};

/// Makes the struct, with an estimate of each metric that every run has.
macro_rules! summary {
    ($($metric:ident $name:ident $direction:ident $declaration:tt)*) => {
        /// The `ok` samples of one trial on one machine.
        #[derive(Clone, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub struct Summary {
            /// The key columns.
            pub trial: Trial,
            /// The number of samples.
            pub samples: usize,
            /// The repeats whose time is far from the others'. They count in every estimate.
            pub outliers: Vec<u32>,
            /// The number of samples that were throttled.
            pub throttled: usize,
            /// The number of samples during which something else had the machine.
            pub disturbed: usize,
            /// The number of paced samples in which the backlog grew.
            pub fell_behind: usize,
            /// The number of attempts that were dropped for that.
            pub retaken: u64,
            /// The number of samples for which the sensors failed to give an energy.
            pub lost_energy: usize,
            /// The failure that ended the trial before it had all its samples.
            pub cut_short: Option<Status>,
            /// Which program was measured.
            pub build: String,
            /// The rounds that took the samples, in rising order.
            pub rounds: Vec<i64>,
            /// How far its engine's parameters were explored, in the whole run.
            pub tuning: Tuning,
            /// The input's size.
            pub bytes: Option<u64>,
            /// The matches of one pass.
            pub matches: Option<u64>,
            /// True if the parts of the time do not add up to the total.
            pub overlapped: bool,
            /// The coverage of the energies. Samples with less are left out of them.
            pub energy_coverage: Coverage,
            /// Why there is no energy.
            pub energy_reason: String,
            $(
                #[doc = concat!("See [`measured::", stringify!($name), "`].")]
                pub $metric: Option<Estimate>,
            )*
            /// The job's and the engine's own metrics.
            pub metrics: IndexMap<String, Estimate>,
        }

        impl Summary {
            /// The estimate of a metric, if the trial has it.
            pub fn get(&self, metric: &Metric) -> Option<Estimate> {
                match &*metric.name {
                    $(stringify!($metric) => self.$metric,)*
                    name => self.metrics.get(name).copied(),
                }
            }

            fn estimate(&mut self, samples: &[&Sample], accuracy: f64) {
                $(self.$metric = self.estimate_of(samples, &measured::$name, accuracy, |s| s.measured.$metric);)*
            }
        }
    };
}
measured::with_metrics!(summary);

/// How far an engine's parameters were explored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tuning {
    /// It has none.
    #[default]
    Fixed,
    /// They were left at their defaults.
    Untuned,
    /// Other values were tried or chosen.
    Tuned,
}

/// A parameter that an engine could not run at. The engine says so with a metric `PARAMETER_used`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lowered<'a> {
    /// The parameter.
    pub parameter: &'a str,
    /// The trial's value.
    pub asked: f64,
    /// The lower one that ran.
    pub used: f64,
}

impl<'a> Lowered<'a> {
    /// Those of a trial's parameters, given the value of each `metric`.
    pub fn among(trial: &'a Trial, metric: impl Fn(&str) -> Option<f64>) -> Vec<Self> {
        let lowered = |(parameter, value): (&'a String, &String)| {
            let used = metric(&format!("{parameter}_used"))?;
            let asked = value.parse().ok()?;
            (used < asked).then_some(Self {
                parameter,
                asked,
                used,
            })
        };
        trial.parameters.iter().filter_map(lowered).collect()
    }
}

impl std::fmt::Display for Lowered<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ran at {}={}", self.parameter, self.used)
    }
}

impl Summary {
    /// The parameters that ran at less than the trial's values.
    pub fn lowered(&self) -> Vec<Lowered<'_>> {
        Lowered::among(&self.trial, |name| Some(self.metrics.get(name)?.mean))
    }

    /// What it is ranked by first: its time, or if the offered load fixes that, its power or else its latency.
    pub fn lead_metric(&self) -> &'static Metric {
        match self.trial.paced {
            false => &measured::TOTAL_MS,
            true if self.power_w.is_some() => &measured::POWER_W,
            true => &measured::LATENCY_P99_US,
        }
    }

    /// Whether it did not keep up, or a failure or a lost sensor has left this metric with only some of its samples.
    pub fn is_incomplete(&self, metric: &Metric) -> bool {
        self.cut_short.is_some()
            || self.fell_behind > 0
            || metric.is_energy() && self.lost_energy > 0
    }

    /// Whether the two took turns in three quarters of the rounds of the one that has fewer.
    pub fn shares_rounds(&self, other: &Self) -> bool {
        let is_shared = |round: &&i64| other.rounds.binary_search(round).is_ok();
        let shared = self.rounds.iter().filter(is_shared).count();
        self.trial.machine == other.trial.machine
            && 4 * shared >= 3 * self.rounds.len().min(other.rounds.len())
    }

    /// Its value of a metric over another trial's, which were `picked_from` so many by their results.
    pub fn over(&self, other: &Self, metric: &Metric, picked_from: usize) -> Option<Ratio> {
        let allowance = Allowance {
            picked_from,
            drift: !self.shares_rounds(other),
        };
        self.get(metric)?
            .over_allowing(&other.get(metric)?, allowance)
    }

    /// A few words on each thing that limits it, beside a table's row.
    pub fn remarks(&self, energy: bool) -> Vec<String> {
        let counted = |count, what| (count > 0).then(|| format!("{count} {what}"));
        let all = self.samples;
        let remarks = [
            self.cut_short
                .map(|status| format!("{status} after sample {all}")),
            (energy && self.lost_energy > 0)
                .then(|| format!("energy lost in {} of {all}", self.lost_energy)),
            (energy && self.energy_coverage == Coverage::Partial).then(|| "partial energy".into()),
            (self.fell_behind > 0)
                .then(|| format!("did not keep up in {} of {all}", self.fell_behind)),
            counted(self.throttled, "throttled"),
            counted(self.disturbed, "disturbed"),
        ];
        let lowered = self.lowered().into_iter().map(|one| one.to_string());
        remarks.into_iter().flatten().chain(lowered).collect()
    }

    /// The mean of a metric, if the trial has it.
    pub fn mean(&self, metric: &Metric) -> Option<f64> {
        self.get(metric).map(|estimate| estimate.mean)
    }

    /// What trials are ranked by, lower being better. A metric that does not rank leaves it to the time.
    /// An incomplete trial comes last, since the samples that it lacks may be its worst.
    pub fn cost(&self, metric: &Metric) -> Option<f64> {
        let value = self.mean(metric)?;
        Some(match metric.direction {
            _ if self.is_incomplete(metric) => f64::INFINITY,
            Direction::Higher => -value,
            Direction::Lower => value,
            Direction::Neither => self.total_ms.map_or(f64::INFINITY, |time| time.mean),
        })
    }

    fn of(all: &[&Sample], manifest: &Manifest, tuning: Tuning) -> Self {
        let samples = &Vec::from_iter(all.iter().copied().filter(|s| s.status == Status::Ok));
        let trial = &samples[0].trial;
        let accuracy = manifest
            .machine(trial)
            .map_or(Sensor::BEST_ACCURACY, Machine::accuracy);
        // In a folder that did not number its rounds, each repeat was one.
        let round = |s: &&Sample| s.round.map_or(-i64::from(s.repeat), i64::from);
        let mut rounds = Vec::from_iter(samples.iter().map(round));
        rounds.sort_unstable();
        let measured = || samples.iter().map(|sample| &sample.measured);
        let has =
            |coverage| measured().any(|m| m.energy_j.is_some() && m.energy_coverage == coverage);
        let mut summary = Self {
            trial: trial.clone(),
            samples: samples.len(),
            outliers: outliers(samples),
            throttled: measured().filter(|m| m.throttled == Some(true)).count(),
            disturbed: measured().filter(|m| m.disturbed == Some(true)).count(),
            fell_behind: measured().filter(|m| m.kept_up == Some(false)).count(),
            retaken: measured().filter_map(|m| m.retaken).sum(),
            lost_energy: measured().filter(|m| m.lost_energy()).count(),
            cut_short: all
                .iter()
                .map(|s| s.status)
                .find(|status| *status != Status::Ok),
            build: samples[0].build.clone(),
            rounds,
            tuning,
            bytes: measured().find_map(|m| m.bytes),
            matches: measured().find_map(|m| m.matches),
            overlapped: measured().any(|m| m.overlapped == Some(true)),
            energy_coverage: Coverage::ALL
                .into_iter()
                .find(|c| has(*c))
                .unwrap_or_default(),
            ..Self::default()
        };
        summary.trial.sizes = Role::ALL.map(|role| {
            let size = manifest.data_set(trial, role).and_then(DataSet::size);
            size.map(|size| size.to_string()).unwrap_or_default()
        });
        summary.estimate(samples, accuracy);
        // A sample that drew no more than idle has no value, so the others' mean would be too high.
        let energies = summary.energy_j.map(|energy| energy.n);
        summary
            .energy_above_idle_j
            .take_if(|above| Some(above.n) != energies);
        if summary.energy_j.is_none() || summary.lost_energy > 0 {
            let reason = measured()
                .map(|m| &m.energy_reason)
                .find(|reason| !reason.is_empty());
            summary.energy_reason = reason.cloned().unwrap_or_default();
        }
        for metric in &manifest.metrics {
            let value = |sample: &Sample| sample.metrics.get(&*metric.name).copied();
            if let Some(estimate) = summary.estimate_of(samples, metric, accuracy, value) {
                summary.metrics.insert(metric.name.to_string(), estimate);
            }
        }
        summary
    }

    fn estimate_of(
        &self,
        samples: &[&Sample],
        metric: &Metric,
        accuracy: f64,
        value: impl Fn(&Sample) -> Option<f64>,
    ) -> Option<Estimate> {
        let counts = |sample: &&Sample| {
            let coverage = sample.measured.energy_coverage;
            !metric.is_energy() || coverage == self.energy_coverage && coverage != Coverage::None
        };
        let counted = samples.iter().copied().filter(counts);
        let values = Vec::from_iter(counted.filter_map(value));
        if metric.is_rate() {
            return Estimate::of_rates(&values);
        }
        Some(Estimate {
            accuracy: if metric.is_energy() { accuracy } else { 0.0 },
            ..Estimate::of(&values)?
        })
    }
}

/// Whether any of these trials has an energy.
pub fn has_energy(rows: &[&Summary]) -> bool {
    rows.iter().any(|s| s.energy_j.is_some())
}

/// The trials that have a metric, best first.
pub fn ranked<'a>(rows: &[&'a Summary], metric: &Metric) -> Vec<&'a Summary> {
    let mut costs = Vec::from_iter(rows.iter().filter_map(|s| Some((s.cost(metric)?, *s))));
    costs.sort_by(|a, b| a.0.total_cmp(&b.0));
    costs.into_iter().map(|(_, s)| s).collect()
}

/// As [`ranked`], without the trials that are incomplete and so cannot win.
pub fn contenders<'a>(rows: &[&'a Summary], metric: &Metric) -> Vec<&'a Summary> {
    let mut rows = ranked(rows, metric);
    rows.retain(|s| !s.is_incomplete(metric));
    rows
}

/// Cuts trials that are in the order of [`summarize`] into their scenarios.
pub fn by_scenario<'a, 'b>(rows: &'a [&'b Summary]) -> impl Iterator<Item = &'a [&'b Summary]> {
    rows.chunk_by(|a, b| a.trial.scenario() == b.trial.scenario())
}

/// Times with a modified z-score above 3.5 (Iglewicz and Hoaglin), among five or more.
///
/// They must also be 5 % from the median, or a very steady trial would be all outliers.
fn outliers(samples: &[&Sample]) -> Vec<u32> {
    let mut times: Vec<_> = samples.iter().filter_map(|s| s.measured.total_ms).collect();
    if times.len() < 5 {
        return Vec::new();
    }
    let centre = median(&mut times);
    times
        .iter_mut()
        .for_each(|time| *time = (*time - centre).abs());
    let limit = (3.5 * median(&mut times) / 0.6745).max(0.05 * centre);
    let far = |s: &&&Sample| {
        s.measured
            .total_ms
            .is_some_and(|time| (time - centre).abs() > limit)
    };
    let mut repeats: Vec<_> = samples.iter().filter(far).map(|s| s.repeat).collect();
    repeats.sort_unstable();
    repeats
}

/// The samples of each trial and machine, in order of first appearance.
pub(crate) fn by_trial<'a>(
    samples: impl IntoIterator<Item = &'a Sample>,
) -> impl Iterator<Item = Vec<&'a Sample>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for sample in samples {
        groups
            .entry((&sample.trial.trial_id, &sample.trial.machine))
            .or_default()
            .push(sample);
    }
    groups.into_values()
}

/// Summarises each trial on each machine, from its `ok` samples.
///
/// A trial that ever gave a wrong answer is left out. The order is by machine, data, engine and
/// parameters, and so does not depend on the order in which the samples were taken.
pub fn summarize<'a>(
    manifest: &Manifest,
    samples: impl IntoIterator<Item = &'a Sample>,
) -> Vec<Summary> {
    let mut groups: Vec<_> = by_trial(samples).collect();
    fn engine(trial: &Trial) -> (&str, &str) {
        (&trial.machine, &trial.engine)
    }
    let mut tunings = HashMap::new();
    for Sample { trial, .. } in groups.iter().map(|group| group[0]) {
        let record = manifest.engines.get(&trial.engine);
        let own = match record.map_or(trial.parameters.len(), |record| record.parameters.len()) {
            _ if trial.untuned => Tuning::Untuned,
            0 => Tuning::Fixed,
            _ => Tuning::Tuned,
        };
        let tuning = tunings.entry(engine(trial)).or_insert(own);
        *tuning = own.max(*tuning);
    }
    groups.retain(|group| {
        let has = |status| group.iter().any(|sample| sample.status == status);
        has(Status::Ok) && !has(Status::Wrong)
    });
    groups.sort_by(|a, b| a[0].trial.order(&b[0].trial));
    groups
        .iter()
        .map(|group| Summary::of(group, manifest, tunings[&engine(&group[0].trial)]))
        .collect()
}
