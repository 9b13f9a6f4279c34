//! Finds an engine's best configuration, by measuring or from saved rows.

mod live;
mod objective;
mod replay;
mod space;
mod strategy;
mod tables;
mod winner;

use indexmap::IndexMap;

pub use live::{Live, rehearsal};
pub use objective::Objective;
pub use replay::Replay;
pub use space::Space;
pub use strategy::{Strategy, search};
pub use tables::{conclusion, pareto_table, step_table};
pub use winner::{experiment_file, typed};

/// A configuration: every parameter's value, spelt as in CSV.
pub type Point = IndexMap<String, String>;

/// What is known of one configuration in one step.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// Milliseconds and joules of each sample. None at all if any of them failed.
    pub samples: Vec<(Option<f64>, Option<f64>)>,
    /// Why there are no samples, or no energy.
    pub reason: String,
}

/// Where a search gets its figures.
pub trait Bench {
    /// Measures `points` against each other, with `effort` times the usual repeats.
    fn observe(
        &mut self,
        stage: &str,
        points: &[&Point],
        effort: u32,
    ) -> anyhow::Result<Vec<Observed>>;

    /// The configurations that can be observed, or `None` if any can, and anew each time.
    fn stored(&self) -> Option<&[Point]> {
        None
    }

    fn offers(&self, _point: &Point) -> bool {
        true
    }
}
