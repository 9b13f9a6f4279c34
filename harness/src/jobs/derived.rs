//! Metrics that follow from a sample's times and energy.

use indexmap::IndexMap;
use wattmatch_core::{Direction, Metric, Unit};
use wattmatch_engines::EngineInfo;
use wattmatch_engines::metrics::{KERNEL_GBIT_S, UPLOAD_GBIT_S};
use wattmatch_results::Measured;

use super::{Job, Outcome};

/// The metrics of a job's unit of work.
pub struct PerItem {
    pub rate: Metric,
    pub time: Metric,
    pub energy: Metric,
}

impl PerItem {
    pub fn of(item: &str) -> Self {
        let metric = |name: String, label: String, unit, direction| Metric {
            name: name.into(),
            label: label.into(),
            unit,
            direction,
        };
        let capital = item[..1].to_uppercase() + &item[1..];
        let per_second = Unit::per_second(&format!("{item}s"));
        Self {
            rate: metric(
                format!("{item}s_per_s"),
                format!("{capital} rate"),
                per_second,
                Direction::Higher,
            ),
            time: metric(
                format!("us_per_{item}"),
                format!("Time per {item}"),
                Unit::Microseconds,
                Direction::Lower,
            ),
            energy: metric(
                format!("energy_nj_per_{item}"),
                format!("Energy per {item}"),
                Unit::Nanojoules,
                Direction::Lower,
            ),
        }
    }

    pub fn all(self) -> [Metric; 3] {
        [self.rate, self.time, self.energy]
    }
}

impl Job {
    /// A sample's values of the metrics that its engine declares, and of the job's own.
    pub fn values(
        &self,
        engine: &EngineInfo,
        measured: &Measured,
        outcome: Outcome,
    ) -> IndexMap<String, f64> {
        let gbit_s = |ms: Option<f64>| Some(measured.bytes? as f64 * 8.0 / 1e6 / ms?);
        let of_device = [
            (KERNEL_GBIT_S, gbit_s(measured.device_kernel_ms)),
            (UPLOAD_GBIT_S, gbit_s(measured.device_write_ms)),
        ];
        let reported = outcome
            .metrics
            .into_iter()
            .map(|(metric, value)| (metric, Some(value)));
        let mut values = Vec::from_iter(reported.chain(of_device));
        values.retain(|(metric, _)| engine.metrics.iter().any(|own| own.name == metric.name));
        if let Some(count) = outcome.items.map(|count| count as f64) {
            values.extend(PerItem::of(self.item).all().into_iter().zip([
                measured.total_ms.map(|ms| count / ms * 1e3),
                measured.total_ms.map(|ms| ms * 1e3 / count),
                measured.energy_j.map(|joules| joules * 1e9 / count),
            ]));
        }
        let known = |(metric, value): (Metric, Option<f64>)| {
            Some((metric.name.into(), value.filter(|v| v.is_finite())?))
        };
        values.into_iter().filter_map(known).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_right_and_what_was_not_measured_is_absent() {
        let measured = Measured {
            bytes: Some(1_500_000_000),
            total_ms: Some(500.0),
            device_kernel_ms: Some(12.0),
            device_write_ms: Some(0.0),
            energy_j: Some(3.0),
            ..Measured::default()
        };
        let expected = [
            ("kernel_gbit_s", 1000.0),
            ("packets_per_s", 2e6),
            ("us_per_packet", 0.5),
            ("energy_nj_per_packet", 3000.0),
        ];
        let job = crate::jobs::matching::job();
        let outcome = Outcome {
            items: Some(1_000_000),
            ..Outcome::default()
        };
        let values = job.values(&job.engine("dfa-gpu").info, &measured, outcome);
        assert_eq!(
            Vec::from_iter(values),
            expected.map(|(name, value)| (name.to_owned(), value))
        );
    }
}
