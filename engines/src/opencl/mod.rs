//! The only module that knows the `ocl` crate.
//!
//! It uses `ocl`'s handles, which release themselves, but makes most calls through `ocl::ffi`:
//! the crate's wrappers panic on a status that they do not know, and drivers have their own.

#![allow(unsafe_code)]

mod bandwidth;
mod buffer;
mod device;
mod discover;
mod host;
mod image;
mod kernel;
mod queue;
mod shared;
mod status;
mod stream;
mod times;

pub(crate) use bandwidth::bandwidth;
pub(crate) use buffer::{Access, Buffer, Memory};
pub(crate) use device::Device;
pub(crate) use discover::devices;
pub(crate) use host::Pinned;
pub(crate) use kernel::{Argument, Kernel};
pub(crate) use queue::Queue;
pub(crate) use shared::Shared;
pub(crate) use stream::{Loan, Stream};
pub(crate) use times::Times;
