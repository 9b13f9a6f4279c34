//! The handle to the sampling thread.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;

use crate::clock::{self, now};
use crate::conditions::{ConditionFiles, Conditions};
use crate::energy::{Energy, RailEnergy, Reading, Resolution, Watts};
use crate::estimate::{Interval, energies};
use crate::host::{Host, pin_current_thread};
use crate::options::{Error, Options};
use crate::recorder::{self, RailLog, Scheduled, Shared};
use crate::sensors::{self, Description, RailInfo, Search, SensorInfo};
use crate::total::{Coverage, Total};
use crate::trace::Timing;

/// How long to wait for a sampling thread that is late.
const GRACE_S: f64 = 2.0;

/// Reads the machine's power sensors from one thread, and gives the energy of past intervals.
///
/// All times are on the clock of [`now`]. Dropping the sampler puts the sensors' switches back and
/// ends the meters' programs.
pub struct Sampler {
    sensors: Vec<Description>,
    problems: Vec<String>,
    total: Total,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Sampler {
    /// Finds the sensors, switches them on, and returns once they give readings. Having no sensor
    /// is not an error. Switches that a killed process left on are put back first.
    ///
    /// # Errors
    /// If a meter that was asked for cannot be read.
    pub fn start(options: &Options) -> Result<Self, Error> {
        Self::start_with(sensors::open(options)?)
    }

    pub(crate) fn start_with(search: Search) -> Result<Self, Error> {
        let root: &Path = search.root;
        let (mut sensors, mut scheduled, mut timings) = (Vec::new(), Vec::new(), Vec::new());
        for (description, sensor) in search.found {
            let first = timings.len();
            timings.extend(description.rails.iter().map(|_| description.timing));
            scheduled.push(Scheduled {
                sensor,
                rails: first..timings.len(),
                due: 0.0,
            });
            sensors.push(description);
        }
        let host = Host::probe(Some(root));
        let slow_cpus = host.slow_cpus.clone();
        let conditions = ConditionFiles::find(root, host);
        let shared = Arc::new(Shared::new(timings.into_iter(), conditions.history()));
        let for_thread = Arc::clone(&shared);
        let thread = std::thread::Builder::new()
            .name("power-sampler".into())
            .spawn(move || {
                if !slow_cpus.is_empty() {
                    // The slow cores disturb the work least. If pinning fails, the readings are
                    // still correct.
                    let _ = pin_current_thread(&slow_cpus);
                }
                recorder::run(&for_thread, scheduled, conditions);
            })
            .map_err(Error::Thread)?;
        let mut sampler = Self {
            total: Total::settle(&mut sensors, &search.problems),
            sensors,
            problems: search.problems,
            shared,
            thread: Some(thread),
        };
        sampler.await_first_readings();
        Ok(sampler)
    }

    fn await_first_readings(&mut self) {
        let started = now();
        let silent = |rail: &RailLog| rail.trace.alive_at.is_infinite();
        let limit = |rail: &RailLog| started + rail.trace.timing.lag() + 0.5;
        self.wait(started, |rail| {
            !silent(rail) || rail.polled_at > limit(rail)
        });
        let log = self.shared.log();
        let problems: Vec<_> = (self.rails().zip(&log.rails))
            .filter(|(_, rail)| silent(rail))
            .map(|(info, rail)| {
                let reason = rail.trace.fault.as_ref().map_or("no answer", |f| &f.1);
                format!("rail {} gives no readings: {reason}", info.name)
            })
            .collect();
        self.problems.extend(problems);
    }

    /// Waits until every rail is `ready`, which they should all be soon after `time`.
    fn wait(&self, time: f64, ready: impl Fn(&RailLog) -> bool) {
        let lags = self.sensors.iter().map(|sensor| sensor.timing.lag());
        let deadline = time + lags.fold(0.0, f64::max) + GRACE_S;
        while !self.shared.log().rails.iter().all(&ready) && now() < deadline {
            clock::sleep(0.005);
        }
    }

    fn rails(&self) -> impl Iterator<Item = &RailInfo> {
        self.sensors.iter().flat_map(|sensor| &sensor.rails)
    }

    /// The greatest `need` of the sensors in the total, or of all if there is no total.
    fn slowest(&self, need: impl Fn(&Timing) -> f64) -> Option<f64> {
        let no_total = !self.rails().any(|rail| rail.in_total);
        (self.sensors.iter())
            .filter(|sensor| no_total || sensor.rails.iter().any(|rail| rail.in_total))
            .map(|sensor| need(&sensor.timing))
            .reduce(f64::max)
    }

    /// The sensors that are being read.
    pub fn sensors(&self) -> Vec<SensorInfo> {
        (self.sensors.iter())
            .map(|sensor| SensorInfo {
                name: sensor.name.clone(),
                method: sensor.method.clone(),
                update_period_s: sensor.timing.period,
                accuracy: sensor.accuracy,
                rails: sensor.rails.clone(),
            })
            .collect()
    }

    /// What was found at the start but could not be used, each with its remedy.
    pub fn problems(&self) -> Vec<String> {
        self.problems.clone()
    }

    /// One line on what the total covers and what it does not, or on why there is none.
    pub fn scope(&self) -> String {
        self.total.scope.clone()
    }

    /// Whether the total covers work that uses the CPU and, if `uses_gpu`, the GPU.
    pub fn coverage(&self, uses_gpu: bool) -> Coverage {
        self.total.coverage(uses_gpu)
    }

    /// What [`steady`](Self::steady) needs. `None` without a sensor.
    pub fn resolution(&self) -> Option<Resolution> {
        Some(Resolution {
            lag_s: self.slowest(Timing::lag)?,
            window_s: self.slowest(Timing::window)?,
        })
    }

    /// The shortest pause that isolates a phase for [`span`](Self::span). `None` without a sensor.
    pub fn quiet_s(&self) -> Option<f64> {
        self.slowest(Timing::quiet)
    }

    /// The energy from `start` to `end` of work that ran back to back since `lag_s` before `start`.
    /// Nothing after `end` counts, so the work may stop right then.
    ///
    /// It waits for the first reading after `end`.
    pub fn steady(&self, start: f64, end: f64) -> Energy {
        self.energy(Interval {
            start,
            end,
            lead: self.slowest(Timing::lag).unwrap_or(0.0),
            quiet: 0.0,
        })
    }

    /// The energy of a phase that ran once, with `quiet_s` of idleness on both sides (0 for none).
    /// A rail has none if the phase is too short for its sensor and the pauses do not isolate it.
    ///
    /// It waits until the second pause is over.
    pub fn span(&self, start: f64, end: f64, quiet_s: f64) -> Energy {
        self.energy(Interval {
            start,
            end,
            lead: 0.0,
            quiet: quiet_s.max(0.0),
        })
    }

    fn energy(&self, at: Interval) -> Energy {
        let last = at.end + at.quiet;
        let joules = if at.start <= at.end && at.end <= now() && (last - at.start).is_finite() {
            self.wait(last, |rail| {
                let overdue = last + 3.0 * rail.trace.timing.period;
                rail.trace.alive_at >= last || rail.polled_at > overdue
            });
            let log = self.shared.log();
            let traces: Vec<_> = (log.rails.iter().zip(self.rails()))
                .map(|(rail, info)| (&rail.trace, info.in_total))
                .collect();
            energies(&traces, at)
        } else {
            vec![Err("not an interval in the past".into()); self.rails().count()]
        };
        let rails = self.rails().zip(joules).map(|(info, joules)| RailEnergy {
            rail: info.name.clone(),
            in_total: info.in_total,
            joules,
        });
        Energy {
            rails: rails.collect(),
        }
    }

    /// The readings since the last call: about one for each update, and at most some 20 a second
    /// for each rail. Only the latest million are kept.
    pub fn take_readings(&self) -> Vec<Reading> {
        let names: Vec<_> = self.rails().map(|rail| &rail.name).collect();
        let untaken = std::mem::take(&mut self.shared.log().untaken);
        (untaken.into_iter())
            .map(|reading| Reading {
                time_s: reading.time,
                rail: names[reading.rail].clone(),
                watts: reading.watts.map(Watts),
            })
            .collect()
    }

    /// Frees what is only needed for intervals (and their pauses) that start before `time`.
    pub fn forget_before(&self, time: f64) {
        let lag = self.slowest(Timing::lag).unwrap_or(0.0);
        let mut log = self.shared.log();
        for rail in &mut log.rails {
            rail.trace.forget_before(time - lag);
        }
        let reach = 2.0 * log.history.interval;
        log.history.forget_before(time - reach);
    }

    /// Temperature, clocks and throttling from `start` to `end`, from about four polls a second.
    /// `cpus` are the cores whose clock is wanted; empty means all.
    pub fn conditions(&self, start: f64, end: f64, cpus: &[usize]) -> Conditions {
        self.shared.log().history.conditions(start, end, cpus)
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        self.shared.stop.store(true, Ordering::Release);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            // The thread owns the sensors, and drops them even if it panics.
            let _ = thread.join();
        }
    }
}
