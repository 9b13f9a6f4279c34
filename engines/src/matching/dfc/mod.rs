//! Direct Filter Classification, with the filters of Kindström's thesis (section 4.2.2).

mod cpu;
mod device;
mod filters;
mod hetero;
mod layout;
mod reversed;
mod sift;
mod simd;
mod slots;
mod tables;
mod text;
mod thesis;
mod tree;
mod verifier;
mod verify;

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::dfc::Memory;

use super::launch;
use super::{Compiler, Engine, cpu_compiler, metric_sample, pattern_bytes, threads_parameter};
use crate::declare::{choice, switch};
use crate::metrics::{TABLE_BYTES, WORKGROUP_USED};
use crate::{Config, DeviceInfo, EngineError, EngineInfo, Metric};
use device::Settings;
use filters::Filters;
pub(super) use reversed::DfcReversed;
pub(super) use simd::DfcSimd;
pub(super) use tables::CompactTables;

const METRICS: [Metric; 4] = [
    TABLE_BYTES,
    Metric::plain("filter1_hit_rate", "Hit rate of filter 1"),
    Metric::plain("filter2_hit_rate", "Hit rate of filter 2"),
    Metric::plain("filter3_hit_rate", "Hit rate of filter 3"),
];

/// The share of positions that the host matched again, because their slots were too small.
const OVERFLOW_SHARE: Metric = Metric::plain("overflow_share", "Share matched again");

pub(super) const MEMORIES: [(&str, Memory); 3] = [
    ("global", Memory::Global),
    ("local", Memory::Local),
    ("texture", Memory::Texture),
];

/// The value of the `memory` parameter.
pub(super) fn chosen_memory(config: &Config) -> Result<Memory, EngineError> {
    let word = config.text("memory")?;
    let found = MEMORIES.iter().find(|(name, _)| *name == word);
    Ok(found.map_or(Memory::Global, |&(_, memory)| memory))
}

/// A compiled pattern set, the same for all variants.
struct Dfc {
    filters: Box<Filters>,
    tables: CompactTables,
}

impl Dfc {
    fn new(patterns: &PatternSet) -> Result<Self, EngineError> {
        CompactTables::check_size(patterns)?;
        Ok(Self {
            filters: Filters::new(patterns),
            tables: CompactTables::new((0..).zip(patterns.patterns())),
        })
    }

    /// Covers the tables while they are built, or once they are built and copied to a device.
    fn memory_needed(patterns: &PatternSet) -> u64 {
        (1 << 20) + 384 * patterns.patterns().len() as u64 + 2 * pattern_bytes(patterns)
    }

    fn metric_values(&self, segment: Segment) -> Vec<f64> {
        let table_bytes = size_of::<Filters>() + self.tables.bytes();
        let rates = self.filters.hit_rates(metric_sample(segment));
        [table_bytes as f64].into_iter().chain(rates).collect()
    }

    fn metrics(&self, segment: Segment) -> Vec<(Metric, f64)> {
        let values = self.metric_values(segment);
        METRICS.into_iter().zip(values).collect()
    }
}

pub(super) struct DfcCpu;

impl Engine for DfcCpu {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "dfc-cpu".into(),
            summary: "Direct Filter Classification on the CPU".into(),
            parameters: vec![threads_parameter()],
            uses_device: false,
            metrics: METRICS.into(),
        }
    }

    fn setup(
        &self,
        config: &Config,
        _device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        cpu_compiler(&self.info().complete(config)?, Dfc::new)
    }

    fn memory_needed(&self, _config: &Config, patterns: &PatternSet) -> u64 {
        Dfc::memory_needed(patterns)
    }
}

#[derive(Clone, Copy)]
pub(super) enum DfcOnDevice {
    /// The device filters and verifies.
    Gpu,
    /// The device filters, and the host verifies.
    Hetero,
}

impl Engine for DfcOnDevice {
    fn info(&self) -> EngineInfo {
        // The values are those that the thesis tried for each variant.
        let (name, summary, granularities, chunks): (_, _, &[u64], _) = match self {
            Self::Gpu => (
                "dfc-gpu",
                "Direct Filter Classification: the GPU filters and verifies",
                &[1, 8, 16, 24, 32, 40, 48],
                [10.0, 20.0, 25.0],
            ),
            Self::Hetero => (
                "dfc-hetero",
                "Direct Filter Classification: the GPU filters, the CPU verifies",
                &[1, 8, 16],
                [10.0, 5.0, 20.0],
            ),
        };
        let memories = MEMORIES.map(|(name, _)| name);
        let memory = choice("memory", "where the device keeps the filters", memories);
        let help = "how results come back: packed, or in fixed slots as in the thesis";
        let mut pipeline = choice("pipeline", help, ["packed", "thesis"]);
        // The thesis's pipeline is there to be reproduced, so a search tries it only if told to.
        pipeline.candidates.truncate(1);
        let mut metrics = Vec::from_iter(METRICS.into_iter().chain([WORKGROUP_USED]));
        metrics.extend(matches!(self, Self::Gpu).then_some(OVERFLOW_SHARE));
        EngineInfo {
            name: name.into(),
            summary: summary.into(),
            parameters: vec![
                launch::map_memory(),
                launch::granularity(granularities),
                memory,
                switch("vectorized", "filter eight positions at a time"),
                launch::workgroup(&[128, 64, 256]),
                launch::chunk_mb(&chunks),
                launch::overlap(),
                pipeline,
            ],
            uses_device: true,
            metrics,
        }
    }

    fn setup(
        &self,
        config: &Config,
        device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        let settings = Settings::new(*self, &self.info().complete(config)?)?;
        device::setup(settings, device)
    }

    fn memory_needed(&self, config: &Config, patterns: &PatternSet) -> u64 {
        let config = self.info().complete(config);
        let settings = config.and_then(|config| Settings::new(*self, &config));
        let buffers = settings.map_or(0, |settings| settings.buffer_bytes(patterns));
        Dfc::memory_needed(patterns) + buffers
    }
}
