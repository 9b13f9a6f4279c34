//! Entries of an experiment's `engines` that go by a label of their own.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Manifest, Summary, Trial};

/// One entry, with all that tells its trials from those of the engine's other entries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// What charts call it. The engine's name, if it has no label.
    pub label: String,
    /// Its engine.
    pub engine: String,
    /// The values of each parameter, spelt as in CSV.
    pub values: IndexMap<String, Vec<String>>,
    /// The names of each pair of data sets that it ran on. Empty stands for all.
    pub data: Vec<[String; 2]>,
}

impl Entry {
    fn has(&self, trial: &Trial) -> bool {
        let is_own = |(name, value)| self.values.get(name).is_some_and(|own| own.contains(value));
        let is_on = |[patterns, traffic]: &[String; 2]| {
            (patterns, traffic) == (&trial.patterns, &trial.traffic)
        };
        self.engine == trial.engine
            && trial.parameters.iter().all(is_own)
            && (self.data.is_empty() || self.data.iter().any(is_on))
    }
}

impl Manifest {
    /// The engine that a name from [`Self::by_label`] stands for.
    pub fn engine_of<'a>(&'a self, name: &'a str) -> &'a str {
        let entry = self.entries.iter().find(|entry| entry.label == name);
        entry.map_or(name, |entry| &entry.engine)
    }

    /// The trials with their entries' labels for engines; `None` if no entry has one. A trial that
    /// two entries share stands under both.
    pub fn by_label(&self, summaries: &[Summary]) -> Option<Vec<Summary>> {
        self.entries.first()?;
        let mut all = Vec::new();
        for summary in summaries {
            let entries = self
                .entries
                .iter()
                .filter(|entry| entry.has(&summary.trial));
            let mut labels = indexmap::IndexSet::<_>::from_iter(entries.map(|entry| &entry.label));
            if labels.is_empty() {
                labels.insert(&summary.trial.engine);
            }
            for label in labels {
                all.push_mut(summary.clone()).trial.engine.clone_from(label);
            }
        }
        all.sort_by(|a, b| a.trial.order(&b.trial));
        Some(all)
    }
}
