//! Automata, one element at a time over thousands of bytes: a bit for each byte says where the
//! element is high. `docs/automata.md` has the design.

mod cpu;
mod gpu;
mod pieces;
mod plan;
mod word;

use wattmatch_datasets::{Language, PatternSet};

use super::launch::{self, MAX_LIST_BYTES};
use super::{Compiler, Engine, threads_parameter};
use crate::declare::parameter;
use crate::metrics::WORKGROUP_USED;
use crate::{Config, DeviceInfo, EngineError, EngineInfo, Kind, Parameter, Value};
use plan::METRICS;

pub(super) struct NfaCpu;
pub(super) struct NfaGpu;

fn merge(default: bool) -> Parameter {
    let values = [default, !default].map(Value::Bool);
    parameter(
        "merge",
        "merge the automaton's prefixes first",
        Kind::Bool,
        values,
    )
}

/// `words` is how many each element may hold at once.
fn memory(patterns: &PatternSet, words: u64) -> u64 {
    let elements = patterns
        .network()
        .map_or(&[][..], |network| network.automaton.elements());
    let edges: usize = elements
        .iter()
        .map(|element| element.sources().count())
        .sum();
    (16 << 20) + (1500 + 8 * words) * elements.len() as u64 + 200 * edges as u64
}

impl Engine for NfaCpu {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "nfa-cpu".into(),
            summary: "an automaton, bit-parallel over the input, passing over idle elements".into(),
            parameters: vec![merge(true), threads_parameter()],
            uses_device: false,
            metrics: METRICS.into(),
        }
    }

    fn languages(&self) -> &'static [Language] {
        &[Language::Automaton]
    }

    fn setup(
        &self,
        config: &Config,
        _: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        cpu::setup(&self.info().complete(config)?)
    }

    fn memory_needed(&self, _config: &Config, patterns: &PatternSet) -> u64 {
        memory(patterns, 2 * cpu::WORDS as u64)
    }
}

impl Engine for NfaGpu {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "nfa-gpu".into(),
            summary: "the same on an OpenCL device, a work-group for each connected part".into(),
            parameters: vec![
                merge(false),
                launch::workgroup(&[256, 128, 64]),
                launch::chunk_mb(&[16.0, 1.0]),
            ],
            uses_device: true,
            metrics: METRICS.into_iter().chain([WORKGROUP_USED]).collect(),
        }
    }

    fn languages(&self) -> &'static [Language] {
        &[Language::Automaton]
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
        let config = self.info().complete(config).unwrap_or_default();
        let input = (config.number("chunk_mb").unwrap_or(0.0) * 2e6) as u64;
        (128 << 20)
            + input
            + 2 * MAX_LIST_BYTES
            + memory(patterns, config.integer("workgroup").unwrap_or(0))
    }
}
