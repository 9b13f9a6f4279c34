//! What a search's winner must keep within.

use serde::{Deserialize, Serialize};

use super::Performance;
use crate::Number;

/// A paced trial's throughput is that of its arrivals, which may fall just short of its rate.
const PACED_TOLERANCE: f64 = 1.01;

/// Limits on the means of a configuration's samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// In the unit of the job's main metric.
    pub min_throughput: Option<f64>,
    /// Of the mean power.
    pub max_watts: Option<f64>,
    /// Of the p99 latency.
    pub max_latency_ms: Option<f64>,
}

/// How a configuration is outside the limits. The lesser is the nearer.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub struct Miss {
    /// Whether its backlog grew.
    pub fell_behind: bool,
    /// The factor by which it misses its worst limit; or if it fell behind, its latency.
    pub factor: f64,
    /// A phrase such as `draws 3.2 W, over the limit of 3`.
    pub text: String,
}

impl Limits {
    /// Whether a sample has every value that they limit.
    pub fn can_judge(&self, sample: Performance) -> bool {
        let pairs = [
            (self.min_throughput, sample.throughput),
            (self.max_watts, sample.power_w),
            (self.max_latency_ms, sample.latency_p99_us),
        ];
        pairs
            .iter()
            .all(|(limit, value)| limit.is_none() || value.is_some())
    }

    /// `None` if the sample is within them, and kept up.
    pub fn miss(&self, sample: Performance) -> Option<Miss> {
        if sample.fell_behind {
            return Some(Miss {
                fell_behind: true,
                factor: sample.latency_p99_us.unwrap_or(f64::INFINITY),
                text: "does not keep up".into(),
            });
        }
        let tolerance = if sample.latency_p99_us.is_some() {
            PACED_TOLERANCE
        } else {
            1.0
        };
        let slow = self
            .min_throughput
            .zip(sample.throughput)
            .map(|(least, value)| {
                (
                    least / value / tolerance,
                    format!(
                        "has a throughput of {}, under the limit of {least}",
                        Number::from(value)
                    ),
                )
            });
        let hungry = self.max_watts.zip(sample.power_w).map(|(most, watts)| {
            (
                watts / most,
                format!("draws {} W, over the limit of {most}", Number::from(watts)),
            )
        });
        let late = self
            .max_latency_ms
            .zip(sample.latency_p99_us)
            .map(|(most, us)| {
                (
                    us / 1e3 / most,
                    format!(
                        "has a p99 latency of {} ms, over the limit of {most}",
                        Number::from(us / 1e3)
                    ),
                )
            });
        let (factors, texts): (Vec<_>, Vec<_>) = [slow, hungry, late]
            .into_iter()
            .flatten()
            .filter(|(factor, _)| *factor > 1.0)
            .unzip();
        Some(Miss {
            fell_behind: false,
            factor: factors.into_iter().reduce(f64::max)?,
            text: texts.join(", and "),
        })
    }
}
