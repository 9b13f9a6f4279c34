//! Metrics that several engines declare.

use crate::{Metric, Unit};

/// The size of what an engine has built to do its work with.
pub const TABLE_BYTES: Metric = Metric::lower("table_bytes", "Table size", Unit::Bytes);

/// The size of the work-groups that ran: the parameter `workgroup`, or less where the driver allows
/// the kernel no more. Every engine on a device reports it.
pub const WORKGROUP_USED: Metric = Metric::plain("workgroup_used", "Work-group size used");

/// The input over the device's own time for kernels. The harness works it out for an engine that
/// declares it.
pub const KERNEL_GBIT_S: Metric = Metric::higher(
    "kernel_gbit_s",
    "Kernel throughput",
    Unit::GigabitsPerSecond,
);

/// Likewise, over the device's own time for taking the input in.
pub const UPLOAD_GBIT_S: Metric =
    Metric::higher("upload_gbit_s", "Upload speed", Unit::GigabitsPerSecond);
