//! The `classify` job: name each flow's application from the lengths of its first packets.

#[cfg(feature = "onnx")]
mod workload;

use wattmatch_engines::classify;

use super::{Builtin, Engine, Input, Job, MainMetric};

pub fn job() -> Job {
    Job {
        name: "classify",
        patterns: Some(Input {
            label: "model",
            count_unit: "",
            default: "synthetic:shufflenet",
        }),
        traffic: Input {
            label: "flows",
            count_unit: "flows",
            default: "synthetic:lengths",
        },
        item: "inference",
        main_metric: MainMetric::ItemsPerSecond,
        baselines: &[],
        pacing: None,
        engines: classify::ENGINES.iter().copied().map(Engine::new).collect(),
        own: None,
        timed: "",
        experiment: Some(Builtin {
            name: "classify",
            summary: "traffic classifiers: accuracy against time and energy, by model and precision",
            text: include_str!("../../../experiments/classify.toml"),
        }),
        #[cfg(feature = "onnx")]
        workload: Ok(workload::start),
        #[cfg(not(feature = "onnx"))]
        workload: Err(
            "this build cannot run the classify job; build it with the feature `onnx`, \
            as `cargo install --locked --path harness --features onnx` does, or use a release archive",
        ),
    }
}
