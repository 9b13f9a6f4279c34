//! What an experiment asks of the harness's own parameters.

use wattmatch_core::{Rate, Value};
use wattmatch_engines::EngineInfo;

use super::{EngineEntry, Experiment, Values, parameter_names};
use crate::fault::usage;
use crate::jobs::Job;
use crate::{cores, parameters};

impl Experiment {
    /// The values that an entry has of one of the harness's parameters.
    pub fn ours<'a>(
        &'a self,
        entry: &'a EngineEntry,
        engine: &EngineInfo,
        name: &str,
    ) -> &'a [Value] {
        let values = entry.set.get(name).or(self.set.get(name));
        values
            .filter(|_| parameters::is_ours(engine, name))
            .map_or(&[], |Values(values)| values)
    }

    fn all_of<'a>(&'a self, job: &'a Job, name: &'a str) -> impl Iterator<Item = &'a Value> {
        self.engines
            .iter()
            .flat_map(move |entry| self.ours(entry, &job.engine(&entry.name).info, name))
    }

    pub fn sets(&self, job: &Job, name: &str) -> bool {
        self.all_of(job, name).next().is_some()
    }

    pub fn is_paced(&self, job: &Job) -> bool {
        self.all_of(job, Rate::PARAMETER)
            .any(|rate| rate.to_string().parse() != Ok(Rate::Max))
    }

    /// Refuses a rate for a job that takes no packets, and has generated traffic come in packets.
    pub fn prepare_pacing(&mut self, job: &Job) -> anyhow::Result<()> {
        let is_declared = |name| {
            job.engines
                .iter()
                .any(|engine| engine.info.kind(name).is_some())
        };
        let idle = parameters::PACING
            .into_iter()
            .find(|name| self.sets(job, name) && !is_declared(name));
        if let Some(name) = idle.filter(|_| !self.sets(job, Rate::PARAMETER)) {
            return Err(usage(format!(
                "`{name}` has no effect without a `rate`, such as 100Mbit"
            )));
        }
        if self.is_paced(job) {
            let prepare = job.pacing.ok_or_else(|| {
                usage(format!(
                    "the {} job takes no packets, and so no `rate`",
                    job.name
                ))
            })?;
            if self.view.is_none() {
                self.traffic.iter_mut().for_each(prepare);
            }
        }
        Ok(())
    }

    /// The columns of its trials' parameters.
    pub fn columns(&self, job: &Job) -> Vec<String> {
        let engines = job.infos();
        let mut names = parameter_names(&Vec::from_iter(&engines));
        names.retain(|name| {
            engines.iter().any(|engine| engine.kind(name).is_some())
                || name == cores::PARAMETER
                || self.sets(job, name)
                || parameters::PACING.contains(&name.as_str()) && self.is_paced(job)
        });
        names
    }
}
