//! The worker's side.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::Duration;

use rustix::process::{Signal, set_parent_process_death_signal};
use serde::Serialize;
use wattmatch_engines::{DeviceInfo, DeviceLoad, EngineError};
use wattmatch_power::Load;
use wattmatch_results::Status;

use super::protocol::{Reply, Request, Sampled, Setup};
use super::{Worker, memory};
use crate::jobs::{Failure, Job, Stopwatch, Workload};
use crate::{Registry, interrupt};

/// Answers requests until the parent closes the pipe.
pub fn serve(registry: &Registry) -> anyhow::Result<ExitCode> {
    // Even a keeper that was killed must not leave a worker behind to heat the next run.
    set_parent_process_death_signal(Some(Signal::KILL))?;
    crate::process::keeper::adopt_orphans()?;
    memory::volunteer_for_oom_kill();
    // Drivers and engines print, so replies get a descriptor of their own.
    let mut replies = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdout(io::stderr())?;

    let mut lines = io::stdin().lines();
    let setup: Setup = serde_json::from_str(&lines.next().transpose()?.unwrap_or_default())?;
    let job = registry
        .job(&setup.job, &setup.own)
        .map_err(|complaint| crate::fault::usage(complaint.message))?;
    let mut worker = LocalWorker::new(job, setup.memory)?;
    for line in lines {
        let reply = worker.answer(&serde_json::from_str(&line?)?);
        crate::process::end_descendants();
        replies.write_all(format!("{}\n", serde_json::to_string(&reply)?).as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Answers requests in this process, with no timeout and no guard against a crash.
pub struct LocalWorker {
    job: Job,
    memory: u64,
    workload: Box<dyn Workload>,
    is_fresh: bool,
}

impl LocalWorker {
    pub fn new(job: Job, memory: u64) -> anyhow::Result<Self> {
        let workload = job.workload.map_err(crate::fault::usage)?(memory);
        Ok(Self {
            job,
            memory,
            workload,
            is_fresh: true,
        })
    }

    fn fresh(&self) -> Self {
        Self::new(self.job.clone(), self.memory).expect("the job has been started before")
    }

    fn answer(&mut self, request: &Request) -> Reply {
        let is_fresh = std::mem::take(&mut self.is_fresh);
        let Self { job, workload, .. } = self;
        match request {
            Request::Devices => reply(wattmatch_engines::devices().map_err(anyhow::Error::msg)),
            Request::Bandwidth(device) => reply(Ok(wattmatch_engines::bandwidth(device)?)),
            Request::Load(load, gpu) => reply(Ok(apply(load, gpu.as_ref())?)),
            Request::Library(engine) => reply(Ok(job.engine(engine).library())),
            Request::Describe(inputs) => reply(workload.describe(inputs)),
            Request::Reference {
                inputs,
                description,
                cached,
            } => reply(workload.reference(inputs, description, *cached)),
            Request::MemoryNeeded(task) => {
                reply(workload.memory_needed(job.engine(&task.engine), task))
            }
            Request::Sample {
                task,
                schedule,
                cpus,
            } => {
                crate::cores::pin_process(cpus)
                    .map_err(|error| Failure::Trial(Status::Unsupported, format!("{error:#}")))?;
                let engine = job.engine(&task.engine);
                let is_program = engine.origin.is_program();
                let mut watch = Stopwatch::new(*schedule, cpus, is_program);
                interrupt::was_stopped();
                let mut outcome = workload.sample(engine, task, &mut watch)?;
                // JSON has no NaN, and a metric without a value is an empty cell.
                outcome.metrics.retain(|(_, value)| value.is_finite());
                let peak_memory_mb = memory::peak_mb()
                    .filter(|_| is_fresh && !is_program)
                    .or(outcome.peak_memory_mb);
                reply(Ok(Sampled {
                    timings: watch.finish(),
                    outcome,
                    peak_memory_mb,
                    was_stopped: interrupt::was_stopped(),
                }))
            }
        }
    }
}

impl Worker for LocalWorker {
    fn request(&mut self, request: &Request, _timeout: Option<Duration>) -> anyhow::Result<Reply> {
        Ok(self.answer(request))
    }

    fn stop(&mut self) {
        *self = self.fresh();
    }

    fn another(&self) -> Box<dyn Worker> {
        Box::new(self.fresh())
    }
}

fn apply(load: &Load, gpu: Option<&DeviceInfo>) -> Result<f64, EngineError> {
    let Some(mut device) = gpu.map(DeviceLoad::new).transpose()? else {
        return Ok(load.apply(None));
    };
    let mut outcome = Ok(());
    let began = load.apply(Some(&mut || {
        if outcome.is_ok() {
            outcome = device.work();
        }
    }));
    outcome.map(|()| began)
}

fn reply(outcome: anyhow::Result<impl Serialize>) -> Reply {
    outcome
        .and_then(|value| Ok(serde_json::to_value(value)?))
        .map_err(|error| Failure::Input(format!("{error:#}")))
}
