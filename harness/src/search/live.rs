//! A search's samples, measured on this machine.

use wattmatch_core::{Metric, Rate, Unit};
use wattmatch_results::{Lowered, Performance, Sample, Search, Status};

use super::{Evaluator, Observed, Point, Space, search};

use crate::experiment::Experiment;
use crate::parameters::CPU_CLOCK;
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

/// False for a clock that one cluster has and another lacks. What else a machine lacks is tried, and says why.
fn is_offered(runner: &Runner, engine: &str, point: &Point) -> bool {
    let lacks = |stage: Stage| runner.lacks_settings(&stage.trials[0]).is_some();
    !(point.contains_key(CPU_CLOCK) && stage_of(runner, engine, "", &[point]).is_ok_and(lacks))
}

impl Live<'_> {
    fn measure(&mut self, stage: &Stage) -> anyhow::Result<Vec<Observed>> {
        self.session.measure(stage)?;
        let main = self.session.manifest().main_metric();
        // A resumed stage may hold later samples too. Leaving them out repeats the same decisions.
        let observed = |trial| {
            let samples = self.session.samples(&stage.rounds.stage, trial);
            Observed::of(stage.rounds.taken(&samples), main)
        };
        Ok(stage.trials.iter().map(observed).collect())
    }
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
        self.measure(&stage)
    }

    fn repeats(&self) -> u32 {
        self.session.runner.experiment.repeats
    }

    fn glance(
        &mut self,
        stage: &str,
        points: &[&Point],
        samples: u32,
    ) -> anyhow::Result<Vec<Observed>> {
        let mut stage = stage_of(&self.session.runner, self.engine, stage, points)?;
        stage.rounds.repeats = samples;
        stage.rounds.precision = None;
        self.measure(&stage)
    }

    fn offers(&self, point: &Point) -> bool {
        is_offered(&self.session.runner, self.engine, point)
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
    /// `main` is the job's main metric.
    pub fn of(samples: &[&Sample], main: &Metric) -> Self {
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
                .map(|sample| Performance {
                    total_ms: sample.measured.total_ms,
                    energy_j: sample.measured.energy_j,
                    throughput: throughput(sample, main),
                    power_w: sample.measured.power_w,
                    latency_p99_us: sample.measured.latency_p99_us,
                    fell_behind: sample.measured.kept_up == Some(false),
                })
                .collect(),
            reason: reasons
                .find(|reason| !reason.is_empty())
                .cloned()
                .unwrap_or_else(|| "not measured".into()),
        }
    }
}

/// A sample's speed in the unit of `main`. One that kept up has that of its arrivals, since the wait for its last batch is latency.
fn throughput(sample: &Sample, main: &Metric) -> Option<f64> {
    let offered = match (&main.unit, sample.trial.get(Rate::PARAMETER).parse()) {
        (Unit::MegabytesPerSecond, _) => sample.measured.offered_mbit_s.map(|mbit_s| mbit_s / 8.0),
        (_, Ok(Rate::Packets(packets))) => Some(packets),
        _ => None,
    };
    let measured = sample
        .metrics
        .get(&*main.name)
        .copied()
        .or(sample.measured.throughput_mb_s);
    offered
        .filter(|_| sample.measured.kept_up == Some(true))
        .or(measured)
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
            let samples = vec![Performance {
                total_ms: Some(1.0),
                energy_j: Some(1.0),
                throughput: Some(f64::MAX),
                power_w: Some(1e-9),
                latency_p99_us: Some(1e-9),
                fell_behind: false,
            }];
            let observed = Observed {
                samples,
                ..Observed::default()
            };
            Ok(vec![observed; points.len()])
        }

        fn offers(&self, point: &Point) -> bool {
            is_offered(self.runner, self.engine, point)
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
