//! The worker's side.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use rustix::process::{Signal, set_parent_process_death_signal};
use serde::Serialize;
use wattmatch_results::Status;

use super::memory;
use super::protocol::{Request, Sampled, Setup};
use crate::Registry;
use crate::job::{Failure, Job, Stopwatch, Workload};

/// Answers requests until the parent closes the pipe.
pub fn serve(registry: &Registry) -> anyhow::Result<ExitCode> {
    // A parent that was killed must not leave a worker behind to heat the next run.
    set_parent_process_death_signal(Some(Signal::KILL))?;
    memory::volunteer_for_oom_kill();
    // Drivers and engines print, so replies get a descriptor of their own.
    let mut replies = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdout(io::stderr())?;

    let mut lines = io::stdin().lines();
    let setup: Setup = serde_json::from_str(&lines.next().transpose()?.unwrap_or_default())?;
    let registry = registry.with_own(&setup.own);
    let job = registry.job(&setup.job).map_err(crate::fault::usage)?;
    let mut workload = job.workload(setup.memory);
    for line in lines {
        let reply = answer(serde_json::from_str(&line?)?, job, workload.as_mut());
        replies.write_all(format!("{}\n", serde_json::to_string(&reply)?).as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn answer(
    request: Request,
    job: &dyn Job,
    workload: &mut dyn Workload,
) -> Result<serde_json::Value, Failure> {
    match request {
        Request::Devices => reply(wattmatch_engines::devices().map_err(anyhow::Error::msg)),
        Request::Bandwidth(device) => reply(Ok(wattmatch_engines::bandwidth(&device)?)),
        Request::Library(engine) => reply(Ok(job.library(&engine))),
        Request::Describe(inputs) => reply(workload.describe(&inputs)),
        Request::Reference(inputs) => reply(workload.reference(&inputs)),
        Request::MemoryNeeded {
            description,
            inputs,
            engine,
            config,
        } => reply(workload.memory_needed(&description, &inputs, &engine, &config)),
        Request::Sample { task, pace, cpus } => {
            crate::cores::pin_process(&cpus)
                .map_err(|error| Failure::Trial(Status::Unsupported, format!("{error:#}")))?;
            let peak_is_fresh = memory::reset_peak();
            let mut watch = Stopwatch::new(pace);
            let mut yielded = workload.sample(&task, &mut watch)?;
            // JSON has no NaN, and a figure without a value is an empty cell.
            yielded.figures.retain(|(_, value)| value.is_finite());
            let peak_memory_mb = memory::peak_mb().filter(|_| peak_is_fresh);
            reply(Ok(Sampled {
                timings: watch.finish(),
                yielded,
                peak_memory_mb,
            }))
        }
    }
}

fn reply(outcome: anyhow::Result<impl Serialize>) -> Result<serde_json::Value, Failure> {
    outcome
        .and_then(|value| Ok(serde_json::to_value(value)?))
        .map_err(|error| Failure::Input(format!("{error:#}")))
}
