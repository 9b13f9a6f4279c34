//! Reading a run folder.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::store::series::Rows;
use crate::store::{self, json, samples};
use crate::superseded;
use crate::{Error, Manifest, PhaseRow, PowerRow, Sample, Search, Summary, Upgrade, summarize};

/// The records of a run. Reading takes no lock, so a run in progress can be read.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The folder.
    pub dir: PathBuf,
    /// `run.json`, with any further columns of `samples.csv` added to its parameters.
    pub manifest: Manifest,
    /// The rows of `samples.csv` that count.
    pub samples: Vec<Sample>,
    /// Its other rows: those of an earlier build, and failures that a later run has made good.
    pub superseded: Vec<Sample>,
    /// `searches.json`.
    pub searches: Vec<Search>,
    /// What was passed over in reading, or may be a slip.
    pub warnings: Vec<String>,
}

impl Run {
    /// Reads a run folder. Only `run.json` must be there.
    pub fn open(dir: impl AsRef<Path>, upgrade: Upgrade) -> Result<Self, Error> {
        let dir = dir.as_ref();
        let refuse = |what| {
            let remedy = "name the folder that holds a run's run.json and samples.csv";
            Error::refused(dir, format!("there is no {what}; {remedy}"))
        };
        if !dir.is_dir() {
            return Err(refuse("such folder"));
        }
        let mut manifest = json::read_manifest(dir, upgrade)?.ok_or_else(|| refuse("run.json"))?;
        let path = dir.join(store::SAMPLES);
        let stored = samples::read(&path, &manifest)?;
        let listed = manifest.parameters.len();
        let mut strangers = IndexSet::new();
        for Sample { trial, .. } in &stored.samples {
            manifest.add_columns(trial.parameters.keys(), &[]);
            if manifest.machine(trial).is_none() {
                strangers.insert(&trial.machine);
            }
        }
        let torn = stored
            .torn_line
            .map(|line| format!("samples.csv, line {line}: the row was cut short and is left out"));
        let columns = manifest.parameters[listed..].iter().map(|name| {
            format!("samples.csv: run.json does not list the column `{name}`, so it is read as a parameter")
        });
        let machines = strangers.into_iter().map(|name| {
            format!("samples.csv: run.json has no machine `{name}`, so its rows are kept apart; correct the name if it is a slip")
        });
        let warnings = torn.into_iter().chain(columns).chain(machines).collect();
        let (samples, superseded) = superseded::split(&manifest, stored.samples);
        Ok(Self {
            dir: dir.into(),
            manifest,
            samples,
            superseded,
            searches: json::read(&dir.join(store::SEARCHES))?.unwrap_or_default(),
            warnings,
        })
    }

    /// See [`summarize`].
    pub fn summaries(&self) -> Vec<Summary> {
        summarize(&self.manifest, &self.samples)
    }

    /// A sentence on the rows that are left out, if there are any.
    pub fn superseded_note(&self) -> Option<String> {
        let engines = IndexSet::<_>::from_iter(self.superseded.iter().map(|s| &s.trial.engine));
        (!engines.is_empty()).then(|| {
            format!(
                "Rows of a build that has changed since, or of failures that were tried again, are left out and stay in samples.csv: {} of {}.",
                self.superseded.len(),
                crate::caveats::some_of(engines, 4)
            )
        })
    }

    /// Streams `phases.csv`. After a crash, the last rows may belong to no sample.
    pub fn phases(&self) -> Result<impl Iterator<Item = Result<PhaseRow, Error>> + use<>, Error> {
        Rows::open(&self.dir)
    }

    /// Streams `power.csv`.
    pub fn power(&self) -> Result<impl Iterator<Item = Result<PowerRow, Error>> + use<>, Error> {
        Rows::open(&self.dir)
    }
}

/// Reads a lone CSV of samples, which needs only `engine` and either `total_ms` or `energy_j`.
///
/// With no `status` column every row is `ok`; with no `energy_coverage` every energy is `full`;
/// with no `trial_id` or `repeat` they are numbered. Any other column is a parameter, unless a
/// `run.json` beside the file lists it as a metric.
pub fn read_samples(path: impl AsRef<Path>, upgrade: Upgrade) -> Result<Run, Error> {
    let path = path.as_ref();
    std::fs::metadata(path).map_err(Error::read(path))?;
    let dir = path.parent().unwrap_or(path);
    let manifest = json::read_manifest(dir, upgrade)?.unwrap_or_default();
    let samples = samples::read(path, &manifest)?.samples;
    if samples.is_empty() {
        return Err(Error::refused(
            path,
            "the file has no rows; name a run's samples.csv",
        ));
    }
    let (samples, superseded) = superseded::split(&manifest, samples);
    Ok(Run {
        dir: dir.into(),
        manifest,
        samples,
        superseded,
        ..Run::default()
    })
}
