//! The charts that a user asks for.

use indexmap::IndexMap;
use schemars::JsonSchema;

use serde::{Deserialize, Serialize};
use wattmatch_core::{Metric, Value, Values, did_you_mean, words};
use wattmatch_results::KEY_COLUMNS;
use wattmatch_results::measured::METRICS;

/// One chart: an entry of an experiment's `[[charts]]`. What is left out follows from the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChartSpec {
    /// What to draw.
    pub kind: Kind,
    /// The name of its files under `plots/`, without an extension.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A title above the chart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The column along the axis: a parameter, `engine`, `patterns`, `traffic`, `machine` and so on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub x: Option<String>,
    /// The quantity shown: `throughput_mb_s`, `total_ms`, `energy_j`, a job's metric and so on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub y: Option<String>,
    /// The column that makes the series, or the rows of a heat map.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Keeps only the trials with one of these values in each named column.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub filter: IndexMap<String, Values>,
    /// The value of `group` or `x` that the others are divided by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Value>,
    /// Values of `x` and `group` that come first, in this order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub order: Vec<Value>,
    /// What to print in place of a value or a column's name.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub labels: IndexMap<String, String>,
    /// Forces a logarithmic or a linear scale for `y`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<bool>,
    /// The size, in place of the report's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
}

/// The kinds of chart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// Grouped bars with intervals.
    #[default]
    Bars,
    /// Bars of speed relative to a baseline.
    Speedup,
    /// WRITE, READ, KERNEL and CPU time, stacked.
    Breakdown,
    /// Energy by phase and rail.
    Phases,
    /// The effect of one parameter.
    Line,
    /// The effect of two parameters.
    Heatmap,
    /// The steps of a search.
    Search,
    /// Power over time for each rail, with the phases shaded.
    Power,
    /// Time against energy, with the Pareto front.
    Pareto,
    /// The lengths of the patterns.
    Lengths,
    /// Power, or another quantity, against the offered load.
    Load,
}

/// The width that a chart is drawn for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Size {
    /// One column of a two-column paper, IEEE's or ACM's: 240 pt.
    #[default]
    Column,
    /// Both columns, IEEE's or ACM's: 504 pt.
    Wide,
    /// One IEEE column, edge to edge: 251 pt.
    IeeeColumn,
    /// Both IEEE columns, edge to edge: 514 pt.
    IeeeWide,
    /// A 16:9 slide, with larger text.
    Slide,
}

/// A file format for charts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// SVG, whose text stays text.
    Svg,
    /// PDF with the font embedded. Needs the `print` feature.
    Pdf,
    /// PNG at 300 dots an inch. Needs the `print` feature.
    Png,
}

words!(Kind, "kind of chart": Bars "bars", Speedup "speedup", Breakdown "breakdown", Phases "phases", Line "line",
    Heatmap "heatmap", Search "search", Power "power", Pareto "pareto", Lengths "lengths", Load "load");
words!(Size, "size": Column "column", Wide "wide", IeeeColumn "ieee-column", IeeeWide "ieee-wide", Slide "slide");
words!(Format, "format": Svg "svg", Pdf "pdf", Png "png");

fn check_name(key: &str, name: &str, known: &[&str]) -> Result<(), String> {
    if known.contains(&name) {
        return Ok(());
    }
    let hint = did_you_mean(name, known.iter().copied());
    let stop = if hint.is_empty() { "." } else { "" };
    Err(format!(
        "a chart's {key} cannot be `{name}`{hint}{stop} Use one of {}",
        known.join(", ")
    ))
}

impl ChartSpec {
    /// The start of the names of the chart's files under `plots/`.
    pub fn file_stem(&self) -> String {
        let axes = [&self.y, &self.x, &self.group].into_iter().flatten();
        let words = axes.fold(self.kind.to_string(), |words, axis| words + "-" + axis);
        self.name.clone().unwrap_or(crate::charts::slug(&words))
    }

    /// Checks the chart against a run's parameters and metrics, before anything is measured.
    pub fn check(&self, parameters: &[String], metrics: &[Metric]) -> Result<(), String> {
        let parameters = parameters.iter().map(String::as_str);
        let columns = Vec::from_iter(KEY_COLUMNS.into_iter().chain(parameters));
        let metrics = METRICS.iter().copied().chain(metrics);
        let metrics = Vec::from_iter(metrics.map(|metric| &*metric.name));
        let takes: &[&str] = match self.kind {
            Kind::Bars | Kind::Speedup => &["x", "y", "group", "baseline", "log"],
            Kind::Line | Kind::Heatmap => &["x", "y", "group", "log"],
            Kind::Breakdown => &["x"],
            Kind::Load => &["y", "log"],
            Kind::Pareto => &["y", "group", "log"],
            Kind::Phases | Kind::Search | Kind::Power | Kind::Lengths => &[],
        };
        let given = [
            ("x", self.x.is_some()),
            ("y", self.y.is_some()),
            ("group", self.group.is_some()),
            ("baseline", self.baseline.is_some()),
            ("log", self.log.is_some()),
        ];
        for (key, is_given) in given {
            if is_given && !takes.contains(&key) {
                return Err(format!("a `{}` chart takes no {key}; remove it", self.kind));
            }
        }
        let axes = [
            ("x", &self.x, &columns),
            ("y", &self.y, &metrics),
            ("group", &self.group, &columns),
        ];
        for (key, name, known) in axes {
            name.iter()
                .try_for_each(|name| check_name(key, name, known))?;
        }
        for (column, values) in &self.filter {
            check_name("filter", column, &columns)?;
            if values.0.is_empty() {
                return Err(format!(
                    "a chart's filter on `{column}` lists no values; give one or more"
                ));
            }
        }
        if self.x.is_some() && self.x == self.group {
            return Err("a chart's x and group are the same column; change or remove one".into());
        }
        match &self.name {
            Some(name) if !is_file_name(name) => Err(format!(
                "a chart cannot be named `{name}`; use up to 100 letters, digits, `-`, `_` and `.`, starting with a letter or digit"
            )),
            _ => Ok(()),
        }
    }
}

pub(crate) fn is_file_name(name: &str) -> bool {
    name.len() <= 100
        && name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c))
}
