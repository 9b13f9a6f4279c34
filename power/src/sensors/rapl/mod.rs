//! Intel's and AMD's RAPL energy counters.

#[cfg(target_arch = "x86_64")]
mod perf;
mod powercap;
mod rails;

pub(super) use powercap::find;
