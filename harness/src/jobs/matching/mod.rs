//! The `match` job: find every occurrence of a set of patterns in traffic.

mod data;
mod difference;
mod in_place;
mod listing;
mod own;
mod paced;
mod pass;
mod sorter;
mod workload;

use wattmatch_engines::matching;

use super::{Builtin, Input, Job, MainMetric};
pub use listing::list;
use pass::Segments;

/// The type of the job's engines.
pub type Engine = Box<dyn matching::Engine>;

pub fn job() -> Job {
    Job {
        name: "match",
        patterns: Some(Input {
            label: "patterns",
            count_unit: "patterns",
            default: "synthetic:rules",
        }),
        traffic: Input {
            label: "traffic",
            count_unit: "packets",
            default: "synthetic:http",
        },
        item: "packet",
        main_metric: MainMetric::BytesPerSecond,
        baselines: &["aho-corasick", "dfc-cpu"],
        pacing: Some(|traffic| {
            if traffic.is_synthetic() && traffic.packet_bytes.is_none() {
                traffic
                    .view
                    .get_or_insert(wattmatch_datasets::View::Packets);
            }
        }),
        engines: matching::engines()
            .into_iter()
            .map(super::Engine::new)
            .collect(),
        own: Some(own::engine),
        timed: "",
        experiment: Some(Builtin {
            name: "quick",
            summary: "seven engines on synthetic data, in under a minute",
            text: include_str!("../../../experiments/quick.toml"),
        }),
        workload: Ok(|memory| Box::new(workload::Matching::new(memory))),
    }
}

pub(super) use data::describe_patterns;
