//! The heterogeneous design turned round: the host filters, and the device verifies.

use wattmatch_datasets::PatternSet;

use super::Dfc;
use super::simd::Sifting;
use crate::matching::launch::{self, Launch, MAX_LIST_BYTES};
use crate::matching::{Compiler, Engine};
use crate::metrics::WORKGROUP_USED;
use crate::{Config, DeviceInfo, EngineError, EngineInfo};

pub(in crate::matching) struct DfcReversed;

impl Engine for DfcReversed {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "dfc-reversed".into(),
            summary: "Direct Filter Classification: the CPU filters, the GPU verifies".into(),
            parameters: vec![
                launch::map_memory(),
                launch::workgroup(&[128, 64, 256]),
                launch::chunk_mb(&[10.0, 5.0, 20.0]),
                launch::overlap(),
            ],
            uses_device: true,
            metrics: [Sifting::declared_metrics(), vec![WORKGROUP_USED]].concat(),
        }
    }

    fn setup(
        &self,
        config: &Config,
        device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        super::verify::setup(Launch::blocking(&self.info().complete(config)?)?, device)
    }

    fn memory_needed(&self, config: &Config, patterns: &PatternSet) -> u64 {
        let config = self.info().complete(config);
        let launch = config.and_then(|config| Launch::blocking(&config));
        let buffers = launch.map_or(0, |launch| {
            // At worst two candidates at every position, on the host and in each slot's buffer.
            let candidates = (1 + launch.slots()) * 8 * launch.chunk_bytes as u64;
            launch.memory_needed(MAX_LIST_BYTES) + candidates
        });
        Dfc::memory_needed(patterns) + buffers
    }
}
