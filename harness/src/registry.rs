use std::sync::Arc;

use wattmatch_engines::{EngineInfo, matching};

use crate::experiment::{Experiment, Own, find_engine};
use crate::fault::usage;
use crate::job::{DedupJob, FirewallJob, Job, MatchJob};

/// The engines that the command line offers.
#[derive(Clone)]
pub struct Registry {
    pub(crate) matching: MatchJob,
}

impl Registry {
    /// Every engine that ships with wattmatch.
    pub fn builtin() -> Self {
        Self {
            matching: MatchJob::new(matching::engines()),
        }
    }

    /// Adds an engine of the `match` job, in place of any of the same name.
    #[must_use]
    pub fn with(mut self, engine: impl matching::Engine + 'static) -> Self {
        self.matching.register(Arc::new(engine));
        self
    }

    /// A copy that also has the engines that an experiment brings.
    pub(crate) fn with_own(&self, own: &[Own]) -> Self {
        let mut all = self.clone();
        own.iter()
            .for_each(|own| all.matching.register(own.engine()));
        all
    }

    /// Every engine that `experiment` may name.
    pub(crate) fn offered_to(&self, experiment: &Experiment) -> anyhow::Result<Vec<EngineInfo>> {
        let all = self.with_own(&experiment.own);
        Ok(all.job(&experiment.job).map_err(usage)?.engines())
    }

    /// The engines that `experiment` names.
    pub(crate) fn used_by(&self, experiment: &Experiment) -> anyhow::Result<Vec<EngineInfo>> {
        let mut engines = self.offered_to(experiment)?;
        engines.retain(|engine| experiment.engines.iter().any(|e| e.name == engine.name));
        Ok(engines)
    }

    /// The first job that has an engine of this name.
    pub(crate) fn job_of(&self, engine: &str) -> Option<&dyn Job> {
        self.jobs()
            .into_iter()
            .find(|job| find_engine(&job.engines(), engine).is_ok())
    }

    pub(crate) fn jobs(&self) -> Vec<&dyn Job> {
        vec![
            &self.matching,
            &DedupJob,
            &FirewallJob,
            #[cfg(feature = "onnx")]
            &crate::job::ClassifyJob,
        ]
    }

    pub(crate) fn job(&self, name: &str) -> Result<&dyn Job, String> {
        if cfg!(not(feature = "onnx")) && name.eq_ignore_ascii_case("classify") {
            return Err("this build has no classify job; build with the `onnx` feature".into());
        }
        let jobs = self.jobs();
        let found = jobs
            .iter()
            .find(|job| job.name().eq_ignore_ascii_case(name));
        found
            .copied()
            .ok_or_else(|| crate::fault::unknown("job", name, jobs.iter().map(|job| job.name())))
    }
}
