//! Sweeps engines and data sets, checks every answer, and measures time and energy.
//!
//! The `wattmatch` program is [`main`] with [`Registry::builtin`]. A program that registers an
//! engine of its own gets the same command line.

mod commands;
mod cores;
mod digest;
mod experiment;
mod fault;
mod interrupt;
mod job;
mod plan;
mod registry;
mod runner;
mod search;
mod thesis;
mod worker;

pub use commands::main;
pub use registry::Registry;
pub use wattmatch_datasets as datasets;
pub use wattmatch_engines as engines;
pub use wattmatch_power as power;
