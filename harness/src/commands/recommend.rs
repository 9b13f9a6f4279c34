//! `wattmatch recommend`

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use wattmatch_results::{Cell, Outputs, Table};

use crate::Registry;
use crate::fault::usage;
use crate::studies::placement::{Limits, Placement, Simulation, by_job, narrow, quantity, scores};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wattmatch recommend runs/board runs/server --weight 0.8 --min-throughput 100
  wattmatch recommend runs/fleet --traffic day --trace jobs.csv --out placement")]
pub struct Args {
    /// The folders of runs, from any machines
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// From 0, the fastest, to 1, the most frugal [default: 0.5, or 0 if no energy was measured]
    #[arg(long, value_name = "H", value_parser = share)]
    weight: Option<f64>,
    #[command(flatten)]
    limits: Limits,
    /// How many choices to show for each job
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    simulating: TraceFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Simulating placement")]
struct TraceFlags {
    /// A CSV of arriving jobs, with the columns arrival_s and size_mb, or `synthetic:bursts`
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// How long moving a job to another machine holds it up
    #[arg(long, value_name = "SECONDS", default_value_t = 1.0, value_parser = quantity, requires = "trace")]
    migration: f64,
    /// The folder for the simulation's chart and table
    #[arg(
        long,
        value_name = "DIR",
        default_value = "placement",
        requires = "trace"
    )]
    out: PathBuf,
    /// Replace files there that were edited, or that this command did not write
    #[arg(long, requires = "trace")]
    force: bool,
}

fn share(text: &str) -> Result<f64, &'static str> {
    quantity(text)
        .ok()
        .filter(|value| *value <= 1.0)
        .ok_or("give a number from 0 to 1")
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let runs: Vec<_> = args
        .runs
        .iter()
        .map(|dir| registry.open(dir))
        .collect::<Result<_, _>>()?;
    let mut jobs = by_job(&runs, &args.limits);
    if jobs.is_empty() {
        return Err(usage(
            "no trial of these runs has a result on such data; check --patterns and --traffic",
        ));
    }
    if let Some(trace) = &args.simulating.trace {
        let [choices] = &mut jobs[..] else {
            return Err(usage(
                "a trace is replayed for one job; choose its data with --patterns and --traffic",
            ));
        };
        let notes = narrow(choices, &args.limits, true);
        let simulation = Simulation::new(trace, choices, args.simulating.migration, notes)?;
        return show(&simulation, &args);
    }
    let has_energy = jobs.iter().flatten().any(|choice| choice.cost.joules > 0.0);
    let weight = args.weight.unwrap_or(if has_energy { 0.5 } else { 0.0 });
    if !has_energy && (weight > 0.0 || args.limits.max_watts.is_some()) {
        return Err(usage(
            "these runs have no energy; use --weight 0 and no --max-watts",
        ));
    }
    let (mut objects, mut tables) = (Vec::new(), Vec::new());
    for choices in &mut jobs {
        let trial = choices[0].summary.trial.clone();
        let job = trial.describe(&["job", "patterns", "traffic"]);
        let columns = [
            "Score",
            "Machine",
            "Engine",
            "MB/s",
            "J/GB",
            "W",
            "Configuration",
        ];
        let mut table = Table::new(format!("Where to run {job}, at H = {weight}"), columns);
        table.notes = narrow(choices, &args.limits, weight > 0.0);
        if choices.is_empty() {
            table.notes.push("Nothing is within the limits.".into());
        }
        let costs = Vec::from_iter(choices.iter().map(|choice| choice.cost));
        let mut ranked = Vec::from_iter(scores(&costs, weight).into_iter().zip(&*choices));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ranking = ranked.into_iter().take(args.top).map(|(score, choice)| {
            let own = &choice.summary;
            table.rows.push(vec![
                Cell::fixed(score, 3),
                choice.machine.name.clone().into(),
                own.trial.engine.clone().into(),
                own.throughput_mb_s.into(),
                own.energy_nj_per_byte.into(),
                choice.watts().into(),
                own.trial.configuration().into(),
            ]);
            json!({
                "score": score, "machine": choice.machine.name, "engine": own.trial.engine,
                "parameters": crate::search::typed(&own.trial.parameters, |name| choice.run.manifest.kind(&own.trial.engine, name)),
                "throughput_mb_s": 1.0 / choice.cost.seconds, "energy_nj_per_byte": choice.cost.joules * 1e3, "watts": choice.watts(),
            })
        });
        let ranking = Vec::from_iter(ranking);
        objects.push(json!({ "job": trial.job, "patterns": trial.patterns, "traffic": trial.traffic, "ranking": ranking, "notes": table.notes }));
        tables.push(table.to_text());
    }
    let text = if args.json {
        format!("{}\n", json!({ "weight": weight, "jobs": objects }))
    } else {
        tables.join("\n")
    };
    write!(stdout(), "{text}")?;
    Ok(ExitCode::from(u8::from(jobs.iter().all(Vec::is_empty))))
}

fn show(simulation: &Simulation, args: &Args) -> anyhow::Result<ExitCode> {
    let out = &args.simulating.out;
    let files = Outputs::open(out, "recommend", args.simulating.force);
    super::warn(Placement::write(simulation, files)?);
    eprintln!("Chart and table: {}", out.display());
    match args.json {
        true => writeln!(stdout(), "{}", json!(simulation))?,
        false => write!(stdout(), "{}", simulation.table().to_text())?,
    }
    Ok(ExitCode::SUCCESS)
}
