//! Times plain copies.

use std::ptr::null;
use std::time::{Duration, Instant};

use cl3::command_queue::{enqueue_copy_buffer, enqueue_read_buffer, enqueue_write_buffer};

use super::event::Event;
use super::host::staging;
use super::{Access, Buffer, Device, Queue, Transfers, ffi};
use crate::{Bandwidth, DeviceInfo, EngineError};

/// Larger than a GPU's caches. Where memory is shared it is scarcer, and the caches are smaller.
const DISCRETE_BYTES: u64 = 128 << 20;
const SHARED_BYTES: u64 = 32 << 20;
/// Each kind of copy is repeated for this long, and at least twice.
const REPEAT_FOR: Duration = Duration::from_millis(50);

pub(crate) fn bandwidth(info: &DeviceInfo) -> Result<Bandwidth, EngineError> {
    let device = Device::open(Some(info))?;
    let wanted = match info.unified_memory {
        true => SHARED_BYTES,
        false => DISCRETE_BYTES,
    };
    let most = (info.limits.global_bytes / 4).min(info.limits.allocation_bytes);
    let len = wanted.min(most) as usize;
    let mut host = staging(&device, len)?;
    // Untouched pages would all be the same page of zeros.
    host.fill(0x5A);
    let buffer = || {
        let mut buffer = Buffer::new(&device, Access::ReadWrite, false)?;
        buffer.reserve(len).map(|()| buffer)
    };
    let buffers = [buffer()?, buffer()?];
    let [a, b] = buffers.each_ref().map(|buffer| buffer.memory.handle.raw());
    let queue = Queue::new(&device, Transfers::Blocking)?;
    let (queue, action) = (queue.handle.raw(), "copy a buffer");
    let (host, block) = (host.as_mut_ptr().cast(), ffi::CL_TRUE);
    Ok(Bandwidth {
        // SAFETY: the call blocks, and `host` has `len` bytes.
        host_to_device_gb_s: fastest(len, || unsafe {
            Event::new(
                action,
                enqueue_write_buffer(queue, a, block, 0, len, host, 0, null()),
            )
        })?,
        // SAFETY: as above.
        device_to_host_gb_s: fastest(len, || unsafe {
            Event::new(
                action,
                enqueue_read_buffer(queue, a, block, 0, len, host, 0, null()),
            )
        })?,
        // SAFETY: no host memory is passed.
        on_device_gb_s: fastest(len, || unsafe {
            Event::new(
                action,
                enqueue_copy_buffer(queue, a, b, 0, 0, len, 0, null()),
            )
        })?,
    })
}

/// GB/s of the fastest of several copies of `len` bytes, by the device's clock if it has one.
fn fastest(len: usize, copy: impl Fn() -> Result<Event, EngineError>) -> Result<f64, EngineError> {
    let (start, mut least, mut copies) = (Instant::now(), Duration::MAX, 0);
    while copies < 2 || start.elapsed() < REPEAT_FOR {
        let since = Instant::now();
        let time = copy()?.wait()?;
        least = least.min(time.filter(|t| !t.is_zero()).unwrap_or(since.elapsed()));
        copies += 1;
    }
    Ok(len as f64 / 1e9 / least.as_secs_f64())
}
