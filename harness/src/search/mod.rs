//! Finds an engine's best configuration, by measuring or from saved rows.

mod live;

mod ranking;
mod replay;
mod space;
mod strategy;
mod tables;
mod winner;

use indexmap::IndexMap;
use wattmatch_results::Performance;

pub use live::{rehearsal, search_live};

pub use replay::{Regret, Replay};
pub use space::Space;
pub use strategy::search;
pub use tables::{conclusion, pareto_points, pareto_table, regret_table, step_table};
pub use winner::{experiment_file, typed};

/// A configuration: every parameter's value, spelt as in CSV.
pub type Point = IndexMap<String, String>;

/// What is known of one configuration in one step.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// Empty if any of them failed.
    pub samples: Vec<Performance>,
    /// Why there are no samples, or no energy.
    pub reason: String,
    /// The parameters that the engine ran at a lower value, with that value.
    pub lowered: Point,
}

/// Where a search gets its samples.
pub trait Evaluator {
    /// Measures `points` against each other, with `effort` times the usual repeats.
    fn observe(
        &mut self,
        stage: &str,
        points: &[&Point],
        effort: u32,
    ) -> anyhow::Result<Vec<Observed>>;

    /// The samples that [`Self::observe`] takes of each, if it can be stopped short by [`Self::glance`].
    fn repeats(&self) -> u32 {
        0
    }

    /// As [`Self::observe`], up to so many samples of each.
    fn glance(
        &mut self,
        stage: &str,
        points: &[&Point],
        _samples: u32,
    ) -> anyhow::Result<Vec<Observed>> {
        self.observe(stage, points, 1)
    }

    /// A stage that has no samples of other configurations than these: `name`, or that with a number.
    fn own_stage(&self, name: &str, _points: &[&Point]) -> anyhow::Result<String> {
        Ok(name.into())
    }

    /// The configurations that can be observed, or `None` if any can, and anew each time.
    fn stored(&self) -> Option<&[Point]> {
        None
    }

    fn offers(&self, _point: &Point) -> bool {
        true
    }
}
