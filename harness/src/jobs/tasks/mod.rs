//! The `tasks` job: run a graph of tasks on unlike cores, or a computation through faults.

mod data;
mod lives;
mod workload;

use wattmatch_engines::tasks::{self, Watts};
use wattmatch_results::DataSet;

use super::{Engine, Input, Job, MainMetric};

pub fn job() -> Job {
    let engines = tasks::ENGINES.map(Engine::new).into();
    Job {
        patterns: Some(Input {
            label: "patterns",
            count_unit: "patterns",
            default: "synthetic:rules",
        }),
        traffic: Input {
            label: "workload",
            count_unit: "items",
            default: "synthetic:points",
        },
        main_metric: MainMetric::Time,
        baselines: &["serial"],
        ..Job::new("tasks", engines, |memory| {
            Box::new(workload::Computing::new(memory))
        })
    }
}

/// What a sweep tells the worker about a data set. It travels in the worker's copy of that set's record, and so
/// is no part of a trial's identity.
pub enum Handed<'a> {
    /// What the machine draws with these cores busy on the data. No cores stand for idleness.
    Watts(&'a [usize]),
    /// The seed of this round's kills and bit flips.
    Seed,
}

impl Handed<'_> {
    pub fn put(self, data: &mut DataSet, value: f64) {
        data.estimates.insert(self.key(), value);
    }

    fn get(self, data: &DataSet) -> Option<f64> {
        data.estimates.get(&self.key()).copied()
    }

    fn key(self) -> String {
        match self {
            Self::Watts(cpus) => format!("watts {cpus:?}"),
            Self::Seed => "seed".into(),
        }
    }
}

/// The watts of every place, if all were handed over.
fn handed_watts(data: &DataSet, cores: &tasks::Cores) -> Option<Watts> {
    let of = |cpus| Handed::Watts(cpus).get(data);
    Some(Watts {
        idle: of(&[])?,
        places: cores.places().map(of).collect::<Option<_>>()?,
    })
}
