//! One sample: a trial's execution, with its energy and conditions.

use anyhow::{bail, ensure};
use wattmatch_results::{Coverage, Measured, Phase, PhaseRow, Sample, Status};

use super::Runner;
use super::disturbance::Disturbance;
use crate::jobs::Failure;
use crate::plan::Trial;
use crate::worker::Sampled;

/// How long a GPU gets to fall back to idle power once it is closed. An H100 took up to 2.5 s.
pub const SETTLING_S: f64 = 3.0;

/// A trial whose data is read within this time gets a new worker for every sample.
const QUICK_LOAD_S: f64 = 0.2;

/// The attempt that becomes the sample.
struct Kept {
    outcome: Result<Sampled, Failure>,
    disturbance: Option<Disturbance>,
    retaken: u32,
}

impl Runner {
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
            build: self.builds[&engine.name].id(),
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
        if let Some(reason) = self.lacks_settings(trial) {
            return failed(Status::Unsupported, reason, sample);
        }
        let cpus = self.executor.cpus(trial).map_err(anyhow::Error::msg)?;
        self.executor.find_reference(trial)?;
        let kept = self.attempts(trial, &sample.trial.trial_id, &cpus, pause_s)?;
        sample.build = self.builds[&engine.name].id();
        let sampled = match kept.outcome {
            Ok(sampled) => sampled,
            Err(Failure::Input(reason)) => bail!(reason),
            Err(Failure::Trial(status, reason)) => return failed(status, reason, sample),
        };
        let bytes = sampled
            .outcome
            .bytes
            .unwrap_or(self.description(trial).traffic.bytes);
        let bytes = Some(bytes).filter(|bytes| *bytes > 0);
        let total_ms = sampled.timings.measured.total_ms.filter(|&ms| ms > 0.0);
        sample.measured = Measured {
            bytes,
            matches: sampled.outcome.matches,
            throughput_mb_s: bytes
                .zip(total_ms)
                .map(|(bytes, ms)| bytes as f64 / 1e3 / ms),
            energy_coverage: self.coverage(engine),
            peak_memory_mb: sampled.peak_memory_mb,
            disturbed: Some(kept.disturbance.is_some()),
            retaken: Some(kept.retaken.into()),
            ..sampled.timings.measured.clone()
        };
        let phases = self.sensors.account(
            &mut sample,
            &sampled.timings,
            self.sensors.pause_s(pause_s),
            &cpus,
            self.uses_gpu(engine),
        );
        sample
            .metrics
            .extend(self.job.values(engine, &sample.measured, sampled.outcome));
        if let Err(reason) = self.check_clocks(trial, &mut sample.measured) {
            let bare = Sample {
                measured: Measured::default(),
                metrics: Default::default(),
                ..sample
            };
            return failed(Status::Unsupported, reason, bare);
        }
        self.place()
            .check_unchanged(sample.measured.throttled == Some(true))?;
        self.warn_of(&sample.measured, kept.disturbance);
        Ok((sample, phases))
    }

    fn warn_of(&mut self, measured: &Measured, disturbance: Option<Disturbance>) {
        self.warnings.extend(disturbance.map(|why| {
            format!("{why} during some samples, which are marked as disturbed; measure on a quiet machine")
        }));
        if measured.lost_energy() {
            let warning = "the sensors lost the energy of some samples; once they work, the same command takes those again";
            self.warnings.push(warning.into());
        }
        if measured.energy_j.is_some() && measured.energy_above_idle_j.is_none() {
            let warning = "some samples have no energy above idle, since idle power could not be read or drifts by more than the engine adds";
            self.warnings.push(warning.into());
        }
    }

    /// Runs the trial until an attempt is sound, or there is no use in another.
    fn attempts(
        &mut self,
        trial: &Trial,
        id: &str,
        cpus: &[usize],
        pause_s: f64,
    ) -> anyhow::Result<Kept> {
        let engine = trial.engine();
        let measures_processors = self.sensors.coverage(false) != Coverage::None;
        let mut retaken = 0;
        let mut suspects = Vec::new();
        loop {
            let outcome = self.attempt(trial, id, cpus, pause_s)?;
            let was_stopped = self.clock.was_stopped();
            // A file that changes in two attempts running is the program's own work, such as a log.
            let build = self
                .builds
                .get_mut(&engine.name)
                .expect("every engine has a build");
            let mut changed = build.changes();
            for word in std::mem::take(&mut suspects) {
                ensure!(
                    changed.contains(&word),
                    "{word} changed during the run; the same command measures {} anew",
                    engine.name
                );
                changed.retain(|other| *other != word);
                build.outputs.push(word);
            }
            if !changed.is_empty() {
                suspects = changed;
                continue;
            }
            let is_wrong = matches!(outcome, Err(Failure::Trial(Status::Wrong, _)));
            if is_wrong && self.executor.recompute_reference(trial)? {
                self.warnings
                    .push("a cached answer was damaged, and has been worked out again".into());
                continue;
            }
            let disturbance = match &outcome {
                Ok(sampled) if was_stopped || sampled.was_stopped => Some(Disturbance::Stopped),
                Ok(sampled) => Disturbance::of(&sampled.timings.usage, measures_processors),
                Err(Failure::Trial(Status::Timeout, _)) if was_stopped => {
                    Some(Disturbance::Stopped)
                }
                Err(_) => {
                    return Ok(Kept {
                        outcome,
                        disturbance: None,
                        retaken,
                    });
                }
            };
            if !self.retakes.again(disturbance, retaken) {
                return Ok(Kept {
                    outcome,
                    disturbance,
                    retaken,
                });
            }
            retaken += 1;
            // The attempt that is kept must have the peak memory, if this one had it.
            if outcome.is_ok_and(|sampled| sampled.peak_memory_mb.is_some()) {
                self.executor.worker.stop();
            }
        }
    }

    fn attempt(
        &mut self,
        trial: &Trial,
        id: &str,
        cpus: &[usize],
        pause_s: f64,
    ) -> anyhow::Result<Result<Sampled, Failure>> {
        let engine = trial.engine();
        let is_seen = self.sensors.resolution(self.uses_gpu(engine)).is_some();
        if is_seen && let Err(failure) = self.find_idle(trial, cpus)? {
            return Ok(Err(failure));
        }
        // Only a new worker has a peak memory of the trial's own, and goes through every phase.
        if pause_s > 0.0 || self.loads_quickly.get(id) != Some(&false) {
            self.executor.worker.stop();
        }
        if !engine.uses_device {
            // Its power and its driver's memory stay out of an engine that does not use it.
            self.close_device(is_seen)?;
        }
        self.device_is_awake = engine.uses_device;
        self.cool_down()?;
        let schedule = self.schedule(trial, pause_s);
        let outcome = self.under_settings(trial, cpus, |this| {
            this.clock.was_stopped();
            this.executor
                .execute(trial, cpus, schedule, this.experiment.timeout_s)
        })?;
        if let Ok(Sampled { timings, .. }) = &outcome {
            let loads = timings
                .marks
                .iter()
                .filter(|mark| matches!(mark.phase, Phase::ReadPatterns | Phase::Load));
            let load_s: f64 = loads.map(|mark| mark.end - mark.start).sum();
            // A driver is slow to start, and a job that has no phase but its passes has no use for a new worker.
            let has_set_up = timings.marks.iter().any(|mark| mark.phase < Phase::WarmUp);
            let is_program = self.job.engine(&engine.name).origin.is_program();
            let is_quick =
                load_s <= QUICK_LOAD_S && !engine.uses_device && (has_set_up || !is_program);
            self.loads_quickly.entry(id.into()).or_insert(is_quick);
        }
        Ok(outcome)
    }

    /// Makes the sensors' idle power that of the trial's settings in this round.
    fn find_idle(&mut self, trial: &Trial, cpus: &[usize]) -> anyhow::Result<Result<(), Failure>> {
        let key = match crate::parameters::controls(trial.engine(), &trial.config()) {
            settings if settings.is_empty() => String::new(),
            settings => format!("{settings:?} {cpus:?} {}", self.uses_gpu(trial.engine())),
        };
        if let Some(idle) = self.idles.get(&key) {
            self.sensors.idle = idle.clone();
            return Ok(Ok(()));
        }
        self.close_device(true)?;
        self.cool_down()?;
        self.under_settings(trial, cpus, |this| this.measure_idle_as(key).map(Ok))
    }

    /// Measures idle power, with the machine as cool as for a sample and the device closed.
    pub(super) fn measure_idle(&mut self) -> anyhow::Result<()> {
        self.close_device(true)?;
        self.cool_down()?;
        self.measure_idle_as(String::new())
    }

    fn measure_idle_as(&mut self, key: String) -> anyhow::Result<()> {
        let sensors = &mut self.sensors;
        sensors.idle = sensors.idle.measure_again(&sensors.sampler, &*self.clock)?;
        self.idles.insert(key, sensors.idle.clone());
        Ok(())
    }

    pub(super) fn cool_down(&mut self) -> anyhow::Result<()> {
        let warning = self.cooling.wait(&self.executor.place.host, &*self.clock)?;
        self.warnings.extend(warning);
        Ok(())
    }

    fn close_device(&mut self, lets_it_settle: bool) -> anyhow::Result<()> {
        if std::mem::take(&mut self.device_is_awake) {
            self.executor.worker.stop();
            if self.executor.gpu().is_some() && lets_it_settle {
                self.clock.sleep(SETTLING_S)?;
            }
        }
        Ok(())
    }
}
