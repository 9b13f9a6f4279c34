//! `wattmatch run`

use std::io::{Write, stdout};
use std::process::ExitCode;

use wattmatch_results::{Run, overview};

use super::flags::{MethodFlags, SensorFlags, WorkFlags, used_engines};
use super::sitting::{Destination, point_to_report};
use crate::Registry;
use crate::fault::usage;
use crate::plan::plan;
use crate::runner::{Rig, Rounds, dry_run};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file, or a built-in name from `wattmatch list` [default: quick]
    experiment: Option<String>,
    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    method: MethodFlags,
    #[command(flatten)]
    sensors: SensorFlags,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let mut experiment = args.work.experiment(args.experiment.as_deref(), registry)?;
    args.method.apply(&args.sensors, &mut experiment)?;
    let engines = used_engines(
        &experiment,
        &registry.job(&experiment.job).map_err(usage)?.engines(),
    );
    let (inputs, place) = (experiment.inputs(), args.method.place(&args.sensors));
    let trials = plan(&experiment, &engines, inputs.len(), &place.host)?;
    let rounds = Rounds::of(&experiment, "");
    let destination = Destination::claim(&args.method)?;
    let mut rig = Rig::new(experiment, engines, place)?.with_data(inputs)?;
    if args.method.dry_run {
        dry_run(&mut rig, &[(rounds, trials)], &mut stdout())?;
        return Ok(ExitCode::SUCCESS);
    }
    let ((), folder, status) =
        destination.measure(rig, "sweep", serde_json::json!({}), |session| {
            session.measure(&trials, &rounds)
        })?;
    // A closed pipe must not hide a wrong answer from the exit status.
    let _ = write!(stdout(), "{}", overview(&Run::open(&folder)?).to_text());
    point_to_report(&folder);
    Ok(status)
}
