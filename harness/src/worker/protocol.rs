//! Requests go to the worker's standard input, a line of JSON each; each gets one line back.

use serde::{Deserialize, Serialize};
use wattmatch_engines::DeviceInfo;
use wattmatch_power::Load;

use crate::jobs::{Description, Failure, Inputs, Outcome, Own, Schedule, Task, Timings};

/// The first line, which gets no reply.
#[derive(Debug, Serialize, Deserialize)]
pub struct Setup {
    pub job: String,
    pub own: Vec<Own>,
    /// The bytes that the worker may use.
    pub memory: u64,
}

pub const NOT_UNDERSTOOD: &str = "the worker's reply is not understood";

pub type Reply = Result<serde_json::Value, Failure>;

/// Each names the type of the value in its [`Reply`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// `Vec<DeviceInfo>`.
    Devices,
    /// `Bandwidth`.
    Bandwidth(DeviceInfo),
    /// The time at which a step test's load began, as `f64`.
    Load(Load, Option<DeviceInfo>),
    /// The named engine's library, as `Option<(String, String)>`.
    Library(String),
    /// [`Description`].
    Describe(Inputs),
    /// The right answer, in the job's own form.
    Reference {
        inputs: Inputs,
        description: Box<Description>,
        /// Whether an answer that an earlier run stored will do.
        cached: bool,
    },
    /// Bytes, as `u64`.
    MemoryNeeded(Box<Task>),
    /// [`Sampled`].
    Sample {
        task: Box<Task>,
        schedule: Schedule,
        cpus: Vec<usize>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Sampled {
    pub timings: Timings,
    pub outcome: Outcome,
    /// Only a worker that has done nothing else has a peak that is the trial's own.
    pub peak_memory_mb: Option<f64>,
    /// Whether the worker was stopped on the way.
    pub was_stopped: bool,
}
