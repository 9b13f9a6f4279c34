//! `wattmatch measure`

mod grid;
mod once;

use std::ffi::OsString;
use std::process::ExitCode;

use super::flags::{MethodFlags, SensorFlags};
use crate::Registry;
use crate::fault::usage;

#[derive(clap::Args)]
#[command(
    after_help = "No shell is involved. The energy is the machine's, idle power and other programs included.

The command runs once, and its exit status becomes wattmatch's. With --repeats, --set or --out, it makes \
a run with intervals and charts instead.

Examples:
  wattmatch measure --json -- gzip -k big.log
  wattmatch measure --repeats 3 --set level=1,9 --out runs/gzip -- gzip '-{level}' -c big.log"
)]
#[command(mut_arg("pause", |arg| arg.help("Idle around a command that runs once, so that a short one gets an energy [default: what the sensors need]")))]
pub struct Args {
    /// Print one JSON object, on the last line of standard output
    #[arg(long, conflicts_with_all = ["repeats", "set", "out"])]
    json: bool,
    /// The program and its arguments. In a run, {NAME} stands for a parameter, and {scratch} for a fresh folder
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    grid: grid::Flags,
    #[command(flatten)]
    method: MethodFlags,
    #[command(flatten)]
    sensors: SensorFlags,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    if args.grid.ask_for_a_run() || args.method.out.is_some() {
        return grid::run(&args, registry);
    }
    if args
        .method
        .pause
        .is_some_and(|seconds| !(0.0..=3600.0).contains(&seconds))
    {
        return Err(usage("--pause: give seconds from 0 to 3600"));
    }
    if args.grid != grid::Flags::default() || !args.method.is_at_most_a_pause() {
        return Err(usage(
            "those flags are for a run; add --repeats, --set or --out",
        ));
    }
    once::run(&args, registry)
}
