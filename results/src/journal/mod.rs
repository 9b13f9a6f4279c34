//! Writing a run folder so that it survives a crash at any moment.

mod log;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use wattmatch_core::Metric;

use crate::store::cells::one_line;
use crate::store::series::Row;
use crate::store::{self, json, samples};
use crate::{Error, FORMAT_VERSION, Manifest, PhaseRow, PowerRow, Sample, Search};
use log::Log;

/// The sole right to write a run folder. The system releases it if the process dies.
#[derive(Debug)]
pub struct Lock {
    dir: PathBuf,
    file: File,
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that was just forked holds a copy of the file.
        let _ = self.file.unlock();
    }
}

/// The writer of a run folder.
#[derive(Debug)]
pub struct Journal {
    manifest: Manifest,
    samples: Log,
    phases: Log,
    power: Log,
    clock: Clock,
    lock: Lock,
}

/// The latest time on record for each machine.
#[derive(Debug, Default)]
struct Clock(HashMap<String, f64>);

impl Clock {
    fn note(&mut self, machine: &str, time_s: f64) {
        match self.0.get_mut(machine) {
            Some(latest) => *latest = latest.max(time_s),
            None => drop(self.0.insert(machine.into(), time_s)),
        }
    }
}

impl Lock {
    /// The manifest of the run that is already in the folder. One of format 1 lacks declarations.
    pub fn existing(&self) -> Result<Option<Manifest>, Error> {
        json::read_manifest(&self.dir, &|_| {})
    }

    /// Starts or resumes the run, and returns the samples that it already has.
    ///
    /// Torn rows are removed, and so are the phases of a sample that was never committed. The
    /// caller decides, from [`existing`](Self::existing), whether it is the same experiment.
    pub fn start(self, manifest: &Manifest) -> Result<(Journal, Vec<Sample>), Error> {
        let dir = &self.dir;
        let mut manifest = manifest.clone();
        let existing = self.existing()?;
        if let Some(existing) = &existing {
            manifest.add_columns(&existing.parameters, &existing.metrics);
        }
        // The rows are read with the columns and the release that they were written with.
        let then = Manifest {
            engines: manifest.engines.clone(),
            ..existing.unwrap_or_else(|| manifest.clone())
        };
        let stored = samples::read(&dir.join(store::SAMPLES), &then)?;
        for sample in &stored.samples {
            manifest.add_columns(sample.trial.parameters.keys(), &[]);
        }
        write_manifest(dir, &mut manifest)?;
        let samples = open_samples(dir, &manifest, &stored)?;

        let committed: HashSet<_> = stored
            .samples
            .iter()
            .map(|s| (&*s.trial.trial_id, &*s.trial.machine, s.repeat))
            .collect();
        let mut clock = Clock::default();
        let phases = Log::open_series(dir, |row: &PhaseRow| {
            clock.note(&row.machine, row.end_s);
            committed.contains(&(&*row.trial_id, &*row.machine, row.repeat))
        })?;
        let power = Log::open_series(dir, |row: &PowerRow| {
            clock.note(&row.machine, row.time_s);
            true
        })?;
        Ok((
            Journal {
                manifest,
                samples,
                phases,
                power,
                clock,
                lock: self,
            },
            stored.samples,
        ))
    }
}

fn write_manifest(dir: &Path, manifest: &mut Manifest) -> Result<(), Error> {
    let metrics = manifest.metrics.iter().map(|metric| &*metric.name);
    let mut names = manifest
        .parameters
        .iter()
        .map(String::as_str)
        .chain(metrics);
    let mut seen = HashSet::new();
    let clash = names.find(|name| samples::is_fixed_column(name) || !seen.insert(*name));
    if let Some(name) = clash {
        let message =
            format!("two columns would be named `{name}`; rename the parameter or metric");
        return Err(Error::refused(&dir.join(store::SAMPLES), message));
    }
    manifest.format_version = FORMAT_VERSION;
    json::write(&dir.join(store::MANIFEST), manifest)
}

fn open_samples(dir: &Path, manifest: &Manifest, stored: &samples::Stored) -> Result<Log, Error> {
    Log::open(
        &dir.join(store::SAMPLES),
        samples::header(manifest),
        Some(stored.end),
        || {
            Ok(stored
                .samples
                .iter()
                .map(|sample| Ok(samples::line(sample, manifest))))
        },
    )
}

impl Journal {
    /// Creates the folder if need be, and locks it.
    ///
    /// Refuses a folder that another live process has locked, and one that holds visible files
    /// but no run.
    pub fn lock(dir: impl AsRef<Path>) -> Result<Lock, Error> {
        let dir = dir.as_ref();
        fs::create_dir_all(dir).map_err(Error::write(dir))?;
        let mut entries = fs::read_dir(dir).map_err(Error::read(dir))?.flatten();
        let in_use = entries.any(|entry| {
            let name = entry.file_name();
            !name.as_encoded_bytes().starts_with(b".") && name != "lost+found"
        });
        if json::read_manifest(dir, &|_| {})?.is_none() && in_use {
            let message =
                "the folder holds other files and no run.json; name a new or empty folder";
            return Err(Error::refused(dir, message));
        }
        let path = dir.join(".lock");
        let file = File::options()
            .create(true)
            .append(true)
            .open(&path)
            .map_err(Error::write(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(Lock {
                dir: dir.into(),
                file,
            }),
            Err(TryLockError::WouldBlock) => Err(Error::refused(
                dir,
                "another wattmatch process is writing to this folder; wait for it, or name another folder",
            )),
            Err(TryLockError::Error(cause)) => Err(Error::write(&path)(cause)),
        }
    }

    /// Stores a sample with its phases and readings. They are on disk when this returns.
    ///
    /// The row of `samples.csv` is written last, and commits the sample. A parameter or metric
    /// that the manifest does not list gets a new column.
    pub fn append(
        &mut self,
        sample: &Sample,
        phases: &[PhaseRow],
        power: &[PowerRow],
    ) -> Result<(), Error> {
        let mut wider = self.manifest.clone();
        let metrics = Vec::from_iter(sample.metrics.keys().map(|name| Metric::undeclared(name)));
        if wider.add_columns(sample.trial.parameters.keys(), &metrics) {
            self.save_manifest(&wider)?;
        }
        self.append_power(power)?;
        let before = self.phases.len();
        self.phases
            .append(&phases.iter().map(Row::line).collect::<String>())?;
        phases
            .iter()
            .for_each(|row| self.clock.note(&one_line(&row.machine), row.end_s));
        self.samples
            .append(&samples::line(sample, &self.manifest))
            .inspect_err(|_| self.phases.cut(before))
    }

    /// Stores readings that belong to no sample, such as those of the idle baseline.
    pub fn append_power(&mut self, power: &[PowerRow]) -> Result<(), Error> {
        power
            .iter()
            .for_each(|row| self.clock.note(&one_line(&row.machine), row.time_s));
        self.power
            .append(&power.iter().map(Row::line).collect::<String>())
    }

    /// The latest time in the machine's phases and readings, or 0. A resumed run counts on from it.
    pub fn last_time_s(&self, machine: &str) -> f64 {
        self.clock
            .0
            .get(&*one_line(machine))
            .copied()
            .unwrap_or(0.0)
    }

    /// Replaces `run.json`. Columns can be added to it, but not removed or reordered.
    pub fn save_manifest(&mut self, manifest: &Manifest) -> Result<(), Error> {
        let dir = &self.lock.dir;
        let mut merged = Manifest {
            parameters: self.manifest.parameters.clone(),
            metrics: self.manifest.metrics.clone(),
            ..manifest.clone()
        };
        let widened = merged.add_columns(&manifest.parameters, &manifest.metrics);
        write_manifest(dir, &mut merged)?;
        if widened {
            let stored = samples::read(&dir.join(store::SAMPLES), &self.manifest)?;
            self.samples = open_samples(dir, &merged, &stored)?;
        }
        self.manifest = merged;
        Ok(())
    }

    /// Replaces `searches.json`.
    pub fn save_searches(&mut self, searches: &[Search]) -> Result<(), Error> {
        json::write(&self.lock.dir.join(store::SEARCHES), searches)
    }
}
