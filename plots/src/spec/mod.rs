//! The charts and tables that a user asks for.

mod look;
mod table;
mod words;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wattmatch_core::{Metric, Value, Values, did_you_mean};
use wattmatch_results::measured::METRICS;
use wattmatch_results::{KEY_COLUMNS, SIZE_COLUMNS};

pub use table::TableSpec;
pub use words::{Font, Format, Kind, Notes, Size};

/// One chart: an entry of an experiment's `[[charts]]`. What is left out follows from the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChartSpec {
    /// What to draw.
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Kind,
    /// The name of its files under `plots/`, without an extension.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A title above the chart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The caption of its float. The notes follow it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caption: Option<String>,
    /// The column along the axis: a parameter, `engine`, `patterns`, `traffic`, `packet_bytes`, `machine` and so on.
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
    /// The units, such as `Gbit/s`, `mJ` or `J/GB`. Default: what suits the values.
    #[serde(skip_serializing_if = "is_default")]
    pub unit: Values,
    /// The height of each panel's plotting area, in points.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub height: Option<f64>,
    /// The ends of the axis of `y`, in the chosen unit or else in the column's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub y_limits: Option<[f64; 2]>,
    /// Likewise of the other axis, in a `pareto` or `load` chart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub x_limits: Option<[f64; 2]>,
    /// The colour of an engine, a series or a rail, as `#RRGGBB`.
    #[serde(alias = "colors", skip_serializing_if = "IndexMap::is_empty")]
    pub colours: IndexMap<String, String>,
    /// False prints no values in the picture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<bool>,
    /// The typeface.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub font: Option<Font>,
    /// Where the notes go. Default: a PDF's in the caption, and others in the picture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes: Option<Notes>,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The columns and the metrics that a run has.
fn known<'a>(parameters: &'a [String], metrics: &'a [Metric]) -> [Vec<&'a str>; 2] {
    let parameters = parameters.iter().map(String::as_str);
    let metrics = METRICS.iter().copied().chain(metrics);
    [
        KEY_COLUMNS
            .into_iter()
            .chain(SIZE_COLUMNS)
            .chain(parameters)
            .collect(),
        metrics.map(|metric| &*metric.name).collect(),
    ]
}

fn check_name(key: &str, name: &str, known: &[&str]) -> Result<(), String> {
    if known.contains(&name) {
        return Ok(());
    }
    let hint = did_you_mean(name, known.iter().copied());
    let stop = if hint.is_empty() { "." } else { "" };
    Err(format!(
        "{key} cannot be `{name}`{hint}{stop} Use one of {}",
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

    /// Whether it says nothing of what to draw, but for its name.
    pub(crate) fn is_only_named(&self) -> bool {
        self.name.is_some()
            && self.kind == Kind::default()
            && [&self.x, &self.y, &self.group]
                .iter()
                .all(|key| key.is_none())
    }

    /// Checks the chart against a run's parameters and metrics, before anything is measured.
    pub fn check(&self, parameters: &[String], metrics: &[Metric]) -> Result<(), String> {
        let [columns, metrics] = known(parameters, metrics);
        self.check_look()?;
        let takes: &[&str] = match self.kind {
            Kind::Bars | Kind::Speedup => {
                &["x", "y", "group", "baseline", "log", "y_limits", "values"]
            }
            Kind::Line => &["x", "y", "group", "log", "y_limits"],
            Kind::Heatmap => &["x", "y", "group", "log", "values"],
            Kind::Breakdown => &["x", "y_limits", "values"],
            Kind::Load => &["y", "log", "y_limits", "x_limits"],
            Kind::Pareto => &["y", "group", "log", "y_limits", "x_limits", "values"],
            Kind::Phases => &["group", "y_limits", "values"],
            Kind::Power => &["group", "y_limits"],
            Kind::Search | Kind::Tuned => &["values"],
            Kind::Lengths => &[],
        };
        let given = [
            ("x", self.x.is_some()),
            ("y", self.y.is_some()),
            ("group", self.group.is_some()),
            ("baseline", self.baseline.is_some()),
            ("log", self.log.is_some()),
            ("y_limits", self.y_limits.is_some()),
            ("x_limits", self.x_limits.is_some()),
            ("values", self.values.is_some()),
        ];
        for (key, is_given) in given {
            // A chart that only has a name may be adjusting a default one, of any kind.
            if is_given && !takes.contains(&key) && !self.is_only_named() {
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
                    "the filter on `{column}` lists no values; give one or more"
                ));
            }
        }
        if self.x.is_some() && self.x == self.group {
            return Err("a chart's x and group are the same column; change or remove one".into());
        }
        match &self.name {
            Some(name) if !is_file_name(name) => Err(format!(
                "a chart or table cannot be named `{name}`; use up to 100 letters, digits, `-`, `_` and `.`, starting with a letter or digit"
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
