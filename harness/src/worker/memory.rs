//! How much memory the worker may use, and how much it did.

use anyhow::Context;

/// What a 32-bit process can count on beside its libraries and a driver's mappings.
const ADDRESSABLE_IN_32_BITS: u64 = 2_500_000_000;

/// The bytes that can be used without swapping.
pub fn available() -> anyhow::Result<u64> {
    let mut system = sysinfo::System::new().context("cannot find out how much memory there is")?;
    system.refresh_memory();
    let in_cgroup = system.cgroup_limits().map_or(u64::MAX, |limits| {
        limits.total_memory.saturating_sub(limits.rss)
    });
    let free = system.available_memory().min(in_cgroup);
    Ok(if usize::BITS == 32 {
        free.min(ADDRESSABLE_IN_32_BITS)
    } else {
        free
    })
}

/// Asks the kernel to end this process first if memory runs out, so that the board stays up.
pub fn volunteer_for_oom_kill() {
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}

/// The peak since this process started.
pub fn peak_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(kib.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0 / 1e6)
}
