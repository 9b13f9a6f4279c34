//! Keeps a device busy, so that power sensors have something to show.

use wattmatch_kernels::{LOAD, Source};

use super::{Argument, Buffer, Device, Kernel, Queue, Result, Transfers};
use crate::DeviceInfo;

/// Work-items for each compute unit: about a millisecond's worth on a Mali.
const ITEMS: usize = 8192;

/// Work that does nothing but draw power.
pub struct DeviceLoad {
    queue: Queue,
    kernel: Kernel,
    words: Buffer,
    items: usize,
    _device: Device,
}

impl DeviceLoad {
    /// Opens the device.
    pub fn new(info: &DeviceInfo) -> Result<Self> {
        let device = Device::open(Some(info))?;
        let kernel = Kernel::new(
            &device,
            &Source::new("load", &[LOAD], &[]),
            info.limits.workgroup.min(64) as usize,
        )?;
        // A card of its own is so quick that it needs more, to outlast the launch.
        let scale = if info.unified_memory { 1 } else { 16 };
        let items = (ITEMS * scale * info.compute_units.max(1) as usize)
            .next_multiple_of(kernel.workgroup());
        Ok(Self {
            queue: Queue::new(&device, Transfers::Blocking)?,
            words: Buffer::zeroed(&device, 4 * items)?,
            kernel,
            items,
            _device: device,
        })
    }

    /// Works for a millisecond or so.
    pub fn work(&mut self) -> Result<()> {
        self.queue
            .launch(&self.kernel, [Argument::Buffer(&self.words)], self.items)?;
        self.queue.wait()
    }
}
