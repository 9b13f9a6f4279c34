//! The engines that wattmatch measures.
//!
//! The crate's root holds what every job shares: parameters, devices and timings. Each job has a
//! module with its traits and its engines.

mod bandwidth;
#[cfg(feature = "onnx")]
pub mod classify;
mod config;
mod declare;
pub mod dedup;
mod device;
mod engine;
pub mod firewall;
pub mod matching;
mod opencl;
mod parameter;
mod wide;

pub use bandwidth::{Bandwidth, bandwidth};
pub use config::{Config, Value};
pub use device::{DeviceInfo, DeviceLimits, choose_device, devices, hidden_mali};
pub use engine::{Breakdown, EngineError, EngineInfo, HostMemory};
pub use parameter::{Kind, Parameter};
