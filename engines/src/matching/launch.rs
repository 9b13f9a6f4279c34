//! The parameters that every engine on a device has.

use wattmatch_datasets::{Pattern, Segment};

use crate::declare::{parameter, switch};
use crate::{Config, EngineError, Kind, Parameter, Value};

/// The most that a list of matches grows to. With overlap there are two, which must fit on a
/// board with 2 GB beside a data set of 1 GB.
pub(super) const MAX_LIST_BYTES: u64 = 64 << 20;

/// How work is handed to the device.
#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub map_memory: bool,
    pub granularity: usize,
    pub workgroup: usize,
    pub chunk_bytes: usize,
    pub overlap: bool,
}

impl Launch {
    pub fn new(config: &Config) -> Result<Self, EngineError> {
        let chunk_bytes = (config.number("chunk_mb")? * 1e6).round() as usize;
        Ok(Self {
            map_memory: config.bool("map_memory")?,
            granularity: config.integer("granularity")? as usize,
            workgroup: config.integer("workgroup")? as usize,
            chunk_bytes: chunk_bytes.clamp(1, Segment::MAX_BYTES),
            overlap: config.bool("overlap")?,
        })
    }

    /// For an engine without `granularity`, whose work-items each take one start.
    pub fn one_each(config: &Config) -> Result<Self, EngineError> {
        let mut config = config.clone();
        config.set("granularity", Value::Integer(1));
        Self::new(&config)
    }

    pub fn slots(self) -> u64 {
        1 + u64::from(self.overlap)
    }

    /// The memory of the driver and the buffers, on a device that shares the host's, if a chunk's
    /// results take `result_bytes`.
    pub fn memory_needed(self, result_bytes: u64) -> u64 {
        const DRIVER_BYTES: u64 = 128 << 20;
        let input = (self.chunk_bytes + Pattern::MAX_BYTES) as u64;
        let copies = if self.map_memory { 1 } else { 2 };
        DRIVER_BYTES + self.slots() * (input + copies * result_bytes)
    }
}

pub(super) fn map_memory() -> Parameter {
    switch(
        "map_memory",
        "map the device's buffers instead of copying to and from them",
    )
}

pub(super) fn granularity(candidates: &[u64]) -> Parameter {
    let kind = Kind::Integer {
        min: 1,
        max: 1 << 20,
    };
    let candidates = candidates.iter().copied().map(Value::Integer);
    parameter(
        "granularity",
        "input bytes for each work-item",
        kind,
        candidates,
    )
}

pub(super) fn workgroup(candidates: &[u64]) -> Parameter {
    let kind = Kind::Integer {
        min: 1,
        max: 1 << 20,
    };
    let candidates = candidates.iter().copied().map(Value::Integer);
    parameter("workgroup", "work-items in a work-group", kind, candidates)
}

pub(super) fn chunk_mb(candidates: &[f64]) -> Parameter {
    let kind = Kind::Megabytes {
        min: 1e-6,
        max: 1e6,
    };
    let candidates = candidates.iter().copied().map(Value::Number);
    parameter("chunk_mb", "MB of input for each launch", kind, candidates)
}

pub(super) fn overlap() -> Parameter {
    switch(
        "overlap",
        "use two sets of buffers, so that the host works while a kernel runs",
    )
}
