//! One row for each trial and machine: `summary.csv`.

use indexmap::IndexMap;
use wattmatch_core::{Direction, Metric};

use crate::stats::median;
use crate::store::cells::Line;
use crate::store::samples::{KEYS, key_cells};
use crate::{Coverage, Estimate, Manifest, Sample, Status, Trial, measured};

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

            fn estimate(&mut self, samples: &[&Sample]) {
                $(self.$metric = self.estimate_of(samples, &measured::$name, |s| s.measured.$metric);)*
            }
        }
    };
}
measured::with_metrics!(summary);

impl Summary {
    /// The mean of a metric, if the trial has it.
    pub fn mean(&self, metric: &Metric) -> Option<f64> {
        self.get(metric).map(|estimate| estimate.mean)
    }

    /// What trials are ranked by, lower being better. A metric that does not rank leaves it to the time.
    pub fn cost(&self, metric: &Metric) -> Option<f64> {
        let value = self.mean(metric)?;
        Some(match metric.direction {
            Direction::Higher => -value,
            Direction::Lower => value,
            Direction::Neither => self.total_ms.map_or(f64::INFINITY, |time| time.mean),
        })
    }

    fn of(samples: &[&Sample], metrics: &[Metric]) -> Self {
        let measured = || samples.iter().map(|sample| &sample.measured);
        let has =
            |coverage| measured().any(|m| m.energy_j.is_some() && m.energy_coverage == coverage);
        let mut summary = Self {
            trial: samples[0].trial.clone(),
            samples: samples.len(),
            outliers: outliers(samples),
            throttled: measured().filter(|m| m.throttled == Some(true)).count(),
            bytes: measured().find_map(|m| m.bytes),
            matches: measured().find_map(|m| m.matches),
            overlapped: measured().any(|m| m.overlapped == Some(true)),
            energy_coverage: Coverage::ALL
                .into_iter()
                .find(|c| has(*c))
                .unwrap_or_default(),
            ..Self::default()
        };
        summary.estimate(samples);
        if summary.energy_j.is_none() {
            let reason = measured()
                .map(|m| &m.energy_reason)
                .find(|reason| !reason.is_empty());
            summary.energy_reason = reason.cloned().unwrap_or_default();
        }
        for metric in metrics {
            let value = |sample: &Sample| sample.metrics.get(&*metric.name).copied();
            if let Some(estimate) = summary.estimate_of(samples, metric, value) {
                summary.metrics.insert(metric.name.to_string(), estimate);
            }
        }
        summary
    }

    fn estimate_of(
        &self,
        samples: &[&Sample],
        metric: &Metric,
        value: impl Fn(&Sample) -> Option<f64>,
    ) -> Option<Estimate> {
        let counts = |sample: &&Sample| {
            let coverage = sample.measured.energy_coverage;
            !metric.is_energy() || coverage == self.energy_coverage && coverage != Coverage::None
        };
        let counted = samples.iter().copied().filter(counts);
        Estimate::of(&Vec::from_iter(counted.filter_map(value)))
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
    groups.retain_mut(|group| {
        let trusted = group.iter().all(|sample| sample.status != Status::Wrong);
        group.retain(|sample| sample.status == Status::Ok);
        trusted && !group.is_empty()
    });
    groups.sort_by(|a, b| a[0].trial.order(&b[0].trial));
    groups
        .iter()
        .map(|group| Summary::of(group, &manifest.metrics))
        .collect()
}

/// The lines of `summary.csv`.
pub fn summary_csv<'a>(
    manifest: &'a Manifest,
    summaries: &'a [Summary],
) -> impl Iterator<Item = String> + 'a {
    let facts = [
        "samples",
        "outliers",
        "outlier_repeats",
        "throttled",
        "bytes",
        "matches",
        "overlapped",
        "energy_coverage",
        "energy_samples",
        "energy_reason",
    ];
    let statistics = manifest.all_metrics().flat_map(|metric| {
        ["mean", "median", "ci_low", "ci_high"].map(|s| format!("{}_{s}", metric.name))
    });
    let keys = KEYS
        .map(String::from)
        .into_iter()
        .chain(manifest.parameters.iter().cloned());
    let header = Line::of(keys.chain(facts.map(String::from)).chain(statistics));
    std::iter::once(header).chain(summaries.iter().map(move |s| {
        let repeats: Vec<_> = s.outliers.iter().map(u32::to_string).collect();
        let mut line = key_cells(&s.trial, &manifest.parameters);
        line.value(s.samples)
            .value(s.outliers.len())
            .text(&repeats.join(" "))
            .value(s.throttled);
        line.optional(s.bytes)
            .optional(s.matches)
            .value(s.overlapped)
            .value(s.energy_coverage);
        line.value(s.energy_j.map_or(0, |e| e.n))
            .text(&s.energy_reason);
        for estimate in manifest.all_metrics().map(|metric| s.get(metric)) {
            let ci = estimate.and_then(|e| e.ci);
            line.real(estimate.map(|e| e.mean))
                .real(estimate.map(|e| e.median));
            line.real(ci.map(|ci| ci.0)).real(ci.map(|ci| ci.1));
        }
        line.end()
    }))
}
