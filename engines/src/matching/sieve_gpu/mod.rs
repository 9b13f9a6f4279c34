//! `sieve-gpu`: the project's own engine for an OpenCL device. `docs/sieve-gpu.md` has the design.

mod anchors;
mod chains;
mod delivery;
mod expressions;
mod matcher;
mod singles;
mod stages;
mod tables;
mod tiling;

use std::thread::available_parallelism;

use wattmatch_datasets::{Language, PatternSet};
use wattmatch_kernels::sieve::MAX_WORKGROUP;

use super::launch::{self, DRIVER_BYTES, Launch, MAX_LIST_BYTES};
use super::{Compiler, Engine, Matcher, pattern_bytes, triggers};
use crate::declare::{count, parameter};
use crate::metrics::{TABLE_BYTES, WORKGROUP_USED};
use crate::{Config, DeviceInfo, Direction, EngineError, EngineInfo, Kind, Metric, Unit, Value};
use expressions::Expressions;
use matcher::SieveMatcher;

const METRICS: [Metric; 3] = [
    TABLE_BYTES,
    Metric::new(
        "filter_bytes",
        "Filter size",
        Unit::Bytes,
        Direction::Neither,
    ),
    WORKGROUP_USED,
];

pub(super) struct SieveGpu;

#[derive(Clone, Copy)]
struct Settings {
    launch: Launch,
    filter_bytes: usize,
    groups: usize,
    threads: usize,
}

impl Settings {
    fn new(config: &Config) -> Result<Self, EngineError> {
        let config = SieveGpu.info().complete(config)?;
        let cores = available_parallelism().map_or(1, usize::from);
        Ok(Self {
            launch: Launch {
                map_memory: config.bool("map_memory")?,
                ..Launch::background(&config)?
            },
            filter_bytes: config.integer("filter_kib")? as usize * 1024,
            groups: config.integer("groups")? as usize,
            threads: cores.min(config.integer("threads")? as usize),
        })
    }
}

impl Engine for SieveGpu {
    fn info(&self) -> EngineInfo {
        let on = |name, help| parameter(name, help, Kind::Bool, [true, false].map(Value::Bool));
        EngineInfo {
            name: "sieve-gpu".into(),
            summary: "filters on each pattern's rarest bytes and verifies, on an OpenCL device"
                .into(),
            parameters: vec![
                launch::chunk_mb(&[32.0, 16.0, 64.0, 128.0]),
                count(
                    "threads",
                    "the most host threads that deliver matches, or run automata",
                    (1, 1024),
                    &[16, 1, 2, 4, 8],
                ),
                count(
                    "workgroup",
                    "work-items in a work-group, or as many as the driver allows the kernel",
                    (1, MAX_WORKGROUP as u64),
                    &[256, 128, 64],
                ),
                count(
                    "groups",
                    "work-groups for each compute unit",
                    (1, 64),
                    &[8, 2, 4, 16],
                ),
                count(
                    "filter_kib",
                    "the most KiB of local memory for the filter of long patterns",
                    (1, 32),
                    &[16, 8, 32],
                ),
                on(
                    "overlap",
                    "upload, match, download and deliver different chunks at once",
                ),
                on(
                    "map_memory",
                    "on a device that shares the host's memory, copy neither traffic nor matches",
                ),
            ],
            uses_device: true,
            metrics: [METRICS, triggers::METRICS].concat(),
        }
    }

    fn languages(&self) -> &'static [Language] {
        &[Language::Literals, Language::Expressions]
    }

    fn setup(
        &self,
        config: &Config,
        device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        let settings = Settings::new(config)?;
        let (device, kernel) = matcher::open(settings, device)?;
        Ok(Box::new(move |patterns: &PatternSet| {
            let matcher: Box<dyn Matcher> = match patterns.language() {
                Language::Expressions => {
                    Box::new(Expressions::new(&device, kernel, settings, patterns)?)
                }
                _ => Box::new(SieveMatcher::new(&device, kernel, settings, patterns)?),
            };
            Ok(matcher)
        }))
    }

    fn memory_needed(&self, config: &Config, patterns: &PatternSet) -> u64 {
        let tables = 400 * patterns.patterns().len() as u64
            + 32 * pattern_bytes(patterns).min(1 << 20)
            + 6 * pattern_bytes(patterns);
        let buffers = Settings::new(config).map_or(0, |Settings { launch, .. }| {
            let copies = if launch.map_memory { 1 } else { 2 };
            let further_slot = copies * (launch.chunk_bytes as u64 + MAX_LIST_BYTES);
            DRIVER_BYTES + launch.slot_bytes(MAX_LIST_BYTES) + (launch.slots() - 1) * further_slot
        });
        match patterns.language() {
            // The DFAs have buffers of their own.
            Language::Expressions => {
                2 * buffers + expressions::HIT_MEMORY + triggers::memory_needed(patterns)
            }
            _ => tables + buffers,
        }
    }
}
