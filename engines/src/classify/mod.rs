//! The `classify` job: name each flow's application from the lengths of its first packets.
//!
//! `docs/classify.md` describes the models, and how an answer is checked. Every build has the
//! declarations in this file, so that it can report on runs; the runtimes need the feature `onnx`.

#[cfg(feature = "onnx")]
mod onnx;

use crate::declare::{choice, count};
use crate::{AnyEngine, EngineInfo, Metric, Unit};
#[cfg(feature = "onnx")]
pub use onnx::{Classifier, Model, Scores, series_of_packets};

/// The forms in which a model can come.
pub const PRECISIONS: [&str; 4] = ["f32", "f16", "dynamic", "int8"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Runtime {
    Tract,
    Onnx,
    Cuda,
}

/// An engine of the job.
#[derive(Clone, Copy, Debug)]
pub struct Engine {
    /// Its name in experiments and results.
    pub name: &'static str,
    runtime: Runtime,
    summary: &'static str,
}

/// The engines of the job.
#[rustfmt::skip]
pub const ENGINES: &[Engine] = &[
    Engine { name: "tract", runtime: Runtime::Tract, summary: "the tract crate" },
    Engine { name: "onnxruntime", runtime: Runtime::Onnx, summary: "ONNX Runtime on the CPU, loaded at run time" },
    Engine { name: "onnxruntime-cuda", runtime: Runtime::Cuda, summary: "ONNX Runtime on an NVIDIA GPU" },
];

/// The metrics of an engine's answer and model.
pub const QUALITY: [Metric; 4] = [
    Metric::higher("accuracy", "Accuracy", Unit::None),
    Metric::higher("agreement_with_f32", "Agreement with f32", Unit::None),
    Metric::lower("score_error", "Error of the scores", Unit::None),
    Metric::lower("model_bytes", "Model size", Unit::Bytes),
];

/// The shares of the time by kind of operator.
const SHARES: [Metric; 4] = [
    Metric::plain("convolution_share", "Share of time in convolutions"),
    Metric::plain("layout_share", "Share of time in changes of layout"),
    Metric::plain("conversion_share", "Share of time in conversions"),
    Metric::plain("other_share", "Share of time in other operators"),
];

impl AnyEngine for Engine {
    fn info(&self) -> EngineInfo {
        let help = "flows in one inference call";
        EngineInfo {
            name: self.name.into(),
            summary: self.summary.into(),
            parameters: vec![
                choice("precision", "which file of the model runs", PRECISIONS),
                count("batch", help, (1, 1 << 16), &[20, 1, 100]),
                crate::matching::threads_parameter(),
            ],
            uses_device: self.runtime == Runtime::Cuda,
            metrics: [QUALITY, SHARES].concat(),
        }
    }

    #[cfg(feature = "onnx")]
    fn library(&self) -> Option<(String, String)> {
        let version = (self.runtime != Runtime::Tract).then(onnx::version);
        Some(("ONNX Runtime".into(), version?.ok()?))
    }
}
