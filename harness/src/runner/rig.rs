//! The worker, the device and the sensors, ready to take a sample.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;
use wattmatch_engines::{DeviceInfo, EngineInfo};
use wattmatch_power::{Gpu, Host, Options, Sampler};
use wattmatch_results::{self as results, Coverage, PhaseRow, Sample, Status};

use super::energy::{self, Idle};
use crate::experiment::{Experiment, Own};
use crate::fault::usage;
use crate::interrupt;
use crate::job::{Description, Failure, Inputs, Pace, Task, derive_figures};
use crate::plan::Trial;
use crate::worker::{Request, Sampled, Worker, available_memory};

/// The longest wait for a board to cool. In a warm room it may never get there.
const COOLING_S: f64 = 120.0;

/// How long a GPU gets to fall back to idle power once it is closed. An H100 took up to 2.5 s.
const SETTLING_S: f64 = 3.0;

/// Where a run takes place.
pub struct Place {
    pub machine: String,
    pub sysfs_root: Option<PathBuf>,
    pub host: Host,
}

/// A pair of data sets, and what is known of it.
pub struct Data {
    pub inputs: Inputs,
    pub description: Description,
    reference: Option<serde_json::Value>,
}

pub struct Rig {
    pub experiment: Experiment,
    pub place: Place,
    pub engines: Vec<EngineInfo>,
    pub data: Vec<Data>,
    /// The device, or why the engines that need one cannot run.
    pub device: Result<DeviceInfo, String>,
    pub sampler: Sampler,
    pub worker: Worker,
    pub memory: u64,
    pub idle: Idle,
    pub warnings: Vec<String>,
    allowed_cpus: Vec<usize>,
    /// The lowest temperature reached when cooling timed out, which then serves as the target.
    coolest_c: Option<f64>,
    /// Whether the device may be open, or only just closed.
    device_is_awake: bool,
}

/// The device to use, or why there is none. Only a wrong choice or a hidden Mali is an error.
pub fn choose_device(
    devices: Result<Vec<DeviceInfo>, String>,
    wanted: Option<&str>,
    check_mali: bool,
) -> anyhow::Result<Result<DeviceInfo, String>> {
    let offered = devices.as_deref().unwrap_or_default();
    if check_mali
        && wanted.is_none()
        && let Some(mend) = wattmatch_engines::hidden_mali(offered, "/sys".as_ref())
    {
        bail!(mend);
    }
    match devices {
        Ok(devices) if wanted.is_some() => Ok(Ok(wattmatch_engines::choose_device(
            &devices, wanted,
        )
        .map_err(usage)?)),
        devices => Ok(devices.and_then(|devices| wattmatch_engines::choose_device(&devices, None))),
    }
}

impl Rig {
    /// Finds the device and starts the sensors.
    pub fn new(
        experiment: Experiment,
        engines: Vec<EngineInfo>,
        place: Place,
    ) -> anyhow::Result<Self> {
        interrupt::catch()?;
        let memory = experiment.memory_limit.map_or_else(available_memory, Ok)?;
        let mut worker = Worker::new(&experiment.job, &experiment.own, memory);
        let mut warnings = Vec::new();

        let mut device = Err("no engine of this run uses a device".to_string());
        if engines.iter().any(|engine| engine.uses_device) {
            let listed = worker.request(&Request::Devices, Some(Duration::from_secs(120)))?;
            // A driver that is merely loaded can raise the idle power.
            worker.stop();
            let listed = listed.map_err(|failure| anyhow::Error::from(failure).to_string());
            device = choose_device(
                listed,
                experiment.device.as_deref(),
                cfg!(feature = "opencl") && place.sysfs_root.is_none(),
            )?;
            match &device {
                Ok(device) if !device.gpu => warnings.push(format!(
                    "the OpenCL device is {}: its times say nothing about a GPU",
                    device.label()
                )),
                Ok(_) => {}
                Err(reason) => warnings.push(format!("the GPU engines cannot run: {reason}")),
            }
        }

        let gpu = match &device {
            Ok(device) if device.gpu => Gpu::Card {
                pci_address: device.pci_address.clone(),
                uuid: device.uuid.clone(),
            },
            _ => Gpu::None,
        };
        let options = Options {
            sysfs_root: place.sysfs_root.clone(),
            gpu,
            meters: experiment.meters.clone(),
            ..Options::default()
        };
        let sampler = Sampler::start(&options)?;
        warnings.extend(sampler.problems());
        let allowed_cpus = wattmatch_power::allowed_cpus();
        Ok(Self {
            experiment,
            place,
            engines,
            data: Vec::new(),
            // A run starts by measuring a GPU's bandwidth.
            device_is_awake: device.as_ref().is_ok_and(|device| device.gpu),
            device,
            sampler,
            worker,
            memory,
            idle: Idle::default(),
            warnings,
            allowed_cpus,
            coolest_c: None,
        })
    }

    /// Reads all inputs through, so that bad ones are named before anything is measured.
    pub fn with_data(mut self, inputs: Vec<Inputs>) -> anyhow::Result<Self> {
        for inputs in inputs {
            let description: Description = self.worker.ask(&Request::Describe(inputs.clone()))?;
            self.warnings.extend(description.warnings.iter().cloned());
            self.data.push(Data {
                inputs,
                description,
                reference: None,
            });
        }
        Ok(self)
    }

    pub fn coverage(&self, engine: &EngineInfo) -> Coverage {
        if !self.experiment.energy {
            return Coverage::None;
        }
        match self
            .sampler
            .coverage(self.device_of(engine).is_some_and(|device| device.gpu))
        {
            wattmatch_power::Coverage::Full => Coverage::Full,
            wattmatch_power::Coverage::Partial => Coverage::Partial,
            wattmatch_power::Coverage::None => Coverage::None,
        }
    }

    /// What `energy_j` covers, or why it is empty.
    pub fn energy_scope(&self) -> String {
        if self.experiment.energy {
            self.sampler.scope()
        } else {
            "Energy is not measured: the experiment switches it off".into()
        }
    }

    pub fn cool_to_c(&self) -> Option<f64> {
        self.experiment.cool_to_c.or(self.place.host.cool_to_c)
    }

    pub fn pace(&self, engine: &EngineInfo, pause_s: f64) -> Pace {
        let resolution = self
            .sampler
            .resolution()
            .filter(|_| self.coverage(engine) != Coverage::None);
        let (lead_s, window_s) = resolution.map_or((0.0, 0.0), |resolution| {
            (resolution.lag_s, resolution.window_s)
        });
        Pace {
            warmup: self.experiment.warmup,
            lead_s,
            window_s: window_s.max(self.experiment.min_time_s),
            pause_s,
        }
    }

    /// The key columns of a trial's rows.
    pub fn key(&self, trial: &Trial) -> results::Trial {
        let Description {
            patterns, traffic, ..
        } = &self.data[trial.data].description;
        let mut key = results::Trial {
            trial_id: String::new(),
            machine: self.place.machine.clone(),
            job: self.experiment.job.clone(),
            engine: trial.engine().name.clone(),
            patterns: patterns.name.clone(),
            traffic: traffic.name.clone(),
            view: traffic.view.clone().unwrap_or_default(),
            device: self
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

    /// Works out the right answer of a pair of data sets, unless it is known.
    fn find_reference(&mut self, data: usize) -> anyhow::Result<serde_json::Value> {
        let data = &mut self.data[data];
        let reference = match data.reference.take() {
            Some(known) => known,
            // A worker of its own, so that its memory is not counted against a trial.
            None => Worker::new(&self.experiment.job, &[], self.memory)
                .ask(&Request::Reference(data.inputs.clone()))?,
        };
        Ok(data.reference.insert(reference).clone())
    }

    /// Takes one sample. The phases' times are on the monotonic clock.
    pub fn sample(
        &mut self,
        trial: &Trial,
        repeat: u32,
        pause_s: f64,
    ) -> anyhow::Result<(Sample, Vec<PhaseRow>)> {
        let mut sample = Sample {
            trial: self.key(trial),
            repeat,
            ..Sample::default()
        };
        let (
            Sampled {
                timings,
                yielded,
                peak_memory_mb,
            },
            cpus,
        ) = match self.run_in_worker(trial, pause_s)? {
            Ok(outcome) => outcome,
            Err(Failure::Input(reason)) => bail!(reason),
            Err(Failure::Trial(status, reason)) => {
                return Ok((
                    Sample {
                        status,
                        reason,
                        ..sample
                    },
                    Vec::new(),
                ));
            }
        };
        let bytes = self.data[trial.data].description.traffic.bytes;
        // A program's memory is its own process's, which the worker does not see.
        let apart = |own: &Own| own.name == sample.trial.engine && own.is_program();
        let peak_memory_mb = peak_memory_mb.filter(|_| !self.experiment.own.iter().any(apart));
        sample.measured = results::Measured {
            bytes: Some(bytes),
            matches: yielded.matches,
            throughput_mb_s: timings
                .measured
                .total_ms
                .filter(|&ms| ms > 0.0)
                .map(|ms| bytes as f64 / 1e3 / ms),
            energy_coverage: self.coverage(trial.engine()),
            peak_memory_mb,
            ..timings.measured.clone()
        };
        let phases = energy::account(self, &mut sample, &timings, pause_s, &cpus);
        let derived = derive_figures(&sample.measured, yielded.items);
        sample.figures = (yielded.figures.into_iter().chain(derived))
            .filter(|(name, _)| trial.engine().figures.contains(name))
            .collect();
        Ok((sample, phases))
    }

    /// Waits until the board is as cool as the experiment wants it.
    pub fn cool_down(&mut self) -> anyhow::Result<()> {
        let Some(wanted) = self.cool_to_c() else {
            return Ok(());
        };
        let (target, start) = (self.coolest_c.unwrap_or(wanted), wattmatch_power::now());
        loop {
            match self.place.host.temperature_c() {
                Some(now) if now <= target => return Ok(()),
                Some(_) if wattmatch_power::now() - start < COOLING_S => interrupt::sleep(0.5)?,
                Some(now) => {
                    self.coolest_c = Some(now + 1.0);
                    self.warnings.push(format!("the machine did not cool to {wanted} °C in {COOLING_S} s, so samples start at up to {:.0} °C; check the fan, or raise --cool-to", now + 1.0));
                    return Ok(());
                }
                None => {
                    self.warnings.push(
                        "no temperature can be read, so there is no cooling between samples".into(),
                    );
                    return Ok(());
                }
            }
        }
    }

    fn device_of(&self, engine: &EngineInfo) -> Option<&DeviceInfo> {
        self.device.as_ref().ok().filter(|_| engine.uses_device)
    }

    /// Keeps the device's power and its driver's memory out of an engine that does not use it.
    fn close_device_unless_used(&mut self, engine: &EngineInfo) -> anyhow::Result<()> {
        let was_awake = std::mem::replace(&mut self.device_is_awake, engine.uses_device);
        if was_awake && !engine.uses_device {
            self.worker.stop();
            let is_gpu = self.device.as_ref().is_ok_and(|device| device.gpu);
            if is_gpu && self.coverage(engine) != Coverage::None {
                interrupt::sleep(SETTLING_S)?;
            }
        }
        Ok(())
    }

    fn run_in_worker(
        &mut self,
        trial: &Trial,
        pause_s: f64,
    ) -> anyhow::Result<Result<(Sampled, Vec<usize>), Failure>> {
        let engine = trial.engine();
        let runnable = match &self.device {
            Err(reason) if engine.uses_device => Err(reason.clone()),
            _ => trial.cores().resolve(&self.place.host, &self.allowed_cpus),
        };
        let cpus = match runnable {
            Ok(cpus) => cpus,
            Err(reason) => return Ok(Err(Failure::Trial(Status::Unsupported, reason))),
        };
        let reference = self.find_reference(trial.data)?;
        if pause_s > 0.0 {
            // Pauses are for seeing every phase, so none may be spared by what a worker has kept.
            self.worker.stop();
        }
        self.close_device_unless_used(engine)?;
        self.cool_down()?;
        let Data {
            inputs,
            description,
            ..
        } = &self.data[trial.data];
        let pace = self.pace(engine, pause_s);
        let timeout = timeout(description, &pace, self.experiment.timeout_s);
        let task = Task {
            engine: engine.name.clone(),
            config: trial.engine_config(),
            device: self.device_of(engine).cloned(),
            inputs: inputs.clone(),
            description: description.clone(),
            reference,
        };
        let reply = self.worker.request(
            &Request::Sample {
                task: Box::new(task),
                pace,
                cpus: cpus.clone(),
            },
            Some(timeout),
        )?;
        Ok(reply.map(|sampled| (sampled, cpus)))
    }
}

/// A minute, plus the time of an engine that compiles 10 kB and matches 1 MB a second.
fn timeout(description: &Description, pace: &Pace, given_s: Option<f64>) -> Duration {
    // Loading and the engine's figures each count as a pass.
    let passes = f64::from(pace.warmup) + 3.0;
    let work_s = 60.0
        + description.patterns.bytes as f64 / 1e4
        + passes * description.traffic.bytes as f64 / 1e6;
    Duration::from_secs_f64(given_s.unwrap_or(work_s) + pace.waiting_s())
}
