//! A search's samples, measured on this machine.

use wattmatch_engines::EngineInfo;
use wattmatch_results::{Sample, Status, TimeEnergy};

use super::{Evaluator, Observed, Point, Space, search};
use crate::experiment::SearchSettings;
use crate::plan::Trial;
use crate::runner::{Rounds, Runner, Session, Stage};

pub struct Live<'a> {
    pub session: &'a mut Session,
    pub engine: &'a EngineInfo,
    /// The place of the inputs among the run's.
    pub data: usize,
}

impl Evaluator for Live<'_> {
    fn observe(
        &mut self,
        stage: &str,
        points: &[&Point],
        effort: u32,
    ) -> anyhow::Result<Vec<Observed>> {
        let runner = &self.session.runner;
        let trial =
            |point: &&Point| Trial::single(self.engine, point, &runner.place().host, self.data);
        let trials = points
            .iter()
            .map(trial)
            .collect::<anyhow::Result<Vec<_>>>()?;
        let mut rounds = Rounds::of(&runner.experiment, stage);
        rounds.repeats *= effort;
        let stage = Stage { rounds, trials };
        self.session.measure(&stage)?;
        let Stage { rounds, trials } = &stage;
        // A resumed stage may hold later samples too. Leaving them out repeats the same decisions.
        Ok(trials
            .iter()
            .map(|trial| Observed::of(rounds.taken(&self.session.samples(&rounds.stage, trial))))
            .collect())
    }
}

impl Observed {
    pub fn of(samples: &[&Sample]) -> Self {
        if let Some(failed) = samples.iter().find(|sample| sample.status != Status::Ok) {
            return Self {
                samples: Vec::new(),
                reason: format!("{}: {}", failed.status.name(), failed.reason),
            };
        }
        let mut reasons = samples.iter().map(|sample| &sample.measured.energy_reason);
        Self {
            samples: samples
                .iter()
                .map(|sample| TimeEnergy {
                    total_ms: sample.measured.total_ms,
                    energy_j: sample.measured.energy_j,
                })
                .collect(),
            reason: reasons
                .find(|reason| !reason.is_empty())
                .cloned()
                .unwrap_or_else(|| "not measured".into()),
        }
    }
}

/// The stages of a search in which the start wins every step, to estimate its length from.
pub fn rehearsal(
    runner: &Runner,
    engine: &EngineInfo,
    space: &Space,
    settings: &SearchSettings,
) -> anyhow::Result<Vec<Stage>> {
    struct Notes(Vec<Vec<Point>>);

    impl Evaluator for Notes {
        fn observe(
            &mut self,
            _stage: &str,
            points: &[&Point],
            _effort: u32,
        ) -> anyhow::Result<Vec<Observed>> {
            self.0.push(points.iter().copied().cloned().collect());
            Ok(vec![
                Observed {
                    samples: vec![TimeEnergy {
                        total_ms: Some(1.0),
                        energy_j: Some(1.0)
                    }],
                    reason: String::new()
                };
                points.len()
            ])
        }
    }

    let mut notes = Notes(Vec::new());
    search(
        &mut notes,
        space,
        settings,
        runner.experiment.seed,
        &mut |_| {},
    )?;
    notes.0.push(vec![space.start.clone(); 2]);
    let stage = |points: Vec<Point>| {
        let trials = points
            .iter()
            .map(|point| Trial::single(engine, point, &runner.place().host, 0));
        Ok(Stage {
            rounds: Rounds::of(&runner.experiment, ""),
            trials: trials.collect::<anyhow::Result<_>>()?,
        })
    };
    notes.0.into_iter().map(stage).collect()
}
