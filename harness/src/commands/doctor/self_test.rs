//! `doctor --self-test`: whether this machine gives right answers, and energy that can be trusted.

use std::time::Instant;

use indexmap::IndexMap;
use serde::Serialize;
use wattmatch_datasets::{PatternSpec, TrafficSpec};
use wattmatch_engines::metrics::WORKGROUP_USED;
use wattmatch_engines::{DeviceInfo, EngineInfo, Kind, Parameter};
use wattmatch_power::Sampler;
use wattmatch_results::Status;

use super::Section;
use super::sensors::step_response;
use crate::experiment::Experiment;
use crate::jobs::{Failure, Schedule};
use crate::plan::Trial;
use crate::runner::{Executor, Place};
use crate::worker::Worker;
use crate::{Registry, interrupt, power};

/// No variant is begun after this long, and none may take longer than the second figure.
const BUDGET_S: f64 = 265.0;
const TIMEOUT_S: f64 = 30.0;
/// A variant gets the first of these that it supports. The second is for tables that must fit a
/// small memory, and the third for engines of automata.
const DATA: [(&str, &str); 3] = [
    ("synthetic:rules,count=300", "synthetic:http,size=300kB"),
    ("synthetic:rules,count=2", "synthetic:http,size=300kB"),
    (
        "synthetic:motomata,count=20",
        "synthetic:records,size=300kB",
    ),
];
/// These change no kernel, so they are tried one at a time and not in every combination.
const HOST_SIDE: [&str; 2] = ["overlap", "map_memory"];

type Variant = IndexMap<String, String>;

#[derive(Serialize)]
pub struct SelfTest {
    #[serde(flatten)]
    pub section: Section,
    pub passed: bool,
    pub verdict: String,
    /// What was shown to work, and what could not be tried.
    #[serde(skip)]
    findings: Vec<String>,
    #[serde(skip)]
    began: Instant,
}

impl SelfTest {
    pub fn begin() -> Self {
        Self {
            section: Section::default(),
            passed: false,
            verdict: String::new(),
            findings: Vec::new(),
            began: Instant::now(),
        }
    }

    /// Makes the step test anew, whatever is remembered.
    pub fn sensors(
        &mut self,
        sampler: &mut Sampler,
        worker: &mut (dyn Worker + 'static),
        gpu: Option<&DeviceInfo>,
    ) -> anyhow::Result<()> {
        if sampler.view(gpu.is_some()).resolution().is_none() {
            self.findings
                .push("there is no power sensor, so runs measure time alone".into());
            return Ok(());
        }
        let known = sampler.problems().len();
        if let Err(error) = power::step_test(sampler, worker, gpu) {
            interrupt::check()?;
            self.section.problems.push(format!("{error:#}"));
        }
        self.section
            .problems
            .extend(sampler.problems().split_off(known));
        for sensor in sampler.sensors() {
            let response = step_response(&sensor);
            self.section
                .found
                .extend(response.map(|text| format!("{}: {text}", sensor.name)));
        }
        let follows = |sensor: &wattmatch_power::SensorInfo| {
            sensor
                .step_test
                .as_ref()
                .is_some_and(|test| test.response.is_some())
        };
        self.findings
            .push(match sampler.sensors().iter().any(follows) {
                true => "the sensors follow a load".into(),
                false => "no sensor shows a load".into(),
            });
        Ok(())
    }

    /// Runs every variant of every engine that uses a device, and checks its answer.
    pub fn kernels(
        &mut self,
        registry: &Registry,
        worker: Box<dyn Worker>,
        device: Option<&DeviceInfo>,
    ) -> anyhow::Result<()> {
        let Some(device) = device else {
            self.findings
                .push("there is no OpenCL device, so no kernel was tried".into());
            return Ok(());
        };
        let mut engines = registry.matching().infos();
        engines.retain(|engine| engine.uses_device);
        let index = device.index.to_string();
        let mut executor = Executor::new(worker, Place::here(None, None), &engines, Some(&index))?;
        for (patterns, traffic) in DATA {
            let data = Experiment {
                patterns: vec![PatternSpec::new(patterns)],
                traffic: vec![TrafficSpec::new(traffic)],
                ..Experiment::default()
            };
            executor.add_data(data.inputs().swap_remove(0))?;
        }
        let mut right = 0;
        for engine in &engines {
            right += self.engine(&mut executor, engine)?;
        }
        self.findings.push(format!(
            "{right} kernel variants give the right answer on {}",
            device.label()
        ));
        Ok(())
    }

    /// Returns the number of right answers.
    fn engine(&mut self, executor: &mut Executor, engine: &EngineInfo) -> anyhow::Result<usize> {
        let variants = variants(engine);
        let (mut right, mut skipped) = (0, 0);
        let (mut refusals, mut limit) = (Vec::new(), None::<f64>);
        for variant in &variants {
            if self.began.elapsed().as_secs_f64() > BUDGET_S {
                skipped += 1;
                continue;
            }
            let settings = variant
                .iter()
                .map(|(name, value)| format!(" --set {name}={value}"));
            let name = format!("{}{}", engine.name, String::from_iter(settings));
            match attempt(executor, engine, variant)? {
                Ok(lowered_to) => {
                    right += 1;
                    limit = limit.into_iter().chain(lowered_to).reduce(f64::min);
                }
                Err(Failure::Trial(Status::Unsupported, reason)) => {
                    refusals.push(format!("  {name} is unsupported: {reason}"))
                }
                Err(Failure::Trial(status, reason)) => self
                    .section
                    .problems
                    .push(format!("{name}: {status}: {reason}")),
                Err(Failure::Input(reason)) => {
                    self.section.problems.push(format!("{name}: {reason}"))
                }
            }
        }
        let limit = limit.map(|limit| format!("; the driver holds a kernel to {limit} work-items"));
        let Section { found, problems } = &mut self.section;
        found.push(format!(
            "{}: {right} of {} variants are right{}",
            engine.name,
            variants.len(),
            limit.unwrap_or_default()
        ));
        if refusals.len() == variants.len() {
            problems.push(format!("{} cannot run on this device at all", engine.name));
        }
        found.extend(refusals);
        if skipped > 0 {
            problems.push(format!("{}: time ran out before {skipped} variants; try again, as a driver may have kept what it compiled", engine.name));
        }
        Ok(right)
    }

    pub fn conclude(&mut self) {
        let seconds = self.began.elapsed().as_secs_f64();
        self.passed = self.section.problems.is_empty();
        self.verdict = match self.passed {
            true => format!("The self-test passed in {seconds:.0} s: {}.", self.findings.join("; ")),
            false => "The self-test failed: see its lines marked with !. `wattmatch doctor --bundle FILE` packs what a bug report needs.".into(),
        };
    }
}

/// Runs a variant. If it is right, gives the work-group size that the driver lowered it to, if any.
fn attempt(
    executor: &mut Executor,
    engine: &EngineInfo,
    variant: &Variant,
) -> anyhow::Result<Result<Option<f64>, Failure>> {
    let mut refusal = None;
    for data in 0..DATA.len() {
        let trial = Trial::single(engine, variant, &executor.place.host, data)?;
        let cpus = executor.cpus(&trial).map_err(anyhow::Error::msg)?;
        executor.find_reference(&trial)?;
        // The second pass finds whatever the first has left behind.
        let schedule = Schedule {
            passes: 2,
            ..Schedule::default()
        };
        let outcome = executor.execute(&trial, &cpus, schedule, Some(TIMEOUT_S))?;
        if let Err(failure @ Failure::Trial(Status::Unsupported, _)) = outcome {
            refusal.get_or_insert(failure);
            continue;
        }
        let wanted = trial
            .config()
            .get("workgroup")
            .and_then(|value| value.to_string().parse::<f64>().ok());
        return Ok(outcome.map(|sampled| {
            let used = sampled
                .outcome
                .metrics
                .iter()
                .find(|(metric, _)| metric.name == WORKGROUP_USED.name);
            used.map(|&(_, used)| used)
                .filter(|&used| Some(used) < wanted)
        }));
    }
    Ok(Err(refusal.expect("there is data")))
}

/// Every combination of the choices that shape a kernel, and each other parameter at its extremes.
fn variants(engine: &EngineInfo) -> Vec<Variant> {
    let mut combined = vec![Variant::new()];
    let mut single = Vec::new();
    for Parameter {
        name,
        kind,
        default,
        candidates,
        ..
    } in &engine.parameters
    {
        let mut values = match kind {
            Kind::Bool => vec!["false".into(), "true".into()],
            Kind::Choice(choices) => choices.clone(),
            // This makes the input several chunks.
            Kind::Megabytes { .. } => vec!["0.07".into()],
            _ => Vec::from_iter(
                candidates
                    .first()
                    .into_iter()
                    .chain(candidates.last())
                    .map(ToString::to_string),
            ),
        };
        values.dedup();
        values.retain(|value| *value != default.to_string());
        let with = |variant: &Variant, value: &String| {
            let mut variant = variant.clone();
            variant.insert(name.clone(), value.clone());
            variant
        };
        if matches!(kind, Kind::Bool | Kind::Choice(_)) && !HOST_SIDE.contains(&name.as_str()) {
            let more = values
                .iter()
                .flat_map(|value| combined.iter().map(|variant| with(variant, value)));
            combined.extend(Vec::from_iter(more));
        } else {
            single.extend(values.iter().map(|value| with(&Variant::new(), value)));
        }
    }
    [combined, single].concat()
}
