//! Experiments: what to run, on what, and how carefully.

mod check;
mod data;
mod file;
mod lenient;
mod search;
mod settings;

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wattmatch_datasets::{PatternSpec, Select, TrafficSpec, View};
use wattmatch_plots::{ChartSpec, TableSpec};
use wattmatch_power::Meter;

use crate::jobs::{Job, Own};

pub use check::{canonical_settings, check_limits, check_patterns, find_engine, parameter_names};
pub use data::Variation;
#[cfg(any(test, fuzzing))]
pub use file::parse;
pub use file::{complete, load};
pub use lenient::{Shorthand, parse_share};
pub use search::{SearchSettings, Strategy};
pub use wattmatch_core::Values;

/// What `wattmatch init` writes.
pub const TEMPLATE: &str = include_str!("../../experiments/template.toml");

/// Values to sweep, by parameter name.
pub type Settings = IndexMap<String, Values>;

/// A wattmatch experiment. Paths are relative to the file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Experiment {
    /// The title of the report. Default: the file's name.
    pub name: String,
    /// The kind of work: `match`, `dedup`, `firewall`, `classify`, `command` or `tasks`. Default: that of the first engine.
    pub job: String,
    /// Pattern lists, rule files, folders or generators. Default: synthetic rules.
    #[serde(deserialize_with = "lenient::entries")]
    #[schemars(with = "lenient::Entries<PatternSpec>")]
    pub patterns: Vec<PatternSpec>,
    /// Captures, raw files, folders or generators. Default: synthetic HTTP traffic.
    #[serde(deserialize_with = "lenient::entries")]
    #[schemars(with = "lenient::Entries<TrafficSpec>")]
    pub traffic: Vec<TrafficSpec>,
    /// The view of traffic that names none of its own.
    #[serde(deserialize_with = "lenient::word")]
    pub view: Option<View>,
    /// Which contents to take from rules that name no selection of their own.
    #[serde(deserialize_with = "lenient::word")]
    pub select: Option<Select>,
    /// Ways to reshape each pair of data sets, for engines that name none of their own.
    pub data: Vec<Variation>,
    /// Programs and kernels of your own. Each is an engine under its name.
    pub own: Vec<Own>,
    /// The engines. One engine may stand several times, with different values.
    #[serde(alias = "engine", deserialize_with = "lenient::entries")]
    #[schemars(with = "lenient::Entries<EngineEntry>")]
    pub engines: Vec<EngineEntry>,
    /// Values for every engine that has the parameter. Lists are swept.
    pub set: Settings,
    /// The OpenCL device: an index, part of a name, `gpu` or `cpu`. Default: the largest GPU, a discrete one first.
    #[serde(deserialize_with = "lenient::word")]
    #[schemars(with = "Option<wattmatch_core::Value>")]
    pub device: Option<String>,
    /// Samples of each trial; the least number if `precision` is set.
    #[serde(deserialize_with = "lenient::number")]
    pub repeats: u32,
    /// Repeat until the 95 % interval is within this share of the mean, such as 0.02 or "2%".
    #[serde(deserialize_with = "lenient::share")]
    #[schemars(with = "Option<wattmatch_core::Value>")]
    pub precision: Option<f64>,
    /// With `precision`: stop repeating a trial after this many seconds of timed passes.
    #[serde(deserialize_with = "lenient::number")]
    pub budget_s: f64,
    /// How often a sample is taken again while other work disturbs it.
    #[serde(deserialize_with = "lenient::number")]
    pub retakes: u32,
    /// Untimed passes before each sample.
    #[serde(deserialize_with = "lenient::number")]
    pub warmup: u32,
    /// The least seconds of timed passes in a sample. Sensors raise it to ten of their updates.
    #[serde(deserialize_with = "lenient::number")]
    pub min_time_s: f64,
    /// Idle seconds around each phase, so that short phases get an energy. Sensors raise it to their lag.
    #[serde(deserialize_with = "lenient::number")]
    pub pause_s: f64,
    /// Wait for this temperature before each sample. Default: only on a board that throttles.
    #[serde(deserialize_with = "lenient::optional_number")]
    pub cool_to_c: Option<f64>,
    /// The seconds that a sample may take beyond its pauses and window. Default: grows with the input.
    #[serde(deserialize_with = "lenient::optional_number")]
    pub timeout_s: Option<f64>,
    /// The memory that the worker may use, such as "1.5GB". Default: what is available.
    #[serde(deserialize_with = "lenient::size")]
    #[schemars(with = "Option<wattmatch_core::Value>")]
    pub memory_limit: Option<u64>,
    /// False measures time alone, which is much quicker where sensors are slow.
    #[serde(deserialize_with = "lenient::switch")]
    pub energy: bool,
    /// External power meters.
    pub meters: Vec<Meter>,
    /// The rails that the total adds up. Default: those that are known not to overlap.
    pub rails: Vec<String>,
    /// False takes the drivers' word for the lag of sensors that have had no step test.
    #[serde(deserialize_with = "lenient::switch")]
    pub step_test: bool,
    /// Seeds the order of trials and the random search.
    #[serde(deserialize_with = "lenient::number")]
    pub seed: u64,
    /// How `wattmatch search` goes about it.
    pub search: SearchSettings,
    /// The charts to draw. Default: those that suit what the run varied.
    pub charts: Vec<ChartSpec>,
    /// Tables of your own, beside the usual ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<TableSpec>,
}

/// An engine, with values of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EngineEntry {
    /// The engine's name.
    pub name: String,
    /// What charts call this entry. Entries of one engine with different labels get a bar each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Values for this entry alone. They win over the experiment's.
    #[serde(default)]
    pub set: Settings,
    /// Ways to reshape the data for this entry alone, in place of the experiment's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub data: Vec<Variation>,
    /// The folder of a search whose winner gives the values that `set` leaves open.
    #[serde(default, skip_serializing)]
    pub winner: Option<PathBuf>,
    /// Whether a search chose its values, which may then be the defaults and still be tuned.
    #[serde(skip)]
    pub is_tuned: bool,
}

impl Default for Experiment {
    fn default() -> Self {
        Self {
            name: String::new(),
            job: "match".into(),
            patterns: vec![PatternSpec::new("synthetic:rules")],
            traffic: vec![TrafficSpec::new("synthetic:http")],
            view: None,
            select: None,
            data: Vec::new(),
            own: Vec::new(),
            engines: Vec::new(),
            set: Settings::new(),
            device: None,
            repeats: 5,
            precision: None,
            budget_s: 60.0,
            retakes: 2,
            warmup: 1,
            min_time_s: 0.1,
            pause_s: 0.0,
            cool_to_c: None,
            timeout_s: None,
            memory_limit: None,
            energy: true,
            meters: Vec::new(),
            rails: Vec::new(),
            step_test: true,
            seed: 1,
            search: SearchSettings::default(),
            charts: Vec::new(),
            tables: Vec::new(),
        }
    }
}

impl Experiment {
    /// Makes it an experiment of `job`, with that job's data where it has only the defaults.
    pub fn adopt(&mut self, job: &Job) {
        let unset = Self::default();
        self.job = job.name.into();
        if self.patterns == unset.patterns {
            self.patterns = vec![PatternSpec::new(
                job.patterns.map_or("", |input| input.default),
            )];
        }
        if self.traffic == unset.traffic {
            self.traffic = vec![TrafficSpec::new(job.traffic.default)];
        }
    }

    /// A hash of all that decides the rows. Data counts by content, which is checked apart.
    pub fn identity(&self) -> String {
        let mut bare = Self {
            name: String::new(),
            charts: Vec::new(),
            tables: Vec::new(),
            timeout_s: None,
            ..self.clone()
        };
        for spec in &mut bare.patterns {
            spec.name = Some(spec.name());
            spec.source.clear();
            spec.arguments = None;
        }
        for spec in &mut bare.traffic {
            spec.name = Some(spec.name());
            spec.source.clear();
        }
        for entry in &mut bare.engines {
            entry.label = None;
        }
        for own in &mut bare.own {
            own.folder = None;
        }
        // Defaults are left out, so that a key added by a later release changes no identity.
        let as_object = |experiment: &Self| match serde_json::to_value(experiment) {
            Ok(serde_json::Value::Object(keys)) => keys,
            _ => unreachable!("an experiment is a JSON object"),
        };
        let mut keys = as_object(&bare);
        let defaults = as_object(&Self::default());
        keys.retain(|key, value| defaults.get(key) != Some(value));
        crate::digest::of(&keys)
    }
}
