//! A job's side of a sample: what the worker is asked, and what it answers.

use serde::{Deserialize, Serialize};
use wattmatch_datasets::{PatternSpec, TrafficSpec};
use wattmatch_engines::{Config, DeviceInfo, EngineError, Metric};
use wattmatch_results::{DataSet, Role, Status};

use super::{Engine, Stopwatch};

/// Runs in the worker, and keeps data from one sample to the next.
pub trait Workload {
    /// Reads the inputs through, and says what they hold.
    fn describe(&mut self, inputs: &Inputs) -> anyhow::Result<Description>;

    /// The answer that every engine must give, unless the workload keeps that to itself.
    /// With `cached` it may be one that an earlier run stored.
    fn reference(
        &mut self,
        _inputs: &Inputs,
        _description: &Description,
        _cached: bool,
    ) -> anyhow::Result<serde_json::Value> {
        Ok(serde_json::Value::Null)
    }

    /// An upper estimate of the bytes that an engine needs beside the input.
    fn memory_needed(&mut self, _engine: &Engine, _task: &Task) -> anyhow::Result<u64> {
        Ok(0)
    }

    /// Takes one sample, marking its phases and passes on `watch`.
    fn sample(
        &mut self,
        engine: &Engine,
        task: &Task,
        watch: &mut Stopwatch,
    ) -> Result<Outcome, Failure>;
}

/// One pair of data sets.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Inputs {
    pub patterns: PatternSpec,
    pub traffic: TrafficSpec,
}

impl Inputs {
    /// What a run's record says of the patterns before they are read.
    pub(super) fn patterns_record(&self) -> DataSet {
        let spec = &self.patterns;
        record(
            Role::Patterns,
            spec.name(),
            &spec.source,
            spec.is_synthetic(),
        )
    }

    /// Likewise of the traffic.
    pub(super) fn traffic_record(&self) -> DataSet {
        let spec = &self.traffic;
        record(
            Role::Traffic,
            spec.name(),
            &spec.source,
            spec.is_synthetic(),
        )
    }

    /// Equal for inputs whose traffic is the same bytes.
    pub fn traffic_key(&self) -> String {
        crate::digest::of(&(
            &self.traffic,
            self.traffic.needs_patterns().then_some(&self.patterns),
        ))
    }
}

fn record(role: Role, name: String, source: &str, synthetic: bool) -> DataSet {
    DataSet {
        role,
        name,
        source: source.into(),
        synthetic,
        ..DataSet::default()
    }
}

/// What a pair of data sets holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// The default, with no name, if the job takes no patterns.
    pub patterns: DataSet,
    pub traffic: DataSet,
    /// Whether the traffic is too large for the worker to hold.
    pub streamed: bool,
    /// The seconds that an engine may need for the patterns, beyond what their size explains.
    pub compile_s: f64,
    pub warnings: Vec<String>,
}

/// One sample to take.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub engine: String,
    pub config: Config,
    pub device: Option<DeviceInfo>,
    pub inputs: Inputs,
    pub description: Description,
    /// The right answer. With none, the passes need only agree with each other.
    pub reference: serde_json::Value,
}

/// What a sample gives beside its times.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The input of a pass, if that is not all of the traffic.
    pub bytes: Option<u64>,
    pub matches: Option<u64>,
    pub metrics: Vec<(Metric, f64)>,
    /// How many of the job's units of work a pass has, if the input can be counted so.
    pub items: Option<u64>,
    /// Of an engine that works in processes of its own.
    pub peak_memory_mb: Option<f64>,
    /// What the passes gave, if it is short, in the form of [`Task::reference`].
    pub answer: serde_json::Value,
}

/// Why there is no sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Failure {
    /// The trial's fault: it becomes a row, and the sweep goes on.
    Trial(Status, String),
    /// The data's fault: the run stops, since no row would be true.
    Input(String),
}

impl Failure {
    /// The message for a failure before any trial.
    pub fn in_preparing(self) -> String {
        match self {
            Self::Input(reason) => reason,
            Self::Trial(_, reason) => format!(
                "cannot prepare the run: {reason} (under qemu-user, set WATTMATCH_EMULATOR to the emulator's command)"
            ),
        }
    }

    pub(super) fn unless_same(described: &DataSet, now: &DataSet) -> Result<(), Self> {
        (described.sha256 == now.sha256)
            .then_some(())
            .ok_or_else(|| Self::changed(described))
    }

    pub(super) fn unless_it_fits(needed: u64, memory: u64, remedy: &str) -> Result<(), Self> {
        if needed <= memory {
            return Ok(());
        }
        let [needed, memory] = [needed, memory].map(|bytes| bytes / 1_000_000);
        let reason = format!("needs up to {needed} MB, of {memory}; {remedy}");
        Err(Self::Trial(Status::Unsupported, reason))
    }

    pub(super) fn crashed(reason: impl ToString) -> Self {
        Self::Trial(Status::Crashed, reason.to_string())
    }

    pub(super) fn changed(data: &DataSet) -> Self {
        Self::Input(format!(
            "{} changed during the run; put it back, or start a new run",
            data.source
        ))
    }
}

impl From<EngineError> for Failure {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::Unsupported(reason) => Self::Trial(Status::Unsupported, reason),
            EngineError::Failed(reason) => Self::Trial(Status::Crashed, reason),
        }
    }
}

impl From<wattmatch_datasets::Error> for Failure {
    fn from(error: wattmatch_datasets::Error) -> Self {
        Self::Input(error.to_string())
    }
}

impl From<Failure> for anyhow::Error {
    fn from(failure: Failure) -> Self {
        let (Failure::Trial(_, reason) | Failure::Input(reason)) = failure;
        anyhow::anyhow!(reason)
    }
}
