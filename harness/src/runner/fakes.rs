//! A machine on which no process starts and no time passes but what its clock is told.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use wattmatch_engines::DeviceInfo;
use wattmatch_results::{DataSet, Journal, Measured, Phase, Role, Run, Status};

use super::clock::Clock;
use super::{Folder, Place, Protocol, Runner, Session, Sweep};
use crate::Registry;
use crate::fault::Interrupted;
use crate::jobs::{Description, Failure, Mark, Outcome, Schedule, Task, Timings};
use crate::process::Usage;
use crate::worker::{Reply, Request, Sampled, Worker};

/// What an engine does when it is asked for a sample.
pub enum Behaviour {
    /// Its one pass takes this many milliseconds.
    Takes(f64),
    /// As `Takes`, while it waits for a core half of the time.
    IsCrowdedOut(f64),
    /// As `Takes`, and the user presses Ctrl-Z meanwhile.
    IsStopped(f64),
    Fails(Status),
    /// The user presses Ctrl-C meanwhile.
    IsInterrupted,
    /// Someone sets this governor meanwhile.
    SeesGovernor(&'static str),
}

/// A request for a sample, as the worker saw it.
#[derive(Clone, Debug)]
pub struct Asked {
    pub engine: String,
    pub traffic: String,
    pub at_s: f64,
    pub celsius: f64,
    pub timeout_s: f64,
    /// Whether the worker had been stopped since the sample before.
    pub is_fresh: bool,
}

/// Given the engine's name, and how often it has been asked before.
type Script = Box<dyn Fn(&str, usize) -> Behaviour>;

pub struct Machine {
    folder: TempDir,
    script: Script,
    now_s: Cell<f64>,
    is_fresh: Cell<bool>,
    was_stopped: Cell<bool>,
    /// How long a new worker takes to load the traffic.
    pub load_s: Cell<f64>,
    celsius: Cell<f64>,
    /// It warms by 10 °C with each sample, and cools by 1 °C a second, down to this.
    pub room_c: Cell<f64>,
    /// Stands for the content of every data set.
    pub content: Cell<u8>,
    pub asked: RefCell<Vec<Asked>>,
}

impl Machine {
    pub fn new(script: impl Fn(&str, usize) -> Behaviour + 'static) -> Rc<Self> {
        let this = Self {
            folder: tempfile::tempdir().unwrap(),
            script: Box::new(script),
            now_s: Cell::new(1000.0),
            is_fresh: Cell::new(true),
            was_stopped: Cell::default(),
            load_s: Cell::default(),
            celsius: Cell::default(),
            room_c: Cell::new(40.0),
            content: Cell::default(),
            asked: RefCell::default(),
        };
        this.set_celsius(40.0);
        Rc::new(this)
    }

    /// Writes a file of the first core's `cpufreq` folder.
    pub fn set_cpufreq(&self, file: &str, value: &str) {
        let folder = self
            .folder
            .path()
            .join("sys/devices/system/cpu/cpu0/cpufreq");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(file), value).unwrap();
    }

    fn set_celsius(&self, celsius: f64) {
        let zone = self.folder.path().join("sys/class/thermal/thermal_zone0");
        std::fs::create_dir_all(&zone).unwrap();
        std::fs::write(zone.join("temp"), format!("{:.0}\n", celsius * 1e3)).unwrap();
        self.celsius.set(celsius);
    }

    /// Sweeps an experiment into the machine's one run folder, or resumes it there.
    pub fn sweep(self: &Rc<Self>, toml: &str) -> anyhow::Result<Run> {
        let registry = Registry::builtin();
        let experiment = crate::experiment::parse(toml, "fake.toml".as_ref(), &registry)?;
        let job = registry.used_by(&experiment)?;
        let place = Place::here(Some("fake".into()), Some(self.folder.path().join("sys")));
        let sweep = Sweep::of(&experiment, &job, &place, None)?;
        let worker = Box::new(Rc::clone(self));
        let clock = Box::new(Rc::clone(self));
        let runner = Runner::new(experiment, job, place, worker, clock, 1 << 30)?;
        let folder = Folder {
            path: self.folder.path().join("run"),
            kind: sweep.kind(),
            shard: None,
        };
        let lock = Journal::lock(&folder.path)?;
        let mut session = Session::open(runner.with_data(sweep.inputs())?, lock, &folder)?;
        sweep.measure(&mut session)?;
        session.close()?;
        registry.open(&folder.path)
    }

    /// The engines of the samples asked for so far, in order.
    pub fn order(&self) -> Vec<String> {
        self.asked
            .borrow()
            .iter()
            .map(|asked| asked.engine.clone())
            .collect()
    }

    fn sample(&self, task: &Task, schedule: &Schedule, timeout: Duration) -> anyhow::Result<Reply> {
        let before = self
            .order()
            .iter()
            .filter(|engine| **engine == task.engine)
            .count();
        let start = self.now_s.get();
        let is_fresh = self.is_fresh.replace(false);
        self.asked.borrow_mut().push(Asked {
            engine: task.engine.clone(),
            traffic: task.description.traffic.name.clone(),
            at_s: start,
            celsius: self.celsius.get(),
            timeout_s: timeout.as_secs_f64(),
            is_fresh,
        });
        assert_eq!(task.reference, "the right answer");
        let behaviour = (self.script)(&task.engine, before);
        self.was_stopped
            .set(matches!(behaviour, Behaviour::IsStopped(_)));
        let total_ms = match behaviour {
            Behaviour::Takes(ms) | Behaviour::IsCrowdedOut(ms) | Behaviour::IsStopped(ms) => ms,
            Behaviour::Fails(status) => return Ok(Err(Failure::Trial(status, "scripted".into()))),
            Behaviour::IsInterrupted => return Err(Interrupted.into()),
            Behaviour::SeesGovernor(name) => {
                self.set_cpufreq("scaling_governor", name);
                1.0
            }
        };
        let seconds = total_ms / 1e3 + schedule.waiting_s();
        self.now_s.set(start + seconds.min(timeout.as_secs_f64()));
        self.set_celsius(self.celsius.get() + 10.0);
        if seconds > timeout.as_secs_f64() {
            return Ok(Err(Failure::Trial(Status::Timeout, "overran".into())));
        }
        let mark = |phase, start, end| Mark {
            phase,
            start,
            end,
            passes: 1,
        };
        let load = is_fresh.then(|| mark(Phase::Load, start - self.load_s.get(), start));
        let load = load.filter(|mark| mark.end > mark.start);
        let timings = Timings {
            marks: load
                .into_iter()
                .chain([mark(Phase::Match, start, start + seconds)])
                .collect(),
            usage: Usage {
                seconds,
                waited_s: if matches!(behaviour, Behaviour::IsCrowdedOut(_)) {
                    seconds / 2.0
                } else {
                    0.0
                },
                ..Usage::default()
            },
            measured: Measured {
                total_ms: Some(total_ms),
                passes: Some(1),
                ..Measured::default()
            },
            ..Timings::default()
        };
        let outcome = Outcome {
            items: Some(1000),
            ..Outcome::default()
        };
        Ok(Ok(json!(Sampled {
            timings,
            outcome,
            peak_memory_mb: is_fresh.then_some(10.0),
            was_stopped: false
        })))
    }
}

impl Clock for Rc<Machine> {
    fn now(&self) -> f64 {
        self.now_s.get()
    }

    fn sleep(&self, seconds: f64) -> Result<(), Interrupted> {
        self.now_s.set(self.now() + seconds);
        self.set_celsius((self.celsius.get() - seconds).max(self.room_c.get()));
        Ok(())
    }

    fn was_stopped(&self) -> bool {
        self.was_stopped.take()
    }
}

impl Worker for Rc<Machine> {
    fn request(&mut self, request: &Request, timeout: Option<Duration>) -> anyhow::Result<Reply> {
        let set = |role, name: String, bytes| DataSet {
            role,
            source: name.clone(),
            name,
            bytes,
            sha256: self.content.get().to_string(),
            ..DataSet::default()
        };
        Ok(Ok(match request {
            Request::Devices => json!([DeviceInfo::default()]),
            Request::Describe(inputs) => json!(Description {
                patterns: set(Role::Patterns, inputs.patterns.name(), 50_000),
                traffic: set(Role::Traffic, inputs.traffic.name(), 2_000_000),
                streamed: false,
                compile_s: 0.0,
                warnings: Vec::new(),
            }),
            Request::Reference { .. } => json!("the right answer"),
            Request::Sample { task, schedule, .. } => {
                return self.sample(task, schedule, timeout.unwrap());
            }
            _ => json!(null),
        }))
    }

    fn stop(&mut self) {
        self.is_fresh.set(true);
    }

    fn another(&self) -> Box<dyn Worker> {
        Box::new(Rc::clone(self))
    }
}
