//! The files of a run folder.

pub mod cells;
pub mod draft;
pub mod field;
pub mod json;
pub mod outputs;
pub mod quantities;
pub mod reader;
pub mod samples;
pub mod series;
pub mod summaries;

pub const MANIFEST: &str = "run.json";
pub const SEARCHES: &str = "searches.json";
pub const SAMPLES: &str = "samples.csv";
pub const PHASES: &str = "phases.csv";
pub const POWER: &str = "power.csv";
