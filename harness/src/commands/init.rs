//! `wattmatch init`

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use crate::experiment::{Experiment, TEMPLATE};

#[derive(clap::Args)]
#[command(after_help = "Example:
  wattmatch init grid.toml")]
pub struct Args {
    /// The file to write; it must not exist
    #[arg(default_value = "experiment.toml")]
    file: PathBuf,
    /// Print the JSON schema of experiment files, and write nothing
    #[arg(long, conflicts_with = "file")]
    schema: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.schema {
        writeln!(
            stdout(),
            "{}",
            serde_json::to_string_pretty(&schemars::schema_for!(Experiment))?
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let written = std::fs::File::create_new(&args.file)
        .and_then(|mut file| file.write_all(TEMPLATE.as_bytes()));
    written.with_context(|| {
        format!(
            "cannot write a new {} (`wattmatch init FILE` takes another name)",
            args.file.display()
        )
    })?;
    eprintln!(
        "Wrote {}. Edit it, then pass it to `wattmatch run`.",
        args.file.display()
    );
    Ok(ExitCode::SUCCESS)
}
