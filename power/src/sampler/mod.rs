//! The handle to the sampling threads.

mod calibration;
mod view;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;

use crate::clock::{self, now};
use crate::conditions::{ConditionFiles, Conditions};
use crate::energy::{Energy, Reading, Resolution, Watts};
use crate::host::{Host, pin_current_thread};
use crate::options::{Error, Options};
use crate::recorder::{self, RailLog, Shared};
use crate::sensors::{self, Description, RailInfo, Search, SensorInfo};
use crate::step::{Memory, StepTest};
use crate::total::{Coverage, Total};
use crate::trace::Timing;
pub use view::View;

/// How long to wait for a sampling thread that is late.
const GRACE_S: f64 = 2.0;

/// Reads the machine's power sensors, each from a thread of its own, and gives the energy of past intervals.
///
/// All times are on the clock of [`now`]. Dropping the sampler puts the sensors' switches back and
/// ends the meters' programs.
pub struct Sampler {
    sensors: Vec<Description>,
    /// In the order of `sensors`.
    step_tests: Vec<Option<StepTest>>,
    memory: Memory,
    problems: Vec<String>,
    hints: Vec<String>,
    total: Total,
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

impl Sampler {
    /// Finds the sensors, switches them on, and returns once they give readings. Having no sensor
    /// is not an error. Switches that a killed process left on are put back first.
    ///
    /// # Errors
    /// If a meter or a rail that was asked for cannot be read.
    pub fn start(options: &Options) -> Result<Self, Error> {
        Self::start_with(sensors::open(options)?)
    }

    pub(crate) fn start_with(search: Search) -> Result<Self, Error> {
        let Search { root, options, .. } = search;
        let (mut sensors, sources): (Vec<_>, Vec<_>) = search.found.into_iter().unzip();
        let total = Total::settle(&mut sensors, &search.problems, options)?;
        let host = Host::probe(Some(root));
        let slow_cpus = host.slow_cpus.clone();
        let conditions = ConditionFiles::find(root, host);
        let timings = sensors
            .iter()
            .flat_map(|sensor| sensor.rails.iter().map(|_| sensor.timing));
        let memory = Memory::new(options.state_dir.as_deref(), root);
        let mut sampler = Self {
            shared: Arc::new(Shared::new(timings, conditions.history())),
            step_tests: sensors.iter().map(|sensor| memory.recall(sensor)).collect(),
            sensors,
            memory,
            problems: search.problems,
            hints: search.hints,
            total,
            threads: Vec::new(),
        };
        sampler.spawn(&slow_cpus, |shared| {
            recorder::record_conditions(shared, conditions)
        })?;
        for (index, source) in sources.into_iter().enumerate() {
            let rails = sampler.rails_of(index);
            sampler.spawn(&slow_cpus, |shared| {
                recorder::record_sensor(shared, source, rails)
            })?;
        }
        sampler.await_first_readings();
        sampler.apply_step_tests();
        Ok(sampler)
    }

    fn spawn(
        &mut self,
        slow_cpus: &[usize],
        work: impl FnOnce(&Shared) + Send + 'static,
    ) -> Result<(), Error> {
        let (shared, slow_cpus) = (Arc::clone(&self.shared), slow_cpus.to_vec());
        let thread = std::thread::Builder::new()
            .name("power-sampler".into())
            .spawn(move || {
                if !slow_cpus.is_empty() {
                    // The slow cores disturb the work least. If pinning fails, the readings are
                    // still correct.
                    let _ = pin_current_thread(&slow_cpus);
                }
                work(&shared);
            });
        self.threads.push(thread.map_err(Error::Thread)?);
        Ok(())
    }

    /// Where a sensor's rails are in the log.
    fn rails_of(&self, sensor: usize) -> std::ops::Range<usize> {
        let first = self.sensors[..sensor]
            .iter()
            .map(|sensor| sensor.rails.len())
            .sum();
        first..first + self.sensors[sensor].rails.len()
    }

    /// A sensor's timing, after its step test.
    fn timing(&self, sensor: usize) -> Timing {
        self.shared.log().rails[self.rails_of(sensor).start]
            .trace
            .timing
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

    /// The sensors that are being read.
    pub fn sensors(&self) -> Vec<SensorInfo> {
        (self.sensors.iter().enumerate())
            .map(|(index, sensor)| SensorInfo {
                name: sensor.name.clone(),
                method: sensor.method.clone(),
                update_period_s: sensor.timing.period,
                accuracy: sensor.accuracy,
                lag_s: self.timing(index).lag(),
                step_test: self.step_tests[index].clone(),
                card: self.total.is_card(sensor),
                rails: sensor.rails.clone(),
            })
            .collect()
    }

    /// What would give better readings, each with how to get it.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }

    /// What could not be used or did not show a load, each with its remedy.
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

    /// The sensors as they count for some work. A graphics card is left out of the total of work
    /// that does not use it; the methods below count every card that is read.
    pub fn view(&self, uses_gpu: bool) -> View<'_> {
        View {
            sampler: self,
            uses_gpu,
        }
    }

    /// See [`View::resolution`].
    pub fn resolution(&self) -> Option<Resolution> {
        self.view(true).resolution()
    }

    /// See [`View::quiet_s`].
    pub fn quiet_s(&self) -> Option<f64> {
        self.view(true).quiet_s()
    }

    /// See [`View::steady`].
    pub fn steady(&self, start: f64, end: f64) -> Energy {
        self.view(true).steady(start, end)
    }

    /// See [`View::span`].
    pub fn span(&self, start: f64, end: f64, quiet_s: f64) -> Energy {
        self.view(true).span(start, end, quiet_s)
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
        let lag = self.resolution().map_or(0.0, |needs| needs.lag_s);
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
        for thread in self.threads.drain(..) {
            thread.thread().unpark();
            // A thread owns its sensor, and drops it even if it panics.
            let _ = thread.join();
        }
    }
}
