//! A rig together with the run folder that its samples go to.

use std::collections::HashMap;
use std::path::PathBuf;

use wattmatch_power::now;
use wattmatch_results::{Journal, Lock, Manifest, PowerRow, Run, Sample, Search, Shard, Status};

use super::energy::Idle;
use super::{Rig, manifest};
use crate::plan::Trial;

/// Where a run is kept, and what kind of run it is.
pub struct Folder {
    pub path: PathBuf,
    /// `sweep`, `search` or a built-in protocol's name. One kind never resumes another.
    pub kind: &'static str,
    /// Stored in the manifest's experiment, under `kind`.
    pub details: serde_json::Value,
    pub shard: Option<Shard>,
}

pub struct Session {
    pub rig: Rig,
    searches: Vec<Search>,
    journal: Journal,
    manifest: Manifest,
    /// Every sample of this machine, by trial id.
    samples: HashMap<String, Vec<Sample>>,
    /// The monotonic clock's reading at the run's time zero.
    origin: f64,
    /// The warnings that this process has shown.
    shown: Vec<String>,
}

impl Session {
    /// Starts the run in the locked folder, or resumes the one that is there.
    pub fn open(mut rig: Rig, lock: Lock, folder: &Folder) -> anyhow::Result<Self> {
        let fresh = manifest::describe(&mut rig, folder)?;
        let manifest = match lock.existing()? {
            Some(stored) => manifest::resume(stored, fresh, folder)?,
            None => fresh,
        };
        let (journal, stored) = lock.start(&manifest)?;
        let mut samples: HashMap<String, Vec<Sample>> = HashMap::new();
        if !stored.is_empty() {
            eprintln!("Resuming after {} samples.", stored.len());
        }
        for sample in stored
            .into_iter()
            .filter(|sample| sample.trial.machine == rig.place.machine)
        {
            samples
                .entry(sample.trial.trial_id.clone())
                .or_default()
                .push(sample);
        }
        let searches = Run::open(&folder.path)?.searches;
        // A whole second between two sittings keeps their readings apart.
        let last = journal.last_time_s(&rig.place.machine);
        let origin = now() - if last > 0.0 { last.ceil() + 1.0 } else { 0.0 };
        rig.sampler.take_readings();
        let mut session = Self {
            rig,
            searches,
            journal,
            manifest,
            samples,
            origin,
            shown: Vec::new(),
        };
        session.publish_warnings()?;
        eprintln!("{}", session.rig.energy_scope());
        // The first sample then goes through every phase.
        session.rig.worker.stop();
        session.find_idle_power()?;
        session.find_bandwidth()?;
        Ok(session)
    }

    /// The samples that `stage` has of a trial, oldest first.
    pub fn samples(&self, stage: &str, trial: &Trial) -> Vec<&Sample> {
        let all = self
            .samples
            .get(&self.rig.key(trial).trial_id)
            .into_iter()
            .flatten();
        all.filter(|sample| sample.stage == stage).collect()
    }

    /// Whether any trial gave a wrong answer, crashed or timed out.
    pub fn any_failed(&self) -> bool {
        self.samples
            .values()
            .flatten()
            .any(|sample| !matches!(sample.status, Status::Ok | Status::Unsupported))
    }

    /// Takes a sample, and returns once it is on disk.
    pub(super) fn take(
        &mut self,
        stage: &str,
        trial: &Trial,
        pause_s: f64,
    ) -> anyhow::Result<&Sample> {
        let id = self.rig.key(trial).trial_id;
        let repeat = self
            .samples
            .get(&id)
            .into_iter()
            .flatten()
            .map(|sample| sample.repeat)
            .max()
            .unwrap_or(0)
            + 1;
        let (mut sample, mut phases) = self.rig.sample(trial, repeat, pause_s)?;
        sample.stage = stage.into();
        for phase in &mut phases {
            (phase.start_s, phase.end_s) =
                (self.run_time(phase.start_s), self.run_time(phase.end_s));
        }
        let power = self.new_readings();
        self.journal.append(&sample, &phases, &power)?;
        self.rig.sampler.forget_before(now() - 60.0);
        self.rig.warnings.extend(self.rig.sampler.problems());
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
        self.journal.save_manifest(&self.manifest)?;
        Ok(self.journal)
    }

    /// Microseconds are finer than any sensor, and keep the files short.
    fn run_time(&self, monotonic: f64) -> f64 {
        ((monotonic - self.origin) * 1e6).round() / 1e6
    }

    fn new_readings(&self) -> Vec<PowerRow> {
        let readings = self.rig.sampler.take_readings().into_iter();
        let rows = readings.map(|reading| PowerRow {
            machine: self.rig.place.machine.clone(),
            time_s: self.run_time(reading.time_s),
            rail: reading.rail,
            watts: reading.watts.map(|watts| watts.0),
        });
        rows.filter(|row| row.time_s >= 0.0).collect()
    }

    /// Measures idle power once for a run, so that all its rows have the same baseline.
    fn find_idle_power(&mut self) -> anyhow::Result<()> {
        let here = self
            .manifest
            .machines
            .iter_mut()
            .filter(|machine| machine.name == self.rig.place.machine);
        let mut rails: Vec<_> = here
            .flat_map(|machine| &mut machine.sensors)
            .flat_map(|sensor| &mut sensor.rails)
            .collect();
        if self.rig.experiment.energy && rails.iter().any(|rail| rail.idle_w.is_none()) {
            self.rig.cool_down()?;
            let idle = Idle::measure(&self.rig.sampler)?;
            for rail in &mut rails {
                rail.idle_w = rail.idle_w.or(idle.0.get(&rail.name).copied());
            }
        }
        self.rig.idle = Idle(
            rails
                .iter()
                .filter_map(|rail| Some((rail.name.clone(), rail.idle_w?)))
                .collect(),
        );
        Ok(self.journal.save_manifest(&self.manifest)?)
    }

    /// Measures a GPU's bandwidth once for a run. That wakes the card, so it follows idle power.
    fn find_bandwidth(&mut self) -> anyhow::Result<()> {
        let rig = &mut self.rig;
        let mut machines = self.manifest.machines.iter_mut();
        let here = machines.find(|machine| machine.name == rig.place.machine);
        let recorded = here.and_then(|machine| machine.device.as_mut());
        let (Some(recorded), Ok(device)) = (recorded, &rig.device) else {
            return Ok(());
        };
        if device.gpu && recorded.bus_gb_s.is_none() {
            let measured = rig.worker.bandwidth(device)?.ok();
            rig.worker.stop();
            recorded.bus_gb_s = measured.map(|measured| measured.host_to_device_gb_s);
            recorded.memory_gb_s = measured.map(|measured| measured.on_device_gb_s);
        }
        Ok(self.journal.save_manifest(&self.manifest)?)
    }

    fn publish_warnings(&mut self) -> anyhow::Result<()> {
        let mut changed = false;
        for warning in std::mem::take(&mut self.rig.warnings) {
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
