//! A search's samples, measured on this machine.

use wattmatch_results::{Lowered, Sample, Search, Status, TimeEnergy};

use super::{Evaluator, Observed, Point, Space, search};

use crate::experiment::Experiment;
use crate::plan::Trial;
use crate::runner::{Rounds, Runner, Session, Stage};

/// Searches on the run's first pair of data sets, and stores the outcome.
pub fn search_live(
    session: &mut Session,
    space: &Space,
    on_step: &mut dyn FnMut(&Search),
) -> anyhow::Result<Search> {
    let settings = session.runner.experiment.search.clone();
    let seed = session.runner.experiment.seed;
    let engine = &space.engine;
    let found = search(
        &mut Live { session, engine },
        space,
        &settings,
        seed,
        on_step,
    )?;
    session.save_search(found.clone())?;
    Ok(found)
}

fn stage_of(runner: &Runner, engine: &str, name: &str, points: &[&Point]) -> anyhow::Result<Stage> {
    let engine = &runner.job.engine(engine).info;
    let trial = |point: &&Point| Trial::single(engine, point, &runner.place().host, 0);
    Ok(Stage {
        rounds: Rounds::of(&runner.experiment, name),
        trials: points.iter().map(trial).collect::<Result<_, _>>()?,
    })
}

struct Live<'a> {
    session: &'a mut Session,
    engine: &'a str,
}

impl Evaluator for Live<'_> {
    fn observe(
        &mut self,
        stage: &str,
        points: &[&Point],
        effort: u32,
    ) -> anyhow::Result<Vec<Observed>> {
        let mut stage = stage_of(&self.session.runner, self.engine, stage, points)?;
        stage.rounds.repeats *= effort;
        self.session.measure(&stage)?;
        // A resumed stage may hold later samples too. Leaving them out repeats the same decisions.
        let observed = |trial| {
            let samples = self.session.samples(&stage.rounds.stage, trial);
            Observed::of(stage.rounds.taken(&samples))
        };
        Ok(stage.trials.iter().map(observed).collect())
    }

    fn own_stage(&self, name: &str, points: &[&Point]) -> anyhow::Result<String> {
        let trials = stage_of(&self.session.runner, self.engine, name, points)?.trials;
        let mut names = [name.to_owned()]
            .into_iter()
            .chain((2..).map(|n| format!("{name}-{n}")));
        Ok(names
            .find(|name| !self.session.has_others(name, &trials))
            .expect("the names never end"))
    }
}

impl Observed {
    pub fn of(samples: &[&Sample]) -> Self {
        if let Some(failed) = samples.iter().find(|sample| sample.status != Status::Ok) {
            return Self {
                reason: format!("{}: {}", failed.status.name(), failed.reason),
                ..Self::default()
            };
        }
        let mut reasons = samples.iter().map(|sample| &sample.measured.energy_reason);
        let lowered = samples.iter().flat_map(|sample| {
            Lowered::among(&sample.trial, |name| sample.metrics.get(name).copied())
        });
        Self {
            lowered: lowered
                .map(|one| (one.parameter.into(), one.used.to_string()))
                .collect(),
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
pub fn rehearsal(runner: &Runner, space: &Space) -> anyhow::Result<Vec<Stage>> {
    /// Notes each stage, and gives every configuration the same cost.
    struct Rehearsal<'a> {
        runner: &'a Runner,
        engine: &'a str,
        stages: Vec<Stage>,
    }

    impl Evaluator for Rehearsal<'_> {
        fn observe(&mut self, _: &str, points: &[&Point], _: u32) -> anyhow::Result<Vec<Observed>> {
            self.stages
                .push(stage_of(self.runner, self.engine, "", points)?);
            let samples = vec![TimeEnergy {
                total_ms: Some(1.0),
                energy_j: Some(1.0),
            }];
            let observed = Observed {
                samples,
                ..Observed::default()
            };
            Ok(vec![observed; points.len()])
        }
    }

    let mut rehearsal = Rehearsal {
        runner,
        engine: &space.engine,
        stages: Vec::new(),
    };
    let Experiment {
        search: settings,
        seed,
        ..
    } = &runner.experiment;
    search(&mut rehearsal, space, settings, *seed, &mut |_| {})?;
    // The closing run of the start against the winner.
    rehearsal.observe("", &[&space.start; 2], 1)?;
    Ok(rehearsal.stages)
}
