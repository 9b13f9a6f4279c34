//! A user's OpenCL kernel as an engine. `docs/own-matcher.md` describes its signature.

use wattmatch_datasets::PatternSet;

use crate::matching::launch::{self, Launch, MAX_LIST_BYTES};
use crate::matching::{Compiler, Engine, pattern_bytes};
use crate::metrics::WORKGROUP_USED;
use crate::{Config, DeviceInfo, EngineError, EngineInfo, Parameter};

/// An engine of the `match` job whose kernel comes from a file.
#[derive(Clone, Debug)]
pub struct OwnKernel {
    /// Its name in results.
    pub name: String,
    /// The file's name, for the compiler's messages.
    pub file: String,
    /// The file's text.
    pub source: String,
    /// Parameters that the kernel sees as macros.
    pub macros: Vec<Parameter>,
}

impl OwnKernel {
    /// The parameters that every kernel has beside its macros.
    pub fn launch_parameters() -> Vec<Parameter> {
        vec![
            launch::map_memory(),
            launch::granularity(&[16, 1, 8, 32]),
            launch::workgroup(&[128, 64, 256]),
            launch::chunk_mb(&[10.0, 20.0, 25.0]),
            launch::overlap(),
        ]
    }
}

impl Engine for OwnKernel {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: self.name.clone(),
            summary: format!("the kernel in {}", self.file),
            parameters: [self.macros.clone(), Self::launch_parameters()].concat(),
            uses_device: true,
            metrics: vec![WORKGROUP_USED],
        }
    }

    fn setup(
        &self,
        config: &Config,
        device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        let config = self.info().complete(config)?;
        super::device::setup(self, &config, device)
    }

    fn memory_needed(&self, config: &Config, patterns: &PatternSet) -> u64 {
        let config = self.info().complete(config).unwrap_or_default();
        let buffers =
            Launch::blocking(&config).map_or(0, |launch| launch.memory_needed(MAX_LIST_BYTES));
        let table = config.integer("TABLE_WORDS").unwrap_or(0).saturating_mul(4);
        let listed = pattern_bytes(patterns) + 16 * patterns.patterns().len() as u64;
        (buffers + 2 * listed).saturating_add(table)
    }
}
