use std::any::Any;
use std::ops::DerefMut;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wattmatch_core::did_you_mean;

use crate::{Config, Kind, Metric, Parameter};

/// An engine of any job. Each job runs its own type of engine, and all else sees only this.
pub trait AnyEngine: Any + Send + Sync {
    /// Its name, parameters and metrics.
    fn info(&self) -> EngineInfo;

    /// The name and version of the library that it loads, if it has one and it is there.
    fn library(&self) -> Option<(String, String)> {
        None
    }
}

/// What an engine says about itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EngineInfo {
    /// Its name in experiments and results.
    pub name: String,
    /// One line for the user.
    pub summary: String,
    /// In the order that a greedy search takes them.
    pub parameters: Vec<Parameter>,
    /// Whether it runs on an OpenCL device.
    pub uses_device: bool,
    /// What it reports beside time and energy.
    pub metrics: Vec<Metric>,
}

impl EngineInfo {
    /// Every parameter at its default.
    pub fn defaults(&self) -> Config {
        let pair = |p: &Parameter| (p.name.clone(), p.default.clone());
        self.parameters.iter().map(pair).collect()
    }

    /// The kind of one of its parameters.
    pub fn kind(&self, parameter: &str) -> Option<&Kind> {
        let found = self.parameters.iter().find(|p| p.name == parameter);
        found.map(|parameter| &parameter.kind)
    }

    /// Checks `config` against the parameters, and fills in the defaults of those it leaves out.
    pub fn complete(&self, config: &Config) -> Result<Config, EngineError> {
        let mut complete = self.defaults();
        for (name, value) in config.iter() {
            let Some(parameter) = self.parameters.iter().find(|p| p.name == name) else {
                let hint = did_you_mean(name, self.parameters.iter().map(|p| p.name.as_str()));
                let reason = format!("{} has no parameter `{name}`{hint}", self.name);
                return Err(EngineError::Failed(reason));
            };
            let value = parameter.parse(&value.to_string());
            complete.set(name, value.map_err(EngineError::Failed)?);
        }
        Ok(complete)
    }
}

/// Why an engine gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EngineError {
    /// This machine cannot run the configuration. The text says why, and what would help.
    #[error("{0}")]
    Unsupported(String),
    /// It should have worked.
    #[error("{0}")]
    Failed(String),
}

/// Where the time of one pass went. A part that an engine does not have is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakdown {
    /// Host clock: handing input to the device.
    pub write: Option<Duration>,
    /// Host clock: fetching results from the device.
    pub read: Option<Duration>,
    /// Host clock: launching kernels and waiting for them.
    pub kernel: Option<Duration>,
    /// Host clock: working through the results and delivering them.
    pub cpu: Option<Duration>,
    /// The device's own clock for the commands behind `write`.
    pub device_write: Option<Duration>,
    /// The device's own clock for the commands behind `read`.
    pub device_read: Option<Duration>,
    /// The device's own clock for the kernels.
    pub device_kernel: Option<Duration>,
    /// The parts ran at the same time, so they do not add up to the total.
    pub overlapped: bool,
}

impl Breakdown {
    /// The parts of this work and of `next`, which followed it. A part is known if both know it.
    pub fn then(self, next: Self) -> Self {
        let both = |part: fn(&Self) -> Option<Duration>| Some(part(&self)? + part(&next)?);
        Self {
            write: both(|parts| parts.write),
            read: both(|parts| parts.read),
            kernel: both(|parts| parts.kernel),
            cpu: both(|parts| parts.cpu),
            device_write: both(|parts| parts.device_write),
            device_read: both(|parts| parts.device_read),
            device_kernel: both(|parts| parts.device_kernel),
            overlapped: self.overlapped || next.overlapped,
        }
    }
}

/// Memory that an engine supplies for its input, such as pinned memory.
pub trait HostMemory: DerefMut<Target = [u8]> {}

impl<T: DerefMut<Target = [u8]>> HostMemory for T {}
