//! What can go wrong in a report.

/// A fault in making a report. The message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The run could not be read, or a file could not be written.
    #[error(transparent)]
    Files(#[from] wattmatch_results::Error),
    /// A chart or format was asked for that cannot be made.
    #[error("{0}")]
    Request(String),
    /// The drawing library failed.
    #[error("cannot draw a chart: {0}")]
    Draw(String),
}
