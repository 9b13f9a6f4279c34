//! Charts and the HTML report of a wattmatch run.

#![allow(dead_code)]

mod error;
mod report;
mod spec;

pub use error::Error;
pub use report::{ReportOptions, report};
pub use spec::{ChartSpec, Format, Kind, Size, Value, Values};
