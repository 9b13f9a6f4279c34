//! An entry of an experiment's `own`, as a whole program.

use wattmatch_core::{Metric, Unit, same_name, unknown};
use wattmatch_engines::{AnyEngine, EngineInfo};

use super::metrics::Reader;
use super::template::{INPUTS, SCRATCH, mentions};
use crate::fault::Complaint;
use crate::jobs::{Engine, Own};

pub const USER_MS: Metric = Metric::lower("user_ms", "User time", Unit::Milliseconds);
pub const SYSTEM_MS: Metric = Metric::lower("system_ms", "System time", Unit::Milliseconds);
pub const START_UP_MS: Metric = Metric::lower("start_up_ms", "Start-up time", Unit::Milliseconds);
pub const LEFT_RUNNING: Metric = Metric::plain("left_running", "Processes left running");

#[derive(Clone)]
pub struct Program {
    pub own: Own,
    pub info: EngineInfo,
    /// One for each of `own.metrics`.
    pub readers: Vec<Reader>,
    /// The programs that it is checked against. Those have no peers of their own.
    pub peers: Vec<Program>,
}

impl AnyEngine for Program {
    fn info(&self) -> EngineInfo {
        self.info.clone()
    }
}

pub fn engine(own: &Own, all: &[Own]) -> Result<Engine, Complaint> {
    let mut program = Program::new(own, all)?;
    let of_metrics = own
        .metrics
        .iter()
        .filter_map(|metric| Some((metric.same_as.as_ref()?, Some(&metric.name))));
    for (name, metric) in own
        .same_output_as
        .iter()
        .map(|name| (name, None))
        .chain(of_metrics)
    {
        let complain =
            |message| Complaint::new(&[metric.map_or("same_output_as", |_| "metrics")], message);
        let peer = all.iter().find(|other| same_name(&other.name, name));
        let peer = peer.ok_or_else(|| {
            complain(unknown(
                "program",
                name,
                all.iter().map(|other| other.name.as_str()),
            ))
        })?;
        if let Some(metric) =
            metric.filter(|metric| peer.metrics.iter().all(|theirs| theirs.name != **metric))
        {
            return Err(complain(format!(
                "{} has no metric `{metric}`; declare it there too",
                peer.name
            )));
        }
        // A fault of the peer's own is reported at its own entry.
        program.peers.extend(Program::new(peer, all));
    }
    let checked = program.checked();
    let mut engine = Engine::new(program);
    engine.checked = checked;
    Ok(engine)
}

impl Program {
    fn new(own: &Own, all: &[Own]) -> Result<Self, Complaint> {
        if own.kernel.is_some() {
            return Err(Complaint::new(
                &["kernel"],
                "the command job takes a `command`, and no kernel",
            ));
        }
        for (key, text) in [
            ("starts_at", own.starts_at.clone()),
            ("expect", own.expect.as_ref().map(ToString::to_string)),
        ] {
            if text.is_some_and(|text| text.trim().is_empty()) {
                return Err(Complaint::new(
                    &[key],
                    format!("`{key}` is empty; give a text, or leave it out"),
                ));
            }
        }
        let of_job = [USER_MS, SYSTEM_MS, START_UP_MS, LEFT_RUNNING];
        let mut names = own
            .parameters
            .keys()
            .chain(own.metrics.iter().map(|metric| &metric.name));
        if let Some(name) = names
            .find(|name| *name == SCRATCH || of_job.iter().any(|ours| same_name(&ours.name, name)))
        {
            return Err(Complaint::new(
                &[],
                format!("the job has its own `{name}`; choose another name"),
            ));
        }
        let reader = |(place, metric): (usize, _)| {
            Reader::new(metric)
                .map_err(|message| Complaint::new(&["metrics", &place.to_string()], message))
        };
        let mut metrics = own.declared_metrics(all)?;
        metrics.extend(
            of_job
                .into_iter()
                .filter(|metric| *metric != START_UP_MS || own.starts_at.is_some()),
        );
        let this = Self {
            own: own.clone(),
            info: EngineInfo {
                name: own.name.clone(),
                summary: format!("the program `{}`", own.command.join(" ")),
                parameters: own.declared_parameters(),
                uses_device: own.gpu,
                metrics,
            },
            readers: own
                .metrics
                .iter()
                .enumerate()
                .map(reader)
                .collect::<Result<_, _>>()?,
            peers: Vec::new(),
        };
        if let Some(name) = own.parameters.keys().find(|name| !this.mentions(name)) {
            return Err(Complaint::new(
                &["parameters", name],
                format!("`{name}` would have no effect; put `{{{name}}}` in the command"),
            ));
        }
        Ok(this)
    }

    /// Whether any of its commands, its environment or its files has `{name}`.
    pub fn mentions(&self, name: &str) -> bool {
        let own = &self.own;
        let words = own.command.iter().chain(own.hooks().into_iter().flatten());
        let files = own.metrics.iter().filter_map(|metric| metric.file.as_ref());
        words.chain(files).any(|word| mentions(word, name))
            || own
                .env
                .values()
                .any(|value| mentions(&value.to_string(), name))
    }

    /// The first input that it names and lacks.
    pub fn lacks(&self, sources: [&String; 2]) -> Option<&'static str> {
        INPUTS
            .into_iter()
            .zip(sources)
            .find(|(name, source)| source.is_empty() && self.mentions(name))
            .map(|(name, _)| name)
    }

    pub fn peer(&self, name: &str) -> &Self {
        self.peers
            .iter()
            .find(|peer| same_name(&peer.own.name, name))
            .expect("its peers have been found")
    }

    pub fn exit_statuses(&self) -> &[u8] {
        if self.own.exit_status.is_empty() {
            &[0]
        } else {
            &self.own.exit_status
        }
    }

    fn checked(&self) -> String {
        let own = &self.own;
        let whose = |name: &String| match same_name(name, &own.name) {
            true => "at its default parameters".into(),
            false => name.clone(),
        };
        let statuses = Vec::from_iter(self.exit_statuses().iter().map(u8::to_string));
        let mut checks = vec![format!("the exit status is {}", statuses.join(" or "))];
        checks.extend(
            own.expect
                .as_ref()
                .map(|text| format!("the output has {:?}", text.to_string())),
        );
        checks.extend(
            own.same_output_as
                .as_ref()
                .map(|name| format!("the same output as {}", whose(name))),
        );
        checks.extend(own.metrics.iter().filter_map(|metric| {
            Some(format!(
                "the same {} as {}",
                metric.name,
                whose(metric.same_as.as_ref()?)
            ))
        }));
        if checks.len() == 1 {
            format!("only that {}", checks[0])
        } else {
            checks.join("; ")
        }
    }
}
