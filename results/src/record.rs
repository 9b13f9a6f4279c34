//! The rows of a run's CSV files.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::Measured;

/// How a sample ended. Only `Ok` reaches a summary or a chart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Every pass gave the reference answer.
    #[default]
    Ok,
    /// A pass gave another answer.
    Wrong,
    /// This machine cannot run the configuration.
    Unsupported,
    /// The worker did not finish in time.
    Timeout,
    /// The worker died, or the engine reported a fault.
    Crashed,
}

impl Status {
    /// Whether something went wrong. That a machine cannot run a trial is no failure.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Ok | Self::Unsupported)
    }

    /// Whether the surroundings may have been the cause, so that the next run tries once more.
    pub fn is_tried_again(self) -> bool {
        !matches!(self, Self::Ok | Self::Wrong)
    }
}

/// Whether the sensors see the processors that an engine uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Coverage {
    /// All of them.
    Full,
    /// Some of them.
    Partial,
    /// None of them, so there is no energy.
    #[default]
    None,
}

/// The steps of a sample, in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// Opening the device and building kernels.
    Setup,
    /// Parsing the pattern files.
    ReadPatterns,
    /// Building the engine's tables.
    Compile,
    /// Bringing the input into host memory.
    Load,
    /// The untimed passes, which also outlast the sensors' lag.
    WarmUp,
    /// A whole program's own start, up to the line that marks its work.
    StartUp,
    /// The timed passes.
    Match,
    /// Releasing tables and buffers.
    Teardown,
}

/// What was run and where: the key columns of `samples.csv` and `summary.csv`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    /// A hash of job, engine, parameters, data, view and device.
    pub trial_id: String,
    /// The name of an entry of [`Manifest::machines`](crate::Manifest::machines).
    pub machine: String,
    /// The job's name.
    pub job: String,
    /// The engine's name.
    pub engine: String,
    /// The name of the data set in the role [`Patterns`](crate::Role::Patterns), if the job has one.
    pub patterns: String,
    /// Likewise in the role [`Traffic`](crate::Role::Traffic).
    pub traffic: String,
    /// `raw`, `payload` or `packets`.
    pub view: String,
    /// The OpenCL device's label, or empty for an engine that uses none.
    pub device: String,
    /// Whether the experiment left every parameter at the engine's default.
    pub untuned: bool,
    /// Whether its packets came at the rate that its parameters give. It has no column.
    #[serde(default)]
    pub paced: bool,
    /// The parameters that the engine declares, spelt as in CSV; a column for each.
    pub parameters: IndexMap<String, String>,
    /// In a summary: the values of [`SIZE_COLUMNS`](crate::SIZE_COLUMNS).
    #[serde(skip)]
    pub sizes: [String; 2],
}

/// One timed repeat of a trial: a row of `samples.csv`. `None` is an empty cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample {
    /// The key columns.
    pub trial: Trial,
    /// Counts from 1 for each trial and machine, across stages.
    pub repeat: u32,
    /// The part of the run that took the sample, such as a search's step. Empty in a plain sweep.
    pub stage: String,
    /// Which program was measured: a release of wattmatch, or a hash of the user's own.
    pub build: String,
    /// Counts the rounds of a machine from 1, across stages and resumes.
    pub round: Option<u32>,
    /// How the sample ended.
    pub status: Status,
    /// Why the status is not `ok`.
    pub reason: String,
    /// What was measured.
    pub measured: Measured,
    /// The job's and the engine's own metrics; a column for each.
    pub metrics: IndexMap<String, f64>,
}

/// One phase of one sample on one rail: a row of `phases.csv`.
///
/// With no sensor there is one row for each phase, with an empty rail. A phase that had nothing
/// to do, since the worker still held its data, has no row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhaseRow {
    /// The sample's trial.
    pub trial_id: String,
    /// The sample's machine.
    pub machine: String,
    /// The sample's repeat.
    pub repeat: u32,
    /// The phase.
    pub phase: Phase,
    /// The rail.
    pub rail: String,
    /// The start, on the same axis as [`PowerRow::time_s`].
    pub start_s: f64,
    /// The end.
    pub end_s: f64,
    /// The energy from start to end, so for `match` that of all its passes.
    pub energy_j: Option<f64>,
    /// How many times the work was done: 1, except in `warm-up` and `match`.
    pub passes: u64,
    /// Why `energy_j` is empty.
    pub energy_reason: String,
}

/// One sensor reading: a row of `power.csv`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PowerRow {
    /// The machine.
    pub machine: String,
    /// Seconds since the run first started on that machine. It keeps rising across resumes.
    pub time_s: f64,
    /// The rail.
    pub rail: String,
    /// The reading; empty where a read failed.
    pub watts: Option<f64>,
}
