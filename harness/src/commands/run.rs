//! `wattmatch run`

use std::io::stdout;
use std::process::ExitCode;

use wattmatch_engines::EngineInfo;
use wattmatch_results::Shard;

use super::flags::{MethodFlags, SensorFlags, WorkFlags};
use super::sitting::{Destination, show};
use crate::Registry;
use crate::experiment::Experiment;
use crate::fault::usage;
use crate::plan::plan;
use crate::runner::{Rig, Rounds, dry_run};
use crate::thesis::{self, Protocol};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wattmatch run
  wattmatch run quick --engine dfc-cpu --patterns my.rules --traffic day.pcap
  wattmatch run grid.toml --dry-run
  wattmatch run grid.toml --precision 2% --out runs/grid")]
pub struct Args {
    /// A TOML file, or a built-in name from `wattmatch list` [default: quick]
    experiment: Option<String>,
    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    method: MethodFlags,
    #[command(flatten)]
    sensors: SensorFlags,
    /// Run only every Nth trial, from the Ith; `wattmatch merge` joins the folders
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Only these tables and figures, such as 5.3, table-A.1 or searches
    #[arg(
        long,
        value_name = "ITEM,...",
        value_delimiter = ',',
        help_heading = "The thesis"
    )]
    only: Vec<String>,
    /// The traffic's size, as a share of the thesis's [default: 1]
    #[arg(long, value_name = "F", help_heading = "The thesis")]
    scale: Option<f64>,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let mut experiment = args.work.experiment(args.experiment.as_deref(), registry)?;
    args.method.apply(&args.sensors, &mut experiment)?;
    let engines = registry.used_by(&experiment)?;
    if thesis::is_named(args.experiment.as_deref()) {
        return reproduce(&args, experiment, engines);
    }
    if args.scale.is_some() || !args.only.is_empty() {
        return Err(usage("--only and --scale belong to `wattmatch run thesis`"));
    }
    let (inputs, place) = (experiment.inputs(), args.method.place(&args.sensors));
    let mut trials = plan(&experiment, &engines, &place.host)?;
    let mut places = 0..;
    trials.retain(|_| {
        args.shard
            .zip(places.next())
            .is_none_or(|(shard, place)| shard.holds(place))
    });
    let rounds = Rounds::of(&experiment, "");
    let mut destination = Destination::claim(&args.method)?;
    destination.shard = args.shard;
    let mut rig = Rig::new(experiment, engines, place)?.with_data(inputs)?;
    if args.method.dry_run {
        dry_run(&mut rig, &[(rounds, trials)], &mut stdout())?;
        return Ok(ExitCode::SUCCESS);
    }
    let ((), folder, status) =
        destination.measure(rig, "sweep", serde_json::json!({}), |session| {
            session.measure(&trials, &rounds)
        })?;
    show(&folder)?;
    Ok(status)
}

fn reproduce(
    args: &Args,
    mut experiment: Experiment,
    engines: Vec<EngineInfo>,
) -> anyhow::Result<ExitCode> {
    let work = &args.work;
    if !work.engine.is_empty()
        || !work.set.is_empty()
        || work.view.is_some()
        || work.min_bytes.is_some()
        || work.select.is_some()
    {
        return Err(usage(
            "the thesis fixes its engines, parameters, view, sizes and selection; use --only for a part of it, or write an experiment file",
        ));
    }
    if args.shard.is_some() {
        return Err(usage(
            "the thesis's searches stay on one board; split it with --only, not --shard",
        ));
    }
    let scale = args.scale.unwrap_or(1.0);
    if !(scale > 0.0 && scale <= 100.0) {
        return Err(usage(format!(
            "--scale must be above 0 and at most 100, not {scale}"
        )));
    }
    thesis::choose_data(&mut experiment, &work.patterns, &work.traffic, scale)?;
    let protocol = Protocol::new(&experiment, &args.only, scale, work.repeats)?;
    let destination = Destination::claim(&args.method)?;
    let mut rig = Rig::new(experiment, engines, args.method.place(&args.sensors))?
        .with_data(protocol.inputs.clone())?;
    if args.method.dry_run {
        let stages = protocol.rehearse(&rig)?;
        dry_run(&mut rig, &stages, &mut stdout())?;
        return Ok(ExitCode::SUCCESS);
    }
    let setup = serde_json::to_value(&protocol.setup)?;
    let ((), folder, status) =
        destination.measure(rig, wattmatch_results::thesis::KEY, setup, |session| {
            protocol.measure(session)
        })?;
    show(&folder)?;
    eprintln!(
        "The thesis's tables, figures and claims: {}",
        folder.join("thesis.html").display()
    );
    Ok(status)
}
