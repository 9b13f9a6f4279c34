//! What a run works with: its worker, sensors and builds.

use std::collections::HashMap;

use wattmatch_engines::EngineInfo;
use wattmatch_results::{self as results, Coverage};

use super::build::Build;
use super::clock::{Clock, SystemClock};
use super::cooling::Cooling;
use super::disturbance::Retakes;
use super::sensors::Sensors;
use super::{Executor, Place};
use crate::experiment::Experiment;
use crate::jobs::{Description, Inputs, Job, Schedule};
use crate::plan::Trial;
use crate::worker::{ChildWorker, Worker, available_memory};

/// The start of a warning that a later run with a device takes back.
pub(super) const NO_DEVICE: &str = "the GPU engines cannot run";

pub struct Runner {
    pub experiment: Experiment,
    /// The job, with the engines that the experiment names.
    pub job: Job,
    pub executor: Executor,
    pub sensors: Sensors,
    pub(super) cooling: Cooling,
    pub(super) clock: Box<dyn Clock>,
    /// The bytes that the worker may use.
    pub(super) memory: u64,
    pub(super) warnings: Vec<String>,
    /// By engine.
    pub(super) builds: HashMap<String, Build>,
    pub(super) retakes: Retakes,
    /// For each trial that has had a new worker, whether that was quick enough to do every time.
    pub(super) loads_quickly: HashMap<String, bool>,
    /// Whether a round has begun since idle power was measured.
    pub(super) idle_is_due: bool,
    /// Whether the device may be open, or only just closed.
    pub(super) device_is_awake: bool,
}

impl Runner {
    /// Finds the device and starts the sensors. Ctrl-C is an error from here on.
    pub fn start(experiment: Experiment, job: Job, place: Place) -> anyhow::Result<Self> {
        crate::interrupt::catch()?;
        let memory = experiment.memory_limit.map_or_else(available_memory, Ok)?;
        let worker = ChildWorker::boxed(job.name, &experiment.own, memory);
        Self::new(
            experiment,
            job,
            place,
            worker,
            Box::new(SystemClock),
            memory,
        )
    }

    pub(super) fn new(
        experiment: Experiment,
        job: Job,
        place: Place,
        worker: Box<dyn Worker>,
        clock: Box<dyn Clock>,
        memory: u64,
    ) -> anyhow::Result<Self> {
        let engines = job.infos();
        let executor = Executor::new(worker, place, &engines, experiment.device.as_deref())?;
        let mut warnings = Vec::new();
        match &executor.device {
            Ok(device) if !device.gpu => warnings.push(format!(
                "the OpenCL device is {}: its times say nothing about a GPU",
                device.label()
            )),
            Err(reason) if engines.iter().any(|engine| engine.uses_device) => {
                warnings.push(format!("{NO_DEVICE}: {reason}"));
            }
            _ => {}
        }
        let sensors = Sensors::start(&experiment, &executor)?;
        warnings.extend(sensors.sampler.problems());
        let build = |engine: &crate::jobs::Engine| {
            Ok((engine.info.name.clone(), Build::of(&engine.origin)?))
        };
        Ok(Self {
            builds: job
                .engines
                .iter()
                .map(build)
                .collect::<anyhow::Result<_>>()?,
            retakes: Retakes::up_to(experiment.retakes),
            loads_quickly: HashMap::new(),
            idle_is_due: true,
            cooling: Cooling::to(experiment.cool_to_c.or(executor.place.host.cool_to_c)),
            device_is_awake: false,
            experiment,
            job,
            executor,
            sensors,
            clock,
            memory,
            warnings,
        })
    }

    /// Reads all inputs through, so that bad ones are named before anything is measured.
    pub fn with_data(mut self, inputs: Vec<Inputs>) -> anyhow::Result<Self> {
        for inputs in inputs {
            let description = self.executor.add_data(inputs)?;
            self.warnings.extend(description.warnings.iter().cloned());
        }
        Ok(self)
    }

    pub fn place(&self) -> &Place {
        &self.executor.place
    }

    pub(super) fn description(&self, trial: &Trial) -> &Description {
        &self.executor.data[trial.data].description
    }

    pub fn coverage(&self, engine: &EngineInfo) -> Coverage {
        self.sensors.coverage(self.uses_gpu(engine))
    }

    pub(super) fn uses_gpu(&self, engine: &EngineInfo) -> bool {
        engine.uses_device && self.executor.gpu().is_some()
    }

    /// Whether a run is to begin with a step test.
    pub(super) fn needs_step_test(&self) -> bool {
        let uses_gpu = self.executor.gpu().is_some();
        self.experiment.energy
            && self.experiment.step_test
            && self.sensors.sampler.needs_step_test(uses_gpu)
    }

    pub(super) fn step_test(&mut self) -> anyhow::Result<()> {
        let gpu = self.executor.gpu().cloned();
        crate::power::step_test(
            &mut self.sensors.sampler,
            &mut *self.executor.worker,
            gpu.as_ref(),
        )?;
        self.device_is_awake = gpu.is_some();
        self.warnings.extend(self.sensors.sampler.problems());
        Ok(())
    }

    pub(super) fn schedule(&self, engine: &EngineInfo, pause_s: f64) -> Schedule {
        let needs = self.sensors.resolution(self.uses_gpu(engine));
        Schedule {
            warmup: self.experiment.warmup,
            lead_s: needs.map_or(0.0, |needs| needs.lag_s),
            window_s: needs
                .map_or(0.0, |needs| needs.window_s)
                .max(self.experiment.min_time_s),
            passes: 1,
            pause_s: self.sensors.pause_s(pause_s),
        }
    }

    /// The key columns of a trial's rows.
    pub fn key(&self, trial: &Trial) -> results::Trial {
        let Description {
            patterns, traffic, ..
        } = self.description(trial);
        let mut key = results::Trial {
            trial_id: String::new(),
            machine: self.place().machine.clone(),
            job: self.experiment.job.clone(),
            engine: trial.engine().name.clone(),
            patterns: patterns.name.clone(),
            traffic: traffic.name.clone(),
            view: traffic.view.clone().unwrap_or_default(),
            device: self
                .executor
                .device_of(trial.engine())
                .map(|device| wattmatch_core::plain_name(&device.label()))
                .unwrap_or_default(),
            untuned: trial.untuned(),
            parameters: trial
                .config()
                .iter()
                .map(|(name, value)| (name.into(), value.to_string()))
                .collect(),
        };
        let data = (
            &key.patterns,
            &patterns.sha256,
            &key.traffic,
            &traffic.sha256,
            &key.view,
        );
        // The letter keeps a spreadsheet from reading the id as a number.
        key.trial_id = format!(
            "t{}",
            &crate::digest::of(&(&key.job, &key.engine, &key.parameters, data, &key.device))[..15]
        );
        key
    }
}
