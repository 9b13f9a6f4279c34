//! What a run works with: its worker, sensors and builds.

use std::collections::HashMap;

use wattmatch_engines::EngineInfo;
use wattmatch_power::{Controls, Host};
use wattmatch_results::{self as results, Coverage};

use super::build::Build;
use super::clock::{Clock, SystemClock};
use super::cooling::Cooling;
use super::disturbance::Retakes;
use super::sensors::{Idle, Sensors};
use super::{Executor, Place};
use crate::experiment::Experiment;
use crate::jobs::{Description, Inputs, Job, Schedule};
use crate::parameters;
use crate::plan::Trial;
use crate::worker::{ChildWorker, Worker, available_memory};

/// The start of a warning that a later run with a device takes back.
pub(super) const NO_DEVICE: &str = "the GPU engines cannot run";

/// The time in which a governor finds the clock for a load.
const GOVERNOR_S: f64 = 0.1;

pub struct Runner {
    pub experiment: Experiment,
    /// The job, with the engines that the experiment names.
    pub job: Job,
    pub executor: Executor,
    pub sensors: Sensors,
    pub(super) controls: Controls,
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
    /// The idle power that this round has measured, by the machine's settings.
    pub(super) idles: HashMap<String, Idle>,
    /// Whether the device may be open, or only just closed.
    pub(super) device_is_awake: bool,
}

impl Runner {
    /// Finds the device and starts the sensors. Ctrl-C is an error from here on.
    pub fn start(experiment: Experiment, job: Job, mut place: Place) -> anyhow::Result<Self> {
        // A run that this one has waited for may have had other clocks set, or been killed with them.
        wattmatch_power::restore_settings();
        place.host = Host::probe(place.sysfs_root.as_deref());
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
        let mut this = Self {
            builds: job
                .engines
                .iter()
                .map(build)
                .collect::<anyhow::Result<_>>()?,
            retakes: Retakes::up_to(experiment.retakes),
            loads_quickly: HashMap::new(),
            idles: HashMap::new(),
            controls: Controls::new(&Sensors::options(&experiment, &executor)?),
            cooling: Cooling::to(experiment.cool_to_c.or(executor.place.host.cool_to_c)),
            device_is_awake: false,
            experiment,
            job,
            executor,
            sensors,
            clock,
            memory,
            warnings,
        };
        this.expand_all()?;
        Ok(this)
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

    pub(super) fn schedule(&self, trial: &Trial, pause_s: f64) -> Schedule {
        let engine = trial.engine();
        let needs = self.sensors.resolution(self.uses_gpu(engine));
        let config = trial.config();
        let pace = parameters::pace(engine, &config, self.experiment.seed);
        let sets_clocks = !parameters::controls(engine, &config).is_empty();
        let windows = [
            needs.map(|needs| needs.window_s),
            pace.map(|pace| pace.window_s()),
            sets_clocks.then_some(super::controls::WINDOW_S),
        ];
        let leads = [
            needs.map(|needs| needs.lag_s),
            (pace.is_some() || sets_clocks).then_some(GOVERNOR_S),
        ];
        Schedule {
            warmup: self.experiment.warmup,
            lead_s: leads.into_iter().flatten().fold(0.0, f64::max),
            window_s: windows
                .into_iter()
                .flatten()
                .fold(self.experiment.min_time_s, f64::max),
            passes: 1,
            pause_s: self.sensors.pause_s(pause_s),
            pace,
            quiet_s: needs
                .filter(|_| self.job.engine(&engine.name).origin.is_program())
                .map(|_| crate::power::isolating_pause_s(&self.sensors.sampler)),
            deadline: None,
        }
    }

    /// The key columns of a trial's rows.
    pub fn key(&self, trial: &Trial) -> results::Trial {
        let Description {
            patterns, traffic, ..
        } = self.description(trial);
        let mut key = results::Trial {
            sizes: Default::default(),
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
            paced: parameters::rate(trial.engine(), &trial.config()).is_some(),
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
