//! `wattmatch scan`

use std::io::{BufWriter, Write, stdout};
use std::process::ExitCode;

use anyhow::bail;
use serde::Deserialize;
use wattmatch_engines::matching::Answer;

use super::flags::WorkFlags;
use crate::Registry;
use crate::fault::usage;
use crate::jobs::{Schedule, matching};
use crate::plan::plan;
use crate::process::lock::MachineLock;
use crate::runner::{Executor, Place};
use crate::worker::{LocalWorker, available_memory};

#[derive(clap::Args)]
#[command(
    after_help = "Prints a line for each match: the pattern's id, a tab, and the offset just past its last byte.

Example:
  wattmatch scan --engine sieve-cpu --patterns my.rules --traffic day.pcap --json"
)]
#[command(mut_arg("engine", |arg| arg.required(true)), mut_arg("patterns", |arg| arg.required_unless_present("experiment")), mut_arg("traffic", |arg| arg.required_unless_present("experiment")))]
pub struct Args {
    /// A TOML file, for its data and its own matchers. Of each list of values, the first is taken
    experiment: Option<String>,
    #[command(flatten)]
    work: WorkFlags,
    /// Print totals as one JSON object, with the time of the fastest pass
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let mut experiment = args.work.experiment(args.experiment.as_deref(), registry)?;
    if experiment.job != registry.matching().name {
        return Err(usage("scan takes an engine of the match job"));
    }
    let given = args.work.settings()?;
    let sets = experiment.engines.iter_mut().map(|entry| &mut entry.set);
    for (name, values) in sets.chain([&mut experiment.set]).flatten() {
        if !given
            .keys()
            .any(|typed| wattmatch_core::same_name(typed, name))
        {
            values.0.truncate(1);
        }
    }
    let job = &registry.job_for(&experiment)?;
    let place = Place::here(None, None);
    let [trial] = &plan(&experiment, &job.infos(), &place.host)?[..] else {
        return Err(usage(
            "scan takes one engine, one pattern set, one traffic set and one value of each parameter; a folder joins files, and `wattmatch run` sweeps",
        ));
    };
    if let Some(name) = crate::parameters::names()
        .skip(1)
        .find(|name| experiment.sets(job, name))
    {
        return Err(usage(format!(
            "scan takes no `{name}`; `wattmatch run` does"
        )));
    }
    let inputs = experiment.inputs().swap_remove(0);
    let info = trial.engine();
    // In this process, so that standard input and output are the user's.
    let worker = Box::new(LocalWorker::new(job.clone(), available_memory()?)?);
    let engines = std::slice::from_ref(info);
    let mut executor = Executor::new(worker, place, engines, experiment.device.as_deref())?;
    let cpus = executor.cpus(trial).map_err(usage)?;
    if let Some(reason) = executor.lacks_device(info) {
        bail!("{} cannot run: {reason}", info.name);
    }
    let device = executor.device_of(info).cloned();
    if let Some(device) = &device {
        eprintln!("Device: {}", device.label());
    }
    if !args.json {
        crate::cores::pin_process(&cpus)?;
        let engine = job.engine(&info.name).get();
        let out = BufWriter::new(stdout().lock());
        super::warn(matching::list(
            engine,
            &trial.engine_config(),
            device.as_ref(),
            &inputs,
            out,
        )?);
        return Ok(ExitCode::SUCCESS);
    }
    let _machine = MachineLock::wait()?;
    let data = executor.add_data(inputs)?.clone();
    super::warn(&data.warnings);
    // No reference is asked for: scan shows what the engine itself finds, right or wrong.
    let schedule = Schedule {
        passes: args.work.repeats.unwrap_or(1),
        ..Schedule::default()
    };
    let sampled = executor.execute(trial, &cpus, schedule, None)??;
    let answer = Answer::deserialize(&sampled.outcome.answer)?;
    let object = serde_json::json!({
        "engine": info.name,
        "device": device.map(|device| device.label()),
        "synthetic": data.patterns.synthetic || data.traffic.synthetic,
        "patterns": data.patterns.count,
        "bytes": data.traffic.bytes,
        "matches": answer.matches,
        "end_sum": answer.end_sum,
        "checksum": format!("{:016x}", answer.checksum),
        "match_ms": sampled.timings.fastest_ms,
    });
    writeln!(stdout(), "{object}")?;
    Ok(ExitCode::SUCCESS)
}
