//! One sample: a trial's execution, with its energy and conditions.

use anyhow::bail;
use wattmatch_engines::{DeviceInfo, EngineInfo};
use wattmatch_results::{self as results, Coverage, Measured, PhaseRow, Sample, Status};

use super::clock::{Clock, SystemClock};
use super::cooling::Cooling;
use super::sensors::Sensors;
use super::{Executor, Place};
use crate::experiment::Experiment;
use crate::jobs::{Description, Failure, Inputs, Job, Schedule};
use crate::plan::Trial;
use crate::worker::{ChildWorker, Worker, available_memory};

/// How long a GPU gets to fall back to idle power once it is closed. An H100 took up to 2.5 s.
const SETTLING_S: f64 = 3.0;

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
    /// Whether the device may be open, or only just closed.
    device_is_awake: bool,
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
                warnings.push(format!("the GPU engines cannot run: {reason}"));
            }
            _ => {}
        }
        let sensors = Sensors::start(&experiment, &executor)?;
        warnings.extend(sensors.sampler.problems());
        Ok(Self {
            cooling: Cooling::to(experiment.cool_to_c.or(executor.place.host.cool_to_c)),
            // A run starts by measuring a GPU's bandwidth.
            device_is_awake: executor.gpu().is_some(),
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
        self.sensors
            .coverage(engine.uses_device && self.executor.gpu().is_some())
    }

    pub(super) fn schedule(&self, engine: &EngineInfo, pause_s: f64) -> Schedule {
        let is_seen = self.coverage(engine) != Coverage::None;
        let needs = self.sensors.sampler.resolution().filter(|_| is_seen);
        Schedule {
            warmup: self.experiment.warmup,
            lead_s: needs.map_or(0.0, |needs| needs.lag_s),
            window_s: needs
                .map_or(0.0, |needs| needs.window_s)
                .max(self.experiment.min_time_s),
            passes: 1,
            pause_s,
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
                .map(DeviceInfo::label)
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

    /// Takes one sample. The phases' times are on the runner's clock.
    pub(super) fn sample(
        &mut self,
        trial: &Trial,
        repeat: u32,
        pause_s: f64,
    ) -> anyhow::Result<(Sample, Vec<PhaseRow>)> {
        let engine = trial.engine();
        let mut sample = Sample {
            trial: self.key(trial),
            repeat,
            ..Sample::default()
        };
        let failed = |status, reason, sample| {
            Ok((
                Sample {
                    status,
                    reason,
                    ..sample
                },
                Vec::new(),
            ))
        };
        if let Some(reason) = self.executor.lacks_device(engine) {
            return failed(Status::Unsupported, reason.clone(), sample);
        }
        let cpus = match self.executor.cpus(trial) {
            Ok(cpus) => cpus,
            Err(reason) => return failed(Status::Unsupported, reason, sample),
        };
        self.executor.find_reference(trial)?;
        if pause_s > 0.0 {
            // Pauses are there to show every phase, and a worker that kept its data would skip some.
            self.executor.worker.stop();
        }
        self.close_device_unless_used(engine)?;
        self.cool_down()?;
        let schedule = self.schedule(engine, pause_s);
        let sampled =
            match self
                .executor
                .execute(trial, &cpus, schedule, self.experiment.timeout_s)?
            {
                Ok(sampled) => sampled,
                Err(Failure::Input(reason)) => bail!(reason),
                Err(Failure::Trial(status, reason)) => return failed(status, reason, sample),
            };
        let bytes = self.description(trial).traffic.bytes;
        let total_ms = sampled.timings.measured.total_ms.filter(|&ms| ms > 0.0);
        sample.measured = Measured {
            bytes: Some(bytes),
            matches: sampled.outcome.matches,
            throughput_mb_s: total_ms.map(|ms| bytes as f64 / 1e3 / ms),
            energy_coverage: self.coverage(engine),
            peak_memory_mb: sampled.peak_memory_mb,
            ..sampled.timings.measured.clone()
        };
        let phases = self
            .sensors
            .account(&mut sample, &sampled.timings, pause_s, &cpus);
        sample.metrics = self.job.values(engine, &sample.measured, sampled.outcome);
        Ok((sample, phases))
    }

    pub(super) fn cool_down(&mut self) -> anyhow::Result<()> {
        let warning = self.cooling.wait(&self.executor.place.host, &*self.clock)?;
        self.warnings.extend(warning);
        Ok(())
    }

    /// Keeps the device's power and its driver's memory out of an engine that does not use it.
    fn close_device_unless_used(&mut self, engine: &EngineInfo) -> anyhow::Result<()> {
        let was_awake = std::mem::replace(&mut self.device_is_awake, engine.uses_device);
        if was_awake && !engine.uses_device {
            self.executor.worker.stop();
            if self.executor.gpu().is_some() && self.coverage(engine) != Coverage::None {
                self.clock.sleep(SETTLING_S)?;
            }
        }
        Ok(())
    }
}
