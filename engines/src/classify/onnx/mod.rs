//! A runtime with its model and input.

mod ensemble;
mod joined;
mod model;
mod onnxruntime;
mod scores;
mod sklearn;
mod tract;
mod trees;

use std::time::{Duration, Instant};

use wattmatch_datasets::flows::Series;

use super::{Engine, Runtime, SHARES};
use crate::{AnyEngine, Config, EngineError, Metric};
pub use joined::Named;
use model::Input;
pub use model::Model;
pub(super) use onnxruntime::version;
pub use scores::Scores;

/// What an operator does, in the order of [`SHARES`].
#[derive(Clone, Copy, PartialEq)]
enum Work {
    Convolution,
    Layout,
    Conversion,
    Other,
}

/// One operator of a running model.
struct Step {
    work: Work,
    seconds: f64,

    /// Whether it multiplies numbers of 32 bits with a floating point.
    in_f32: bool,
}

/// A model that is ready for batches of one size.
trait Session: Send {
    /// Appends the scores of `inputs`, which are whole batches.
    fn infer(&mut self, inputs: &[f32], scores: &mut Vec<f32>) -> Result<(), EngineError>;

    /// The same, with a clock on each operator.
    fn profile(&mut self, inputs: &[f32]) -> Result<Vec<Step>, EngineError>;
}

impl Runtime {
    fn open(
        self,
        model: &Model,
        batch: usize,
        optimise: bool,
    ) -> Result<Box<dyn Session>, EngineError> {
        match (self, &model.ensemble) {
            (Self::Tract, _) => tract::open(model, model.input_shape(batch)?, optimise),
            (Self::Onnx, _) => onnxruntime::open(model, model.input_shape(batch)?, optimise),
            (Self::Trees, Ok(ensemble)) => Ok(Box::new(trees::Trees::new(
                ensemble.clone(),
                model.packets(),
            ))),
            (Self::Trees, Err(reason)) => Err(EngineError::Unsupported(format!(
                "trees cannot run this model: {reason}"
            ))),
        }
    }
}

/// An engine in one configuration, with its input.
pub struct Classifier {
    /// One for each thread.
    sessions: Vec<Box<dyn Session>>,
    /// Whole batches: the last is filled up with empty flows.
    inputs: Vec<f32>,
    input: Input,
    batch: usize,
    flows: usize,
    padded_flows: usize,
}

impl Classifier {
    /// Checks `config` against the engine, and takes the model of its precision.
    pub fn new(
        engine: Engine,
        config: &Config,
        models: &[Model],
        flows: &[Series],
    ) -> Result<Self, EngineError> {
        let config = engine.info().complete(config)?;
        let model = Model::choose(models, Self::precision(&config))?;
        let (batch, threads) = (
            config.integer("batch").unwrap_or(1),
            config.integer("threads")?,
        );
        let open = |_| engine.runtime.open(model, batch as usize, true);
        let sessions = (0..threads).map(open).collect::<Result<_, _>>()?;
        let mut classifier = Self::of(sessions, model, batch as usize, flows);
        let steps = classifier.profile(1)?;
        let mut convolutions = steps.iter().filter(|step| step.work == Work::Convolution);
        if model.precision() != "f32" && convolutions.all(|step| step.in_f32) {
            return Err(EngineError::Unsupported(format!(
                "{} has no {} convolutions for this processor, and would run them as f32",
                engine.name,
                model.precision()
            )));
        }
        Ok(classifier)
    }

    /// That of the file that `config` runs. An engine with no such parameter takes `f32`.
    pub fn precision(config: &Config) -> &str {
        config.text("precision").unwrap_or("f32")
    }

    fn of(sessions: Vec<Box<dyn Session>>, model: &Model, batch: usize, flows: &[Series]) -> Self {
        let packets = model.packets();
        let padded_flows = flows.len().next_multiple_of(batch);
        let mut inputs = Vec::from_iter(flows.iter().flat_map(|flow| model.input.row(flow)));
        inputs.resize(padded_flows * packets, 0.0);
        Self {
            sessions,
            inputs,
            input: model.input,
            batch,
            flows: flows.len(),
            padded_flows,
        }
    }

    /// The scores to hold others against: those of tract's plain operators, with no optimising.
    /// A model that tract cannot run gets ONNX Runtime's, likewise. Trees get those of a plain walk.
    pub fn reference(model: &Model, flows: &[Series]) -> Result<Scores, EngineError> {
        if let Ok(ensemble) = &model.ensemble {
            let mut scores = Vec::new();
            for flow in flows {
                ensemble.walk(&Vec::from_iter(model.input.row(flow)), &mut scores);
            }
            return Scores::new(scores, flows.len(), flows.len())?.finite();
        }
        let batch = model.fixed_batch().unwrap_or(flows.len().clamp(1, 250));
        let by = |runtime: Runtime| {
            let sessions = vec![runtime.open(model, batch, false)?];
            Ok(Self::of(sessions, model, batch, flows).pass()?.1)
        };
        by(Runtime::Tract)
            .or_else(|error: EngineError| by(Runtime::Onnx).map_err(|_| error))?
            .finite()
    }

    /// Classifies every flow. The threads share the batches.
    pub fn pass(&mut self) -> Result<(Duration, Scores), EngineError> {
        let batches = self.padded_flows / self.batch;
        let share = batches.div_ceil(self.sessions.len()).max(1) * self.batch * self.input.packets;
        let infer = |(session, inputs): (&mut Box<dyn Session>, &[f32])| {
            let mut scores = Vec::new();
            session.infer(inputs, &mut scores).map(|()| scores)
        };
        let start = Instant::now();
        let mut shares = self.sessions.iter_mut().zip(self.inputs.chunks(share));
        let parts: Result<Vec<_>, _> = std::thread::scope(|scope| {
            let own = shares.next();
            let others = Vec::from_iter(shares.map(|share| scope.spawn(move || infer(share))));
            let joined = others
                .into_iter()
                .map(|t| t.join().expect("inference panicked"));
            own.map(infer).into_iter().chain(joined).collect()
        });
        let time = start.elapsed();
        let scores = Scores::new(parts?.concat(), self.padded_flows, self.flows)?;
        Ok((time, scores))
    }

    fn profile(&mut self, batches: usize) -> Result<Vec<Step>, EngineError> {
        let len = self
            .inputs
            .len()
            .min(batches * self.batch * self.input.packets);
        self.sessions[0].profile(&self.inputs[..len])
    }

    /// Each kind of operator's share of the time, from a pass of its own over up to 50 batches.
    pub fn shares(&mut self) -> Result<Vec<(Metric, f64)>, EngineError> {
        let mut seconds = SHARES.map(|_| 0.0);
        for step in self.profile(50)? {
            seconds[step.work as usize] += step.seconds;
        }
        let total: f64 = seconds.iter().sum();
        let shares = SHARES.into_iter().zip(seconds).filter(|_| total > 0.0);
        Ok(shares
            .map(|(metric, part)| (metric, part / total))
            .collect())
    }
}
