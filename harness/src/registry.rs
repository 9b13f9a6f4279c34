use wattmatch_engines::matching;

use crate::job::{Job, MatchJob};

/// The engines that the command line offers.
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
        self.matching.register(Box::new(engine));
        self
    }

    pub(crate) fn jobs(&self) -> Vec<&dyn Job> {
        vec![&self.matching]
    }

    pub(crate) fn job(&self, name: &str) -> Result<&dyn Job, String> {
        let jobs = self.jobs();
        let found = jobs
            .iter()
            .find(|job| job.name().eq_ignore_ascii_case(name));
        found
            .copied()
            .ok_or_else(|| crate::fault::unknown("job", name, jobs.iter().map(|job| job.name())))
    }
}
