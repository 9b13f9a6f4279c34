//! The kinds of work that engines do. A job has a module here, and a line in [`builtin`].

mod classify;
pub mod command;
mod content;
mod dedup;
mod derived;
mod files;
mod firewall;
mod job;
pub mod matching;
mod own;
mod pacing;
mod stopwatch;
pub mod tasks;
mod traffic;
mod workload;

use content::Content;
pub use job::{Builtin, Engine, Input, Job, MainMetric, Origin};
pub use own::{Own, OwnMetric, Stream};
use pacing::Timetable;
pub use pacing::{Pace, Paced};
pub use stopwatch::{Launch, Mark, Pass, Schedule, Stopwatch, Timings};
use traffic::{Held, describe_traffic, held_bytes, stream};
pub use workload::{Description, Failure, Inputs, Outcome, Task, Workload};

pub fn builtin() -> Vec<Job> {
    let jobs = [
        matching::job(),
        dedup::job(),
        firewall::job(),
        classify::job(),
        command::job(),
        tasks::job(),
    ];
    jobs.into_iter().map(Job::with_colours).collect()
}
