//! What an experiment says of a search.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wattmatch_core::words;
use wattmatch_results::{Limits, Objective};

use super::lenient;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// One parameter at a time, keeping the best.
    #[default]
    Greedy,
    /// Greedy, repeated until a pass changes nothing.
    Stable,
    Random,
    Grid,
}

words!(Strategy, "strategy": Greedy "greedy", Stable "stable", Random "random", Grid "grid");

/// Settings of `wattmatch search`. The values to try come from `set`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SearchSettings {
    /// `time`, `energy`, `power`, `latency`, `edp`, or `weighted=H` with H from 0 (fastest) to 1 (most frugal).
    #[schemars(with = "String")]
    pub objective: Objective,
    /// `greedy`, `stable`, `random` or `grid`.
    #[serde(deserialize_with = "lenient::spelt")]
    #[schemars(with = "String")]
    pub strategy: Strategy,
    /// The parameters to search, in order. Default: all, in the engine's order.
    pub order: Vec<String>,
    /// The most configurations to try.
    #[serde(deserialize_with = "lenient::optional_number")]
    pub budget: Option<usize>,
    /// The least speed, in MB/s or else in the job's own unit.
    #[serde(
        deserialize_with = "lenient::optional_number",
        skip_serializing_if = "Option::is_none"
    )]
    pub min_throughput: Option<f64>,
    /// The most mean power.
    #[serde(
        deserialize_with = "lenient::optional_number",
        skip_serializing_if = "Option::is_none"
    )]
    pub max_watts: Option<f64>,
    /// The longest p99 latency.
    #[serde(
        deserialize_with = "lenient::optional_number",
        skip_serializing_if = "Option::is_none"
    )]
    pub max_latency_ms: Option<f64>,
    /// Whether even a candidate that is clearly beaten gets all its samples, as a table of them needs.
    #[serde(skip)]
    pub samples_all: bool,
}

impl SearchSettings {
    pub fn limits(&self) -> Limits {
        Limits {
            min_throughput: self.min_throughput,
            max_watts: self.max_watts,
            max_latency_ms: self.max_latency_ms,
        }
    }

    pub fn needs_energy(&self) -> bool {
        self.objective.needs_energy() || self.max_watts.is_some()
    }
}
