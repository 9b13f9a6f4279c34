//! `wattmatch fleet`

use std::path::PathBuf;
use std::process::ExitCode;

use wattmatch_power::Host;
use wattmatch_results::{Journal, MergeOptions};

use super::destination::new_folder;
use super::flags::WorkFlags;
use crate::fault::usage;
use crate::fleet::{Fleet, Mode, check_parallel, read_hosts};
use crate::plan::plan;
use crate::{Registry, studies};

/// More shards than hosts, so that a host that drops out costs little and a slow one holds up none.
const SHARDS_PER_HOST: usize = 4;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wattmatch fleet grid.toml --hosts boards.txt --out runs/grid
  wattmatch fleet quick --hosts lab.txt --mode compare --binary armv7l=armv7/wattmatch")]
pub struct Args {
    /// A TOML file, or a built-in name from `wattmatch list`
    experiment: String,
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
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    if studies::named(Some(&args.experiment)).is_some_and(|study| !study.is_sweep()) {
        return Err(usage(
            "this study's searches stay on one board; run it there",
        ));
    }
    let experiment = args.work.experiment(Some(&args.experiment), registry)?;
    let engines = registry.used_by(&experiment)?.infos();
    let trials = plan(&experiment, &engines, &Host::probe(None))?.len();
    let hosts = read_hosts(&args.hosts)?;
    let binaries = args.binary.iter().map(|text| {
        let pair = text
            .split_once('=')
            .map(|(arch, file)| (arch.trim().into(), file.into()));
        pair.ok_or_else(|| {
            usage(format!(
                "--binary {text}: write ARCH=FILE, such as armv7l=./wattmatch"
            ))
        })
    });
    let binaries = binaries.collect::<anyhow::Result<_>>()?;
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
