//! The worker: this program, started again. It alone holds data and OpenCL, so that a driver's
//! crash or hang costs one row and not the sweep.

mod client;
mod memory;
mod protocol;
mod serve;

pub use client::Worker;
pub use memory::available as available_memory;
pub use protocol::{Request, Sampled};
pub use serve::serve;
