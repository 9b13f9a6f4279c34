//! What a sweep of the `tasks` job tells its engines: each place's watts, measured first, and a seed for each round's faults.

use indexmap::IndexMap;
use wattmatch_engines::tasks::{Cores, Engine, Watts};
use wattmatch_power::Host;
use wattmatch_results::{Coverage, Estimate, Measured, Sample};

use crate::experiment::{EngineEntry, Experiment, Shorthand};
use crate::fault::usage;
use crate::jobs::Inputs;
use crate::jobs::tasks::Handed;
use crate::plan::Trial;
use crate::runner::{Protocol, Rounds, RunKind, Runner, Session, Stage};
use crate::studies::Wrapper;
use crate::{cores, parameters};

pub const STAGE: &str = "places";
const MOST_REPEATS: u32 = 3;
/// It keeps a place's cores busy while its watts are measured.
const LOAD: Engine = Engine::Stealing;

pub fn wrapper(experiment: &mut Experiment) -> Wrapper {
    let entry = |engine: Engine| {
        experiment
            .engines
            .iter()
            .find(|entry| entry.name == engine.name())
    };
    let sweeps_load = entry(LOAD).is_some();
    if !sweeps_load && let Some(data) = entry(Engine::EnergyAware).map(|entry| entry.data.clone()) {
        experiment.engines.push(EngineEntry {
            data,
            ..EngineEntry::from_text(LOAD.name())
        });
    }
    Box::new(move |sweep| Box::new(PlacesFirst { sweep, sweeps_load }))
}

/// Takes a round at a time, each with faults of its own, so that an interval covers the luck of the draw.
fn measure_rounds(session: &mut Session, stage: &Stage) -> anyhow::Result<()> {
    let has_faults = stage
        .trials
        .iter()
        .any(|trial| trial.engine().name == Engine::Resilient.name());
    if !has_faults {
        return session.measure(stage);
    }
    for repeats in 1.. {
        let seed = crate::digest::seed(&(session.runner.experiment.seed, repeats)) as u32;
        for data in &mut session.runner.executor.data {
            Handed::Seed.put(&mut data.description.traffic, seed.into());
        }
        let mut round = Stage {
            rounds: Rounds {
                repeats,
                precision: None,
                ..stage.rounds.clone()
            },
            trials: stage.trials.clone(),
        };
        // A trial is unfinished if the rounds would take one sample more than it has.
        let another = Sample::default();
        round.trials.retain(|trial| {
            let mut samples = session.samples(&stage.rounds.stage, trial);
            samples.push(&another);
            stage.rounds.taken(&samples).len() == samples.len()
        });
        if round.trials.is_empty() {
            break;
        }
        session.measure(&round)?;
    }
    Ok(())
}

/// A sweep, behind the stage that measures the places.
struct PlacesFirst {
    sweep: Box<dyn Protocol>,
    /// Whether the user named the load's engine too.
    sweeps_load: bool,
}

impl PlacesFirst {
    /// The load's trials, by their data and their cores.
    fn places(
        runner: &Runner,
        stages: &[Stage],
    ) -> anyhow::Result<IndexMap<(usize, Vec<usize>), Trial>> {
        // The worker sorts the cores by the real machine, even if the sensors are mocks.
        let slow_cpus = Host::probe(None).slow_cpus;
        let mut places = IndexMap::new();
        for trial in stages.iter().flat_map(|stage| &stage.trials) {
            let (engine, config) = (trial.engine(), trial.config());
            let Ok(cpus) = runner.executor.cpus(trial) else {
                continue;
            };
            let cores = Cores::new(&cpus, &slow_cpus, &config);
            if engine.name != Engine::EnergyAware.name()
                || runner.coverage(engine) == Coverage::None
                || Watts::given(&cores, &config) != Ok(None)
            {
                continue;
            }
            let load = &runner.job.engine(LOAD.name()).info;
            let shared = config
                .iter()
                .filter(|(name, _)| load.kind(name).is_some() || parameters::is_ours(engine, name));
            let mut point = IndexMap::from_iter(
                shared.map(|(name, value)| (name.to_owned(), value.to_string())),
            );
            point.shift_remove("width");
            for place in cores.places() {
                point.insert(
                    cores::PARAMETER.into(),
                    cores::Cores::These(place.iter().copied().collect()).to_string(),
                );
                let new = Trial::single(load, &point, &runner.place().host, trial.data)?;
                let kept: &Trial = places.entry((trial.data, place.to_vec())).or_insert(new);
                if parameters::controls(load, &kept.config())
                    != parameters::controls(engine, &config)
                {
                    return Err(usage(
                        "a place's watts depend on its clock, so `energy-aware` takes one clock in a run; make a run for each, and merge them",
                    ));
                }
            }
        }
        Ok(places)
    }

    fn first(runner: &Runner, trials: impl Iterator<Item = Trial>) -> Stage {
        let rounds = Rounds::of(&runner.experiment, STAGE);
        Stage {
            rounds: Rounds {
                repeats: rounds.repeats.min(MOST_REPEATS),
                precision: None,
                ..rounds
            },
            trials: trials.collect(),
        }
    }

    fn swept(&self, runner: &Runner) -> anyhow::Result<Vec<Stage>> {
        let mut stages = self.sweep.stages(runner)?;
        for stage in &mut stages {
            stage
                .trials
                .retain(|trial| self.sweeps_load || trial.engine().name != LOAD.name());
        }
        Ok(stages)
    }
}

impl Protocol for PlacesFirst {
    fn kind(&self) -> RunKind {
        self.sweep.kind()
    }

    fn inputs(&self) -> Vec<Inputs> {
        self.sweep.inputs()
    }

    fn stages(&self, runner: &Runner) -> anyhow::Result<Vec<Stage>> {
        let mut stages = self.swept(runner)?;
        let places = Self::places(runner, &stages)?;
        if !places.is_empty() {
            stages.insert(0, Self::first(runner, places.into_values()));
        }
        Ok(stages)
    }

    fn measure(&self, session: &mut Session) -> anyhow::Result<()> {
        let stages = self.swept(&session.runner)?;
        let places = Self::places(&session.runner, &stages)?;
        if !places.is_empty() {
            session.measure(&Self::first(&session.runner, places.values().cloned()))?;
        }
        for ((data, cpus), trial) in &places {
            let mean = |of: fn(&Measured) -> Option<f64>| {
                let values = Vec::from_iter(
                    session
                        .samples(STAGE, trial)
                        .into_iter()
                        .filter_map(|sample| of(&sample.measured)),
                );
                Estimate::of(&values).map(|estimate| estimate.mean)
            };
            for (cpus, watts) in [
                (&[][..], mean(|row| row.idle_w)),
                (cpus, mean(|row| row.power_w)),
            ] {
                if let Some(watts) = watts {
                    Handed::Watts(cpus).put(
                        &mut session.runner.executor.data[*data].description.traffic,
                        watts,
                    );
                }
            }
        }
        stages
            .iter()
            .try_for_each(|stage| measure_rounds(session, stage))
    }
}
