//! Requests go to the worker's standard input, a line of JSON each; each gets one line back.

use serde::{Deserialize, Serialize};
use wattmatch_engines::{Config, DeviceInfo};

use crate::experiment::Own;
use crate::job::{Description, Inputs, Pace, Task, Timings, Yield};

/// The first line, which gets no reply.
#[derive(Debug, Serialize, Deserialize)]
pub struct Setup {
    pub job: String,
    pub own: Vec<Own>,
    /// The bytes that the worker may use.
    pub memory: u64,
}

/// The reply is a `Result` of the type named here and a [`Failure`](crate::job::Failure).
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// `Vec<DeviceInfo>`.
    Devices,
    /// `Bandwidth`.
    Bandwidth(DeviceInfo),
    /// The named engine's library, as `Option<(String, String)>`.
    Library(String),
    /// [`Description`].
    Describe(Inputs),
    /// The right answer, in the job's own form.
    Reference(Inputs),
    /// Bytes, as `u64`.
    MemoryNeeded {
        description: Box<Description>,
        inputs: Inputs,
        engine: String,
        config: Config,
    },
    /// [`Sampled`].
    Sample {
        task: Box<Task>,
        pace: Pace,
        cpus: Vec<usize>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Sampled {
    pub timings: Timings,
    pub yielded: Yield,
    pub peak_memory_mb: Option<f64>,
}
