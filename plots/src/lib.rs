//! Charts and the HTML report of a wattmatch run.
//!
//! [`report`] makes everything from a run folder. For other charts, describe a [`Figure`] as plain
//! data and hand it to an [`Output`], which also writes tables and a [`Page`].

mod axes;
mod caption;
mod charts;
mod comparison;
mod details;
mod draw;
mod error;
mod figure;
mod figure_data;
mod findings;
mod halves;
mod labels;
mod look;
mod marks;
mod method;
mod options;
mod output;
mod page;
mod planned;
#[cfg(feature = "print")]
mod print;
mod recording;
mod report;
mod setup;
mod spec;
mod units;

pub use axes::{Extent, share_axes};
pub use charts::{comparable, lengths_panel};
pub use comparison::report_comparison;
pub use details::metric_table;
pub use draw::Palette;
pub use error::Error;
pub use figure::{
    Axis, Chart, Datum, Figure, Grid, Histogram, Reading, Row, Scatter, Stack, Trace,
};
pub use findings::findings;
pub use look::{Choice, Look};
pub use marks::Marks;
pub use options::ReportOptions;
pub use output::Output;
pub use page::{Block, Page};
pub use recording::traces;
pub use report::{Section, report};
pub use spec::{ChartSpec, Font, Format, Kind, Notes, Size, TableSpec};
