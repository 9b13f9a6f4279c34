//! Engines that users bring: a program in any language, or an OpenCL kernel.

#[cfg(feature = "opencl")]
mod device;
mod kernel;
mod pipes;
mod program;

pub use kernel::OwnKernel;
pub use program::OwnProgram;
