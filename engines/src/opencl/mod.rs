//! The only module that knows the `ocl` crate.

mod discover;

pub(crate) use discover::devices;
