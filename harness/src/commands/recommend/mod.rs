//! `wattmatch recommend`

mod trace;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use indexmap::{IndexMap, IndexSet};
use serde_json::json;
use wattmatch_results::placement::{Cost, scores};
use wattmatch_results::{Cell, Machine, Run, Summary, Table, caveats, summarize};

use crate::fault::usage;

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
    /// Leave out what is slower
    #[arg(long, value_name = "MB/S", value_parser = quantity)]
    min_throughput: Option<f64>,
    /// Leave out what draws more
    #[arg(long, value_name = "WATTS", value_parser = quantity)]
    max_watts: Option<f64>,
    /// Only the pattern set of this name
    #[arg(long, value_name = "NAME")]
    patterns: Option<String>,
    /// Only the traffic of this name
    #[arg(long, value_name = "NAME")]
    traffic: Option<String>,
    /// How many choices to show for each job
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    trace: trace::Flags,
}

fn quantity(text: &str) -> Result<f64, &'static str> {
    let value = text
        .trim()
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or("give a number, 0 or more, with no unit")
}

fn share(text: &str) -> Result<f64, &'static str> {
    quantity(text)
        .ok()
        .filter(|value| *value <= 1.0)
        .ok_or("give a number from 0 to 1")
}

/// One way to run a job.
struct Choice<'a> {
    run: &'a Run,
    machine: Machine,
    summary: Summary,
    /// Its joules are NaN if they were not measured.
    cost: Cost,
}

impl Choice<'_> {
    fn watts(&self) -> f64 {
        self.cost.joules / self.cost.seconds
    }

    fn configuration(&self) -> String {
        let trial = &self.summary.trial;
        trial.describe(&Vec::from_iter(trial.parameters.keys().cloned()))
    }
}

/// The choices of each job. Data counts by its hash, whatever each run calls it.
fn jobs<'a>(runs: &'a [Run], args: &Args) -> Vec<Vec<Choice<'a>>> {
    let mut jobs: IndexMap<_, Vec<_>> = IndexMap::new();
    for run in runs {
        for summary in summarize(&run.samples) {
            let trial = &summary.trial;
            let hash = |role: &str| {
                let mut sets = run
                    .manifest
                    .data_sets
                    .iter()
                    .filter(|set| set.role == role && set.name == trial.get(role));
                let set = sets.find(|set| {
                    set.for_patterns
                        .as_ref()
                        .is_none_or(|name| *name == trial.patterns)
                });
                set.map_or(trial.get(role), |set| &set.sha256).to_owned()
            };
            let is_wanted = |wanted: &Option<String>, name: &String| {
                wanted.as_ref().is_none_or(|wanted| wanted == name)
            };
            let (Some(time), Some(bytes)) = (summary.total_ms, summary.bytes) else {
                continue;
            };
            if is_wanted(&args.patterns, &trial.patterns)
                && is_wanted(&args.traffic, &trial.traffic)
            {
                let (megabytes, joules) = (
                    bytes as f64 / 1e6,
                    summary.energy_j.map_or(f64::NAN, |energy| energy.mean),
                );
                let cost = Cost {
                    seconds: time.mean / 1e3 / megabytes,
                    joules: joules / megabytes,
                };
                let machine = run
                    .manifest
                    .machines
                    .iter()
                    .find(|machine| machine.name == trial.machine);
                let machine = Machine {
                    name: trial.machine.clone(),
                    ..machine.cloned().unwrap_or_default()
                };
                let key = (
                    trial.job.clone(),
                    hash("patterns"),
                    hash("traffic"),
                    trial.view.clone(),
                );
                jobs.entry(key).or_default().push(Choice {
                    run,
                    machine,
                    summary,
                    cost,
                });
            }
        }
    }
    jobs.into_values().collect()
}

/// Keeps the choices within the limits, and returns what a reader must know of them.
fn narrow(choices: &mut Vec<Choice>, args: &Args, by_energy: bool) -> Vec<String> {
    let (mut notes, all) = (IndexSet::new(), choices.len());
    let needs_energy = by_energy || args.max_watts.is_some();
    choices.retain(|choice| !needs_energy || choice.cost.joules > 0.0);
    if choices.len() < all {
        notes.insert(format!(
            "{} of {all} trials have no energy, and are left out.",
            all - choices.len()
        ));
    }
    choices.retain(|choice| {
        args.min_throughput
            .is_none_or(|least| 1.0 / choice.cost.seconds >= least)
            && args.max_watts.is_none_or(|most| choice.watts() <= most)
    });
    let scope = |choice: &Choice| (choice.machine.rails(), choice.summary.energy_coverage);
    if needs_energy
        && choices
            .iter()
            .any(|choice| scope(choice) != scope(&choices[0]))
    {
        let each = choices.iter().map(|choice| {
            format!(
                "{} has {} ({})",
                choice.machine.name,
                choice.machine.rails().join(" + "),
                choice.summary.energy_coverage
            )
        });
        let each = Vec::from_iter(IndexSet::<String>::from_iter(each)).join("; ");
        let warning = format!(
            "the sensors cover different things, so the energies are not like for like: {each}"
        );
        eprintln!("warning: {warning}");
        notes.insert(format!("Warning: {warning}."));
    }
    for own in choices.chunk_by(|a, b| std::ptr::eq(a.run, b.run)) {
        notes.extend(caveats(
            &own[0].run.manifest,
            &Vec::from_iter(own.iter().map(|choice| &choice.summary)),
            needs_energy,
        ));
    }
    notes.into_iter().collect()
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let runs: Vec<Run> = args.runs.iter().map(Run::open).collect::<Result<_, _>>()?;
    let mut jobs = jobs(&runs, &args);
    if jobs.is_empty() {
        return Err(usage(
            "no trial of these runs has a result on such data; check --patterns and --traffic",
        ));
    }
    if args.trace.is_given() {
        let [choices] = &mut jobs[..] else {
            return Err(usage(
                "a trace is replayed for one job; choose its data with --patterns and --traffic",
            ));
        };
        let notes = narrow(choices, &args, true);
        return trace::run(&args.trace, choices, notes, args.json);
    }
    let has_energy = jobs.iter().flatten().any(|choice| choice.cost.joules > 0.0);
    let weight = args.weight.unwrap_or(if has_energy { 0.5 } else { 0.0 });
    if !has_energy && (weight > 0.0 || args.max_watts.is_some()) {
        return Err(usage(
            "these runs have no energy; use --weight 0 and no --max-watts",
        ));
    }
    let (mut objects, mut tables) = (Vec::new(), Vec::new());
    for choices in &mut jobs {
        let trial = choices[0].summary.trial.clone();
        let caption = format!(
            "Where to run {}, at H = {weight}",
            trial.describe(&["job", "patterns", "traffic"].map(String::from))
        );
        let mut table = Table::new(
            caption,
            [
                "Score",
                "Machine",
                "Engine",
                "MB/s",
                "J/GB",
                "W",
                "Configuration",
            ],
        );
        table.notes = narrow(choices, &args, weight > 0.0);
        table.notes.extend(
            choices
                .is_empty()
                .then(|| "Nothing is within the limits.".into()),
        );
        let mut ranked: Vec<_> = scores(
            &Vec::from_iter(choices.iter().map(|choice| choice.cost)),
            weight,
        )
        .into_iter()
        .zip(&*choices)
        .collect();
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
                choice.configuration().into(),
            ]);
            json!({
                "score": score, "machine": choice.machine.name, "engine": own.trial.engine,
                "parameters": crate::search::typed(&own.trial.parameters, None),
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
