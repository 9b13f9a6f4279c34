//! A runner together with the run folder that its samples go to.

use std::collections::HashMap;
use std::path::PathBuf;

use wattmatch_results::{
    Caveat, Journal, Lock, Machine, Manifest, PowerRow, Run, Sample, Search, Shard,
};

use super::sensors::Idle;
use super::{RunKind, Runner, manifest};
use crate::plan::Trial;

/// Where a run is kept, and what kind of run it is.
pub struct Folder {
    pub path: PathBuf,
    pub kind: RunKind,
    pub shard: Option<Shard>,
}

pub struct Session {
    pub runner: Runner,
    searches: Vec<Search>,
    journal: Journal,
    manifest: Manifest,
    /// Every sample of this machine, by trial id.
    samples: HashMap<String, Vec<Sample>>,
    /// The runner's clock's reading at the run's time zero.
    origin: f64,
    /// The warnings that this process has shown.
    shown: Vec<String>,
}

impl Session {
    /// Starts the run in the locked folder, or resumes the one that is there.
    pub fn open(mut runner: Runner, lock: Lock, folder: &Folder) -> anyhow::Result<Self> {
        let fresh = manifest::describe(&mut runner, folder)?;
        let mut manifest = match lock.existing()? {
            Some(stored) => manifest::resume(stored, fresh, folder)?,
            None => fresh,
        };
        runner.job.declare(&mut manifest);
        let (journal, stored) = lock.start(&manifest)?;
        let mut samples: HashMap<String, Vec<Sample>> = HashMap::new();
        if !stored.is_empty() {
            eprintln!("Resuming after {} samples.", stored.len());
        }
        for sample in stored {
            if sample.trial.machine == runner.place().machine {
                let id = sample.trial.trial_id.clone();
                samples.entry(id).or_default().push(sample);
            }
        }
        let searches = Run::open(&folder.path, &|_| {})?.searches;
        // A whole second before a resumed run keeps its readings apart from the earlier ones.
        let last = journal.last_time_s(&runner.executor.place.machine);
        let origin = runner.clock.now() - if last > 0.0 { last.ceil() + 1.0 } else { 0.0 };
        runner.sensors.sampler.take_readings();
        let mut session = Self {
            runner,
            searches,
            journal,
            manifest,
            samples,
            origin,
            shown: Vec::new(),
        };
        session.publish_warnings()?;
        eprintln!("{}", session.runner.sensors.scope());
        // The first sample then goes through every phase.
        session.runner.executor.worker.stop();
        session.find_idle_power()?;
        session.find_bandwidth()?;
        Ok(session)
    }

    /// The samples that `stage` has of a trial, oldest first.
    pub fn samples(&self, stage: &str, trial: &Trial) -> Vec<&Sample> {
        let id = self.runner.key(trial).trial_id;
        let all = self.samples.get(&id).into_iter().flatten();
        all.filter(|sample| sample.stage == stage).collect()
    }

    /// Whether any trial gave a wrong answer, crashed or timed out.
    pub fn any_failed(&self) -> bool {
        let mut all = self.samples.values().flatten();
        all.any(|sample| sample.status.is_failure())
    }

    /// Takes a sample, and returns once it is on disk.
    pub(super) fn take(
        &mut self,
        stage: &str,
        trial: &Trial,
        pause_s: f64,
    ) -> anyhow::Result<&Sample> {
        let id = self.runner.key(trial).trial_id;
        let earlier = self.samples.get(&id).into_iter().flatten();
        let repeat = earlier.map(|sample| sample.repeat).max().unwrap_or(0) + 1;
        let (mut sample, mut phases) = self.runner.sample(trial, repeat, pause_s)?;
        sample.stage = stage.into();
        for phase in &mut phases {
            phase.start_s = self.run_time(phase.start_s);
            phase.end_s = self.run_time(phase.end_s);
        }
        let power = self.new_readings();
        self.journal.append(&sample, &phases, &power)?;
        self.runner
            .sensors
            .sampler
            .forget_before(self.runner.clock.now() - 60.0);
        self.runner
            .warnings
            .extend(self.runner.sensors.sampler.problems());
        self.publish_warnings()?;
        let kept = self.samples.entry(id).or_default();
        kept.push(sample);
        Ok(&kept[kept.len() - 1])
    }

    /// Stores a finished search, in place of an earlier one of its engine.
    pub fn save_search(&mut self, search: Search) -> anyhow::Result<()> {
        self.searches.retain(|other| other.engine != search.engine);
        self.searches.push(search);
        Ok(self.journal.save_searches(&self.searches)?)
    }

    /// Ends the worker and puts the sensors back. The folder stays locked while the result lives.
    pub fn close(mut self) -> anyhow::Result<Journal> {
        let power = self.new_readings();
        self.journal.append_power(&power)?;
        self.manifest.finished = true;
        self.manifest.caveats = Caveat::of(&self.manifest, self.samples.values().flatten());
        self.journal.save_manifest(&self.manifest)?;
        Ok(self.journal)
    }

    /// Microseconds are finer than any sensor, and keep the files short.
    fn run_time(&self, monotonic: f64) -> f64 {
        ((monotonic - self.origin) * 1e6).round() / 1e6
    }

    fn new_readings(&self) -> Vec<PowerRow> {
        let readings = self.runner.sensors.sampler.take_readings().into_iter();
        let rows = readings.map(|reading| PowerRow {
            machine: self.runner.executor.place.machine.clone(),
            time_s: self.run_time(reading.time_s),
            rail: reading.rail,
            watts: reading.watts.map(|watts| watts.0),
        });
        rows.filter(|row| row.time_s >= 0.0).collect()
    }

    /// Measures idle power once for a run, so that all its rows have the same baseline.
    fn find_idle_power(&mut self) -> anyhow::Result<()> {
        let sensors = here(&mut self.manifest, &self.runner).sensors.iter_mut();
        let mut rails = Vec::from_iter(sensors.flat_map(|sensor| &mut sensor.rails));
        if self.runner.experiment.energy && rails.iter().any(|rail| rail.idle_w.is_none()) {
            self.runner.cool_down()?;
            let idle = Idle::measure(&self.runner.sensors.sampler, &*self.runner.clock)?;
            for rail in &mut rails {
                rail.idle_w = rail.idle_w.or(idle.0.get(&rail.name).copied());
            }
        }
        let known = rails
            .iter()
            .filter_map(|r| Some((r.name.clone(), r.idle_w?)));
        self.runner.sensors.idle = Idle(known.collect());
        Ok(self.journal.save_manifest(&self.manifest)?)
    }

    /// Measures a GPU's bandwidth once for a run. That wakes the card, so it follows idle power.
    fn find_bandwidth(&mut self) -> anyhow::Result<()> {
        if let Some(recorded) = &mut here(&mut self.manifest, &self.runner).device
            && recorded.bus_gb_s.is_none()
            && let Some(gpu) = self.runner.executor.gpu().cloned()
        {
            let measured = self.runner.executor.worker.bandwidth(&gpu)?.ok();
            recorded.bus_gb_s = measured.map(|measured| measured.host_to_device_gb_s);
            recorded.memory_gb_s = measured.map(|measured| measured.on_device_gb_s);
        }
        Ok(self.journal.save_manifest(&self.manifest)?)
    }

    fn publish_warnings(&mut self) -> anyhow::Result<()> {
        let mut changed = false;
        for warning in std::mem::take(&mut self.runner.warnings) {
            if !self.manifest.warnings.contains(&warning) {
                self.manifest.warnings.push(warning.clone());
                changed = true;
            }
            if !self.shown.contains(&warning) {
                eprintln!("warning: {warning}");
                self.shown.push(warning);
            }
        }
        if changed {
            self.journal.save_manifest(&self.manifest)?;
        }
        Ok(())
    }
}

fn here<'a>(manifest: &'a mut Manifest, runner: &Runner) -> &'a mut Machine {
    let mut machines = manifest.machines.iter_mut();
    let found = machines.find(|machine| machine.name == runner.place().machine);
    found.expect("a run is resumed only on a machine that it lists")
}
