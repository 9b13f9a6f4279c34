//! Everything that is made from a run's records.

use std::path::Path;

use wattmatch_results::{Run, summarize, summary_csv};

use crate::{ChartSpec, Error, Format, Size};

/// What [`report`] draws.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportOptions {
    /// The formats of the charts. Left empty: SVG, and PDF if the `print` feature is on.
    pub formats: Vec<Format>,
    /// The size of charts that do not name their own.
    pub size: Size,
    /// Charts to draw besides the defaults and those of the run's experiment.
    pub charts: Vec<ChartSpec>,
}

/// Writes `summary.csv` from a run's records, and returns warnings.
pub fn report(dir: &Path, _options: &ReportOptions) -> Result<Vec<String>, Error> {
    let run = Run::open(dir)?;
    let summaries = summarize(&run.samples);
    let path = dir.join("summary.csv");
    std::fs::write(
        &path,
        summary_csv(&run.manifest, &summaries).collect::<String>(),
    )
    .map_err(|cause| wattmatch_results::Error::Write { path, cause })?;
    Ok(run.warnings)
}
