//! The phases of a sample of the `classify` job.

use std::collections::HashMap;

use sha2::{Digest, Sha256};
use wattmatch_datasets::ModelFile;
use wattmatch_datasets::flows::{FlowPackets, Header, Packet, Series};
use wattmatch_engines::Config;
use wattmatch_engines::classify::metrics::{
    AGREEMENT, FAST_PATH, MODEL_BYTES, SCORE_ERROR, US_PER_PACKET,
};
use wattmatch_engines::classify::{Classifier, Model, Scores};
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
    /// With packets only in the `packets` view.
    traffic: FlowPackets,
    /// The reference's scores, by precision.
    expected: HashMap<&'static str, Scores>,
}

/// All that a pass sees of a packet.
fn numbers_of<const N: usize>(Packet { flow, second }: &Packet<N>, bytes: u32) -> Vec<u32> {
    let [from, to] = flow.ports.map(u32::from);
    let others = [from, to, flow.protocol.into(), *second, bytes];
    [&flow.source[..], &flow.destination, &others].concat()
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
    let (loaded, warnings) = FlowPackets::load(&inputs.traffic)?;
    let FlowPackets { flows, packets, .. } = &loaded;
    let hash = flows.iter().fold(Sha256::new(), |hash, flow| {
        hash.chain_update(serde_json::json!([flow.label, flow.lengths]).to_string())
    });
    let hash = packets.iter().fold(hash, |hash, (header, bytes)| {
        let numbers = match header {
            Header::V4(packet) => numbers_of(packet, *bytes),
            Header::V6(packet) => numbers_of(packet, *bytes),
        };
        numbers
            .iter()
            .fold(hash, |hash, number| hash.chain_update(number.to_le_bytes()))
    });
    let traffic = DataSet {
        sha256: format!("{:x}", hash.finalize()),
        bytes: (flows.len() * Series::PACKETS * size_of::<f32>()) as u64,
        count: Some(flows.len() as u64),
        view: inputs.traffic.view.map(|view| view.to_string()),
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
        traffic: loaded,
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
            let scores = Classifier::reference(model, &self.traffic.flows)?;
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
        let precision = Classifier::precision(&task.config);
        let mut classifier = watch.phase(Phase::Compile, || {
            Classifier::new(
                *engine.get(),
                &task.config,
                &held.models,
                &held.traffic.flows,
            )
        })?;
        watch.aside(|| {
            // With no f32 file there is nothing to agree with, and that metric stays empty.
            held.prepare_reference("f32").ok();
            held.prepare_reference(precision)
        })?;
        let model = Model::choose(&held.models, precision)?;
        let (traffic, wrong) = (&held.traffic, |reason| {
            Failure::Trial(Status::Wrong, reason)
        });
        let (mut last, mut fast_path) = (None, None);
        watch.passes(|| {
            let (total, scores) = if traffic.packets.is_empty() {
                classifier.pass()?
            } else {
                let (total, named) = classifier.pass_packets(&traffic.packets)?;
                named.check(traffic, model.packets()).map_err(wrong)?;
                fast_path = Some(named.fast_path_share());
                (total, named.scores)
            };
            let error = (scores.check(&held.expected[precision], model)).map_err(wrong)?;
            last = Some((scores, error));
            Ok(Pass {
                total,
                ..Pass::default()
            })
        })?;
        let (scores, error) = last.expect("a sample has at least one pass");
        let in_f32 = held.expected.get("f32");
        let us_per_packet = watch.pass_ms() * 1e3 / traffic.packets.len() as f64;
        let metrics = watch.aside(|| {
            let mut metrics = vec![
                (SCORE_ERROR, error),
                (MODEL_BYTES, model.file_bytes() as f64),
            ];
            metrics.extend(scores.quality(model, &traffic.flows));
            metrics.extend(in_f32.map(|exact| (AGREEMENT, scores.agreement(exact))));
            if let Some(share) = fast_path {
                metrics.extend([(FAST_PATH, share), (US_PER_PACKET, us_per_packet)]);
            }
            metrics.extend(classifier.shares()?);
            Ok::<_, Failure>(metrics)
        })?;
        watch.phase(Phase::Teardown, || drop(classifier));
        Ok(Outcome {
            metrics,
            items: Some(traffic.flows.len() as u64),
            ..Outcome::default()
        })
    }
}
