use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wattmatch_core::{Metric, Unit, unknown};

use crate::measured::{EDP_J_S, ENERGY_J, LATENCY_P99_US, POWER_W, TOTAL_MS};

/// How a configuration did, as far as it was measured.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Performance {
    /// The time.
    pub total_ms: Option<f64>,
    /// The energy.
    pub energy_j: Option<f64>,
    /// The job's main metric.
    pub throughput: Option<f64>,
    /// The mean power.
    pub power_w: Option<f64>,
    /// The latency, if it was paced.
    pub latency_p99_us: Option<f64>,
    /// Whether its backlog grew.
    pub fell_behind: bool,
}

/// What a search makes as small as it can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Objective {
    /// The time.
    #[default]
    Time,
    /// The energy.
    Energy,
    /// The mean power.
    Power,
    /// The p99 latency of paced packets.
    Latency,
    /// The energy-delay product.
    Edp,
    /// Energy's weight against time's, from 0 to 1.
    Weighted(f64),
}

impl Objective {
    /// Whether its cost depends on a sensor.
    pub fn needs_energy(self) -> bool {
        !matches!(self, Self::Time | Self::Latency | Self::Weighted(0.0))
    }

    /// What its cost is.
    pub fn metric(self) -> Metric {
        match self {
            Self::Time => TOTAL_MS.clone(),
            Self::Energy => ENERGY_J.clone(),
            Self::Power => POWER_W.clone(),
            Self::Latency => LATENCY_P99_US.clone(),
            Self::Edp => EDP_J_S.clone(),
            Self::Weighted(_) => Metric {
                label: self.to_string().into(),
                ..Metric::lower("cost", "", Unit::None)
            },
        }
    }

    /// A sample's cost. `Weighted` adds time and energy as shares of `scale`'s.
    pub fn cost(self, sample: Performance, scale: Performance) -> Option<f64> {
        let Performance {
            total_ms: ms,
            energy_j: joules,
            ..
        } = sample;
        let share = |weight: f64, value: Option<f64>, whole: Option<f64>| {
            if weight == 0.0 {
                Some(0.0)
            } else {
                Some(weight * value? / whole?)
            }
        };
        let cost = match self {
            Self::Time => ms?,
            Self::Energy => joules?,
            Self::Power => sample.power_w?,
            Self::Latency => sample.latency_p99_us?,
            Self::Edp => joules? * ms? / 1e3,
            Self::Weighted(weight) => {
                share(1.0 - weight, ms, scale.total_ms)? + share(weight, joules, scale.energy_j)?
            }
        };
        cost.is_finite().then_some(cost)
    }
}

impl FromStr for Objective {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let word = text.replace(' ', "").to_ascii_lowercase();
        if let Some(weight) = word.strip_prefix("weighted=") {
            let weight = weight
                .parse()
                .ok()
                .filter(|weight| (0.0..=1.0).contains(weight));
            return weight.map(Self::Weighted).ok_or_else(|| {
                format!("`{text}` needs a weight from 0 (fastest) to 1 (most frugal)")
            });
        }
        match word.as_str() {
            "time" => Ok(Self::Time),
            "energy" => Ok(Self::Energy),
            "power" => Ok(Self::Power),
            "latency" => Ok(Self::Latency),
            "edp" => Ok(Self::Edp),
            _ => Err(unknown(
                "objective",
                text,
                ["time", "energy", "power", "latency", "edp", "weighted=H"],
            )),
        }
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Time => out.write_str("time"),
            Self::Energy => out.write_str("energy"),
            Self::Power => out.write_str("power"),
            Self::Latency => out.write_str("latency"),
            Self::Edp => out.write_str("edp"),
            Self::Weighted(weight) => write!(out, "weighted={weight}"),
        }
    }
}

impl TryFrom<String> for Objective {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Objective> for String {
    fn from(objective: Objective) -> Self {
        objective.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn costs_follow_their_formulas() {
        let cost = |text: &str, (total_ms, energy_j)| {
            let scale = Performance {
                total_ms: Some(400.0),
                energy_j: Some(2.0),
                ..Performance::default()
            };
            text.parse::<Objective>().unwrap().cost(
                Performance {
                    total_ms,
                    energy_j,
                    ..scale
                },
                scale,
            )
        };
        let sample = (Some(200.0), Some(3.0));
        assert_eq!(cost("time", sample), Some(200.0));
        assert_eq!(cost("Energy", sample), Some(3.0));
        assert_eq!(cost("edp", sample), Some(0.6));
        assert_eq!(
            cost("weighted = 0.25", sample),
            Some(0.75 * 0.5 + 0.25 * 1.5)
        );
        assert_eq!(cost("weighted=0", (Some(200.0), None)), Some(0.5));
        assert_eq!(cost("weighted=0.1", (Some(200.0), None)), None);
        assert!("weighted=1.5".parse::<Objective>().is_err());
    }
}
