//! Host memory for copies to and from a device.

use std::ops::{Deref, DerefMut};

use super::times::Command;
use super::{Device, Memory, Queue, Transfers, ffi};
use crate::{EngineError, HostMemory};

/// Host memory that a discrete GPU copies at the full speed of the bus.
///
/// `None` if the device shares the host's memory anyway, or if so much cannot be pinned.
pub(crate) fn pinned(device: &Device, bytes: usize) -> Option<Box<dyn HostMemory>> {
    if device.info().unified_memory || bytes == 0 {
        return None;
    }
    Some(Box::new(Pinned::new(device, bytes).ok()?))
}

/// Pinned memory if there is any, and otherwise ordinary memory. Both are aligned for `u64`.
pub(super) fn staging(device: &Device, bytes: usize) -> Result<Box<dyn HostMemory>, EngineError> {
    if let Some(pinned) = pinned(device, bytes) {
        return Ok(pinned);
    }
    let mut words = Vec::new();
    words.try_reserve_exact(bytes.div_ceil(8)).map_err(|_| {
        EngineError::Unsupported(format!("no {bytes} bytes are free; use a smaller chunk_mb"))
    })?;
    words.resize(bytes.div_ceil(8), 0);
    Ok(Box::new(Aligned(words)))
}

/// A buffer that stays mapped, and that no kernel sees.
struct Pinned {
    memory: Memory,
    queue: Queue,
    start: *mut u8,
}

impl Pinned {
    fn new(device: &Device, bytes: usize) -> Result<Self, EngineError> {
        let flags = ffi::CL_MEM_READ_WRITE | ffi::CL_MEM_ALLOC_HOST_PTR;
        let memory = Memory::blank(device, flags, bytes)?;
        let mut queue = Queue::new(device, Transfers::Blocking)?;
        let start = queue.map(
            Command::Write,
            &memory,
            ffi::CL_MAP_READ | ffi::CL_MAP_WRITE,
            0..bytes,
        )?;
        // SAFETY: `bytes` bytes are mapped at `start`. This gives them values.
        unsafe { start.write_bytes(0, bytes) };
        Ok(Self {
            memory,
            queue,
            start,
        })
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the whole buffer is initialised, and mapped until `self` is dropped.
        unsafe { std::slice::from_raw_parts(self.start, self.memory.bytes) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and only `self` knows the mapping.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.memory.bytes) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: `start` maps this memory, and no slice of it outlives `self`.
        let _ = unsafe { self.queue.unmap(Command::Write, &self.memory, self.start) };
    }
}

struct Aligned(Vec<u64>);

impl Deref for Aligned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
