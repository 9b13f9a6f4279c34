//! The tests that every engine in the registry must pass, and those of the crate's shared parts.

mod automata;
mod cases;
#[cfg(feature = "onnx")]
mod classify;
mod dedup;
mod devices;
mod expressions;
mod extremes;
mod firewall;
mod limits;
mod mesa;
mod no_opencl;
mod oclgrind;
mod parameters;
mod random;
mod real_data;
mod sieve_cpu;
mod sieve_expressions;
mod sieve_gpu;
mod sink;
mod support;
mod tasks;
mod thesis_pipeline;
#[cfg(feature = "onnx")]
mod trees;
