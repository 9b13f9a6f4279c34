//! Host memory for copies to and from a device.

use std::ops::{Deref, DerefMut};

use super::{Device, Result, Shared};
use crate::{EngineError, HostMemory};

/// Host memory that a discrete GPU copies at the full speed of the bus.
///
/// `None` if the device shares the host's memory anyway, or if so much cannot be pinned.
pub(crate) fn pinned(device: &Device, bytes: usize) -> Option<Box<dyn HostMemory>> {
    if device.info().unified_memory || bytes == 0 {
        return None;
    }
    Some(Box::new(Shared::pinned(device, bytes).ok()?))
}

/// Pinned memory if there is any, and otherwise ordinary memory. Both are aligned for `u64`.
pub(super) fn staging(device: &Device, bytes: usize) -> Result<Box<dyn HostMemory>> {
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
