//! Inference with ONNX Runtime, which is loaded at run time.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;
use std::sync::LazyLock;

use ort::environment::Environment;
use ort::session::builder::GraphOptimizationLevel;
use ort::value::TensorRef;
use serde_json::Value;

use super::{Model, Session, Step, Work};
use crate::EngineError;

const PATH_VARIABLE: &str = "ORT_DYLIB_PATH";
const NAMES: [&str; 2] = ["libonnxruntime.so", "libonnxruntime.so.1"];

static ENVIRONMENT: LazyLock<Result<Environment, EngineError>> = LazyLock::new(|| {
    let loaded = match std::env::var_os(PATH_VARIABLE) {
        Some(path) => ort::init_from(path),
        None => ort::init_from(NAMES[0]).or_else(|_| ort::init_from(NAMES[1])),
    };
    let builder = loaded.map_err(|error| {
        EngineError::Unsupported(format!(
            "no ONNX Runtime ({error}); install it, or put the library's path in {PATH_VARIABLE}"
        ))
    })?;
    builder.with_telemetry(false).build().map_err(unsupported)
});

fn unsupported(error: impl Display) -> EngineError {
    EngineError::Unsupported(format!("ONNX Runtime cannot run this model: {error}"))
}

/// The library's own account of its build.
pub fn version() -> Result<String, EngineError> {
    ENVIRONMENT.as_ref().map_err(Clone::clone)?;
    Ok(ort::info()
        .split(", ")
        .take(2)
        .collect::<Vec<_>>()
        .join(", "))
}

struct Recipe {
    model: Cow<'static, [u8]>,
    shape: Vec<usize>,
    optimise: bool,
}

struct Loaded(Recipe, ort::session::Session);

pub fn open(
    model: &Model,
    shape: Vec<usize>,
    optimise: bool,
) -> Result<Box<dyn Session>, EngineError> {
    let model = model.bytes.clone();
    let recipe = Recipe {
        model,
        shape,
        optimise,
    };
    let session = recipe.start(None)?;
    Ok(Box::new(Loaded(recipe, session)))
}

impl Recipe {
    fn start(&self, profile: Option<&Path>) -> Result<ort::session::Session, EngineError> {
        let environment = ENVIRONMENT.as_ref().map_err(Clone::clone)?;
        let start = || -> ort::Result<_> {
            let mut builder = ort::session::Session::builder(environment)?.with_intra_threads(1)?;
            if !self.optimise {
                builder = builder.with_optimization_level(GraphOptimizationLevel::Disable)?;
            }
            if let Some(path) = profile {
                builder = builder.with_profiling(path)?;
            }
            builder.commit_from_memory(&self.model)
        };
        start().map_err(unsupported)
    }

    fn run(
        &self,
        session: &mut ort::session::Session,
        inputs: &[f32],
        scores: &mut Vec<f32>,
    ) -> Result<(), EngineError> {
        let run = |batch: &[f32]| -> ort::Result<()> {
            let input = TensorRef::from_array_view((&self.shape[..], batch))?;
            scores.extend(
                session.run(ort::inputs![input])?[0]
                    .try_extract_tensor::<f32>()?
                    .1,
            );
            Ok(())
        };
        let mut batches = inputs.chunks(self.shape.iter().product());
        batches.try_for_each(run).map_err(unsupported)
    }
}

fn work_of(operator: &str) -> Work {
    let is = |parts: &[&str]| parts.iter().any(|part| operator.contains(part));
    if is(&["Conv", "MatMul", "Gemm"]) {
        Work::Convolution
    } else if is(&[
        "Transpose",
        "Reshape",
        "Concat",
        "Split",
        "Slice",
        "Reorder",
        "Gather",
    ]) {
        Work::Layout
    } else if is(&["Cast", "Quantize", "Dequantize"]) {
        Work::Conversion
    } else {
        Work::Other
    }
}

/// One event of a profile, if it is an operator's.
fn step_of(event: &Value) -> Option<Step> {
    let details = &event["args"];
    Some(Step {
        work: work_of(details["op_name"].as_str()?),
        seconds: event["dur"].as_f64()? / 1e6,
        in_f32: details["input_type_shape"][0].get("float").is_some(),
    })
}

impl Session for Loaded {
    fn infer(&mut self, inputs: &[f32], scores: &mut Vec<f32>) -> Result<(), EngineError> {
        self.0.run(&mut self.1, inputs, scores)
    }

    /// The library hands a profile over only as a file.
    fn profile(&mut self, inputs: &[f32]) -> Result<Vec<Step>, EngineError> {
        let failed = |error: std::io::Error| EngineError::Failed(format!("no profile: {error}"));
        let folder = tempfile::tempdir().map_err(failed)?;
        let mut session = self.0.start(Some(&folder.path().join("profile")))?;
        self.0.run(&mut session, inputs, &mut Vec::new())?;
        let text = std::fs::read(session.end_profiling().map_err(unsupported)?).map_err(failed)?;
        let events: Vec<Value> = serde_json::from_slice(&text).map_err(|e| failed(e.into()))?;
        Ok(events.iter().filter_map(step_of).collect())
    }
}
