use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What a search makes as small as it can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Objective {
    #[default]
    Time,
    Energy,
    /// The energy-delay product.
    Edp,
    /// Energy's weight against time's, from 0 to 1.
    Weighted(f64),
}

impl Objective {
    pub fn needs_energy(self) -> bool {
        !matches!(self, Self::Time | Self::Weighted(0.0))
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Time => "ms",
            Self::Energy => "J",
            Self::Edp => "J s",
            Self::Weighted(_) => "",
        }
    }

    /// A sample's cost. `Weighted` adds time and energy as shares of `scale`'s.
    pub fn cost(
        self,
        (ms, joules): (Option<f64>, Option<f64>),
        scale: (Option<f64>, Option<f64>),
    ) -> Option<f64> {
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
            Self::Edp => joules? * ms? / 1e3,
            Self::Weighted(weight) => {
                share(1.0 - weight, ms, scale.0)? + share(weight, joules, scale.1)?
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
            "edp" => Ok(Self::Edp),
            _ => Err(crate::fault::unknown(
                "objective",
                text,
                ["time", "energy", "edp", "weighted=H"],
            )),
        }
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Time => out.write_str("time"),
            Self::Energy => out.write_str("energy"),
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
        let cost = |text: &str, sample| {
            text.parse::<Objective>()
                .unwrap()
                .cost(sample, (Some(400.0), Some(2.0)))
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
