//! Times plain copies.

use std::ptr::null;
use std::time::{Duration, Instant};

use ocl::ffi;

use super::host::Aligned;
use super::{Access, Buffer, Device, Pinned, Queue};
use crate::{Bandwidth, DeviceInfo, EngineError, HostMemory};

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
    let mut host: Box<dyn HostMemory> = match Pinned::if_faster(&device, len) {
        Some(pinned) => Box::new(pinned),
        None => Box::new(Aligned::new(len)?),
    };
    // Untouched pages would all be the same page of zeros.
    host.fill(0x5A);
    let buffer = || {
        let mut buffer = Buffer::new(&device, Access::ReadWrite, false)?;
        buffer.reserve(len).map(|()| buffer)
    };
    let (first, second, queue) = (buffer()?, buffer()?, Queue::new(&device)?);
    let (a, b) = (first.memory.mem.as_ptr(), second.memory.mem.as_ptr());
    let (host, block) = (host.as_mut_ptr().cast(), ffi::CL_TRUE);
    // SAFETY: the call blocks, and `host` has `len` bytes.
    let host_to_device_gb_s = fastest(&queue, len, |queue, event| unsafe {
        ffi::clEnqueueWriteBuffer(queue, a, block, 0, len, host, 0, null(), event)
    })?;
    // SAFETY: as above.
    let device_to_host_gb_s = fastest(&queue, len, |queue, event| unsafe {
        ffi::clEnqueueReadBuffer(queue, a, block, 0, len, host, 0, null(), event)
    })?;
    // SAFETY: no host memory is passed.
    let on_device_gb_s = fastest(&queue, len, |queue, event| unsafe {
        ffi::clEnqueueCopyBuffer(queue, a, b, 0, 0, len, 0, null(), event)
    })?;
    Ok(Bandwidth {
        host_to_device_gb_s,
        device_to_host_gb_s,
        on_device_gb_s,
    })
}

/// GB/s of the fastest of several copies of `len` bytes, by the device's clock if it has one.
fn fastest(
    queue: &Queue,
    len: usize,
    copy: impl Fn(ffi::cl_command_queue, &mut ffi::cl_event) -> i32,
) -> Result<f64, EngineError> {
    let (start, mut least, mut copies) = (Instant::now(), Duration::MAX, 0);
    while copies < 2 || start.elapsed() < REPEAT_FOR {
        let since = Instant::now();
        let time = queue.complete("copy a buffer", &copy)?;
        least = least.min(time.filter(|t| !t.is_zero()).unwrap_or(since.elapsed()));
        copies += 1;
    }
    Ok(len as f64 / 1e9 / least.as_secs_f64())
}
