//! Packet-parallel DFA matching, after Vasiliadis and others. `docs/dfa.md` has the design.

mod build;
mod cpu;
mod gpu;
mod lanes;
mod table;

use wattmatch_datasets::{Language, PatternSet};
use wattmatch_kernels::dfa::Place;

pub(super) use gpu::DfaMatcher;
pub(super) use lanes::Lanes;

use super::launch::{self, DRIVER_BYTES, Launch, MAX_LIST_BYTES};
use super::{Compiler, Engine, threads_parameter, trie_states};
use crate::declare::{choice, count, parameter};
use crate::metrics::{KERNEL_GBIT_S, TABLE_BYTES, UPLOAD_GBIT_S, WORKGROUP_USED};
use crate::{Config, DeviceInfo, EngineError, EngineInfo, Kind, Metric, Parameter, Unit, Value};

const LANGUAGES: &[Language] = &[Language::Literals, Language::Expressions];
const BATCH_LATENCY_MS: Metric =
    Metric::lower("batch_latency_ms", "Latency of a batch", Unit::Milliseconds);
const METRICS: [Metric; 3] = [
    TABLE_BYTES,
    Metric::plain("dfas", "DFAs"),
    Metric::plain("states", "States"),
];
const PLACES: [(&str, Place); 5] = [
    ("global", Place::Global),
    ("texture", Place::Texture),
    ("texture-2d", Place::Texture2d),
    ("constant", Place::Constant),
    ("local", Place::Local),
];

pub(super) struct DfaCpu;
pub(super) struct DfaGpu;

fn max_states() -> Parameter {
    let help = "split the set into DFAs of at most this many states";
    count("max_states", help, (2, 1 << 22), &[262_144, 4096])
}

/// The tables while they are built: those of the parts, and their product.
fn table_memory(patterns: &PatternSet) -> u64 {
    let states = trie_states(patterns.patterns().iter());
    (64 << 20) + 4096 * states + (1 << 18) * patterns.expressions().len() as u64
}

impl Engine for DfaCpu {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "dfa-cpu".into(),
            summary: "DFAs of literals or regular expressions, one look-up for each byte".into(),
            parameters: vec![max_states(), threads_parameter()],
            uses_device: false,
            metrics: METRICS.into(),
        }
    }

    fn languages(&self) -> &'static [Language] {
        LANGUAGES
    }

    fn setup(
        &self,
        config: &Config,
        _: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        cpu::setup(self.info().complete(config)?)
    }

    fn memory_needed(&self, _config: &Config, patterns: &PatternSet) -> u64 {
        table_memory(patterns)
    }
}

impl Engine for DfaGpu {
    fn info(&self) -> EngineInfo {
        let own = [
            BATCH_LATENCY_MS,
            KERNEL_GBIT_S,
            UPLOAD_GBIT_S,
            WORKGROUP_USED,
        ];
        let overlap = [true, false].map(Value::Bool);
        EngineInfo {
            name: "dfa-gpu".into(),
            summary: "the same DFAs on an OpenCL device, a work-item for each packet".into(),
            parameters: vec![
                choice(
                    "fetch",
                    "bytes of a packet read at a time",
                    ["16", "4", "1"],
                ),
                choice(
                    "packet_memory",
                    "where the kernel reads packets",
                    ["global", "texture"],
                ),
                choice(
                    "memory",
                    "where it reads the state table",
                    PLACES.map(|(name, _)| name),
                ),
                choice(
                    "layout",
                    "packets back to back, or each in a bucket",
                    ["indexed", "buckets"],
                ),
                count(
                    "bucket_bytes",
                    "a bucket, and the piece that a stream is cut into",
                    (1, 1 << 20),
                    &[1536, 256],
                ),
                launch::chunk_mb(&[96.0, 16.0, 48.0]),
                launch::workgroup(&[128, 64, 256]),
                parameter(
                    "overlap",
                    "send one batch while others are matched",
                    Kind::Bool,
                    overlap,
                ),
                max_states(),
            ],
            uses_device: true,
            metrics: METRICS.into_iter().chain(own).collect(),
        }
    }

    fn languages(&self) -> &'static [Language] {
        LANGUAGES
    }

    fn setup(
        &self,
        config: &Config,
        device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        let config = self.info().complete(config)?;
        gpu::setup(&config, device)
    }

    fn memory_needed(&self, config: &Config, patterns: &PatternSet) -> u64 {
        let config = self.info().complete(config);
        let launch = config.and_then(|config| Launch::background(&config));
        let buffers = launch.map_or(0, |launch| {
            // A slot also holds states, and a copy of the packets in buckets.
            let slots = if launch.overlap { 4 } else { 2 };
            2 * DRIVER_BYTES + slots * launch.slot_bytes(MAX_LIST_BYTES)
        });
        buffers + table_memory(patterns)
    }
}
