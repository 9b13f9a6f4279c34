use serde::{Deserialize, Serialize};

use crate::{DeviceInfo, EngineError};

/// How fast a device moves bytes, in 10^9 a second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bandwidth {
    /// A copy to the device, from pinned memory if the device has memory of its own.
    pub host_to_device_gb_s: f64,
    /// A copy back.
    pub device_to_host_gb_s: f64,
    /// A copy between two buffers. Each byte counts once, though it is both read and written.
    pub on_device_gb_s: f64,
}

/// Measures the fastest of several large copies of each kind, for 50 ms each.
pub fn bandwidth(device: &DeviceInfo) -> Result<Bandwidth, EngineError> {
    crate::opencl::bandwidth(device)
}
