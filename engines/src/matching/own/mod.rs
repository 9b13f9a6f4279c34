//! Engines that users bring: a program in any language, or an OpenCL kernel.

mod device;
mod kernel;
mod pipes;
mod program;

pub use kernel::OwnKernel;
pub use program::OwnProgram;
