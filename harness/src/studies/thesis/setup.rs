//! How a run stands in for the thesis's: its data sets, and what it makes of the printed parameters.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::chapter::{Case, Content, GPU, HETERO, TRAFFIC};

/// The parameter of both GPU variants that says how results come back.
pub const PIPELINE: &str = "pipeline";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The traffic's size as a share of the thesis's.
    pub scale: f64,
    /// Likewise the chunks'. Older runs scaled only the traffic.
    #[serde(default = "unscaled")]
    pub chunk_scale: f64,
    /// Whether the GPU variants had `pipeline=thesis`. Older runs have no such parameter.
    #[serde(default)]
    pub thesis_pipeline: bool,
    /// The run's name for each of the thesis's pattern sets.
    pub patterns: [String; 3],
    /// The run's name for each of its traffic sets.
    pub traffic: [String; 4],
}

fn unscaled() -> f64 {
    1.0
}

impl Setup {
    /// The parameters with which a case runs.
    pub fn parameters(&self, case: &Case) -> IndexMap<String, String> {
        let mut parameters = case.parameters.clone();
        if let Some(chunk_mb) = parameters.get_mut("chunk_mb") {
            let printed: f64 = chunk_mb.parse().expect("the thesis's chunks are numbers");
            let bytes = (printed * 1e6 * self.chunk_scale).round().max(1.0);
            *chunk_mb = (bytes / 1e6).to_string();
            if self.thesis_pipeline {
                parameters.entry(PIPELINE.into()).or_insert("thesis".into());
            }
        }
        parameters
    }
}

/// What stands beside the thesis's engines where `content` compares them: both GPU variants with the
/// packed pipeline, and `others` at their defaults. Each has all traffic sets in turn.
pub fn cases_beside(content: Content, others: &[&str]) -> Vec<Case> {
    let Content::Engines(_, sets) = content else {
        return Vec::new();
    };
    let mut cases = Vec::new();
    for &set in sets {
        for &engine in [GPU, HETERO].iter().chain(others) {
            for traffic in 0..TRAFFIC.len() {
                let case = cases.push_mut(Case::picked(engine, true, set, traffic));
                if !case.parameters.is_empty() {
                    case.parameters.insert(PIPELINE.into(), "packed".into());
                }
            }
        }
    }
    cases
}

/// A case's engine, and its pipeline if that is not the run's own.
pub fn engine_label(case: &Case) -> String {
    match case.parameters.get(PIPELINE) {
        Some(pipeline) => format!("{}, {pipeline}", case.engine),
        None => case.engine.clone(),
    }
}
