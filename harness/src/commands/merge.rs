//! `wattmatch merge`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use wattmatch_results::MergeOptions;

use super::destination::{show, write_report};
use crate::Registry;

/// A report holds every sample in memory, which a merge does not.
const MOST_TO_REPORT: usize = 200_000;

#[derive(clap::Args)]
#[command(after_help = "Example:
  wattmatch merge runs/shard-* --out runs/all")]
pub struct Args {
    /// The folders of runs of one job
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The merged run's folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Rank the trials of like machines together, as one machine of this name
    #[arg(long, value_name = "NAME", value_parser = super::flags::machine_name)]
    pool: Option<String>,
    /// Replace an earlier merge and its report, even if samples or edits are lost
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let options = MergeOptions {
        pool: args.pool.as_deref(),
        apart: false,
        force: args.force,
    };
    join(&args.folders, &args.out, options, registry).map(|()| ExitCode::SUCCESS)
}

pub fn join(
    folders: &[PathBuf],
    out: &Path,
    options: MergeOptions,
    registry: &Registry,
) -> anyhow::Result<()> {
    let merged = wattmatch_results::merge(folders, out, options, &|manifest| {
        registry.upgrade(manifest)
    })?;
    super::warn(&merged.warnings);
    eprintln!(
        "Merged {} samples, and dropped {} exact repeats.",
        merged.samples, merged.repeats
    );
    if merged.samples > MOST_TO_REPORT {
        eprintln!("A report of so many needs much memory; `wattmatch report` makes it.");
        return Ok(());
    }
    let run = registry.open(out)?;
    write_report(&run, options.force)?;
    show(&run);
    Ok(())
}
