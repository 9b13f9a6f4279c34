//! `wattmatch search`

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use wattmatch_core::{Metric, Rate};
use wattmatch_engines::Config;
use wattmatch_results::{Coverage, Objective, Outputs, Search};

use super::destination::{Destination, point_to_report};
use super::flags::{MethodFlags, SensorFlags, WorkFlags};
use super::limits::{LimitFlags, imply_rate, suit_objective};
use crate::Registry;
use crate::experiment::{
    self, Experiment, SearchSettings, Strategy, canonical_settings, find_engine,
};
use crate::fault::usage;
use crate::runner::{RunKind, Runner, dry_run};
use crate::search::{
    Regret, Replay, Space, conclusion, experiment_file, pareto_points, pareto_table, regret_table,
    rehearsal, search, search_live, step_table, typed,
};
use crate::studies;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wattmatch search --engine dfc-gpu --patterns my.rules --traffic day.pcap
  wattmatch search --engine dfc-gpu --objective weighted=0.5 --order chunk_mb,overlap
  wattmatch search --engine sieve-cpu --objective power --set rate=100Mbit --max-latency-ms 5
  wattmatch search --engine dfc-gpu --replay runs/grid/samples.csv")]
pub struct Args {
    /// A TOML file or a built-in name, for the data and the values to try
    experiment: Option<String>,
    /// time, energy, power, latency, edp, or weighted=H from 0 (fastest) to 1 (most frugal) [default: time]
    #[arg(long)]
    objective: Option<Objective>,
    /// greedy, stable (greedy until nothing changes), random or grid [default: greedy]
    #[arg(long)]
    strategy: Option<Strategy>,
    /// The parameters to search, in order [default: all, in the engine's order]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    order: Vec<String>,
    /// The most configurations to try
    #[arg(long, value_name = "N")]
    budget: Option<usize>,
    /// Search saved rows, and measure nothing; --patterns, --traffic and --machine then pick rows by name
    #[arg(long, value_name = "CSV", conflicts_with = "dry_run")]
    replay: Option<PathBuf>,
    /// Print one JSON object in place of the tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    method: MethodFlags,
    #[command(flatten)]
    sensors: SensorFlags,
}

/// What a search has to show.
struct Finding {
    search: Search,
    space: Space,
    best: Config,
    file: String,
    strategies: Option<Vec<Regret>>,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    match &args.replay {
        Some(path) => replay(&args, path, registry),
        None => measure(&args, registry),
    }
}

fn measure(args: &Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let one_engine = || usage("a search takes one engine; name it with --engine");
    if args.experiment.is_none() && args.work.engine.is_empty() {
        return Err(one_engine());
    }
    let mut experiment = args.work.experiment(args.experiment.as_deref(), registry)?;
    let [main, _] = registry.job_for(&experiment)?.leading_metrics();
    args.apply(&mut experiment, &main)?;
    imply_rate(&mut experiment, &main)?;
    if let Some(study) = studies::named(args.experiment.as_deref()) {
        study.tuning_data(
            &mut experiment,
            &args.work.request(&studies::Flags::default()),
        )?;
    }
    let job = registry.used_by(&experiment)?;
    let [engine] = job.infos().try_into().map_err(|_| one_engine())?;
    experiment.prepare_pacing(&job)?;
    let inputs = experiment.inputs();
    let place = args.method.place(&args.sensors);
    if inputs.len() > 1 {
        return Err(usage(
            "a search takes one pattern set and one traffic set; name them with --patterns and --traffic",
        ));
    }
    let space = Space::of(&experiment, &engine, &place.host)?;
    suit_objective(
        &mut experiment.search,
        &space,
        engine.kind(Rate::PARAMETER).is_none(),
    )?;

    let destination = Destination::claim(&args.method, None)?;
    let runner = Runner::start(experiment.clone(), job, place)?;
    if experiment.search.needs_energy() && runner.coverage(&engine) == Coverage::None {
        let scope = runner.sensors.scope();
        return Err(usage(match experiment.search.objective {
            objective if objective.needs_energy() => format!(
                "the objective `{objective}` needs a sensor that sees {}; use --objective time. {scope}",
                engine.name
            ),
            _ => format!(
                "--max-watts needs a sensor that sees {}. {scope}",
                engine.name
            ),
        }));
    }
    // Only now is `all` known.
    let space = Space::of(&runner.experiment, &engine, &runner.place().host)?;
    let mut runner = runner.with_data(destination.with_stored_views(inputs)?)?;
    if args.method.dry_run {
        let stages = rehearsal(&runner, &space)?;
        dry_run(&mut runner, &stages, &mut stdout())?;
        return Ok(ExitCode::SUCCESS);
    }
    let kind = RunKind {
        name: "searched",
        details: json!(engine.name),
    };
    let work = |session: &mut _| search_live(session, &space, &mut |step| args.show_step(step));
    let ended = destination.measure(runner, kind, work)?;
    let best = typed(&ended.outcome.best, |name| engine.kind(name));
    let file = experiment_file(&engine.name, &best, Some(&experiment))?;
    let finding = Finding {
        search: ended.outcome,
        space,
        best,
        file,
        strategies: None,
    };
    args.show(&finding, Some(&ended.run.dir))?;
    point_to_report(&ended.run.dir);
    Ok(if finding.search.unmet.is_some() {
        ExitCode::FAILURE
    } else {
        ended.status
    })
}

fn replay(args: &Args, path: &Path, registry: &Registry) -> anyhow::Result<ExitCode> {
    let mut experiment = args.experiment.as_deref().map_or_else(
        || Ok(Experiment::default()),
        |name| experiment::load(name, registry),
    )?;
    let [engine] = &args.work.engine[..] else {
        return Err(usage("a search takes one engine; name it with --engine"));
    };
    if let Some(job) = registry.job_of(engine) {
        experiment.adopt(job);
    }
    let engines = registry.job_for(&experiment)?.infos();
    let known = find_engine(&engines, engine).ok();
    let view = args.work.view.map(|view| view.to_string());
    let picks = [
        ("patterns", args.work.patterns.first()),
        ("traffic", args.work.traffic.first()),
        ("machine", args.method.machine.as_ref()),
        ("view", view.as_ref()),
        ("device", args.work.device.as_ref()),
    ];
    let only: Vec<(&str, &str)> = picks
        .into_iter()
        .filter_map(|(column, value)| Some((column, value?.as_str())))
        .collect();
    let mut rows = Replay::read(path, engine, known, &only, &|manifest| {
        registry.upgrade(manifest)
    })?;
    args.apply(&mut experiment, rows.main_metric())?;
    if experiment.search.needs_energy() && !rows.has_energy() {
        return Err(usage(format!(
            "{} has no energy for {engine}; use --objective time",
            path.display()
        )));
    }
    let mut given = args.work.settings()?;
    if let Some(engine) = known {
        given = canonical_settings(&given, &[engine])
            .map_err(|complaint| usage(format!("--set: {}", complaint.message)))?;
    }
    let space = rows.space(known, &given, &experiment.search.order)?;
    let has_rate = known
        .and_then(|engine| engine.kind(Rate::PARAMETER))
        .or(rows.kind(Rate::PARAMETER))
        .is_none();
    suit_objective(&mut experiment.search, &space, has_rate && rows.has_paced())?;
    let settings: &SearchSettings = &experiment.search;
    let found = search(&mut rows, &space, settings, experiment.seed, &mut |step| {
        args.show_step(step)
    })?;
    let strategies = rows.judge(&space, settings, experiment.seed)?;
    let best = typed(&found.best, |name| {
        known
            .and_then(|engine| engine.kind(name))
            .or(rows.kind(name))
    });
    let file = experiment_file(&space.engine, &best, None)?;
    let file = format!(
        "# Run this with --patterns and --traffic; without them the data is synthetic.\n{file}"
    );
    let finding = Finding {
        search: found,
        space,
        best,
        file,
        strategies,
    };
    args.show(&finding, args.method.out.as_deref())?;
    Ok(ExitCode::from(u8::from(finding.search.unmet.is_some())))
}

impl Args {
    fn apply(&self, experiment: &mut Experiment, main: &Metric) -> anyhow::Result<()> {
        let settings = &mut experiment.search;
        self.limits.apply(settings, main)?;
        settings.objective = self.objective.unwrap_or(settings.objective);
        settings.strategy = self.strategy.unwrap_or(settings.strategy);
        settings.budget = self.budget.or(settings.budget);
        if !self.order.is_empty() {
            settings.order.clone_from(&self.order);
        }
        self.method.apply(&self.sensors, experiment)
    }

    fn show_step(&self, search: &Search) {
        if !self.json {
            // A reader who has gone is no reason to stop measuring.
            let _ = writeln!(stdout(), "{}", step_table(search).to_text());
        }
    }

    fn show(&self, finding: &Finding, folder: Option<&Path>) -> anyhow::Result<()> {
        let Finding { search, space, .. } = finding;
        if let Some(folder) = folder.filter(|_| search.unmet.is_none()) {
            // A replay must not pass for the search that was measured in the same folder.
            let owner = if self.replay.is_some() {
                "replay"
            } else {
                "search"
            };
            let mut files = Outputs::open(folder, owner, self.method.force);
            if files.write("best.toml", &finding.file)? {
                eprintln!("The winner is in {}.", folder.join("best.toml").display());
            }
            super::warn(files.finish()?);
        }
        let mut out = stdout().lock();
        let pareto = pareto_points(search, space);
        if self.json {
            let mut object = json!(search);
            object["best"] = json!(finding.best);
            object["pareto"] = json!(pareto);
            object["strategies"] = json!(finding.strategies);
            return Ok(writeln!(out, "{object}")?);
        }
        if !pareto.is_empty() {
            writeln!(out, "{}", pareto_table(&pareto).to_text())?;
        }
        if let Some(regrets) = &finding.strategies {
            writeln!(out, "{}", regret_table(regrets, search, space).to_text())?;
        }
        let conclusion = conclusion(search, space, self.replay.is_some());
        match search.unmet {
            Some(_) => Ok(writeln!(out, "{conclusion}")?),
            None => Ok(write!(out, "{conclusion}\n\n{}", finding.file)?),
        }
    }
}
