//! The engines that wattmatch measures.
//!
//! The crate's root holds what every job shares: parameters, devices and timings. Each job has a
//! module with its traits and its engines.

mod bandwidth;
pub mod classify;
mod config;
mod declare;
pub mod dedup;
mod device;
mod engine;
pub mod firewall;
pub mod matching;
pub mod metrics;
mod opencl;
pub mod tasks;
mod wide;

pub use bandwidth::{Bandwidth, bandwidth};
pub use config::Config;
pub use device::{DeviceInfo, DeviceLimits, choose_device, devices, hidden_mali};
pub use engine::{AnyEngine, Breakdown, EngineError, EngineInfo, HostMemory};
pub use opencl::DeviceLoad;
pub use wattmatch_core::{Direction, Kind, Metric, Parameter, Unit, Value};
