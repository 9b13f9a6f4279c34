//! The worker: this program, started again. It alone holds data and OpenCL, so that a driver's
//! crash or hang costs one row and not the sweep.

mod client;
mod memory;
mod protocol;
mod serve;

use std::time::Duration;

use anyhow::{Context, anyhow};
use serde::de::DeserializeOwned;
use wattmatch_engines::{Bandwidth, DeviceInfo};

use crate::jobs::Failure;
pub use client::ChildWorker;
pub use memory::available as available_memory;
pub use protocol::{Reply, Request, Sampled};
pub use serve::{LocalWorker, serve};

/// Whatever answers requests: a child process, this process, or a test's fake.
pub trait Worker {
    /// The reply. If the worker dies or overruns `timeout`, that is the trial's failure.
    fn request(&mut self, request: &Request, timeout: Option<Duration>) -> anyhow::Result<Reply>;

    /// Lets go of all data and devices; the next request starts afresh.
    fn stop(&mut self);

    /// A second worker for the same job, which shares nothing with this one.
    fn another(&self) -> Box<dyn Worker>;
}

impl dyn Worker {
    /// As [`Worker::request`], with the reply in its type.
    pub fn call<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        timeout: Option<Duration>,
    ) -> anyhow::Result<Result<T, Failure>> {
        Ok(match self.request(request, timeout)? {
            Ok(reply) => Ok(serde_json::from_value(reply).context(protocol::NOT_UNDERSTOOD)?),
            Err(failure) => Err(failure),
        })
    }

    /// As [`Self::call`], for a question whose failure ends the run.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> anyhow::Result<T> {
        self.call(request, None)?
            .map_err(|failure| anyhow!(failure.in_preparing()))
    }

    /// The OpenCL devices, or why they cannot be listed.
    pub fn devices(&mut self) -> anyhow::Result<Result<Vec<DeviceInfo>, String>> {
        let listed = self.call(&Request::Devices, Some(Duration::from_secs(120)))?;
        // A driver that is merely loaded can raise the idle power.
        self.stop();
        Ok(listed.map_err(|failure| anyhow::Error::from(failure).to_string()))
    }

    pub fn bandwidth(&mut self, device: &DeviceInfo) -> anyhow::Result<Result<Bandwidth, Failure>> {
        let request = Request::Bandwidth(device.clone());
        let measured = self.call(&request, Some(Duration::from_secs(60)))?;
        self.stop();
        Ok(measured)
    }
}
