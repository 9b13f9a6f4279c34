//! The `dedup` job: get the traffic from sources to a sink, with few bytes on the wire.

use wattmatch_datasets::PatternSet;
use wattmatch_engines::Config;
use wattmatch_engines::dedup::{self, READINGS, SOURCE_ONLY, Settings, Transfer};
use wattmatch_results::{DataSet, Phase, Status};

use super::{
    Builtin, Content, Description, Engine, Failure, Input, Inputs, Job, MainMetric, Outcome, Pass,
    Stopwatch, Task, Workload, describe_traffic, stream,
};

pub fn job() -> Job {
    Job {
        name: "dedup",
        patterns: None,
        traffic: Input {
            label: "traffic",
            count_unit: "packets",
            default: "synthetic:readings,size=4MB",
        },
        item: "bit",
        main_metric: MainMetric::BytesPerSecond,
        baselines: &[],
        pacing: None,
        engines: dedup::ENGINES.iter().copied().map(Engine::new).collect(),
        own: None,
        timed: "",
        experiment: Some(Builtin {
            name: "dedup",
            summary: "HERMES beside three compressors, by chunk size: in one process, and over loopback",
            text: include_str!("../../experiments/dedup.toml"),
        }),
        workload: Ok(|memory| Box::new(Deduplicating { memory, held: None })),
    }
}

struct Deduplicating {
    memory: u64,
    /// The latest traffic, under its key.
    held: Option<(String, Loaded)>,
}

struct Loaded {
    bytes: Vec<u8>,
    record_bytes: Option<usize>,
}

/// Beside the input: the sink's copy, and a pool in which nothing repeats.
fn memory_needed(engine: dedup::Engine, bytes: u64, config: &Config) -> u64 {
    let chunks = bytes / config.integer("chunk_bytes").unwrap_or(1);
    let entries = chunks * engine.entries_per_chunk();
    let pool = config
        .get("fingerprint")
        .map_or(0, |_| 2 * bytes + 200 * entries);
    // Every frame twice, and two answers for each packet.
    let packets = chunks / config.integer("batch").unwrap_or(1);
    let is_recorded = config
        .text("transport")
        .is_ok_and(|name| name == SOURCE_ONLY);
    let recording = if is_recorded {
        6 * bytes + 100 * chunks + 200 * packets
    } else {
        0
    };
    (16 << 20) + 2 * bytes + pool + recording
}

fn load(task: &Task, watch: &mut Stopwatch) -> Result<Loaded, Failure> {
    let expected = &task.description.traffic;
    let mut content = Content::default();
    let (mut bytes, mut record_bytes) = (Vec::new(), None);
    watch.phase(Phase::Load, || {
        let mut reader = task.inputs.traffic.open(&PatternSet::default())?;
        record_bytes = reader.record_bytes();
        bytes.reserve_exact(expected.bytes as usize);
        let mut buffer = vec![0; wattmatch_datasets::MIN_BUFFER_BYTES];
        stream(&mut reader, &mut buffer, |segment| {
            bytes.extend_from_slice(segment.bytes);
            content.add_packet_ends(segment);
            let has_grown = bytes.len() as u64 > expected.bytes;
            (!has_grown)
                .then_some(())
                .ok_or_else(|| Failure::changed(expected))
        })
    })?;
    watch.aside(|| content.add_bytes(&bytes));
    content.check(expected).map(|()| Loaded {
        bytes,
        record_bytes,
    })
}

/// The right answer is the input itself.
fn check(transfer: &Transfer, input: &[u8]) -> Result<(), Failure> {
    let mut rest = input;
    if transfer
        .output()
        .all(|part| rest.split_off(..part.len()) == Some(part))
        && rest.is_empty()
    {
        return Ok(());
    }
    let same = transfer
        .output()
        .flatten()
        .zip(input)
        .filter(|(a, b)| a == b)
        .count();
    let reason = format!(
        "the sink rebuilt {} of {} bytes wrongly, as when fingerprints collide; use longer ones",
        input.len() - same,
        input.len()
    );
    Err(Failure::Trial(Status::Wrong, reason))
}

impl Workload for Deduplicating {
    fn describe(&mut self, inputs: &Inputs) -> anyhow::Result<Description> {
        let (traffic, warnings) = describe_traffic(inputs, &PatternSet::default())?;
        Ok(Description {
            patterns: DataSet::default(),
            traffic,
            streamed: false,
            compile_s: 0.0,
            warnings,
        })
    }

    fn memory_needed(&mut self, engine: &Engine, task: &Task) -> anyhow::Result<u64> {
        let bytes = task.description.traffic.bytes;
        Ok(memory_needed(*engine.get(), bytes, &task.config))
    }

    fn sample(
        &mut self,
        engine: &Engine,
        task: &Task,
        watch: &mut Stopwatch,
    ) -> Result<Outcome, Failure> {
        let bytes = task.description.traffic.bytes;
        let key = task.inputs.traffic_key();
        let mut transfer = watch.phase(Phase::Setup, || {
            Transfer::new(Settings::new(*engine.get(), &task.config)?)
        })?;
        let needed = bytes + memory_needed(*engine.get(), bytes, &task.config);
        Failure::unless_it_fits(needed, self.memory, "use less traffic or larger chunks")?;
        let held = match self.held.take().filter(|(held, _)| *held == key) {
            Some(held) => held,
            None => (key, load(task, watch)?),
        };
        let (
            _,
            Loaded {
                bytes: input,
                record_bytes,
            },
        ) = self.held.insert(held);
        if task.config.text("transport")? == SOURCE_ONLY {
            watch.aside(|| transfer.record(input))?;
        }
        watch.passes(|| {
            let total = transfer.pass(input)?;
            check(&transfer, input).map(|()| Pass {
                total,
                ..Pass::default()
            })
        })?;
        let mut metrics = watch.aside(|| transfer.metrics());
        metrics.extend(record_bytes.map(|size| (READINGS, bytes as f64 / size as f64)));
        watch.phase(Phase::Teardown, || drop(transfer));
        Ok(Outcome {
            metrics,
            items: Some(8 * bytes),
            ..Outcome::default()
        })
    }
}
