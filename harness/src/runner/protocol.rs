//! What `wattmatch run` measures: a plain sweep, or the stages of a study.

use wattmatch_results::Shard;

use super::{Place, Rounds, Runner, Session, Stage};
use crate::experiment::Experiment;
use crate::jobs::{Inputs, Job};
use crate::plan::plan;

/// What kind of run a folder holds. One kind never resumes another.
pub struct RunKind {
    pub name: &'static str,
    /// Stored in the manifest's experiment, under the name.
    pub details: serde_json::Value,
}

pub trait Protocol {
    fn kind(&self) -> RunKind;

    /// The pairs of data sets that its trials count from.
    fn inputs(&self) -> Vec<Inputs>;

    /// Its stages, as far as they can be foreseen.
    fn stages(&self, runner: &Runner) -> anyhow::Result<Vec<Stage>>;

    fn measure(&self, session: &mut Session) -> anyhow::Result<()>;

    /// The file of a page that its report has beside the usual one.
    fn page(&self) -> Option<&'static str> {
        None
    }
}

/// Every trial of an experiment, or of a shard of it.
pub struct Sweep {
    inputs: Vec<Inputs>,
    shard: Option<Shard>,
}

impl Sweep {
    /// Fails at once if the experiment has no plan. Its trials wait for the runner, which knows the machine's clocks.
    pub fn of(
        experiment: &Experiment,
        job: &Job,
        place: &Place,
        shard: Option<Shard>,
    ) -> anyhow::Result<Self> {
        plan(experiment, &job.infos(), &place.host)?;
        Ok(Self {
            inputs: experiment.inputs(),
            shard,
        })
    }

    fn stage(&self, runner: &Runner) -> anyhow::Result<Stage> {
        let all = plan(
            &runner.experiment,
            &runner.job.infos(),
            &runner.place().host,
        )?
        .into_iter()
        .enumerate();
        let own = all.filter(|(place, _)| self.shard.is_none_or(|shard| shard.holds(*place)));
        Ok(Stage {
            rounds: Rounds::of(&runner.experiment, ""),
            trials: own.map(|(_, trial)| trial).collect(),
        })
    }
}

impl Protocol for Sweep {
    fn kind(&self) -> RunKind {
        RunKind {
            name: "sweep",
            details: serde_json::json!({}),
        }
    }

    fn inputs(&self) -> Vec<Inputs> {
        self.inputs.clone()
    }

    fn stages(&self, runner: &Runner) -> anyhow::Result<Vec<Stage>> {
        Ok(vec![self.stage(runner)?])
    }

    fn measure(&self, session: &mut Session) -> anyhow::Result<()> {
        session.measure(&self.stage(&session.runner)?)
    }
}
