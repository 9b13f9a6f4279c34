//! The records of a wattmatch run: storage, statistics and tables.

mod manifest;
mod record;
mod search;

pub use manifest::{DataSet, Device, FORMAT_VERSION, Machine, Manifest, Method, Rail, Sensor};
pub use record::{Coverage, Measured, Phase, PhaseRow, PowerRow, Sample, Status, Trial};
pub use search::{Candidate, Search, SearchStep};
