//! Flags that mean the same in every command, and how they change an experiment.

use std::path::PathBuf;

use wattmatch_datasets::{PatternFormat, PatternSpec, Select, TrafficSpec, View};
use wattmatch_engines::{EngineInfo, Value};
use wattmatch_power::{Gpu, Meter, Options};

use crate::Registry;
use crate::experiment::{
    self, EngineEntry, Experiment, Settings, Shorthand, canonical_settings, check_limits,
    check_patterns, find_engine, parse_share,
};
use crate::fault::usage;
use crate::runner::Place;
use crate::studies;

/// What to run, and on what.
#[derive(clap::Args, Default, PartialEq)]
pub struct WorkFlags {
    /// An engine from `wattmatch list`; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub engine: Vec<String>,
    /// A pattern list, rules, an archive, a folder, a .regex, .anml or .ap file, or `synthetic:rules`; may be repeated
    #[arg(long, value_name = "SOURCE")]
    pub patterns: Vec<String>,
    /// A capture, raw file, folder, `synthetic:http` or `synthetic:random`; may be repeated
    #[arg(long, value_name = "SOURCE")]
    pub traffic: Vec<String>,
    /// Values of a parameter; may be repeated
    #[arg(long, value_name = "NAME=V[,V...]")]
    pub set: Vec<String>,
    /// raw, payload, packets, streams or records [default: packets for captures, else raw]
    #[arg(long)]
    pub view: Option<View>,
    /// The CSV columns that the records view takes, by name or number [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub columns: Vec<String>,
    /// Repeat shorter traffic up to this size, such as 256MB
    #[arg(long, value_name = "SIZE", value_parser = wattmatch_core::parse_size)]
    pub min_bytes: Option<u64>,
    /// Cut the traffic into packets of this many bytes
    #[arg(long, value_name = "N")]
    pub packet_bytes: Option<usize>,
    /// What the pattern files hold: list, words, rules, regex, anml or rapid [default: what they look like]
    #[arg(long, value_name = "FORMAT")]
    pub pattern_format: Option<PatternFormat>,
    /// Leave out the expressions whose DFA is too large, so that every engine takes the set
    #[arg(long)]
    pub common_subset: bool,
    /// What to take from each rule: its fast pattern, all contents, or its pcre [default: fast]
    #[arg(long)]
    pub select: Option<Select>,
    /// The TOML or JSON file of a RAPID network's arguments [default: one beside it, of its name]
    #[arg(long, value_name = "FILE")]
    pub arguments: Option<String>,
    /// Stop at a bad rule, and do not skip it
    #[arg(long)]
    pub strict: bool,
    /// The OpenCL device: an index, part of a name, gpu or cpu [default: the largest GPU, a discrete one first]
    #[arg(long)]
    pub device: Option<String>,
    /// Samples of each trial; for `scan`, passes
    #[arg(long, value_name = "N")]
    pub repeats: Option<u32>,
}

/// Where power readings come from.
#[derive(clap::Args)]
#[command(next_help_heading = "Sensors")]
pub struct SensorFlags {
    /// Read sensors under this folder in place of /sys; results are marked as not real
    #[arg(long, value_name = "DIR", value_parser = existing_folder)]
    pub sysfs_root: Option<PathBuf>,
    /// An external power meter; may be repeated
    #[arg(long)]
    pub meter: Vec<Meter>,
    /// The rails that the total adds up [default: those that are known not to overlap]
    #[arg(long, value_name = "RAIL,...", value_delimiter = ',', value_parser = rail_name)]
    pub rails: Vec<String>,
    /// Take the drivers' word for the lag of sensors that have had no step test
    #[arg(long)]
    pub no_step_test: bool,
}

impl SensorFlags {
    /// For a command that has no experiment.
    pub fn options(&self, gpu: Gpu) -> anyhow::Result<Options> {
        Ok(Options {
            sysfs_root: self.sysfs_root.clone(),
            gpu,
            meters: self.meter.clone(),
            rails: self.rails.clone(),
            launcher: crate::process::keeper::launcher(&[])?,
            ..Options::default()
        })
    }
}

/// How samples are taken, and where they go.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Measuring")]
pub struct MethodFlags {
    /// The run folder; a run that is there resumes, or grows [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print the number of trials, the hours and the memory, and measure nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Keep the records, and draw nothing; `wattmatch report` can do that later
    #[arg(long)]
    pub no_report: bool,
    /// Replace files that were edited, or that this command did not write
    #[arg(long)]
    pub force: bool,
    /// How often a sample is taken again while other work disturbs it [default: 2]
    #[arg(long, value_name = "N")]
    retakes: Option<u32>,
    /// Repeat until the 95 % interval is within this share of the mean, such as 2%
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    precision: Option<f64>,
    /// With --precision: the most seconds of timed passes for each trial [default: 60]
    #[arg(long, value_name = "SECONDS")]
    time_budget: Option<f64>,
    /// Untimed passes before each sample [default: 1]
    #[arg(long, value_name = "N")]
    warmup: Option<u32>,
    /// The least time of timed passes in a sample [default: 0.1]
    #[arg(long, value_name = "SECONDS")]
    min_time: Option<f64>,
    /// Idle around each phase, so that short phases get an energy
    #[arg(long, value_name = "SECONDS")]
    pub pause: Option<f64>,
    /// Wait for this temperature before each sample
    #[arg(long, value_name = "CELSIUS")]
    cool_to: Option<f64>,
    /// The time that a sample may take [default: grows with the input]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// The memory that the worker may use, such as 1.5GB [default: what is available]
    #[arg(long, value_name = "SIZE", value_parser = wattmatch_core::parse_size)]
    memory_limit: Option<u64>,
    /// Measure time alone, which is much quicker where sensors are slow
    #[arg(long)]
    no_energy: bool,
    /// Seeds the order of trials and the random search [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The value of the `machine` column [default: the host name]
    #[arg(long, value_name = "NAME", value_parser = machine_name)]
    pub machine: Option<String>,
}

impl WorkFlags {
    /// The named experiment with these flags applied. With no name: what `--engine` names, or `quick`.
    pub fn experiment(
        &self,
        name: Option<&str>,
        registry: &Registry,
    ) -> anyhow::Result<Experiment> {
        let mut experiment = match name {
            None if !self.engine.is_empty() => {
                let mut experiment = Experiment {
                    name: self.engine.join(", "),
                    ..Experiment::default()
                };
                let job = registry.job_of(&self.engine[0]);
                experiment.adopt(job.unwrap_or(registry.matching()));
                experiment
            }
            name => experiment::load(name.unwrap_or("quick"), registry)?,
        };
        let job = registry.job_for(&experiment)?;
        job.workload.map_err(usage)?;
        self.choose_engines(&mut experiment, &job.infos())?;
        let used = registry.used_by(&experiment)?.infos();
        let settings = canonical_settings(&self.settings()?, &Vec::from_iter(&used))
            .map_err(|complaint| usage(format!("--set: {}", complaint.message)))?;
        for (name, values) in settings {
            for entry in &mut experiment.engines {
                entry.set.shift_remove(&name);
            }
            experiment.set.insert(name, values);
        }
        if !self.patterns.is_empty() {
            experiment.patterns = self.patterns.iter().map(PatternSpec::new).collect();
        }
        if !self.traffic.is_empty() {
            experiment.traffic = self.traffic.iter().map(TrafficSpec::new).collect();
        }
        for spec in &mut experiment.patterns {
            spec.select = self.select.or(spec.select);
            spec.strict |= self.strict;
            spec.format = self.pattern_format.or(spec.format);
            spec.common_subset |= self.common_subset;
            spec.arguments = self.arguments.clone().or(spec.arguments.take());
        }
        for spec in &mut experiment.traffic {
            spec.view = self.view.or(spec.view);
            if !self.columns.is_empty() {
                spec.columns.clone_from(&self.columns);
            }
            spec.min_bytes = self.min_bytes.or(spec.min_bytes);
            spec.packet_bytes = self.packet_bytes.or(spec.packet_bytes);
        }
        experiment.device = self.device.clone().or(experiment.device);
        experiment.repeats = self.repeats.unwrap_or(experiment.repeats);
        check_patterns(&experiment, &job)
            .and_then(|()| check_limits(&experiment))
            .map_err(|complaint| usage(complaint.message))?;
        Ok(experiment)
    }

    /// What these flags ask of a study.
    pub fn request<'a>(&'a self, flags: &'a studies::Flags) -> studies::Request<'a> {
        let reshapes = self.view.is_some()
            || !self.columns.is_empty()
            || self.min_bytes.is_some()
            || self.packet_bytes.is_some()
            || self.select.is_some();
        studies::Request {
            patterns: &self.patterns,
            traffic: &self.traffic,
            repeats: self.repeats,
            changes_trials: reshapes || !self.set.is_empty(),
            flags,
        }
    }

    pub fn settings(&self) -> anyhow::Result<Settings> {
        settings(&self.set)
    }

    /// `--engine` keeps the experiment's entries for that engine, or adds a plain one.
    fn choose_engines(
        &self,
        experiment: &mut Experiment,
        engines: &[EngineInfo],
    ) -> anyhow::Result<()> {
        let mut chosen = Vec::new();
        for name in &self.engine {
            let name = &find_engine(engines, name)
                .map_err(|message| usage(format!("--engine: {message}")))?
                .name;
            let mut listed = experiment.engines.clone();
            listed.retain(|entry| entry.name == *name);
            if listed.is_empty() {
                listed.push(EngineEntry::from_text(name));
            }
            chosen.extend(listed);
        }
        if !chosen.is_empty() {
            experiment.engines = chosen;
        }
        if experiment.engines.is_empty() {
            return Err(usage(format!(
                "the experiment `{}` names no engine; add `engines = [\"dfc-cpu\"]`, or give --engine",
                experiment.name
            )));
        }
        Ok(())
    }
}

impl MethodFlags {
    pub fn apply(&self, sensors: &SensorFlags, experiment: &mut Experiment) -> anyhow::Result<()> {
        experiment.precision = self.precision.or(experiment.precision);
        experiment.budget_s = self.time_budget.unwrap_or(experiment.budget_s);
        experiment.retakes = self.retakes.unwrap_or(experiment.retakes);
        experiment.warmup = self.warmup.unwrap_or(experiment.warmup);
        experiment.min_time_s = self.min_time.unwrap_or(experiment.min_time_s);
        experiment.pause_s = self.pause.unwrap_or(experiment.pause_s);
        experiment.cool_to_c = self.cool_to.or(experiment.cool_to_c);
        experiment.timeout_s = self.timeout.or(experiment.timeout_s);
        experiment.memory_limit = self.memory_limit.or(experiment.memory_limit);
        experiment.energy &= !self.no_energy;
        experiment.seed = self.seed.unwrap_or(experiment.seed);
        if !sensors.meter.is_empty() {
            experiment.meters.clone_from(&sensors.meter);
        }
        if !sensors.rails.is_empty() {
            experiment.rails.clone_from(&sensors.rails);
        }
        experiment.step_test &= !sensors.no_step_test;
        check_limits(experiment).map_err(|complaint| usage(complaint.message))
    }

    pub fn is_at_most_a_pause(&self) -> bool {
        *self
            == Self {
                pause: self.pause,
                ..Self::default()
            }
    }

    pub fn place(&self, sensors: &SensorFlags) -> Place {
        Place::here(self.machine.clone(), sensors.sysfs_root.clone())
    }
}

/// The values of `--set`, as typed.
pub fn settings(typed: &[String]) -> anyhow::Result<Settings> {
    let mut settings = Settings::new();
    for setting in typed {
        let form = "write NAME=VALUE, or NAME=V1,V2 for several";
        let pair = setting.split_once('=');
        let (name, values) = pair.ok_or_else(|| usage(format!("--set {setting}: {form}")))?;
        let values = values
            .split(',')
            .map(|text| Value::Text(text.trim().into()));
        settings
            .entry(name.trim().into())
            .or_default()
            .0
            .extend(values);
    }
    Ok(settings)
}

pub fn machine_name(text: &str) -> Result<String, &'static str> {
    let name = Some(wattmatch_core::plain_name(text));
    name.filter(|name| !name.is_empty())
        .ok_or("give a name that is not blank")
}

fn rail_name(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned())
        .filter(|name| !name.is_empty())
        .ok_or("give names as `wattmatch doctor` shows them")
}

fn existing_folder(text: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    if path.is_dir() {
        Ok(path)
    } else {
        Err("there is no such folder".into())
    }
}
