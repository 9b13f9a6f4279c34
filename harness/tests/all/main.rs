//! The program, as its users run it.

mod builds;
mod clocks;
mod command;
mod compare;
mod compile;
mod dataset;
mod declared;
mod dedup;
mod doctor;
mod energy;
mod fleet;
mod fleet_job;
mod flows;
mod inputs;
mod manual;
mod measure;
mod memory;
mod merge;
mod overwriting;
mod own;
mod pacing;
mod processes;
mod report;
mod resume;
mod run;
mod scan;
mod search;
mod sensors;
mod setup;
#[cfg(feature = "onnx")]
mod shown;
mod stored;
mod support;
mod thesis;
mod thesis_data;
mod without_opencl;
