//! `run.json`: everything about a run that is not a row.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wattmatch_core::{Kind, Metric};

use crate::measured::{ENERGY_NJ_PER_BYTE, METRICS, THROUGHPUT_MB_S};
use crate::{Caveat, Entry, Machine, SIZE_COLUMNS, Trial};

/// The version of the run folder's format that this release writes.
pub const FORMAT_VERSION: u32 = 2;

/// The contents of `run.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// See [`FORMAT_VERSION`].
    pub format_version: u32,
    /// The release that made the run.
    pub tool_version: String,
    /// The experiment's name.
    pub name: String,
    /// When the run first started, in RFC 3339.
    pub started: String,
    /// Seeds the order of trials.
    pub seed: u64,
    /// The experiment, flags applied. Its `charts` key, if any, lists the charts to draw.
    pub experiment: Value,
    /// A hash of what decides the rows. Empty for a merge of different experiments.
    pub experiment_id: String,
    /// How samples were taken.
    pub method: Method,
    /// The columns of `samples.csv` that are parameters, in order.
    pub parameters: Vec<String>,
    /// The columns of `samples.csv` that the job and its engines declare, in order.
    pub metrics: Vec<Metric>,
    /// What the job says of itself.
    pub job: JobRecord,
    /// What the engines say of themselves, by name.
    pub engines: IndexMap<String, EngineRecord>,
    /// The entries of those engines that have a label in any of theirs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<Entry>,
    /// The machines that took samples.
    pub machines: Vec<Machine>,
    /// The inputs.
    pub data_sets: Vec<DataSet>,
    /// The shards that it holds, if it is a part of a plan or was merged from parts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<Shard>,
    /// Whether every sample has been taken; of a merged run, whether that is so of its parts.
    #[serde(default = "unless_stated")]
    pub finished: bool,
    /// Whether it was made by merging, and so cannot be resumed.
    pub merged: bool,
    /// What a reader of the results should know.
    pub warnings: Vec<String>,
    /// Those of the warnings that name missing parts. A later merge works them out anew.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
    /// What limits the results, as of when the run ended or was merged.
    pub caveats: BTreeSet<Caveat>,
}

/// Only a manifest that was written by hand lacks the key, and no run is under way there.
fn unless_stated() -> bool {
    true
}

/// How a job's results are shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobRecord {
    /// The name of the rate that reports lead with.
    pub main_metric: String,
    /// The name of the energy for each unit of work.
    pub energy_metric: String,
    /// The engines that a speed-up is taken over, in order of preference.
    pub baselines: Vec<String>,
    /// What a time is of, if not of a pass over data in memory.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub timed: String,
}

/// An engine of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EngineRecord {
    /// Its place in the charts' palette, if that is the same in every run.
    pub colour: Option<usize>,
    /// The kind of each of its parameters.
    pub parameters: IndexMap<String, Kind>,
    /// What is checked of each pass, if that is less than its whole answer.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub checked: String,
    /// The files among a program's arguments that it writes itself, and so are not of its build.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<String>,
}

impl Manifest {
    /// The metrics of every run, and then this one's own.
    pub fn all_metrics(&self) -> impl Iterator<Item = &Metric> {
        METRICS.iter().copied().chain(&self.metrics)
    }

    /// The `build` of the engines that came with its release.
    pub fn release(&self) -> String {
        match self.tool_version.as_str() {
            "" => String::new(),
            version => format!("wattmatch-{version}"),
        }
    }

    /// Whether every sample was taken, and no part of a merged run is missing.
    pub fn is_complete(&self) -> bool {
        self.finished && self.gaps.is_empty()
    }

    /// How a machine's samples were taken.
    pub fn method_of<'a>(&'a self, machine: &'a Machine) -> &'a Method {
        machine.method.as_ref().unwrap_or(&self.method)
    }

    /// The metric of this column.
    pub fn metric(&self, name: &str) -> Option<&Metric> {
        self.all_metrics().find(|metric| metric.name == name)
    }

    /// See [`JobRecord::main_metric`].
    pub fn main_metric(&self) -> &Metric {
        self.metric(&self.job.main_metric)
            .unwrap_or(&THROUGHPUT_MB_S)
    }

    /// See [`JobRecord::energy_metric`].
    pub fn energy_metric(&self) -> &Metric {
        self.metric(&self.job.energy_metric)
            .unwrap_or(&ENERGY_NJ_PER_BYTE)
    }

    /// The kind of an engine's parameter, if it declared one.
    pub fn kind(&self, engine: &str, parameter: &str) -> Option<&Kind> {
        self.engines.get(engine)?.parameters.get(parameter)
    }

    /// What a reader is to call a key column: for a data set's, the job's own word.
    pub fn heading<'a>(&'a self, column: &'a str) -> &'a str {
        let set = self.data_sets.iter().find(|set| set.role.name() == column);
        set.map_or(column, DataSet::label)
    }

    /// The role of the data set whose size this column has. A parameter may have taken its name.
    pub fn sized_by(&self, column: &str) -> Option<Role> {
        let place = SIZE_COLUMNS.iter().position(|size| *size == column)?;
        self.parameters
            .iter()
            .all(|name| name != column)
            .then(|| Role::ALL[place])
    }

    /// The data set that a trial ran on.
    pub fn data_set(&self, trial: &Trial, role: Role) -> Option<&DataSet> {
        let fits = |own: &Option<String>, of_trial| own.as_ref().is_none_or(|own| own == of_trial);
        self.data_sets.iter().find(|set| {
            set.role == role
                && set.name == trial.get(role.name())
                && fits(&set.view, &trial.view)
                && fits(&set.for_patterns, &trial.patterns)
        })
    }

    /// The machine that a trial ran on.
    pub fn machine(&self, trial: &Trial) -> Option<&Machine> {
        self.machines
            .iter()
            .find(|known| known.name == trial.machine)
    }

    /// Lists a data set, unless it is there. False if other data has its name.
    #[must_use]
    pub fn add_data_set(&mut self, new: &DataSet) -> bool {
        let same_place = |old: &&mut DataSet| {
            (old.role, &old.name, &old.for_patterns) == (new.role, &new.name, &new.for_patterns)
        };
        match self.data_sets.iter_mut().find(same_place) {
            Some(old) if old.sha256 != new.sha256 => return false,
            Some(old) => old.estimates.extend(new.estimates.clone()),
            None => self.data_sets.push(new.clone()),
        }
        true
    }

    /// Adds the columns that are not listed yet, and says whether there were any.
    pub fn add_columns<'a>(
        &mut self,
        parameters: impl IntoIterator<Item = &'a String>,
        metrics: &[Metric],
    ) -> bool {
        let before = self.parameters.len() + self.metrics.len();
        for name in parameters {
            if !self.parameters.contains(name) {
                self.parameters.push(name.clone());
            }
        }
        for metric in metrics {
            if self.metrics.iter().all(|known| known.name != metric.name) {
                self.metrics.push(metric.clone());
            }
        }
        self.parameters.len() + self.metrics.len() > before
    }
}

/// Every `of`th trial of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub index: u32,
    /// The number of shards.
    pub of: u32,
}

impl Shard {
    /// Whether it has the trial at this place in the plan, counting from 0.
    pub fn holds(self, place: usize) -> bool {
        place % self.of as usize + 1 == self.index as usize
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse().ok();
        let numbers = text
            .split_once('/')
            .and_then(|(index, of)| number(index).zip(number(of)));
        let shard = numbers.map(|(index, of)| Self { index, of });
        shard
            .filter(|shard| (1..=shard.of).contains(&shard.index) && shard.of <= 1_000_000)
            .ok_or("write I/N, with I from 1 to N and N at most a million")
    }
}

/// How samples were taken.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Method {
    /// Samples of each trial; the least number if `precision` is set.
    pub repeats: u32,
    /// Repeats went on until the 95 % interval's half-width was this share of the mean.
    pub precision: Option<f64>,
    /// The most seconds of such further repeats for each trial.
    pub budget_s: Option<f64>,
    /// Untimed passes before each sample.
    pub warmup: u32,
    /// The pause around each phase.
    pub pause_s: f64,
    /// The temperature waited for before each sample.
    pub cool_to_c: Option<f64>,
    /// The temperature that served instead, once the machine had failed to reach that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cooled_to_c: Option<f64>,
}

/// Which of a job's two inputs a data set is. Each has the column of its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// What an engine is built from.
    #[default]
    Patterns,
    /// What it then works through.
    Traffic,
}

/// An input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DataSet {
    /// The column that names it.
    pub role: Role,
    /// What the job calls such an input, such as `model`.
    pub label: String,
    /// The value of that column.
    pub name: String,
    /// The path or generator that it came from.
    pub source: String,
    /// Whether it was generated.
    pub synthetic: bool,
    /// The SHA-256 of the content as engines see it.
    pub sha256: String,
    /// The size of the traffic, or of all patterns together.
    pub bytes: u64,
    /// The view of traffic.
    pub view: Option<String>,
    /// The pattern set that generated traffic was seeded with, if it depends on one.
    pub for_patterns: Option<String>,
    /// How many things it holds, if the job takes them one by one.
    pub count: Option<u64>,
    /// What those are, such as `packets`.
    pub count_unit: String,
    /// Pattern lengths, as pairs of length and count.
    pub lengths: Vec<(u32, u64)>,
    /// Likewise of the patterns that were left out as too long.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub too_long: Vec<(u32, u64)>,
    /// The size of the packets that traffic was cut into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packet_bytes: Option<u64>,
    /// Figures that a study had other programs work out. None was measured.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub estimates: IndexMap<String, f64>,
}

impl DataSet {
    /// The count of patterns, or the size of a packet: the mean, unless the traffic was cut to one.
    pub fn size(&self) -> Option<u64> {
        let count = self.count.filter(|count| *count > 0)?;
        match self.role {
            Role::Patterns => Some(count),
            Role::Traffic => self
                .packet_bytes
                .or(self.view.as_ref().map(|_| (self.bytes + count / 2) / count)),
        }
    }

    /// The job's word for such an input, or else the column's name.
    pub fn label(&self) -> &str {
        match self.label.as_str() {
            "" => self.role.name(),
            label => label,
        }
    }
}
