//! What the runner knows of a job: its engines, its inputs and its right answer.

#[cfg(feature = "onnx")]
mod classify;
mod dedup;
mod derived;
mod firewall;
mod matching;
mod stopwatch;
mod traffic;

use serde::{Deserialize, Serialize};
use wattmatch_datasets::{PatternSpec, TrafficSpec};
use wattmatch_engines::{Config, DeviceInfo, EngineError, EngineInfo};
use wattmatch_results::{DataSet, Status};

#[cfg(feature = "onnx")]
pub use classify::ClassifyJob;
pub use dedup::DedupJob;
pub use derived::{derive_figures, with_figures_per};
pub use firewall::FirewallJob;
pub use matching::{MatchJob, Source};
pub use stopwatch::{Mark, Pace, Pass, Stopwatch, Timings};
pub use traffic::{Held, describe_traffic, stream};

/// A kind of work that several engines can do.
pub trait Job {
    fn name(&self) -> &'static str;

    fn engines(&self) -> Vec<EngineInfo>;

    /// The data of an experiment that names none. A job that takes no patterns has an empty source.
    fn default_inputs(&self) -> Inputs;

    /// The name and version of the library that an engine loads, if any.
    fn library(&self, _engine: &str) -> Option<(String, String)> {
        None
    }

    /// The job's state in a worker, which may use `memory` bytes.
    fn workload(&self, memory: u64) -> Box<dyn Workload + '_>;
}

/// Runs in the worker, and keeps data from one sample to the next.
pub trait Workload {
    /// Reads the inputs through, and says what they hold.
    fn describe(&mut self, inputs: &Inputs) -> anyhow::Result<Description>;

    /// The answer that every engine must give, unless the workload keeps that to itself.
    fn reference(&mut self, _inputs: &Inputs) -> anyhow::Result<serde_json::Value> {
        Ok(serde_json::Value::Null)
    }

    /// An upper estimate of the bytes that an engine needs beside the input.
    fn memory_needed(
        &mut self,
        description: &Description,
        inputs: &Inputs,
        engine: &str,
        config: &Config,
    ) -> anyhow::Result<u64>;

    /// Takes one sample, marking its phases and passes on `watch`.
    fn sample(&mut self, task: &Task, watch: &mut Stopwatch) -> Result<Yield, Failure>;
}

/// One pair of data sets.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Inputs {
    pub patterns: PatternSpec,
    pub traffic: TrafficSpec,
}

impl Inputs {
    /// What a run's record says of the patterns before they are read.
    fn patterns_record(&self) -> DataSet {
        let spec = &self.patterns;
        record("patterns", spec.name(), &spec.source, spec.is_synthetic())
    }

    /// Likewise of the traffic.
    fn traffic_record(&self) -> DataSet {
        let spec = &self.traffic;
        record("traffic", spec.name(), &spec.source, spec.is_synthetic())
    }

    /// Equal for inputs whose traffic is the same bytes.
    pub fn traffic_key(&self) -> String {
        crate::digest::of(&(
            &self.traffic,
            self.traffic.needs_patterns().then_some(&self.patterns),
        ))
    }
}

fn record(role: &str, name: String, source: &str, synthetic: bool) -> DataSet {
    DataSet {
        role: role.into(),
        name,
        source: source.into(),
        synthetic,
        ..DataSet::default()
    }
}

/// What a pair of data sets holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub patterns: DataSet,
    pub traffic: DataSet,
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
    pub reference: serde_json::Value,
}

/// What a sample gives beside its times.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Yield {
    pub matches: Option<u64>,
    pub figures: Vec<(String, f64)>,
    /// What the job counts its work in, such as `packet`, and how many of them a pass has.
    pub items: Option<(String, u64)>,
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
    fn unless_same(described: &DataSet, now: &DataSet) -> Result<(), Self> {
        (described.sha256 == now.sha256)
            .then_some(())
            .ok_or_else(|| Self::changed(described))
    }

    fn unless_it_fits(needed: u64, memory: u64, mend: &str) -> Result<(), Self> {
        if needed <= memory {
            return Ok(());
        }
        let [needed, memory] = [needed, memory].map(|bytes| bytes / 1_000_000);
        let reason = format!("needs up to {needed} MB, of {memory}; {mend}");
        Err(Self::Trial(Status::Unsupported, reason))
    }

    fn changed(data: &DataSet) -> Self {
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
