//! What a job declares: its inputs, its unit of work and its engines.

use std::any::Any;
use std::sync::Arc;

use indexmap::IndexMap;
use wattmatch_core::Metric;
use wattmatch_datasets::TrafficSpec;
use wattmatch_engines::{AnyEngine, EngineInfo};
use wattmatch_results::measured::{ENERGY_J, ENERGY_NJ_PER_BYTE, THROUGHPUT_MB_S, TOTAL_MS};
use wattmatch_results::{DataSet, JobRecord, Manifest, Role};

use super::derived::PerItem;
use super::{Own, Workload};
use crate::fault::Complaint;

/// A kind of work that several engines can do.
#[derive(Clone)]
pub struct Job {
    pub name: &'static str,
    /// What its engines are built from, if anything.
    pub patterns: Option<Input>,
    /// What they work through.
    pub traffic: Input,
    /// Its unit of work, such as `packet`.
    pub item: &'static str,
    pub main_metric: MainMetric,
    /// The engines that a speed-up is taken over, in order of preference.
    pub baselines: &'static [&'static str],
    /// If its engines take a `rate`: what that changes of their traffic.
    pub pacing: Option<fn(&mut TrafficSpec)>,
    pub engines: Vec<Engine>,
    /// Makes an engine of an entry of an experiment's `own`, given all entries. With none, it takes no such engines.
    pub own: Option<MakeOwn>,
    /// What a time is of, if not of a pass over data in memory.
    pub timed: &'static str,
    /// The experiment that shows the job.
    pub experiment: Option<Builtin>,
    /// Starts its state in a worker, or says why this build cannot.
    pub workload: Result<StartWorkload, &'static str>,
}

/// An experiment that ships in the program. A job or a study brings it.
#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    /// One line for `wattmatch list`.
    pub summary: &'static str,
    pub text: &'static str,
}

type MakeOwn = fn(&Own, &[Own]) -> Result<Engine, Complaint>;

/// Takes the bytes of memory that the worker may use.
type StartWorkload = fn(u64) -> Box<dyn Workload>;

/// One of a job's inputs.
#[derive(Clone, Copy)]
pub struct Input {
    /// What reports call it.
    pub label: &'static str,
    /// What [`DataSet::count`] counts.
    pub count_unit: &'static str,
    /// The source in an experiment that names none.
    pub default: &'static str,
}

/// What a job's reports lead with. They give energy for the same unit.
#[derive(Clone, Copy)]
pub enum MainMetric {
    BytesPerSecond,
    ItemsPerSecond,
    /// For work that has no unit but the pass.
    Time,
}

/// An engine of any job.
#[derive(Clone)]
pub struct Engine {
    pub info: EngineInfo,
    /// What is checked of each pass, if that is less than its whole answer.
    pub checked: String,
    pub(crate) origin: Origin,
    colour: Option<usize>,
    implementation: Arc<dyn AnyEngine>,
}

/// Where an engine's code comes from, and so what tells one build of it from another.
#[derive(Clone)]
pub enum Origin {
    Builtin,
    /// The program that registered it, around this library.
    Registered,
    /// The experiment.
    Own(Box<Own>),
}

impl Origin {
    /// Whether the engine works in a process of its own.
    pub fn is_program(&self) -> bool {
        matches!(self, Self::Own(own) if own.is_program())
    }
}

impl Engine {
    pub fn new(implementation: impl AnyEngine) -> Self {
        Self {
            info: implementation.info(),
            checked: String::new(),
            origin: Origin::Builtin,
            colour: None,
            implementation: Arc::new(implementation),
        }
    }

    /// The engine as the type that its job registered.
    pub fn get<T: AnyEngine>(&self) -> &T {
        let any: &dyn Any = &*self.implementation;
        any.downcast_ref().expect("a job's engines are of one type")
    }

    pub fn library(&self) -> Option<(String, String)> {
        self.implementation.library()
    }
}

impl Job {
    /// A job on one input, with no default for it, that leads with MB/s. The other fields can be set afterwards.
    pub fn new(name: &'static str, engines: Vec<Engine>, workload: StartWorkload) -> Self {
        Self {
            name,
            patterns: None,
            traffic: Input {
                label: "input",
                count_unit: "items",
                default: "",
            },
            item: "item",
            main_metric: MainMetric::BytesPerSecond,
            baselines: &[],
            pacing: None,
            engines,
            own: None,
            timed: "",
            experiment: None,
            workload: Ok(workload),
        }
    }

    /// A built-in engine keeps the colour of its place, in every run and so in every paper.
    pub(super) fn with_colours(mut self) -> Self {
        for (place, engine) in self.engines.iter_mut().enumerate() {
            engine.colour = Some(place);
        }
        self
    }

    /// Adds an engine, in place of any of the same name.
    pub fn register(&mut self, mut engine: Engine) {
        let replaced = self
            .engines
            .extract_if(.., |old| old.info.name == engine.info.name)
            .next();
        engine.colour = replaced.and_then(|old| old.colour);
        self.engines.push(engine);
    }

    /// The engine of a name that a plan has checked.
    pub fn engine(&self, name: &str) -> &Engine {
        let found = self.engines.iter().find(|engine| engine.info.name == name);
        found.expect("plans hold registered engines only")
    }

    pub fn infos(&self) -> Vec<EngineInfo> {
        self.engines
            .iter()
            .map(|engine| engine.info.clone())
            .collect()
    }

    /// Its engines' metrics and its own, each once.
    pub fn metrics(&self) -> Vec<Metric> {
        let declared = self
            .engines
            .iter()
            .flat_map(|engine| engine.info.metrics.clone());
        let has_items = !matches!(self.main_metric, MainMetric::Time);
        let all = declared.chain(
            PerItem::of(self.item)
                .all()
                .into_iter()
                .filter(|_| has_items),
        );
        let by_name = IndexMap::<_, _>::from_iter(all.map(|metric| (metric.name.clone(), metric)));
        by_name.into_values().collect()
    }

    /// The speed that its reports lead with, and the energy for the same unit.
    pub fn leading_metrics(&self) -> [Metric; 2] {
        let per_item = PerItem::of(self.item);
        match self.main_metric {
            MainMetric::BytesPerSecond => [THROUGHPUT_MB_S.clone(), ENERGY_NJ_PER_BYTE.clone()],
            MainMetric::ItemsPerSecond => [per_item.rate, per_item.energy],
            MainMetric::Time => [TOTAL_MS.clone(), ENERGY_J.clone()],
        }
    }

    /// Puts the job's own words on one of its data sets.
    pub fn name_data_set(&self, set: &mut DataSet) {
        let input = match set.role {
            Role::Patterns => self.patterns,
            Role::Traffic => Some(self.traffic),
        };
        if let Some(input) = input {
            set.label = input.label.into();
            set.count_unit = input.count_unit.into();
        }
    }

    /// Writes into a manifest what the job and its engines declare of its columns and data sets.
    pub fn declare(&self, manifest: &mut Manifest) {
        let declared = self.metrics();
        for metric in &mut manifest.metrics {
            if let Some(known) = declared.iter().find(|known| known.name == metric.name) {
                metric.clone_from(known);
            }
        }
        manifest
            .data_sets
            .iter_mut()
            .for_each(|set| self.name_data_set(set));
        let [main, energy] = self.leading_metrics();
        manifest.job = JobRecord {
            main_metric: main.name.to_string(),
            energy_metric: energy.name.to_string(),
            timed: self.timed.into(),
            baselines: self.baselines.iter().map(ToString::to_string).collect(),
        };
        for Engine {
            info,
            colour,
            checked,
            ..
        } in &self.engines
        {
            let kinds = info
                .parameters
                .iter()
                .map(|p| (p.name.clone(), p.kind.clone()));
            let record = manifest.engines.entry(info.name.clone()).or_default();
            record.colour = *colour;
            record.checked.clone_from(checked);
            record.parameters = kinds.collect();
        }
    }
}
