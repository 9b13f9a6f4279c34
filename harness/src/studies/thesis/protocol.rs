//! The stages of chapter 5.

use indexmap::{IndexMap, IndexSet};
use wattmatch_core::unknown;
use wattmatch_engines::Value;

use super::chapter::{self, Case, Content, ITEMS, PATTERNS, printed};
use super::setup::{Setup, cases_beside};
use crate::experiment::{Experiment, Settings};
use crate::fault::usage;
use crate::jobs::Inputs;
use crate::plan::Trial;
use crate::runner::{Protocol, Rounds, RunKind, Runner, Session, Stage};
use crate::search::{Space, rehearsal, search_live};

/// The pause around each phase of the power traces.
const PAUSE_S: f64 = 1.0;

pub struct Stages {
    setup: Setup,
    /// The pairs of data sets that the chosen items need.
    inputs: Vec<Inputs>,
    /// The places of their patterns and traffic among the thesis's.
    pairs: IndexSet<(usize, usize)>,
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
        let pairs = pairs(&contents);
        let all = experiment.inputs();
        let of = |patterns: usize, traffic: usize| &all[traffic * PATTERNS.len() + patterns];
        Ok(Self {
            setup: Setup {
                scale,
                // Larger chunks would not fit the devices that the thesis is about.
                chunk_scale: scale.min(1.0),
                thesis_pipeline: true,
                patterns: std::array::from_fn(|set| of(set, 0).patterns.name()),
                traffic: std::array::from_fn(|set| of(0, set).traffic.name()),
            },
            inputs: pairs
                .iter()
                .map(|&(patterns, traffic)| of(patterns, traffic).clone())
                .collect(),
            pairs,
            contents,
            trace_repeats: repeats.unwrap_or(1),
        })
    }

    fn sweeps(&self, runner: &Runner) -> anyhow::Result<Vec<Stage>> {
        let mut stages: IndexMap<&str, Vec<Case>> = IndexMap::new();
        let engines = runner.experiment.engines.iter().map(|entry| &*entry.name);
        let others = Vec::from_iter(engines.filter(|name| !chapter::ENGINES.contains(name)));
        for &content in &self.contents {
            let (stage, cases) = content.cases();
            for case in cases.into_iter().chain(cases_beside(content, &others)) {
                let kept = stages.entry(stage).or_default();
                if !kept.contains(&case) {
                    kept.push(case);
                }
            }
        }
        let trial = |case: &Case| {
            let pair = (case.patterns, case.traffic);
            let data = self
                .pairs
                .get_index_of(&pair)
                .expect("every case's pair is listed");
            let engine = &runner.job.engine(&case.engine).info;
            Trial::single(
                engine,
                &self.setup.parameters(case),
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
    fn searches(&self, runner: &Runner) -> anyhow::Result<Vec<Space>> {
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
            for (parameter, value) in cases.flat_map(|case| self.setup.parameters(&case)) {
                set.entry(parameter).or_default().0.push(Value::Text(value));
            }
            let experiment = Experiment {
                set,
                ..runner.experiment.clone()
            };
            Space::of(&experiment, engine, &runner.place().host)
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
        for space in self.searches(runner)? {
            stages.extend(rehearsal(runner, &space)?);
        }
        Ok(stages)
    }

    fn measure(&self, session: &mut Session) -> anyhow::Result<()> {
        for stage in self.sweeps(&session.runner)? {
            session.measure(&stage)?;
        }
        // The tuning data is the first pair. With no device there is nothing to search.
        if session.runner.executor.device.is_ok() {
            session.runner.experiment.search.samples_all = true;
            for space in self.searches(&session.runner)? {
                search_live(session, &space, &mut |_| {})?;
            }
        }
        Ok(())
    }

    fn page(&self) -> Option<&'static str> {
        Some("thesis.html")
    }
}

/// The places of the patterns and the traffic that `contents` need, the tuning data first.
pub fn pairs(contents: &[Content]) -> IndexSet<(usize, usize)> {
    let mut pairs = IndexSet::new();
    for content in contents {
        let (_, cases) = content.cases();
        pairs.extend(cases.iter().map(|case| (case.patterns, case.traffic)));
        match content {
            Content::Lengths => pairs.extend([(0, 0), (2, 0)]),
            Content::Searches => pairs.extend([(0, 0)]),
            _ => {}
        }
    }
    pairs.sort_by_key(|&(patterns, traffic)| (traffic, patterns));
    pairs
}

/// `5.3` is the table and the figure of that number; `table-5.3` or `Figure 5.3` is one of them.
pub fn choose(only: &[String]) -> anyhow::Result<Vec<Content>> {
    let names = |typed: &str, name: &str| {
        let words = typed.split([' ', '-', '_']).filter(|word| !word.is_empty());
        let typed = Vec::from_iter(words).join("-");
        let number = name.split_once('-').map_or(name, |(_, number)| number);
        typed.eq_ignore_ascii_case(name) || typed.eq_ignore_ascii_case(number)
    };
    let known = ITEMS.map(|(name, _)| name);
    if let Some(typed) = only.iter().find(|t| !known.iter().any(|k| names(t, k))) {
        let message = unknown("table or figure", typed, known);
        return Err(usage(format!("--only: {message}")));
    }
    let chosen = ITEMS
        .into_iter()
        .filter(|(name, _)| only.is_empty() || only.iter().any(|typed| names(typed, name)));
    Ok(chosen.map(|(_, content)| content).collect())
}
