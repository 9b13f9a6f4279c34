//! Streams traffic in any view.

mod capture;
mod files;
mod reader;
mod records;
pub(crate) mod source;
mod table;
mod timeline;

use std::time::Duration;

use serde::Serialize;

pub use capture::CaptureCounts;
pub(crate) use capture::{Capture, Fields};
use files::Files;
pub(crate) use files::{is_capture, members};
pub use reader::{Filled, TrafficReader};
use source::TrafficSource;
pub(crate) use timeline::Timeline;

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
    if spec.view == Some(View::Records) || !spec.columns.is_empty() {
        if spec.is_synthetic() || spec.view.is_some_and(|view| view != View::Records) {
            return Err(Error::Setting(format!(
                "{}: `columns` are for the records view, and that is for CSV files",
                spec.source
            )));
        }
        return Ok((Box::new(records::Records::open(spec)?), View::Records));
    }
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

pub(crate) fn each_time(
    spec: &TrafficSpec,
    visit: &mut dyn FnMut(Duration) -> bool,
) -> Result<(), Error> {
    let refuse = |problem| Err(Error::input(&spec.source, problem));
    let is_reshaped =
        spec.packet_bytes.is_some() || spec.view.is_some_and(|view| view != View::Packets);
    if spec.is_synthetic() || is_reshaped {
        return refuse("only the packets view of a capture has times of its own");
    }
    let mut timeline = Timeline::default();
    for member in members(&spec.source)? {
        let member = member?;
        if !is_capture(&member)? {
            continue;
        }
        let mut capture = Capture::new(member.stream, member.format, false);
        timeline.next_file();
        while capture
            .advance()
            .map_err(|error| Error::io(&member.place, &error))?
        {
            let Some(time) = timeline.advance(capture.stamp()) else {
                return refuse("its packets have no time stamps");
            };
            if !visit(time) {
                return Ok(());
            }
        }
    }
    Ok(())
}
