//! `wattmatch run`

use std::io::stdout;
use std::process::ExitCode;

use wattmatch_results::Shard;

use super::destination::{Destination, show};
use super::flags::{MethodFlags, SensorFlags, WorkFlags};
use super::offer::FetchFlags;
use crate::fault::usage;
use crate::runner::{Runner, Sweep, dry_run};
use crate::{Registry, studies};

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
    /// For `automata`: do not ask Yosys and nextpnr about the circuits, which takes minutes
    #[arg(long)]
    no_estimate: bool,
    #[command(flatten)]
    study: studies::Flags,
    #[command(flatten)]
    fetch: FetchFlags,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let mut experiment = args.work.experiment(args.experiment.as_deref(), registry)?;
    args.method.apply(&args.sensors, &mut experiment)?;
    let place = args.method.place(&args.sensors);
    let study = studies::named(args.experiment.as_deref());
    let of_study = match study {
        Some(study) if args.shard.is_some() && !study.is_sweep() => {
            return Err(usage(
                "this study's searches stay on one board; split it with --only, not --shard",
            ));
        }
        Some(study) => {
            let request = args.work.request(&args.study);
            let missing = study.missing_data(&request)?;
            args.fetch.offer(&missing, !args.method.dry_run)?;
            study.protocol(&mut experiment, &request)?
        }
        None => None,
    };
    let wrappers = Vec::from_iter(
        studies::ALL
            .iter()
            .filter_map(|study| study.wrapper(&mut experiment)),
    );
    let job = registry.used_by(&experiment)?;
    experiment.prepare_pacing(&job)?;
    let protocol = match of_study {
        Some(protocol) => protocol,
        None => {
            args.study.refuse()?;
            if args.fetch.are_given() {
                return Err(usage(
                    "--fetch and --mirror belong to `wattmatch run thesis`",
                ));
            }
            Box::new(Sweep::of(&experiment, &job, &place, args.shard)?)
        }
    };
    let protocol = wrappers
        .into_iter()
        .fold(protocol, |inner, wrap| wrap(inner));
    let destination = Destination::claim(&args.method, args.shard)?;
    let inputs = destination.with_stored_views(protocol.inputs())?;
    let mut runner = Runner::start(experiment, job, place)?.with_data(inputs)?;
    if args.method.dry_run {
        let stages = protocol.stages(&runner)?;
        dry_run(&mut runner, &stages, &mut stdout())?;
        return Ok(ExitCode::SUCCESS);
    }
    let ended = destination.measure(runner, protocol.kind(), |session| {
        protocol.measure(session)?;
        let study = study.filter(|_| !args.no_estimate);
        study.map_or(Ok(()), |study| study.estimate(session))
    })?;
    show(&ended.run);
    if let Some(page) = protocol.page() {
        eprintln!(
            "The study's own page: {}",
            ended.run.dir.join(page).display()
        );
    }
    Ok(ended.status)
}
