//! The records of a wattmatch run: storage, statistics and tables.
//!
//! A [`Journal`] writes a run folder and a [`Run`] reads one. [`summarize`] reduces samples to
//! estimates, and a [`Table`] prints them as text, Markdown, CSV or LaTeX.

mod caveats;
mod compare;
mod entries;
mod error;
mod journal;
mod keys;
mod machine;
mod manifest;
pub mod measured;
mod merge;
mod overview;
mod record;
mod run;
mod search;
mod stats;
mod store;
mod summary;
mod superseded;
mod table;

pub use caveats::{Caveat, Note, caveat_notes, caveats, in_words};
pub use compare::{Comparison, Pair, Verdict};
pub use entries::Entry;
pub use error::Error;
pub use journal::{Journal, Lock};
pub use keys::{
    KEY_COLUMNS, LOAD_COLUMNS, SCENARIO_COLUMNS, SIZE_COLUMNS, differ, distinct, value_order,
    varying,
};
pub use machine::{Device, Machine, Rail, Sensor, StepTest};
pub use manifest::{
    DataSet, EngineRecord, FORMAT_VERSION, JobRecord, Manifest, Method, Role, Shard,
};
pub use measured::Measured;
pub use merge::{MergeOptions, Merged, merge};
pub use overview::{count_note, failures, overview, setting_notes, trial_table};
pub use record::{Coverage, Phase, PhaseRow, PowerRow, Sample, Status, Trial};
pub use run::{Run, read_samples};
pub use search::{Candidate, Limits, Miss, Objective, Performance, Search, SearchStep};
pub use stats::{Allowance, Estimate, Ratio, RunningMean, pareto_front};
pub use store::json::Upgrade;
pub use store::outputs::Outputs;
pub use store::quantities::read_quantities;
pub use store::samples::is_fixed_column;
pub use store::summaries::summary_csv;
pub use summary::{
    Lowered, Summary, Tuning, by_scenario, contenders, has_energy, ranked, summarize,
};
pub use table::{Cell, Number, Table, latex_text};
