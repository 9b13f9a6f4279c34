//! A runner together with the run folder that its samples go to.

use std::collections::HashMap;
use std::path::PathBuf;

use wattmatch_results::{
    Caveat, Journal, Lock, Machine, Manifest, PowerRow, Run, Sample, Search, Shard, Status,
};

use super::resume::resume;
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
    /// The samples of this machine that need not be taken again, by trial id.
    samples: HashMap<String, Vec<Sample>>,
    /// The latest stored row of each trial in each stage, of whatever kind.
    latest: HashMap<String, HashMap<String, Sample>>,
    /// The number of the latest round.
    round: u32,
    /// Whether this same experiment was stopped, perhaps in the middle of that round.
    was_cut_off: bool,
    /// The runner's clock's reading at the run's time zero.
    origin: f64,
    /// The warnings that this process has shown.
    shown: Vec<String>,
}

impl Session {
    /// Starts the run in the locked folder, or resumes the one that is there.
    pub fn open(mut runner: Runner, lock: Lock, folder: &Folder) -> anyhow::Result<Self> {
        let existing = lock.existing()?;
        for (engine, record) in existing.iter().flat_map(|stored| &stored.engines) {
            if let Some(build) = runner.builds.get_mut(engine) {
                build.outputs.clone_from(&record.outputs);
            }
        }
        if runner.needs_step_test() {
            runner.step_test()?;
        }
        let fresh = manifest::describe(&mut runner, folder)?;
        let is_same = |stored: &Manifest| stored.experiment_id == fresh.experiment_id;
        let was_cut_off = existing
            .as_ref()
            .is_some_and(|stored| !stored.finished && is_same(stored));
        let mut manifest = match existing {
            Some(stored) => resume(stored, fresh, folder)?,
            None => fresh,
        };
        runner.job.declare(&mut manifest);
        let (journal, mut stored) = lock.start(&manifest)?;
        if !stored.is_empty() {
            eprintln!("Resuming after {} samples.", stored.len());
        }
        stored.retain(|sample| sample.trial.machine == runner.place().machine);
        stored.sort_by_key(|sample| sample.repeat);
        let round = stored
            .iter()
            .filter_map(|sample| sample.round)
            .max()
            .unwrap_or(0);
        let mut samples: HashMap<String, Vec<Sample>> = HashMap::new();
        let mut latest: HashMap<_, HashMap<_, _>> = HashMap::new();
        let builds = &here(&mut manifest, &runner).builds;
        for sample in stored {
            let id = sample.trial.trial_id.clone();
            let is_current = builds.get(&sample.trial.engine) == Some(&sample.build);
            if is_current && !sample.status.is_tried_again() && !sample.measured.lost_energy() {
                samples.entry(id.clone()).or_default().push(sample.clone());
            }
            latest
                .entry(id)
                .or_default()
                .insert(sample.stage.clone(), sample);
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
            latest,
            round,
            was_cut_off,
            origin,
            shown: Vec::new(),
        };
        session.publish_warnings()?;
        eprintln!("{}", session.runner.sensors.scope());

        session.find_idle_power()?;
        session.find_bandwidth()?;
        Ok(session)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The stored estimates of the patterns of this name, for a study to add to.
    pub fn estimates(&mut self, patterns: &str) -> Option<&mut indexmap::IndexMap<String, f64>> {
        let mut sets = self.manifest.data_sets.iter_mut();
        let set =
            sets.find(|set| set.role == wattmatch_results::Role::Patterns && set.name == patterns);
        set.map(|set| &mut set.estimates)
    }

    /// The samples that `stage` has of a trial, oldest first.
    pub fn samples(&self, stage: &str, trial: &Trial) -> Vec<&Sample> {
        let id = self.runner.key(trial).trial_id;
        let all = self.samples.get(&id).into_iter().flatten();
        all.filter(|sample| sample.stage == stage).collect()
    }

    /// Whether `stage` has samples of a trial other than these.
    pub fn has_others(&self, stage: &str, trials: &[Trial]) -> bool {
        let ids = Vec::from_iter(trials.iter().map(|trial| self.runner.key(trial).trial_id));
        let mut others = self.samples.iter().filter(|(id, _)| !ids.contains(id));
        others.any(|(_, samples)| samples.iter().any(|sample| sample.stage == stage))
    }

    /// Begins the `index`th round of some trials, or takes it up if a run was stopped in it.
    pub(super) fn begin_round(&mut self, stage: &str, trials: &[&Trial], index: usize) {
        let is_first = std::mem::take(&mut self.was_cut_off);
        let has_begun = |trial: &&Trial| {
            let samples = self.samples(stage, trial);
            samples
                .get(index)
                .is_some_and(|sample| sample.round == Some(self.round))
        };
        if !(is_first && trials.iter().any(has_begun)) {
            // Before the very first round, it has only just been measured.
            if self.round > 0 {
                self.runner.idles.clear();
            }
            self.round += 1;
        }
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
        let earlier = self.latest.get(&id).into_iter().flat_map(HashMap::values);
        let repeat = earlier.map(|sample| sample.repeat).max().unwrap_or(0) + 1;
        let (mut sample, mut phases) = self.runner.sample(trial, repeat, pause_s)?;
        sample.stage = stage.into();
        sample.round = Some(self.round);
        self.note_build(&sample)?;
        for phase in &mut phases {
            phase.start_s = self.run_time(phase.start_s);
            phase.end_s = self.run_time(phase.end_s);
        }
        let power = self.new_readings();
        let says = |s: &Sample| (s.status, s.reason.clone(), s.build.clone());
        let latest = self.latest.entry(id.clone()).or_default();
        let is_known = latest
            .get(stage)
            .is_some_and(|latest| says(latest) == says(&sample));
        // That a machine still cannot run a trial needs no second row.
        if sample.status == Status::Unsupported && is_known {
            self.journal.append_power(&power)?;
        } else {
            self.journal.append(&sample, &phases, &power)?;
            latest.insert(stage.into(), sample.clone());
        }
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

    /// Records the files that a program has turned out to write, which change what its build is.
    fn note_build(&mut self, sample: &Sample) -> anyhow::Result<()> {
        let engine = &sample.trial.engine;
        let outputs = &self.runner.builds[engine].outputs;
        let record = self.manifest.engines.entry(engine.clone()).or_default();
        if record.outputs == *outputs {
            return Ok(());
        }
        record.outputs.clone_from(outputs);
        here(&mut self.manifest, &self.runner)
            .builds
            .insert(engine.clone(), sample.build.clone());
        self.journal.save_manifest(&self.manifest)?;
        let mut own = self
            .samples
            .values()
            .flatten()
            .filter(|s| s.trial.engine == *engine);
        anyhow::ensure!(
            own.all(|earlier| earlier.build == sample.build),
            "{engine} has begun to write to {}; the same command measures it anew",
            outputs.join(", ")
        );
        Ok(())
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

    /// Records the idle power before the first round.
    fn find_idle_power(&mut self) -> anyhow::Result<()> {
        let sensors = here(&mut self.manifest, &self.runner).sensors.iter_mut();
        let rails = Vec::from_iter(sensors.flat_map(|sensor| &mut sensor.rails));
        if self.runner.experiment.energy && rails.iter().any(|rail| rail.idle_w.is_none()) {
            self.runner.measure_idle()?;
            for rail in rails {
                rail.idle_w = rail
                    .idle_w
                    .or(self.runner.sensors.idle.0.get(&rail.name).copied());
            }
        }
        Ok(self.journal.save_manifest(&self.manifest)?)
    }

    /// Measures a GPU's bandwidth once for a run. That wakes the card, so it follows idle power.
    fn find_bandwidth(&mut self) -> anyhow::Result<()> {
        if let Some(recorded) = &mut here(&mut self.manifest, &self.runner).device
            && recorded.bus_gb_s.is_none()
            && let Some(gpu) = self.runner.executor.gpu().cloned()
        {
            let measured = self.runner.executor.worker.bandwidth(&gpu)?.ok();
            self.runner.device_is_awake = true;
            recorded.bus_gb_s = measured.map(|measured| measured.host_to_device_gb_s);
            recorded.memory_gb_s = measured.map(|measured| measured.on_device_gb_s);
        }
        Ok(self.journal.save_manifest(&self.manifest)?)
    }

    fn publish_warnings(&mut self) -> anyhow::Result<()> {
        let mut changed = false;
        if self.runner.cooling.reachable_c > self.manifest.method.cooled_to_c {
            self.manifest.method.cooled_to_c = self.runner.cooling.reachable_c;
            changed = true;
        }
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
