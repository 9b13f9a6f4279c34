//! The records of a wattmatch run: storage, statistics and tables.
//!
//! A [`Journal`] writes a run folder and a [`Run`] reads one. [`summarize`] reduces samples to
//! estimates, and a [`Table`] prints them as text, Markdown, CSV or LaTeX.

mod caveats;
mod compare;
mod error;
mod journal;
mod keys;
mod manifest;
mod merge;
mod overview;
pub mod placement;
mod record;
mod run;
mod search;
mod stats;
mod store;
mod summary;
mod table;
pub mod thesis;

pub use caveats::caveats;
pub use compare::{Comparison, Pair};
pub use error::Error;
pub use journal::{Journal, Lock};
pub use keys::{KEY_COLUMNS, value_order, varying};
pub use manifest::{
    DataSet, Device, FORMAT_VERSION, Machine, Manifest, Method, Rail, Sensor, Shard,
};
pub use merge::{Merged, merge};
pub use overview::{failures, overview, trial_table};
pub use record::{Coverage, Measured, Phase, PhaseRow, PowerRow, Sample, Status, Trial};
pub use run::{Run, read_samples};
pub use search::{Candidate, Search, SearchStep};
pub use stats::{Estimate, Ratio, RunningMean, pareto_front, ratio};
pub use store::samples::is_fixed_column;
pub use summary::{METRICS, Summary, summarize, summary_csv};
pub use table::{Cell, Number, Table, latex_text};
