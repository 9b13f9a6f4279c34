//! `wattmatch compare`

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use wattmatch_plots::{Error, report_comparison};
use wattmatch_results::{Cell, Comparison, Outputs, Run};

use super::report::{PictureFlags, as_usage};
use crate::Registry;

#[derive(clap::Args)]
#[command(
    after_help = "Trials are joined by job, engine, parameters and data, so the two runs may come from \
different machines. Every ratio is B over A: above 1, B is slower or uses more energy.

Example:
  wattmatch compare runs/before runs/after --fail-slower 5"
)]
pub struct Args {
    /// The run to compare against
    a: PathBuf,
    /// The other run
    b: PathBuf,
    /// Exit with 1 if a trial in B is more than PCT % slower, beyond noise, or no longer works, or if a run is incomplete
    #[arg(long, value_name = "PCT", value_parser = percentage)]
    fail_slower: Option<f64>,
    /// The folder for the page, table and charts [default: B/compare]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    pictures: PictureFlags,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').trim().parse().ok();
    number
        .filter(|percent| (0.0..f64::INFINITY).contains(percent))
        .ok_or("give a percentage of 0 or more, such as 5")
}

/// A run from before an engine had some parameter did what is now that parameter's default. Without
/// the value, its trials would have no partners in a `newer` run.
fn add_new_parameters(run: &mut Run, newer: &Run, registry: &Registry) {
    let is_new = |name: &String| {
        newer.manifest.parameters.contains(name) && !run.manifest.parameters.contains(name)
    };
    for trial in run.samples.iter_mut().map(|sample| &mut sample.trial) {
        let Some(job) = registry.job_of(&trial.engine) else {
            continue;
        };
        let engine = job
            .engines
            .iter()
            .filter(|engine| engine.info.name == trial.engine);
        for parameter in engine.flat_map(|engine| &engine.info.parameters) {
            if is_new(&parameter.name) {
                trial
                    .parameters
                    .insert(parameter.name.clone(), parameter.default.to_string());
            }
        }
    }
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let (mut a, mut b) = (registry.open(&args.a)?, registry.open(&args.b)?);
    add_new_parameters(&mut a, &b, registry);
    add_new_parameters(&mut b, &a, registry);
    for run in [&a, &b] {
        run.warnings
            .iter()
            .for_each(|warning| eprintln!("warning: {}: {warning}", run.dir.display()));
    }
    let comparison = Comparison::of(&a, &b);
    let remarks = [comparison.findings(), comparison.differences.clone()];
    ensure!(
        !comparison.pairs.is_empty(),
        "no trial has a result in both runs; they need the same engine, parameters and data\n{}",
        remarks.concat().join("\n")
    );

    let out = args.out.clone().unwrap_or_else(|| args.b.join("compare"));
    let files = Outputs::open(&out, "compare", args.pictures.force);
    match report_comparison(
        &comparison,
        files,
        &args.pictures.format,
        args.pictures.size.unwrap_or_default(),
    ) {
        Ok(warnings) => {
            super::warn(warnings);
            eprintln!("Page and charts: {}", out.join("compare.html").display());
        }
        // An archived run may well be read-only, and the table is still wanted.
        Err(error @ Error::Files(_)) if args.out.is_none() => {
            eprintln!("warning: {error} with --out")
        }
        Err(error) => return Err(as_usage(error)),
    }

    let mut text = comparison.table().to_text();
    for (heading, lines) in ["", "What differs:\n"]
        .into_iter()
        .zip(remarks)
        .filter(|(_, lines)| !lines.is_empty())
    {
        text += &format!("\n{heading}{}\n", lines.join("\n"));
    }
    let printed = write!(stdout(), "{text}");
    // The verdict comes before any closed pipe, which would otherwise pass for success.
    if let Some(percent) = args.fail_slower {
        gate(&comparison, percent)?;
    }
    printed?;
    Ok(ExitCode::SUCCESS)
}

fn gate(comparison: &Comparison, percent: f64) -> anyhow::Result<()> {
    ensure!(
        comparison.pairs.iter().all(|pair| pair.same_data),
        "--fail-slower cannot judge runs whose data differ; run both on the same data"
    );
    ensure!(
        comparison.flaws.is_empty(),
        "--fail-slower cannot judge incomplete runs; the command that made each takes what it lacks:\n  {}",
        comparison.flaws.join("\n  ")
    );
    let columns = comparison.columns();
    let slower = comparison
        .pairs
        .iter()
        .filter(|pair| pair.is_slower(percent));
    let slower = slower.map(|pair| {
        format!(
            "{}: {} times the time",
            pair.a.trial.describe(&columns),
            Cell::from(pair.time)
        )
    });
    let faults: Vec<_> = slower.chain(comparison.broken.iter().cloned()).collect();
    ensure!(
        faults.is_empty(),
        "B is more than {percent} % slower, or fails, in:\n  {}",
        faults.join("\n  ")
    );
    Ok(())
}
