//! Times plain copies.

use std::time::{Duration, Instant};

use super::host::staging;
use super::{Access, Buffer, Device, Queue, Result, Times, Transfers};
use crate::{Bandwidth, DeviceInfo};

/// Larger than a GPU's caches. Where memory is shared it is scarcer, and the caches are smaller.
const DISCRETE_BYTES: u64 = 128 << 20;
const SHARED_BYTES: u64 = 32 << 20;
/// Each kind of copy is repeated for this long, and at least twice.
const REPEAT_FOR: Duration = Duration::from_millis(50);
/// A copy that takes this many ticks of the device's clock is timed to within 1 %.
const LEAST_TICKS: u32 = 100;

pub(crate) fn bandwidth(info: &DeviceInfo) -> Result<Bandwidth> {
    let device = Device::open(Some(info))?;
    let wanted = match info.unified_memory {
        true => SHARED_BYTES,
        false => DISCRETE_BYTES,
    };
    let most = (info.limits.global_bytes / 4).min(info.limits.allocation_bytes);
    let len = wanted.min(most) as usize;
    let buffer = || Buffer::with_size(&device, Access::ReadWrite, false, len);
    let (first, second) = (buffer()?, buffer()?);
    let mut queue = Queue::new(&device, Transfers::Blocking)?;
    let host_to_device_gb_s = {
        let mut host = staging(&device, len)?;
        // Untouched pages would all be the same page of zeros.
        host.fill(0x5A);
        fastest(&mut queue, len, |queue| queue.write(&first, &host))?
    };
    Ok(Bandwidth {
        host_to_device_gb_s,
        device_to_host_gb_s: fastest(&mut queue, len, |queue| queue.read(&first, 0..len, |_| ()))?,
        on_device_gb_s: fastest(&mut queue, len, |queue| queue.copy(&first, &second))?,
    })
}

/// GB/s of the fastest of several copies of `len` bytes, by the device's clock if that can resolve
/// them, and otherwise by the host's.
fn fastest(queue: &mut Queue, len: usize, copy: impl Fn(&mut Queue) -> Result<()>) -> Result<f64> {
    let tick = queue.tick();
    let start = Instant::now();
    let mut least = Duration::MAX;
    let mut copies = 0;
    // The fastest of several times is the one that a coarse clock has cut the most.
    let is_resolved = |time: &Duration| *time >= LEAST_TICKS * tick;
    while copies < 2 || start.elapsed() < REPEAT_FOR {
        let since = Instant::now();
        copy(queue)?;
        let parts = Times::breakdown(&[std::mem::take(&mut queue.times)], false);
        let time = parts.device_write.max(parts.device_read);
        let time = time.filter(|time| !time.is_zero());
        least = least.min(time.filter(is_resolved).unwrap_or(since.elapsed()));
        copies += 1;
    }
    Ok(len as f64 / 1e9 / least.as_secs_f64())
}
