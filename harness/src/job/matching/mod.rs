//! The `match` job: find every occurrence of a set of patterns in traffic.

mod data;
mod pass;
mod workload;

use std::sync::Arc;

use wattmatch_datasets::{PatternSpec, TrafficSpec};
use wattmatch_engines::EngineInfo;
use wattmatch_engines::matching::Engine;

use super::{Inputs, Job, Workload, with_figures_per};

pub use pass::Source;

#[derive(Clone)]
pub struct MatchJob {
    engines: Vec<Arc<dyn Engine>>,
}

impl MatchJob {
    pub fn new(engines: Vec<Box<dyn Engine>>) -> Self {
        let engines = engines.into_iter().map(Arc::from).collect();
        Self { engines }
    }

    pub fn register(&mut self, engine: Arc<dyn Engine>) {
        let name = engine.info().name;
        self.engines.retain(|other| other.info().name != name);
        self.engines.push(engine);
    }

    /// The engine of a name that a plan has checked.
    pub fn engine(&self, name: &str) -> &dyn Engine {
        let found = self
            .engines
            .iter()
            .find(|engine| engine.info().name == name);
        found.expect("plans hold registered engines only").as_ref()
    }
}

impl Job for MatchJob {
    fn name(&self) -> &'static str {
        "match"
    }

    fn engines(&self) -> Vec<EngineInfo> {
        let infos = self.engines.iter().map(|engine| engine.info());
        infos.map(|info| with_figures_per(info, "packet")).collect()
    }

    fn default_inputs(&self) -> Inputs {
        Inputs {
            patterns: PatternSpec::new("synthetic:rules"),
            traffic: TrafficSpec::new("synthetic:http"),
        }
    }

    fn library(&self, engine: &str) -> Option<(String, String)> {
        self.engine(engine).library()
    }

    fn workload(&self, memory: u64) -> Box<dyn Workload + '_> {
        Box::new(workload::Matching::new(self, memory))
    }
}
