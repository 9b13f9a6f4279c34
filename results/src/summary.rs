//! One row for each trial and machine: `summary.csv`.

use indexmap::IndexMap;

use crate::stats::median;
use crate::store::cells::Line;
use crate::store::samples::{KEYS, key_cells};
use crate::{Coverage, Estimate, Manifest, Measured, Sample, Status, Trial};

/// Lists the summarised columns once, for the struct, its look-up and its CSV.
macro_rules! summary {
    ($($metric:ident)*) => {
        /// The measured columns that a [`Summary`] has estimates of.
        pub const METRICS: &[&str] = &[$(stringify!($metric)),*];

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
                #[doc = concat!("See [`Measured::", stringify!($metric), "`].")]
                pub $metric: Option<Estimate>,
            )*
            /// The job's and the engine's own figures.
            pub figures: IndexMap<String, Estimate>,
        }

        impl Summary {
            /// The estimate of one of [`METRICS`] or of a figure.
            pub fn get(&self, name: &str) -> Option<Estimate> {
                match name {
                    $(stringify!($metric) => self.$metric,)*
                    _ => self.figures.get(name).copied(),
                }
            }

            fn estimate(&mut self, samples: &[&Sample]) {
                $(self.$metric = self.estimate_of(samples, stringify!($metric), |m| m.$metric);)*
            }
        }
    };
}

summary! {
    total_ms throughput_mb_s energy_j energy_above_idle_j energy_nj_per_byte edp_j_s write_ms
    read_ms kernel_ms cpu_ms device_write_ms device_read_ms device_kernel_ms peak_memory_mb
}

impl Summary {
    /// Whether a metric comes from the sensors, and so can be ranked only within like coverage.
    pub fn is_energy(metric: &str) -> bool {
        metric.starts_with("energy_") || metric == "edp_j_s"
    }

    fn of(samples: &[&Sample]) -> Self {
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
            overlapped: measured().any(|m| m.overlapped == Some(true))
                || samples[0].trial.get("overlap") == "true"
                    && measured().all(|m| m.overlapped.is_none()),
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
        let mut figures: IndexMap<&String, Vec<f64>> = IndexMap::new();
        for sample in samples {
            let covered = sample.measured.energy_coverage == summary.energy_coverage;
            for (name, value) in &sample.figures {
                if covered || !Self::is_energy(name) {
                    figures.entry(name).or_default().push(*value);
                }
            }
        }
        let estimate =
            |(name, values): (&String, Vec<f64>)| Some((name.clone(), Estimate::of(&values)?));
        summary.figures = figures.into_iter().filter_map(estimate).collect();
        summary
    }

    fn estimate_of(
        &self,
        samples: &[&Sample],
        name: &str,
        value: fn(&Measured) -> Option<f64>,
    ) -> Option<Estimate> {
        let energy = Self::is_energy(name);
        let counts = |m: &&Measured| {
            !energy
                || m.energy_coverage == self.energy_coverage && m.energy_coverage != Coverage::None
        };
        let values: Vec<_> = samples
            .iter()
            .map(|s| &s.measured)
            .filter(counts)
            .filter_map(value)
            .collect();
        Estimate::of(&values)
    }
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
pub(crate) fn by_trial(samples: &[Sample]) -> impl Iterator<Item = Vec<&Sample>> {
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
pub fn summarize(samples: &[Sample]) -> Vec<Summary> {
    let mut groups: Vec<_> = by_trial(samples).collect();
    groups.retain_mut(|group| {
        let trusted = group.iter().all(|sample| sample.status != Status::Wrong);
        group.retain(|sample| sample.status == Status::Ok);
        trusted && !group.is_empty()
    });
    groups.sort_by(|a, b| a[0].trial.order(&b[0].trial));
    groups.iter().map(|group| Summary::of(group)).collect()
}

/// The lines of `summary.csv`.
pub fn summary_csv<'a>(
    manifest: &'a Manifest,
    summaries: &'a [Summary],
) -> impl Iterator<Item = String> + 'a {
    let metrics = || {
        METRICS
            .iter()
            .copied()
            .chain(manifest.figures.iter().map(String::as_str))
    };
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
    let statistics = metrics().flat_map(|metric| {
        ["mean", "median", "ci_low", "ci_high"].map(|s| format!("{metric}_{s}"))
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
        for estimate in metrics().map(|metric| s.get(metric)) {
            let ci = estimate.and_then(|e| e.ci);
            line.real(estimate.map(|e| e.mean))
                .real(estimate.map(|e| e.median));
            line.real(ci.map(|ci| ci.0)).real(ci.map(|ci| ci.1));
        }
        line.end()
    }))
}
