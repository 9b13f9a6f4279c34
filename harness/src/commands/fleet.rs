//! `wattmatch fleet`

use std::collections::HashMap;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use wattmatch_power::{Host, Meter};
use wattmatch_results::{Journal, MergeOptions, Outputs};

use super::destination::new_folder;
use super::flags::WorkFlags;
use crate::fault::usage;
use crate::fleet::{Fleet, Mode, check_parallel, placing, read_hosts};
use crate::plan::plan;
use crate::studies::placement::{Placement, Policy};
use crate::{Registry, studies};

/// More shards than hosts, so that a host that drops out costs little and a slow one holds up none.
const SHARDS_PER_HOST: usize = 4;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wattmatch fleet grid.toml --hosts boards.txt --out runs/grid
  wattmatch fleet quick --hosts lab.txt --mode compare --binary armv7l=armv7/wattmatch
  wattmatch fleet --trace synthetic:bursts --hosts lab.txt --policy blind,0,1 --out runs/placed")]
pub struct Args {
    /// A TOML file, or a built-in name from `wattmatch list`
    #[arg(required_unless_present = "trace", conflicts_with = "trace")]
    experiment: Option<String>,
    /// GNU parallel's login file: a host, or an ssh command that ends in one, on each line
    #[arg(long, value_name = "FILE")]
    hosts: PathBuf,
    /// How the hosts share the work
    #[arg(long, default_value = "split", ignore_case = true)]
    mode: Mode,
    /// The number of shards to split into [default: four for each host]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    shards: Option<u32>,
    /// The program for hosts whose `uname -m` is ARCH; may be repeated
    #[arg(long, value_name = "ARCH=FILE")]
    binary: Vec<String>,
    /// The folder on each host, from its home, for the program, the data and its runs
    #[arg(long, value_name = "DIR", default_value = ".wattmatch-fleet")]
    remote_dir: String,
    /// The merged run's folder; the same command on it resumes [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Rank the trials of like machines together, as one machine of this name
    #[arg(long, value_name = "NAME", value_parser = super::flags::machine_name)]
    pool: Option<String>,
    /// Replace the merged run and its report, even if they were edited
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    placing: TraceFlags,
}

/// The sensors are those of the hosts, so nothing here looks for them on this machine.
#[derive(clap::Args)]
#[command(next_help_heading = "Placing jobs")]
struct TraceFlags {
    /// Place k-means jobs on the hosts: a CSV with the columns arrival_s and size_mb, or `synthetic:bursts`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["mode", "shards", "pool"])]
    trace: Option<PathBuf>,
    /// blind, random, or weights H from 0 (fastest) to 1 (most frugal) [default: both, and 0 to 1 in fifths]
    #[arg(
        long,
        value_name = "POLICY,...",
        value_delimiter = ',',
        requires = "trace"
    )]
    policy: Vec<Policy>,
    /// An external meter that each host reads; {host} stands for its name
    #[arg(long, requires = "trace")]
    meter: Vec<Meter>,
    /// The rails that each host's total adds up [default: those that are known not to overlap]
    #[arg(
        long,
        value_name = "RAIL,...",
        value_delimiter = ',',
        requires = "trace"
    )]
    rails: Vec<String>,
    /// Each host reads sensors under this folder in place of /sys; results are marked as not real
    #[arg(long, value_name = "DIR", requires = "trace")]
    sysfs_root: Option<PathBuf>,
    /// Take the drivers' word for the lag of sensors that have had no step test
    #[arg(long, requires = "trace")]
    no_step_test: bool,
}

impl Args {
    fn binaries(&self) -> anyhow::Result<HashMap<String, PathBuf>> {
        let binary = |text: &String| {
            let pair = text
                .split_once('=')
                .map(|(arch, file)| (arch.trim().into(), file.into()));
            pair.ok_or_else(|| {
                usage(format!(
                    "--binary {text}: write ARCH=FILE, such as armv7l=./wattmatch"
                ))
            })
        };
        self.binary.iter().map(binary).collect()
    }
}

fn place(trace: PathBuf, args: Args) -> anyhow::Result<ExitCode> {
    let allowed = WorkFlags {
        traffic: args.work.traffic.iter().take(1).cloned().collect(),
        repeats: args
            .work
            .repeats
            .filter(|repeats| (1..=1000).contains(repeats)),
        ..WorkFlags::default()
    };
    if args.work != allowed {
        return Err(usage(
            "a trace's jobs are k-means, which takes only --repeats from 1 to 1000 and one --traffic",
        ));
    }
    let flags = &args.placing;
    let mut policies = Vec::new();
    for policy in &flags.policy {
        policies.extend((!policies.contains(policy)).then_some(*policy));
    }
    let request = placing::Request {
        trace,
        hosts: read_hosts(&args.hosts)?,
        binaries: args.binaries()?,
        remote: args.remote_dir,
        settings: placing::agent::Settings {
            points: allowed
                .traffic
                .first()
                .map_or("synthetic:points", |source| source)
                .into(),
            sysfs_root: flags.sysfs_root.clone(),
            meters: flags.meter.clone(),
            rails: flags.rails.clone(),
            step_test: !flags.no_step_test,
        },
        policies,
        repeats: allowed.repeats.unwrap_or(1) as usize,
    };
    check_parallel()?;
    let out = args.out.map_or_else(|| new_folder("placement"), Ok)?;
    if out.join("run.json").exists() {
        return Err(usage(format!(
            "{} holds a run already; choose another --out",
            out.display()
        )));
    }
    eprintln!(
        "Writing to {0}. The same command with --out {0} resumes.",
        out.display()
    );
    let (record, shortfall) = placing::run(&out, request)?;
    let files = Outputs::open(&out, "fleet", args.force);
    super::warn(Placement::write(&record, files)?);
    // A closed pipe must not hide a wrong answer from the exit status.
    let _ = write!(stdout(), "{}", record.table().to_text());
    shortfall.map_or(Ok(ExitCode::SUCCESS), |shortfall| {
        Err(anyhow::anyhow!(shortfall))
    })
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    if let Some(trace) = args.placing.trace.clone() {
        return place(trace, args);
    }
    if studies::named(args.experiment.as_deref()).is_some_and(|study| !study.is_sweep()) {
        return Err(usage(
            "this study's searches stay on one board; run it there",
        ));
    }
    let experiment = args.work.experiment(args.experiment.as_deref(), registry)?;
    let engines = registry.used_by(&experiment)?.infos();
    let trials = plan(&experiment, &engines, &Host::probe(None))?.len();
    let hosts = read_hosts(&args.hosts)?;
    let binaries = args.binaries()?;
    check_parallel()?;
    let out = args.out.map_or_else(|| new_folder(&experiment.name), Ok)?;
    if Journal::lock(&out)?
        .existing()?
        .is_some_and(|run| !run.merged)
    {
        return Err(usage(format!(
            "{} holds a run already; choose another --out",
            out.display()
        )));
    }
    eprintln!(
        "Writing to {0}. The same command with --out {0} resumes.",
        out.display()
    );

    let shards = args
        .shards
        .unwrap_or(trials.min(SHARDS_PER_HOST * hosts.len()) as u32);
    let fleet = Fleet::open(&out, &experiment, args.mode, shards, &args.remote_dir)?;
    let (folders, left) = fleet.run(hosts, &binaries)?;
    if !folders.is_empty() {
        let options = MergeOptions {
            pool: args.pool.as_deref(),
            apart: false,
            force: args.force,
        };
        super::merge::join(&folders, &out, options, registry)?;
    }
    anyhow::ensure!(
        left.is_empty(),
        "no result came from {}; fix the hosts, and run the same command again",
        left.join(", ")
    );
    let failed = registry
        .open(&out)?
        .samples
        .iter()
        .any(|sample| sample.status.is_failure());
    Ok(ExitCode::from(u8::from(failed)))
}
