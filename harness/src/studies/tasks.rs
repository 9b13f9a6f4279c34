//! The schedulers side by side. A sensor cannot see one task, so each place's watts are measured first.

use indexmap::IndexMap;
use wattmatch_engines::tasks::{Cores, Engine, Watts};
use wattmatch_plots::{Error, Output, Section};
use wattmatch_power::Host;
use wattmatch_results::{Coverage, Measured, Run, Summary, Table, caveats};

use super::{Study, Wrapper};
use crate::experiment::{Builtin, EngineEntry, Experiment, Shorthand};
use crate::fault::usage;
use crate::jobs::Inputs;
use crate::jobs::tasks::hand_over;
use crate::plan::Trial;
use crate::runner::{Protocol, Rounds, RunKind, Runner, Session, Stage};
use crate::{cores, parameters};

const STAGE: &str = "places";
const MOST_REPEATS: u32 = 3;
/// It keeps a place's cores busy while its watts are measured.
const LOAD: Engine = Engine::Stealing;

pub struct Tasks;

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
        let load = &runner.job.engine(LOAD.name()).info;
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
                wattmatch_results::Estimate::of(&values).map(|estimate| estimate.mean)
            };
            for (cpus, watts) in [
                (&[][..], mean(|row| row.idle_w)),
                (cpus, mean(|row| row.power_w)),
            ] {
                if let Some(watts) = watts {
                    hand_over(
                        &mut session.runner.executor.data[*data].description.traffic,
                        cpus,
                        watts,
                    );
                }
            }
        }
        stages.iter().try_for_each(|stage| session.measure(stage))
    }
}

impl Study for Tasks {
    fn experiment(&self) -> Option<Builtin> {
        Some(Builtin {
            name: "tasks",
            summary: "five task schedulers, two of which learn where a task is quickest or most frugal",
            text: include_str!("../../experiments/tasks.toml"),
        })
    }

    fn wrapper(&self, experiment: &mut Experiment) -> Option<Wrapper> {
        let entry = |engine: Engine| {
            experiment
                .engines
                .iter()
                .find(|entry| experiment.job == "tasks" && entry.name == engine.name())
        };
        let data = entry(Engine::EnergyAware)?.data.clone();
        let sweeps_load = entry(LOAD).is_some();
        if !sweeps_load {
            experiment.engines.push(EngineEntry {
                data,
                ..EngineEntry::from_text(LOAD.name())
            });
        }
        Some(Box::new(move |sweep| {
            Box::new(PlacesFirst { sweep, sweeps_load })
        }))
    }

    fn report(&self, run: &Run, all: &[&Summary], output: &mut Output) -> Result<Section, Error> {
        let of_stage = Vec::from_iter(
            run.samples
                .iter()
                .filter(|sample| sample.stage == STAGE)
                .map(|sample| &sample.trial.trial_id),
        );
        let places = Vec::from_iter(
            all.iter()
                .copied()
                .filter(|s| s.trial.job == "tasks" && of_stage.contains(&&s.trial.trial_id)),
        );
        let columns = [
            "Machine",
            "Workload",
            "Cores",
            "Power (W)",
            "Idle (W)",
            "Time (ms)",
            "Energy (J)",
        ];
        let mut table = Table::new(
            "Each place by itself, as energy-aware is told of it",
            columns,
        );
        for s in &places {
            let names =
                ["machine", "traffic", cores::PARAMETER].map(|column| s.trial.get(column).into());
            table.rows.push(
                [
                    &names[..],
                    &[s.power_w, s.idle_w, s.total_ms, s.energy_j].map(Into::into),
                ]
                .concat(),
            );
        }
        table.notes = caveats(&run.manifest, &places, true);
        Ok(Section {
            tables: Vec::from_iter(output.table_if_any("places", table)?),
            ..Section::default()
        })
    }
}
