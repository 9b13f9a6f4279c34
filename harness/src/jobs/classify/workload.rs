//! The phases of a sample of the `classify` job.

use std::collections::HashMap;

use sha2::{Digest, Sha256};
use wattmatch_datasets::flows::{Series, SeriesSet};
use wattmatch_datasets::{ModelFile, TrafficSpec};
use wattmatch_engines::Config;
use wattmatch_engines::classify::{Classifier, Model, QUALITY, Scores, series_of_packets};
use wattmatch_results::{DataSet, Phase, Status};

use crate::jobs::{Description, Engine, Failure, Inputs, Outcome, Pass, Stopwatch, Task, Workload};

pub fn start(memory: u64) -> Box<dyn Workload> {
    Box::new(Classifying { memory, held: None })
}

struct Classifying {
    memory: u64,
    held: Option<Held>,
}

/// The latest pair of data sets.
struct Held {
    inputs: Inputs,
    description: Description,
    models: Vec<Model>,
    flows: Vec<Series>,
    /// The reference's scores, by precision.
    expected: HashMap<&'static str, Scores>,
}

fn read_flows(spec: &TrafficSpec) -> Result<(Vec<Series>, Vec<String>), Failure> {
    let is_captured =
        || Ok::<_, Failure>(std::path::Path::new(&spec.source).is_dir() || spec.has_packets()?);
    if spec.is_synthetic() || !is_captured()? {
        return Ok((SeriesSet::load(spec)?.0, Vec::new()));
    }
    let (flows, warnings) = series_of_packets(spec)?;
    if flows.is_empty() {
        let problem = "no flow has a TCP or UDP payload; name other traffic";
        return Err(Failure::Input(format!("{}: {problem}", spec.source)));
    }
    Ok((flows, warnings))
}

fn load(inputs: &Inputs) -> Result<Held, Failure> {
    let files = ModelFile::load_all(&inputs.patterns)?;
    let hash = (files.iter()).fold(Sha256::new(), |hash, file| hash.chain_update(&file.bytes));
    let patterns = DataSet {
        sha256: format!("{:x}", hash.finalize()),
        bytes: files.iter().map(|file| file.bytes.len() as u64).sum(),
        ..inputs.patterns_record()
    };
    let models = Model::read_all(files).map_err(Failure::Input)?;
    let (flows, warnings) = read_flows(&inputs.traffic)?;
    let hash = flows.iter().fold(Sha256::new(), |hash, flow| {
        hash.chain_update(serde_json::json!([flow.label, flow.lengths]).to_string())
    });
    let traffic = DataSet {
        sha256: format!("{:x}", hash.finalize()),
        bytes: (flows.len() * Series::PACKETS * size_of::<f32>()) as u64,
        count: Some(flows.len() as u64),
        ..inputs.traffic_record()
    };
    Ok(Held {
        inputs: inputs.clone(),
        description: Description {
            patterns,
            traffic,
            streamed: false,
            compile_s: 0.0,
            warnings,
        },
        models,
        flows,
        expected: HashMap::new(),
    })
}

/// Each thread has its own weights, and tensors for a batch.
fn memory_needed(description: &Description, config: &Config) -> u64 {
    let [batch, threads] = ["batch", "threads"].map(|name| config.integer(name).unwrap_or(1));
    let each = 4 * description.patterns.bytes + 100_000 * batch;
    (100 << 20) + 3 * description.traffic.bytes + threads * each
}

impl Held {
    fn prepare_reference(&mut self, precision: &str) -> Result<(), Failure> {
        let model = Model::choose(&self.models, precision)?;
        if !self.expected.contains_key(precision) {
            let scores = Classifier::reference(model, &self.flows)?;
            self.expected.insert(model.precision(), scores);
        }
        Ok(())
    }
}

impl Workload for Classifying {
    fn describe(&mut self, inputs: &Inputs) -> anyhow::Result<Description> {
        Ok(load(inputs)?.description)
    }

    fn memory_needed(&mut self, _: &Engine, task: &Task) -> anyhow::Result<u64> {
        Ok(memory_needed(&task.description, &task.config))
    }

    fn sample(
        &mut self,
        engine: &Engine,
        task: &Task,
        watch: &mut Stopwatch,
    ) -> Result<Outcome, Failure> {
        let input = task.description.traffic.bytes;
        let needed = input + memory_needed(&task.description, &task.config);
        Failure::unless_it_fits(needed, self.memory, "use a smaller batch or fewer flows")?;
        let held = match self.held.take().filter(|held| held.inputs == task.inputs) {
            Some(held) => held,
            None => watch.phase(Phase::Load, || load(&task.inputs))?,
        };
        Failure::unless_same(&task.description.patterns, &held.description.patterns)?;
        Failure::unless_same(&task.description.traffic, &held.description.traffic)?;
        let held = self.held.insert(held);
        let precision = task.config.text("precision")?;
        let mut classifier = watch.phase(Phase::Compile, || {
            Classifier::new(*engine.get(), &task.config, &held.models, &held.flows)
        })?;
        watch.aside(|| {
            // With no f32 file there is nothing to agree with, and that metric stays empty.
            held.prepare_reference("f32").ok();
            held.prepare_reference(precision)
        })?;
        let model = Model::choose(&held.models, precision)?;
        let mut last = None;
        watch.passes(|| {
            let (total, scores) = classifier.pass()?;
            let error = (scores.check(&held.expected[precision], model))
                .map_err(|reason| Failure::Trial(Status::Wrong, reason))?;
            last = Some((scores, error));
            Ok(Pass {
                total,
                ..Pass::default()
            })
        })?;
        let (scores, error) = last.expect("a sample has at least one pass");
        let in_f32 = held.expected.get("f32");
        let [accuracy, agreement, score_error, model_bytes] = QUALITY;
        let metrics = watch.aside(|| {
            let mut metrics = vec![
                (score_error, error),
                (model_bytes, model.file_bytes() as f64),
            ];
            metrics.extend(
                scores
                    .accuracy(model, &held.flows)
                    .map(|share| (accuracy, share)),
            );
            metrics.extend(in_f32.map(|exact| (agreement, scores.agreement(exact))));
            metrics.extend(classifier.shares()?);
            Ok::<_, Failure>(metrics)
        })?;
        watch.phase(Phase::Teardown, || drop(classifier));
        Ok(Outcome {
            metrics,
            items: Some(held.flows.len() as u64),
            ..Outcome::default()
        })
    }
}
