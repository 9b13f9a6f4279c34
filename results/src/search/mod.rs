//! `searches.json`: the steps that each search of a run took.

mod limits;
mod objective;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Ratio, Sensor};
pub use limits::{Limits, Miss};
pub use objective::{Objective, Performance};

/// One search of one engine's parameters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Search {
    /// The engine.
    pub engine: String,
    /// `greedy`, `stable`, `random` or `grid`.
    pub strategy: String,
    /// What it made as small as it could.
    pub objective: Objective,
    /// What the winner had to keep within.
    pub limits: Limits,
    /// How `best` misses them, if nothing was within them and it is only the nearest.
    pub unmet: Option<String>,
    /// Winners of the steps that missed them in the closing run.
    pub passed_over: Vec<String>,
    /// The unit of [`Candidate::cost`]; empty if it has none.
    pub unit: String,
    /// The steps, in order.
    pub steps: Vec<SearchStep>,
    /// The winning configuration.
    pub best: IndexMap<String, String>,
    /// How many configurations were tried.
    pub trials: usize,
    /// The start's time over the winner's, from a fresh run of the two.
    pub speedup: Option<f64>,
    /// Its 95 % interval.
    pub speedup_ci: Option<(f64, f64)>,
    /// The start's cost over the winner's in that run, by the objective.
    pub gain: Option<f64>,
    /// Its 95 % interval.
    pub gain_ci: Option<(f64, f64)>,
    /// The winner of the steps, if that run showed it to be worse than the start, which is then kept.
    pub rejected: Option<IndexMap<String, String>>,
}

impl Search {
    /// The start of the `stage` of the closing run, in which the start and the winner meet afresh.
    pub fn closing_stage(&self) -> String {
        format!("search-{}-final", self.engine)
    }

    /// The speed-up with its interval.
    pub fn speedup(&self) -> Option<Ratio> {
        let ci = self.speedup_ci;
        self.speedup.map(|value| Ratio {
            value,
            ci,
            accuracy: 0.0,
        })
    }

    /// The gain with its interval. A search of an earlier release has one only if it was for time.
    pub fn gain(&self) -> Option<Ratio> {
        if self.objective == Objective::Time {
            return self.speedup();
        }
        let ci = self.gain_ci;
        self.gain.map(|value| Ratio {
            value,
            ci,
            accuracy: Sensor::BEST_ACCURACY,
        })
    }
}

/// Configurations that were measured against each other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SearchStep {
    /// The parameter that varied, or `all`.
    pub parameter: String,
    /// The `stage` of this step's samples.
    pub stage: String,
    /// The incumbent first, then its challengers.
    pub candidates: Vec<Candidate>,
    /// The winner's place in `candidates`.
    pub winner: usize,
    /// Whether the winner is within noise of the runner-up; `None` where that cannot be told.
    pub within_noise: Option<bool>,
}

impl SearchStep {
    /// The candidates of least cost, best first, each with its place.
    pub fn best(&self, count: usize) -> Vec<(usize, &Candidate)> {
        let cost = |candidate: &Candidate| candidate.cost.unwrap_or(f64::INFINITY);
        let mut best = Vec::from_iter(self.candidates.iter().enumerate());
        best.sort_by(|a, b| {
            a.1.outside
                .cmp(&b.1.outside)
                .then(cost(a.1).total_cmp(&cost(b.1)))
        });
        best.truncate(count);
        best
    }
}

/// One configuration in one step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Candidate {
    /// The varied parameter's value, or the whole configuration in short.
    pub label: String,
    /// Every parameter.
    pub parameters: IndexMap<String, String>,
    /// Samples taken in this step.
    pub samples: usize,
    /// The mean of the objective, lower being better; `None` if it could not be measured.
    pub cost: Option<f64>,
    /// Its 95 % interval.
    pub cost_ci: Option<(f64, f64)>,
    /// The mean time.
    pub total_ms: Option<f64>,
    /// The mean energy.
    pub energy_j: Option<f64>,
    /// Whether it did not keep up, or is outside the limits.
    pub outside: bool,
    /// Why there is no cost, or how it is outside.
    pub reason: String,
}
