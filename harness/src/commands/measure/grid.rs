//! A command line as an experiment of the `command` job.

use std::io::stdout;
use std::path::Path;
use std::process::ExitCode;

use wattmatch_core::{Value, Values, same_name};
use wattmatch_datasets::{PatternSpec, TrafficSpec};
use wattmatch_results::Outputs;

use super::Args;
use crate::commands::destination::{Destination, show};
use crate::commands::flags::settings;
use crate::experiment::{self, Experiment};
use crate::fault::usage;
use crate::jobs::{Own, command};
use crate::runner::{Protocol, Runner, Sweep, dry_run};
use crate::{Registry, parameters};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "A run")]
pub struct Flags {
    /// Samples of each trial [default: 5]
    #[arg(long, value_name = "N")]
    repeats: Option<u32>,
    /// Values of a parameter, or of cpus or a clock; may be repeated
    #[arg(long, value_name = "NAME=V[,V...]")]
    set: Vec<String>,
    /// A file or a folder for {patterns}; may be repeated
    #[arg(long, value_name = "PATH")]
    patterns: Vec<String>,
    /// A file or a folder for {traffic}, whose size gives a throughput; may be repeated
    #[arg(long, value_name = "PATH")]
    traffic: Vec<String>,
    /// The program's name in results [default: its file's]
    #[arg(long)]
    name: Option<String>,
    /// The exit statuses that mean success [default: 0]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    exit_status: Vec<u8>,
    /// A line that the output must have
    #[arg(long, value_name = "TEXT")]
    expect: Option<String>,
    /// Every trial must print what the first values do
    #[arg(long)]
    same_output: bool,
    /// Time only what follows the first line with this text
    #[arg(long, value_name = "TEXT")]
    starts_at: Option<String>,
}

impl Flags {
    pub fn ask_for_a_run(&self) -> bool {
        self.repeats.is_some() || !self.set.is_empty()
    }
}

/// Numbers if all are spelt as such, so that they make an axis. Otherwise the program gets the very words.
fn typed(Values(values): Values) -> Values {
    let number = |value: &Value| {
        let read = serde_json::from_str::<Value>(&value.to_string()).ok();
        read.filter(|read| {
            matches!(read, Value::Integer(_) | Value::Number(_))
                && read.to_string() == value.to_string()
        })
    };
    Values(
        values
            .iter()
            .map(number)
            .collect::<Option<_>>()
            .unwrap_or(values),
    )
}

/// The experiment, with paths from the present folder.
fn experiment(args: &Args) -> anyhow::Result<Experiment> {
    let flags = &args.grid;
    let words = args
        .command
        .iter()
        .map(|word| word.to_str().map(String::from));
    let words: Vec<_> = words
        .collect::<Option<_>>()
        .ok_or_else(|| usage("the command of a run must be valid UTF-8"))?;
    let file_name = Path::new(&words[0])
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let name = flags
        .name
        .clone()
        .unwrap_or(file_name.replace(['{', '}'], ""));
    let mut experiment = Experiment {
        name: name.clone(),
        job: command::NAME.into(),
        ..Experiment::default()
    };
    let mut own = Own {
        exit_status: flags.exit_status.clone(),
        expect: flags.expect.clone().map(Value::Text),
        same_output_as: flags.same_output.then(|| name.clone()),
        starts_at: flags.starts_at.clone(),
        name,
        ..Own::default()
    };
    for (name, values) in settings(&flags.set)? {
        let is_named = words.iter().any(|word| command::mentions(word, &name));
        match !is_named && parameters::names().any(|ours| same_name(ours, &name)) {
            true => experiment.set.insert(name, values),
            false => own.parameters.insert(name, typed(values)),
        };
    }
    own.command = words;
    let or_none = |sources: &[String]| {
        if sources.is_empty() {
            vec![String::new()]
        } else {
            sources.into()
        }
    };
    experiment.patterns = or_none(&flags.patterns)
        .iter()
        .map(PatternSpec::new)
        .collect();
    experiment.traffic = or_none(&flags.traffic)
        .iter()
        .map(TrafficSpec::new)
        .collect();
    experiment.own.push(own);
    experiment.repeats = flags.repeats.unwrap_or(experiment.repeats);
    Ok(experiment)
}

/// A file that `run`, `search` and `fleet` take from any folder.
fn file(mut experiment: Experiment) -> anyhow::Result<String> {
    for path in experiment.paths() {
        *path = std::path::absolute(&path)?.to_string_lossy().into();
    }
    let defaults = toml::Table::try_from(Experiment::default())?;
    let mut table = toml::Table::try_from(&experiment)?;
    table.retain(|key, value| defaults.get(key) != Some(value));
    for (key, is_empty) in [
        ("patterns", experiment.patterns[0].source.is_empty()),
        ("traffic", experiment.traffic[0].source.is_empty()),
    ] {
        if is_empty {
            table.remove(key);
        }
    }
    table.insert(
        "own".into(),
        vec![experiment.own[0].for_any_folder()?].into(),
    );
    Ok(toml::to_string(&table)?)
}

pub fn run(args: &Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let mut experiment = experiment(args)?;
    args.method.apply(&args.sensors, &mut experiment)?;
    let text = file(experiment.clone())?;
    experiment::complete(&mut experiment, Path::new(""), registry)
        .map_err(|complaint| usage(complaint.message))?;
    let job = registry.used_by(&experiment)?;
    experiment.prepare_pacing(&job)?;
    let place = args.method.place(&args.sensors);
    let sweep = Sweep::of(&experiment, &job, &place, None)?;
    let destination = Destination::claim(&args.method, None)?;
    let mut runner = Runner::start(experiment, job, place)?.with_data(sweep.inputs())?;
    if args.method.dry_run {
        let stages = sweep.stages(&runner)?;
        return dry_run(&mut runner, &stages, &mut stdout()).map(|()| ExitCode::SUCCESS);
    }
    let ended = destination.measure(runner, sweep.kind(), |session| sweep.measure(session))?;
    let mut files = Outputs::open(&ended.run.dir, "measure", args.method.force);
    files.write("experiment.toml", &text)?;
    crate::commands::warn(files.finish()?);
    show(&ended.run);
    Ok(ended.status)
}
