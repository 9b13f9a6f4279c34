//! The `tasks` job: run a graph of tasks on unlike cores, or a computation through faults.
//!
//! `docs/tasks.md` has the design.

pub mod faults;
mod graph;
mod places;
mod problems;
mod schedulers;

pub use graph::{Graph, Task, Work};
pub use places::{Cores, Watts};
pub use problems::{Answer, KMeans, Problem};
pub use schedulers::Scheduler;

use crate::declare::{count, parameter};
use crate::{AnyEngine, EngineInfo, Kind, Metric, Value};

/// An engine of the job. All but the last are schedulers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// One task after another, on one core.
    Serial,
    /// Each task on a core that is fixed beforehand.
    Static,
    /// Work stealing by rayon.
    Stealing,
    /// Learns where tasks take the least time.
    Fastest,
    /// Learns where they take the fewest joules.
    EnergyAware,
    /// One block after another, with checkpoints or redundancy.
    Resilient,
}

/// The engines of the job.
pub const ENGINES: [Engine; 6] = [
    Engine::Serial,
    Engine::Static,
    Engine::Stealing,
    Engine::Fastest,
    Engine::EnergyAware,
    Engine::Resilient,
];

/// The share of the blocks that ran on slow cores.
pub const SLOW_SHARE: Metric = Metric::plain("slow_share", "Share of blocks on slow cores");

/// The parameters by which a user gives the watts: the idle machine's, and what a busy core of each kind adds.
pub const GIVEN_WATTS: [&str; 3] = ["base_w", "fast_core_w", "slow_core_w"];

impl Engine {
    /// Its name in experiments and results.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Serial => ("serial", "one task after another, on one core"),
            Self::Static => (
                "static",
                "tasks dealt out to the cores in turn, and never moved",
            ),
            Self::Stealing => ("stealing", "work stealing by the rayon crate"),
            Self::Fastest => (
                "fastest",
                "learns each kind of task's time on each place, and picks the quickest",
            ),
            Self::EnergyAware => (
                "energy-aware",
                "the same times by each place's watts, and picks the most frugal",
            ),
            Self::Resilient => (
                "resilient",
                "one core, with checkpoints or redundancy, under injected faults",
            ),
        }
    }
}

fn number(name: &str, help: &str, (min, max): (f64, f64), default: f64) -> crate::Parameter {
    parameter(
        name,
        help,
        Kind::Number { min, max },
        [Value::Number(default)],
    )
}

impl AnyEngine for Engine {
    fn info(&self) -> EngineInfo {
        let help = "the input of one block: a tile, some points or some packets";
        let mut parameters = vec![count(
            "block_bytes",
            help,
            (256, 1 << 26),
            &[16_384, 4096, 65_536],
        )];
        let mut metrics = vec![SLOW_SHARE];
        if *self == Self::Resilient {
            parameters.extend(faults::parameters());
            metrics = faults::METRICS.into();
        } else {
            if *self != Self::Serial {
                let help = "the most cores that share one parallel loop; 0 for any number";
                parameters.push(count("width", help, (0, 1024), &[0]));
            }
            let help = "simulates slow cores, on which each block takes this many times as long";
            parameters.push(number("slowdown", help, (1.0, 100.0), 1.0));
            let help = "with `slowdown`: how many cores are slowed, from cpu0 up";
            parameters.push(count("slowed_cores", help, (1, 1024), &[1]));
        }
        if *self == Self::EnergyAware {
            let helps = [
                "with `fast_core_w`: the watts of the idle machine",
                "the watts that a busy fast core adds; 0 to have each place measured",
                "with `fast_core_w`: the watts that a busy slow core adds",
            ];
            let watts = |(name, help)| number(name, help, (0.0, 1e5), 0.0);
            parameters.extend(GIVEN_WATTS.into_iter().zip(helps).map(watts));
        }
        let (name, summary) = self.words();
        EngineInfo {
            name: name.into(),
            summary: summary.into(),
            parameters,
            uses_device: false,
            metrics,
        }
    }
}
