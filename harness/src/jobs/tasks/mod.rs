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

/// Tells the worker what the machine draws with these cores busy on `data`. No cores stand for idleness.
///
/// The figure travels in the worker's copy of the data's record, and so is no part of a trial's identity.
pub fn hand_over(data: &mut DataSet, cpus: &[usize], watts: f64) {
    data.estimates.insert(format!("{cpus:?}"), watts);
}

/// The watts of every place, if all were handed over.
fn handed_over(data: &DataSet, cores: &tasks::Cores) -> Option<Watts> {
    let of = |cpus: &[usize]| data.estimates.get(&format!("{cpus:?}")).copied();
    Some(Watts {
        idle: of(&[])?,
        places: cores.places().map(of).collect::<Option<_>>()?,
    })
}
