use serde::Deserialize;
use wattmatch_core::{same_name, unknown};
use wattmatch_results::{Manifest, Run};

use crate::experiment::Experiment;
use crate::fault::{Complaint, usage};
use crate::jobs::{self, Builtin, Engine, Job, Origin, Own};

/// The jobs and engines that the command line offers.
#[derive(Clone)]
pub struct Registry {
    /// The first is the `match` job.
    pub(crate) jobs: Vec<Job>,
    pub(crate) experiments: Vec<Builtin>,
}

impl Registry {
    /// Every engine that ships with wattmatch.
    pub fn builtin() -> Self {
        let jobs = jobs::builtin();
        let of_studies = crate::studies::ALL
            .iter()
            .filter_map(|study| study.experiment());
        let experiments = jobs
            .iter()
            .filter_map(|job| job.experiment)
            .chain(of_studies)
            .collect();
        Self { jobs, experiments }
    }

    /// Adds an engine of the `match` job, in place of any of the same name.
    #[must_use]
    pub fn with(mut self, engine: impl wattmatch_engines::matching::Engine + 'static) -> Self {
        let engine: jobs::matching::Engine = Box::new(engine);
        let mut engine = Engine::new(engine);
        engine.origin = Origin::Registered;
        self.jobs[0].register(engine);
        self
    }

    /// Adds a job with its engines, in place of any of the same name but `match`.
    #[must_use]
    pub fn with_job(mut self, mut job: Job) -> Self {
        job.engines
            .iter_mut()
            .for_each(|engine| engine.origin = Origin::Registered);
        self.experiments.extend(job.experiment);
        self.jobs
            .extract_if(1.., |old| same_name(old.name, job.name))
            .for_each(drop);
        self.jobs.push(job);
        self
    }

    pub(crate) fn matching(&self) -> &Job {
        &self.jobs[0]
    }

    /// The job of this name, with the engines that an experiment brings.
    pub(crate) fn job(&self, name: &str, own: &[Own]) -> Result<Job, Complaint> {
        let job = self.jobs.iter().find(|job| same_name(job.name, name));
        let unknown = || {
            Complaint::new(
                &["job"],
                unknown("job", name, self.jobs.iter().map(|job| job.name)),
            )
        };
        let mut job = job.ok_or_else(unknown)?.clone();
        for (place, entry) in own.iter().enumerate() {
            let refusal = || {
                Complaint::new(
                    &[],
                    format!("the {} job takes no engines of your own", job.name),
                )
            };
            let made = job
                .own
                .ok_or_else(refusal)
                .and_then(|make| make(entry, own));
            let mut engine =
                made.map_err(|complaint| complaint.under(&["own", &place.to_string()]))?;
            engine.origin = Origin::Own(Box::new(entry.clone()));
            job.register(engine);
        }
        Ok(job)
    }

    /// The job of `experiment`, with every engine that it may name.
    pub(crate) fn job_for(&self, experiment: &Experiment) -> anyhow::Result<Job> {
        self.job(&experiment.job, &experiment.own)
            .map_err(|complaint| usage(complaint.message))
    }

    /// The job of `experiment`, with the engines that it does name.
    pub(crate) fn used_by(&self, experiment: &Experiment) -> anyhow::Result<Job> {
        let mut job = self.job_for(experiment)?;
        let is_named = |engine: &Engine| {
            experiment
                .engines
                .iter()
                .any(|e| e.name == engine.info.name)
        };
        job.engines.retain(is_named);
        Ok(job)
    }

    /// The first job that has an engine of this name.
    pub(crate) fn job_of(&self, engine: &str) -> Option<&Job> {
        let has = |job: &&Job| job.engines.iter().any(|e| same_name(&e.info.name, engine));
        self.jobs.iter().find(has)
    }

    /// Reads a run of any format.
    pub(crate) fn open(&self, dir: &std::path::Path) -> anyhow::Result<Run> {
        Ok(Run::open(dir, &|manifest| self.upgrade(manifest))?)
    }

    /// Gives a manifest of format 1 what the job and the engines of its experiment declare.
    pub(crate) fn upgrade(&self, manifest: &mut Manifest) {
        let experiment = &manifest.experiment;
        let own = Vec::<Own>::deserialize(&experiment["own"]).unwrap_or_default();
        let entries = || experiment["engines"].as_array().into_iter().flatten();
        if let Ok(mut job) = self.job(experiment["job"].as_str().unwrap_or_default(), &own) {
            job.engines
                .retain(|engine| entries().any(|entry| entry["name"] == engine.info.name));
            job.declare(manifest);
        }
    }
}
