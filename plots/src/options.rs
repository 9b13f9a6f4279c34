//! What a report is asked for.

use serde::{Deserialize, Serialize};

use crate::spec::is_default;
use crate::{ChartSpec, Choice, Format, TableSpec};

/// What [`report`](crate::report) makes. What is serialised can be kept with the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReportOptions {
    /// The formats of the charts. Left empty: SVG, and PDF if the `print` feature is on.
    #[serde(skip_serializing_if = "is_default")]
    pub formats: Vec<Format>,
    /// Every chart and table takes this one's look. The default ones also take its `filter`,
    /// `order`, `log` and `baseline`.
    #[serde(skip_serializing_if = "is_default")]
    pub defaults: ChartSpec,
    /// Charts to draw besides the defaults and those of the run's experiment.
    #[serde(skip_serializing_if = "is_default")]
    pub charts: Vec<ChartSpec>,
    /// Likewise tables.
    #[serde(skip_serializing_if = "is_default")]
    pub tables: Vec<TableSpec>,
    /// Whether to replace files that were edited, or that no report wrote.
    #[serde(skip)]
    pub force: bool,
    /// Nothing is written if one of these would have no effect.
    #[serde(skip)]
    pub must_show: Vec<Choice>,
}

impl ReportOptions {
    /// Adds charts and tables. Each takes the place of an earlier one of its name.
    pub fn add(&mut self, charts: &[ChartSpec], tables: &[TableSpec]) {
        replace(&mut self.charts, charts, ChartSpec::file_stem);
        replace(&mut self.tables, tables, |table| table.name.clone());
    }
}

/// New items may share a name with each other, as two charts of one file can.
fn replace<T: Clone>(items: &mut Vec<T>, new: &[T], name: impl Fn(&T) -> String) {
    let is_replaced = |old: &T| new.iter().any(|new| name(new) == name(old));
    let place = items.iter().position(is_replaced).unwrap_or(items.len());
    items.retain(|old| !is_replaced(old));
    items.splice(place..place, new.iter().cloned());
}
