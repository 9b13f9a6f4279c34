//! The `classify` job: name each flow's application from the lengths of its first packets.
//!
//! `docs/classify.md` describes the models, and how an answer is checked. Every build has the
//! declarations in this file, so that it can report on runs; the runtimes need the feature `onnx`.

#[cfg(feature = "onnx")]
mod onnx;

use crate::declare::{choice, count};
use crate::{AnyEngine, EngineInfo, Metric};
#[cfg(feature = "onnx")]
pub use onnx::{Classifier, Model, Named, Scores};

/// The forms in which a model can come.
pub const PRECISIONS: [&str; 4] = ["f32", "f16", "dynamic", "int8"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Runtime {
    Tract,
    Onnx,
    Trees,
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
    Engine { name: "trees", runtime: Runtime::Trees, summary: "our own, for decision trees and their ensembles" },
];

/// The metrics of an engine's answer and model.
pub mod metrics {
    use crate::{Metric, Unit};

    /// The share of labelled flows that get their label.
    pub const ACCURACY: Metric = Metric::higher("accuracy", "Accuracy", Unit::None);
    /// The mean F1 over the flows' labels, in which a rare label counts as much as a common one.
    pub const MACRO_F1: Metric = Metric::higher("macro_f1", "Macro-F1", Unit::None);
    /// The accuracy of giving every flow the commonest label.
    pub const MAJORITY: Metric = Metric::plain("majority_share", "Majority class");
    /// The share of flows that get the class of the f32 reference.
    pub const AGREEMENT: Metric =
        Metric::higher("agreement_with_f32", "Agreement with f32", Unit::None);
    /// How far the scores are from the reference's.
    pub const SCORE_ERROR: Metric = Metric::lower("score_error", "Error of the scores", Unit::None);
    /// The size of the file.
    pub const MODEL_BYTES: Metric = Metric::lower("model_bytes", "Model size", Unit::Bytes);
    /// In the `packets` view: the share of packets that get their flow's class.
    pub const FAST_PATH: Metric =
        Metric::higher("fast_path_share", "Share of the fast path", Unit::None);
    /// In that view: the mean time for a packet, inference included.
    pub const US_PER_PACKET: Metric =
        Metric::lower("us_per_packet", "Time per packet", Unit::Microseconds);

    pub(super) const ALL: [Metric; 8] = [
        ACCURACY,
        MACRO_F1,
        MAJORITY,
        AGREEMENT,
        SCORE_ERROR,
        MODEL_BYTES,
        FAST_PATH,
        US_PER_PACKET,
    ];
}

/// The shares of the time by kind of operator.
const SHARES: [Metric; 4] = [
    Metric::plain("convolution_share", "Share of time in convolutions"),
    Metric::plain("layout_share", "Share of time in changes of layout"),
    Metric::plain("conversion_share", "Share of time in conversions"),
    Metric::plain("other_share", "Share of time in other operators"),
];

impl AnyEngine for Engine {
    fn info(&self) -> EngineInfo {
        let (mut parameters, mut metrics) = (Vec::new(), Vec::from(metrics::ALL));
        // Trees have one precision and one operator, and take any number of flows.
        if self.runtime != Runtime::Trees {
            let help = "flows in one inference call";
            parameters.push(choice(
                "precision",
                "which file of the model runs",
                PRECISIONS,
            ));
            parameters.push(count("batch", help, (1, 1 << 16), &[20, 1, 100]));
            metrics.extend(SHARES);
        }
        parameters.push(crate::matching::threads_parameter());
        EngineInfo {
            name: self.name.into(),
            summary: self.summary.into(),
            parameters,
            uses_device: false,
            metrics,
        }
    }

    #[cfg(feature = "onnx")]
    fn library(&self) -> Option<(String, String)> {
        let version = (self.runtime == Runtime::Onnx).then(onnx::version);
        Some(("ONNX Runtime".into(), version?.ok()?))
    }
}
