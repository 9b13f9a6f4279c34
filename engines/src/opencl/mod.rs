//! The only module that calls OpenCL. It does so through `cl3`, which opens `libOpenCL.so.1` at
//! run time, so the program starts on a machine without that library.
//!
//! The calls are those of OpenCL 1.1, but for `clCreateImage`.

#![allow(unsafe_code)]

mod bandwidth;
mod buffer;
mod device;
mod discover;
mod event;
mod handle;
mod host;
mod image;
mod kernel;
mod load;
mod queue;
mod shared;
mod status;
mod times;

// This module of `cl3` exports all of OpenCL's constants and types.
use cl3::ext as ffi;

pub(crate) use bandwidth::bandwidth;
pub(crate) use buffer::{Access, Buffer};
pub(crate) use device::Device;
pub(crate) use discover::devices;
use handle::Handle;
pub(crate) use host::pinned;
pub(crate) use kernel::{Argument, Kernel};
pub use load::DeviceLoad;
pub(crate) use queue::{Queue, Scope, Transfers};
pub(crate) use shared::Shared;
pub(crate) use times::Times;

pub(crate) type Result<T, E = crate::EngineError> = std::result::Result<T, E>;
