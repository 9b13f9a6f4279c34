//! The `command` job: run any program, and check what the user asks to have checked.

mod metrics;
mod output;
mod program;
mod spawn;
mod template;
mod trial;
mod workload;

use super::{Input, Job, MainMetric};
pub use template::mentions;

pub const NAME: &str = "command";

pub fn job() -> Job {
    let file = |label| Input {
        label,
        count_unit: "files",
        default: "",
    };
    Job {
        patterns: Some(file("patterns")),
        traffic: file("traffic"),
        main_metric: MainMetric::Time,
        own: Some(program::engine),
        timed: "one run of a program, from its start, or the line that marks its work, to its exit",
        ..Job::new(
            NAME,
            Vec::new(),
            |_| Box::new(workload::Commands::default()),
        )
    }
}
