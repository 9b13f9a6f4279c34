//! Inference with the tract crate.

use std::time::Instant;

use tract_onnx::prelude::*;
use tract_onnx::tract_core::plan::eval;

use super::{Model, Session, Step, Work};
use crate::EngineError;

/// To find a leaf's weights, tract steps over all those before them. With this many, a flow takes
/// milliseconds, and with a forest's usual million a pass takes minutes.
const MAX_LEAF_WEIGHTS: usize = 50_000;

struct Planned {
    plan: Arc<TypedSimplePlan>,
    shape: Vec<usize>,
}

fn unsupported(error: TractError) -> EngineError {
    EngineError::Unsupported(format!("tract cannot run this model: {error:#}"))
}

pub fn open(
    model: &Model,
    shape: Vec<usize>,
    optimise: bool,
) -> Result<Box<dyn Session>, EngineError> {
    if (model.ensemble.as_ref()).is_ok_and(|trees| trees.weights() > MAX_LEAF_WEIGHTS) {
        return Err(EngineError::Unsupported(format!(
            "tract is far too slow on trees with over {MAX_LEAF_WEIGHTS} weights; use `trees` or `onnxruntime`"
        )));
    }
    let plan = || {
        // The file's own shapes name the batch by a symbol, which a number would contradict.
        let reader = onnx()
            .with_ignore_output_shapes(true)
            .with_ignore_value_info(true);
        let graph = reader.model_for_read(&mut &*model.bytes)?;
        let graph = graph
            .with_input_fact(0, f32::fact(&shape).into())?
            .into_typed()?;
        if optimise {
            graph.into_optimized()?
        } else {
            graph
        }
        .into_runnable()
    };
    let plan = plan().map_err(unsupported)?;
    Ok(Box::new(Planned { plan, shape }))
}

fn work_of(operator: &str) -> Work {
    let is = |parts: &[&str]| parts.iter().any(|part| operator.contains(part));
    if is(&["MatMul", "Conv", "Im2col", "EinSum", "QSumB"]) {
        Work::Convolution
    } else if is(&[
        "Axis",
        "Reshape",
        "Concat",
        "Slice",
        "Pad",
        "Gather",
        "IntoShape",
    ]) {
        Work::Layout
    } else if is(&["Cast", "Quant", "quant", "QScale", "U8asI8"]) {
        Work::Conversion
    } else {
        Work::Other
    }
}

impl Planned {
    fn batches(&self, inputs: &[f32]) -> impl Iterator<Item = TractResult<TVec<TValue>>> {
        let batches = inputs.chunks(self.shape.iter().product());
        batches.map(|batch| Ok(tvec![Tensor::from_shape(&self.shape, batch)?.into()]))
    }
}

impl Session for Planned {
    fn infer(&mut self, inputs: &[f32], scores: &mut Vec<f32>) -> Result<(), EngineError> {
        let mut state = self.plan.spawn().map_err(unsupported)?;
        let run = |batch: TractResult<_>| {
            let outputs = state.run(batch?)?;
            scores.extend(outputs[0].cast_to::<f32>()?.to_plain_array_view::<f32>()?);
            Ok(())
        };
        self.batches(inputs).try_for_each(run).map_err(unsupported)
    }

    fn profile(&mut self, inputs: &[f32]) -> Result<Vec<Step>, EngineError> {
        let mut state = self.plan.spawn().map_err(unsupported)?;
        let mut steps = Vec::new();
        let run = |batch: TractResult<_>| {
            let timed = state.run_plan_with_eval(batch?, |context, state, node, inputs| {
                let is_f32 = |input: &TValue| input.datum_type() == DatumType::F32;
                let in_f32 = inputs.first().is_some_and(is_f32);
                let start = Instant::now();
                let outputs = eval(context, state, node, inputs);
                let seconds = start.elapsed().as_secs_f64();
                let work = work_of(&node.op().name());
                steps.push(Step {
                    work,
                    seconds,
                    in_f32,
                });
                outputs
            });
            timed.map(drop)
        };
        self.batches(inputs)
            .try_for_each(run)
            .map_err(unsupported)?;
        Ok(steps)
    }
}
