//! Streams traffic in any view.

mod capture;
mod files;
mod reader;
pub(crate) mod source;

use serde::Serialize;

pub use capture::CaptureCounts;
pub(crate) use capture::{Capture, Fields};
use files::Files;
pub(crate) use files::{is_capture, members};
pub use reader::{Filled, TrafficReader};
use source::TrafficSource;

use crate::{Error, PatternSet, TrafficSpec, View, synthetic};

/// What a traffic source holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrafficSummary {
    /// The view that was read.
    pub view: View,
    /// The bytes in that view.
    pub bytes: u64,
    /// The packets, if the source holds captures and the view is not `raw`.
    #[serde(flatten)]
    pub capture: Option<CaptureCounts>,
    /// Cut-off files, unsupported link types and the like.
    pub warnings: Vec<String>,
}

fn open(
    spec: &TrafficSpec,
    patterns: &PatternSet,
) -> Result<(Box<dyn TrafficSource>, View), Error> {
    if spec.is_synthetic() {
        let source = synthetic::traffic(&spec.source, patterns)?;
        return Ok((source, spec.view.unwrap_or(View::Raw)));
    }
    let (files, view) = Files::open(&spec.source, spec.view)?;
    Ok((Box::new(files), view))
}

pub(crate) fn inspect(spec: &TrafficSpec, patterns: &PatternSet) -> Result<TrafficSummary, Error> {
    let (mut source, view) = open(spec, patterns)?;
    let mut bytes = 0;
    while source.advance()? {
        bytes += source.piece().len() as u64;
    }
    Ok(TrafficSummary {
        view,
        bytes,
        capture: source.counts(),
        warnings: source.warnings(),
    })
}

pub(crate) fn has_packets(source: &str) -> Result<bool, Error> {
    if synthetic::is_generator(source) {
        return synthetic::makes_traffic(source);
    }
    files::holds_capture(source)
}
