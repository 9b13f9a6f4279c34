//! Charts and the HTML report of a wattmatch run.
//!
//! [`report`] makes everything from a run folder. For other charts, describe a [`Figure`] as plain
//! data and hand it to an [`Output`], which also writes tables and a [`Page`].

mod charts;
mod comparison;
mod details;
mod draw;
mod error;
mod figure;
mod findings;
mod marks;
mod method;
mod output;
mod page;
#[cfg(feature = "print")]
mod print;
mod recording;
mod report;
mod setup;
mod spec;

pub use charts::lengths_panel;
pub use comparison::report_comparison;
pub use details::metric_table;
pub use draw::Palette;
pub use error::Error;
pub use figure::{
    Axis, Chart, Datum, Figure, Grid, Histogram, Reading, Row, Scatter, Stack, Trace,
};
pub use findings::findings;
pub use marks::Marks;
pub use output::Output;
pub use page::{Block, Page};
pub use recording::traces;
pub use report::{ReportOptions, Section, report};
pub use spec::{ChartSpec, Format, Kind, Size};
