//! The stages of chapter 5.

use indexmap::{IndexMap, IndexSet};
use wattmatch_core::unknown;
use wattmatch_engines::{EngineInfo, Value};

use super::chapter::{self, Case, Content, ITEMS, PATTERNS, Setup, printed};
use crate::experiment::{Experiment, Settings};
use crate::fault::usage;
use crate::jobs::Inputs;
use crate::plan::Trial;
use crate::runner::{Protocol, Rounds, RunKind, Runner, Session, Stage};
use crate::search::{Live, Space, rehearsal, search};

/// The pause around each phase of the power traces.
const PAUSE_S: f64 = 1.0;

pub struct Stages {
    setup: Setup,
    /// The pairs of data sets that the chosen items need.
    inputs: Vec<Inputs>,
    /// The places of their patterns and traffic among the thesis's.
    pairs: Vec<(usize, usize)>,
    contents: Vec<Content>,
    trace_repeats: u32,
}

impl Stages {
    /// The items that `only` names, or all. One trace of each engine is taken unless `repeats` is given.
    pub fn new(
        experiment: &Experiment,
        only: &[String],
        scale: f64,
        repeats: Option<u32>,
    ) -> anyhow::Result<Self> {
        let contents = choose(only)?;
        let mut pairs = IndexSet::new();
        for content in &contents {
            pairs.extend(
                content
                    .cases()
                    .1
                    .iter()
                    .map(|case| (case.patterns, case.traffic)),
            );
            match content {
                Content::Lengths => pairs.extend([(0, 0), (2, 0)]),
                Content::Searches => pairs.extend([(0, 0)]),
                _ => {}
            }
        }
        pairs.sort_by_key(|&(patterns, traffic)| (traffic, patterns));
        let all = experiment.inputs();
        let of = |patterns: usize, traffic: usize| &all[traffic * PATTERNS.len() + patterns];
        Ok(Self {
            setup: Setup {
                scale,
                patterns: std::array::from_fn(|set| of(set, 0).patterns.name()),
                traffic: std::array::from_fn(|set| of(0, set).traffic.name()),
            },
            inputs: pairs
                .iter()
                .map(|&(patterns, traffic)| of(patterns, traffic).clone())
                .collect(),
            pairs: pairs.into_iter().collect(),
            contents,
            trace_repeats: repeats.unwrap_or(1),
        })
    }

    fn sweeps(&self, runner: &Runner) -> anyhow::Result<Vec<Stage>> {
        let mut stages: IndexMap<&str, Vec<Case>> = IndexMap::new();
        for (stage, cases) in self.contents.iter().map(|content| content.cases()) {
            for case in cases {
                let kept = stages.entry(stage).or_default();
                if !kept.contains(&case) {
                    kept.push(case);
                }
            }
        }
        let trial = |case: &Case| {
            let data = self
                .pairs
                .iter()
                .position(|&pair| pair == (case.patterns, case.traffic))
                .expect("every case's pair is listed");
            Trial::single(
                &runner.job.engine(case.engine).info,
                &case.parameters,
                &runner.place().host,
                data,
            )
        };
        let stage = |(stage, cases): (&str, Vec<Case>)| {
            let mut rounds = Rounds::of(&runner.experiment, stage);
            if stage == chapter::TRACES_STAGE {
                rounds = Rounds {
                    repeats: self.trace_repeats,
                    precision: None,
                    pause_s: rounds.pause_s.max(PAUSE_S),
                    ..rounds
                };
            }
            Ok(Stage {
                rounds,
                trials: cases.iter().map(trial).collect::<anyhow::Result<_>>()?,
            })
        };
        stages.into_iter().map(stage).collect()
    }

    /// Each GPU variant, with the values that the thesis tried for it.
    fn searches(&self, runner: &Runner) -> anyhow::Result<Vec<(EngineInfo, Space)>> {
        let searched = [chapter::GPU, chapter::HETERO]
            .into_iter()
            .filter(|_| self.contents.contains(&Content::Searches));
        let space = |name| {
            let engine = &runner.job.engine(name).info;
            let mut set = Settings::new();
            let cases = printed(name)
                .iter()
                .map(|row| Case::of(name, row))
                .chain([Case::picked(name, true, 0, 0)]);
            for (parameter, value) in cases.flat_map(|case| case.parameters) {
                set.entry(parameter).or_default().0.push(Value::Text(value));
            }
            Ok((
                engine.clone(),
                Space::of(
                    &Experiment {
                        set,
                        ..runner.experiment.clone()
                    },
                    engine,
                    &runner.place().host,
                )?,
            ))
        };
        searched.map(space).collect()
    }
}

impl Protocol for Stages {
    fn kind(&self) -> RunKind {
        RunKind {
            name: chapter::KEY,
            details: serde_json::json!(self.setup),
        }
    }

    fn inputs(&self) -> Vec<Inputs> {
        self.inputs.clone()
    }

    /// Every stage, with the searches as if their start won each step.
    fn stages(&self, runner: &Runner) -> anyhow::Result<Vec<Stage>> {
        let mut stages = self.sweeps(runner)?;
        for (engine, space) in self.searches(runner)? {
            stages.extend(rehearsal(
                runner,
                &engine,
                &space,
                &runner.experiment.search,
            )?);
        }
        Ok(stages)
    }

    fn measure(&self, session: &mut Session) -> anyhow::Result<()> {
        for stage in self.sweeps(&session.runner)? {
            session.measure(&stage)?;
        }
        let (settings, seed) = (
            session.runner.experiment.search.clone(),
            session.runner.experiment.seed,
        );
        for (engine, space) in self.searches(&session.runner)? {
            // The tuning data is the first pair. With no device there is nothing to search.
            if session.runner.executor.device.is_ok() {
                let found = search(
                    &mut Live {
                        session,
                        engine: &engine,
                        data: 0,
                    },
                    &space,
                    &settings,
                    seed,
                    &mut |_| {},
                )?;
                session.save_search(found)?;
            }
        }
        Ok(())
    }

    fn page(&self) -> Option<&'static str> {
        Some("thesis.html")
    }
}

/// `5.3` is the table and the figure of that number; `table-5.3` or `Figure 5.3` is one of them.
fn choose(only: &[String]) -> anyhow::Result<Vec<Content>> {
    let names = |typed: &str, name: &str| {
        let typed = typed
            .split([' ', '-', '_'])
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("-");
        [
            name,
            name.split_once('-').map_or(name, |(_, number)| number),
        ]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(&typed))
    };
    if let Some(typed) = only
        .iter()
        .find(|typed| !ITEMS.iter().any(|(name, _)| names(typed, name)))
    {
        return Err(usage(format!(
            "--only: {}",
            unknown("table or figure", typed, ITEMS.map(|(name, _)| name))
        )));
    }
    let chosen = ITEMS
        .into_iter()
        .filter(|(name, _)| only.is_empty() || only.iter().any(|typed| names(typed, name)));
    Ok(chosen.map(|(_, content)| content).collect())
}
