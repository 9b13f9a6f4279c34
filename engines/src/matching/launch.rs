//! The parameters that every engine on a device has.

use wattmatch_datasets::{Pattern, Segment};

use crate::declare::{parameter, switch};
use crate::opencl::Transfers;
use crate::{Config, EngineError, Kind, Parameter, Value};

/// The most that a list of matches grows to. With overlap there are two, which must fit on a
/// board with 2 GB beside a data set of 1 GB.
pub(super) const MAX_LIST_BYTES: u64 = 64 << 20;

/// The host memory that an OpenCL driver takes for itself.
pub(super) const DRIVER_BYTES: u64 = 128 << 20;

/// How work is handed to the device.
#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub workgroup: usize,
    pub chunk_bytes: usize,
    pub map_memory: bool,
    pub overlap: bool,
    pub transfers: Transfers,
    /// The chunks in flight with overlap: one each for the kernel, the host, and copies that need no host.
    pub depth: u64,
    pub max_list_bytes: u64,
}

impl Launch {
    /// Reads `workgroup` and `chunk_mb`. One chunk is copied, matched and delivered at a time.
    pub fn serial(config: &Config) -> Result<Self, EngineError> {
        let chunk_bytes = (config.number("chunk_mb")? * 1e6).round() as usize;
        Ok(Self {
            workgroup: config.integer("workgroup")? as usize,
            chunk_bytes: chunk_bytes.clamp(1, Segment::MAX_BYTES),
            map_memory: false,
            overlap: false,
            transfers: Transfers::Blocking,
            depth: 2,
            max_list_bytes: MAX_LIST_BYTES,
        })
    }

    /// Also reads `map_memory` and `overlap`. The host waits for each transfer.
    pub fn blocking(config: &Config) -> Result<Self, EngineError> {
        Ok(Self {
            map_memory: config.bool("map_memory")?,
            overlap: config.bool("overlap")?,
            ..Self::serial(config)?
        })
    }

    /// Also reads `overlap`. Copies run in the background.
    pub fn background(config: &Config) -> Result<Self, EngineError> {
        Ok(Self {
            overlap: config.bool("overlap")?,
            transfers: Transfers::Background,
            depth: 3,
            ..Self::serial(config)?
        })
    }

    /// The chunks in flight.
    pub fn slots(self) -> u64 {
        if self.overlap { self.depth } else { 1 }
    }

    /// The input that all slots hold together.
    pub fn batch_bytes(self) -> usize {
        self.chunk_bytes.saturating_mul(self.slots() as usize)
    }

    /// The memory of one slot, on a device that shares the host's, if a chunk's results take
    /// `result_bytes`.
    pub fn slot_bytes(self, result_bytes: u64) -> u64 {
        let copies = if self.map_memory { 1 } else { 2 };
        (self.chunk_bytes + Pattern::MAX_BYTES) as u64 + copies * result_bytes
    }

    /// The most that the slots keep to say where an input's `packets` packets lie: two words for
    /// each on the device, and a copy on the host. A packet may be one byte, and four chunks may
    /// be in flight.
    pub fn packet_memory(self, packets: u64) -> u64 {
        16 * packets.min(4 * self.chunk_bytes as u64)
    }

    /// The memory of the driver and of every slot.
    pub fn memory_needed(self, result_bytes: u64) -> u64 {
        DRIVER_BYTES + self.slots() * self.slot_bytes(result_bytes)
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
    parameter(
        "workgroup",
        "work-items in a work-group, or as many as the driver allows the kernel",
        kind,
        candidates,
    )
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
