//! Has a worker run a trial: on which device, which cores and which data.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;
use wattmatch_engines::{DeviceInfo, EngineInfo, choose_device, hidden_mali};
use wattmatch_power::Host;

use super::spool::Spool;
use crate::fault::usage;
use crate::jobs::{Description, Failure, Inputs, Schedule, Task};
use crate::plan::Trial;
use crate::worker::{Request, Sampled, Worker};

/// Where a run takes place.
pub struct Place {
    pub machine: String,
    pub sysfs_root: Option<PathBuf>,
    pub host: Host,
    pub allowed_cpus: Vec<usize>,
}

impl Place {
    /// This machine, under `name` or else its host name.
    pub fn here(name: Option<String>, sysfs_root: Option<PathBuf>) -> Self {
        let name = name.or_else(|| sysinfo::System::host_name().ok());
        let name = name.as_deref().map(wattmatch_core::plain_name);
        Self {
            machine: name
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| "unnamed".into()),
            host: Host::probe(sysfs_root.as_deref()),
            sysfs_root,
            allowed_cpus: wattmatch_power::allowed_cpus(),
        }
    }

    /// Fails if the machine is no longer set as it was when the run began.
    pub fn check_unchanged(&self, was_throttled: bool) -> anyhow::Result<()> {
        let now = Host::probe(self.sysfs_root.as_deref());
        // Heat lowers the limits too, and that is recorded as throttling.
        let may_be_heat = was_throttled || now.cool_to_c.is_some();
        for (what, then, now, is_excused) in [
            ("governors", &self.host.governors, &now.governors, false),
            (
                "clock limits",
                &self.host.clock_limits,
                &now.clock_limits,
                may_be_heat,
            ),
        ] {
            if then != now && !is_excused && !then.is_empty() && !now.is_empty() {
                let [then, now] = [then, now].map(|groups| {
                    Vec::from_iter(
                        groups
                            .iter()
                            .map(|(group, value)| format!("{group} {value}")),
                    )
                    .join(", ")
                });
                bail!(
                    "the {what} changed during the run, from {then} to {now}; set them back, and the same command resumes"
                );
            }
        }
        Ok(())
    }
}

/// A pair of data sets, and what is known of it.
pub struct Data {
    pub inputs: Inputs,
    pub description: Description,
    reference: Option<serde_json::Value>,
    /// Whether this run has worked that out itself, and not taken it from a cache.
    is_recomputed: bool,
}

pub struct Executor {
    pub worker: Box<dyn Worker>,
    pub place: Place,
    /// The device, or why the engines that need one cannot run.
    pub device: Result<DeviceInfo, String>,
    pub data: Vec<Data>,
    spool: Spool,
}

impl Executor {
    /// Finds the device, if an engine uses one. Only a wrong choice or a hidden Mali is an error.
    pub fn new(
        mut worker: Box<dyn Worker>,
        place: Place,
        engines: &[EngineInfo],
        wanted_device: Option<&str>,
    ) -> anyhow::Result<Self> {
        let mut device = Err("no engine of this run uses a device".to_string());
        if engines.iter().any(|engine| engine.uses_device) {
            let listed = worker.devices()?;
            let could_be_hidden =
                cfg!(feature = "opencl") && place.sysfs_root.is_none() && wanted_device.is_none();
            let offered = listed.as_deref().unwrap_or_default();
            if could_be_hidden && let Some(remedy) = hidden_mali(offered, "/sys".as_ref()) {
                bail!(remedy);
            }
            device = match listed.map(|devices| choose_device(&devices, wanted_device)) {
                Ok(Err(wrong_choice)) if wanted_device.is_some() => {
                    return Err(usage(wrong_choice));
                }
                chosen => chosen.flatten(),
            };
        }
        Ok(Self {
            worker,
            place,
            device,
            data: Vec::new(),
            spool: Spool::default(),
        })
    }

    /// Reads a pair of data sets through, and adds it to [`Self::data`].
    pub fn add_data(&mut self, mut inputs: Inputs) -> anyhow::Result<&Description> {
        self.spool.keep(&mut inputs.patterns)?;
        let mut description: Description =
            match self.worker.call(&Request::Describe(inputs.clone()), None)? {
                Ok(description) => description,
                Err(failure) => bail!(self.spool.as_given(&failure.in_preparing())),
            };
        for text in description
            .warnings
            .iter_mut()
            .chain([&mut description.patterns.source])
        {
            *text = self.spool.as_given(text);
        }
        Ok(&self
            .data
            .push_mut(Data {
                inputs,
                description,
                reference: None,
                is_recomputed: false,
            })
            .description)
    }

    /// Works out the right answer for a trial's data, unless it is known.
    pub fn find_reference(&mut self, trial: &Trial) -> anyhow::Result<()> {
        if self.data[trial.data].reference.is_none() {
            self.ask_reference(trial, true)?;
        }
        Ok(())
    }

    /// Works the answer out again, unless this run has. True if the one in use was wrong.
    pub fn recompute_reference(&mut self, trial: &Trial) -> anyhow::Result<bool> {
        if std::mem::replace(&mut self.data[trial.data].is_recomputed, true) {
            return Ok(false);
        }
        self.ask_reference(trial, false)
    }

    fn ask_reference(&mut self, trial: &Trial, cached: bool) -> anyhow::Result<bool> {
        let data = &mut self.data[trial.data];
        let request = Request::Reference {
            inputs: data.inputs.clone(),
            description: Box::new(data.description.clone()),
            cached,
        };
        // A worker of its own, so that its memory is not counted against a trial.
        let answer = Some(self.worker.another().ask(&request)?);
        let is_other = answer != data.reference;
        data.reference = answer;
        Ok(is_other)
    }

    pub fn device_of(&self, engine: &EngineInfo) -> Option<&DeviceInfo> {
        self.device.as_ref().ok().filter(|_| engine.uses_device)
    }

    pub fn gpu(&self) -> Option<&DeviceInfo> {
        self.device.as_ref().ok().filter(|device| device.gpu)
    }

    /// The cores of a trial, or why this machine has no such cores.
    pub fn cpus(&self, trial: &Trial) -> Result<Vec<usize>, String> {
        trial
            .cores()
            .resolve(&self.place.host, &self.place.allowed_cpus)
    }

    /// Why the engine cannot have the device that it needs.
    pub fn lacks_device(&self, engine: &EngineInfo) -> Option<&String> {
        self.device.as_ref().err().filter(|_| engine.uses_device)
    }

    pub fn task(&self, trial: &Trial) -> Box<Task> {
        let data = &self.data[trial.data];
        Box::new(Task {
            engine: trial.engine().name.clone(),
            config: trial.engine_config(),
            device: self.device_of(trial.engine()).cloned(),
            inputs: data.inputs.clone(),
            description: data.description.clone(),
            reference: data.reference.clone().unwrap_or_default(),
        })
    }

    /// Runs a trial's phases and passes once. Its waits do not count against `timeout_s`.
    pub fn execute(
        &mut self,
        trial: &Trial,
        cpus: &[usize],
        mut schedule: Schedule,
        timeout_s: Option<f64>,
    ) -> anyhow::Result<Result<Sampled, Failure>> {
        let task = self.task(trial);
        let work_s = timeout_s.unwrap_or_else(|| default_timeout_s(&task.description, &schedule));
        let timeout = Duration::from_secs_f64(work_s + schedule.waiting_s());
        // A job that can give up by itself does so just before the worker would be killed, and can say more.
        schedule.deadline =
            Some(wattmatch_power::now() + timeout.as_secs_f64() - (work_s / 10.0).min(0.1));
        let request = Request::Sample {
            task,
            schedule,
            cpus: cpus.into(),
        };
        self.worker.call(&request, Some(timeout))
    }
}

/// A minute, plus the time of an engine that compiles 10 kB and gets through 1 MB a second.
fn default_timeout_s(description: &Description, schedule: &Schedule) -> f64 {
    // Beside the timed pass, loading and the engine's metrics each count as one.
    let passes = f64::from(schedule.warmup) + if schedule.pace.is_some() { 7.0 } else { 3.0 };
    60.0 + description.compile_s
        + description.patterns.bytes as f64 / 1e4
        + passes * description.traffic.bytes as f64 / 1e6
}
