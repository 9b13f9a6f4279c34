//! Parallel Failureless Aho-Corasick (Lin, Liu, Chien and Chang), with a full transition table.

mod device;

use wattmatch_datasets::PatternSet;
use wattmatch_kernels::pfac::{ROOTS, STATES_PER_ROW};

use super::dfc::MEMORIES;
use super::launch::{self, Launch, MAX_LIST_BYTES};
use super::{Compiler, Engine, trie_states};
use crate::declare::choice;
use crate::metrics::{TABLE_BYTES, WORKGROUP_USED};
use crate::{Config, DeviceInfo, EngineError, EngineInfo};

const STATE_BYTES: u64 = 256 * 4;

pub(super) struct Pfac;

impl Engine for Pfac {
    fn info(&self) -> EngineInfo {
        let memories = MEMORIES.map(|(name, _)| name);
        EngineInfo {
            name: "pfac".into(),
            summary: "Failureless Aho-Corasick on the GPU, a work-item for each byte".into(),
            parameters: vec![
                launch::map_memory(),
                choice("memory", "where the device keeps the transitions", memories),
                launch::workgroup(&[128, 64, 256]),
                launch::chunk_mb(&[10.0, 20.0, 25.0]),
                launch::overlap(),
            ],
            uses_device: true,
            metrics: vec![TABLE_BYTES, WORKGROUP_USED],
        }
    }

    fn setup(
        &self,
        config: &Config,
        device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        device::setup(&self.info().complete(config)?, device)
    }

    fn memory_needed(&self, config: &Config, patterns: &PatternSet) -> u64 {
        let config = self.info().complete(config);
        let launch = config.and_then(|config| Launch::blocking(&config));
        let buffers = launch.map_or(0, |launch| launch.memory_needed(MAX_LIST_BYTES));
        // The host's table lasts until the device has its copy.
        buffers + 2 * states(patterns).next_multiple_of(STATES_PER_ROW.into()) * STATE_BYTES
    }
}

/// The states of the two tries.
fn states(patterns: &PatternSet) -> u64 {
    let of = |nocase| trie_states(patterns.patterns().iter().filter(|p| p.nocase() == nocase));
    u64::from(ROOTS) + of(false) + of(true)
}
