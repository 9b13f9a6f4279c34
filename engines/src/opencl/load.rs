//! Keeps a device busy, so that power sensors have something to show.

use super::{Access, Buffer, Device, Queue, Result, Transfers};
use crate::DeviceInfo;

/// Work that does nothing but draw power.
pub struct DeviceLoad {
    queue: Queue,
    buffers: [Buffer; 2],
}

impl DeviceLoad {
    /// Opens the device.
    pub fn new(info: &DeviceInfo) -> Result<Self> {
        let device = Device::open(Some(info))?;
        let bytes = if info.unified_memory {
            4 << 20
        } else {
            128 << 20
        };
        let buffer = || Buffer::with_size(&device, Access::ReadWrite, false, bytes);
        Ok(Self {
            buffers: [buffer()?, buffer()?],
            queue: Queue::new(&device, Transfers::Blocking)?,
        })
    }

    /// Works for a millisecond or so.
    pub fn work(&mut self) -> Result<()> {
        self.queue.copy(&self.buffers[0], &self.buffers[1])
    }
}
