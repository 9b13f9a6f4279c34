//! The tables that a user asks for.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wattmatch_core::{Metric, Value, Values};

use super::{ChartSpec, check_name, is_default, known};

/// One table: an entry of an experiment's `[[tables]]`. What is left out follows from the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TableSpec {
    /// The name of its files under `tables/`, without an extension.
    pub name: String,
    /// Its caption.
    #[serde(default, skip_serializing_if = "is_default")]
    pub caption: Option<String>,
    /// The column whose values are its rows. Default: `engine`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rows: Option<String>,
    /// The column whose values are its columns. Default: the machines and data sets.
    #[serde(default, skip_serializing_if = "is_default")]
    pub columns: Option<String>,
    /// The quantities. A cell's configuration is the best by the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub y: Values,
    /// Keeps only the trials with one of these values in each named column.
    #[serde(default, skip_serializing_if = "is_default")]
    pub filter: IndexMap<String, Values>,
    /// The row or column that the others are divided by.
    #[serde(default, skip_serializing_if = "is_default")]
    pub baseline: Option<Value>,
    /// The rows and columns that come first, in this order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub order: Vec<Value>,
    /// What to print in place of a value or a column's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: IndexMap<String, String>,
    /// The units, such as `Gbit/s` or `mJ`. Default: what suits the values.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unit: Values,
    /// False prints the means alone, and the widest interval in a note.
    #[serde(default, skip_serializing_if = "is_default")]
    pub intervals: Option<bool>,
}

impl TableSpec {
    /// The keys that it shares with a chart.
    pub fn as_chart(&self) -> ChartSpec {
        ChartSpec {
            name: Some(self.name.clone()),
            filter: self.filter.clone(),
            baseline: self.baseline.clone(),
            order: self.order.clone(),
            labels: self.labels.clone(),
            unit: self.unit.clone(),
            ..ChartSpec::default()
        }
    }

    /// Checks the table against a run's parameters and metrics, before anything is measured.
    pub fn check(&self, parameters: &[String], metrics: &[Metric]) -> Result<(), String> {
        self.as_chart().check(parameters, metrics)?;
        let [columns, metrics] = known(parameters, metrics);
        for (key, name) in [("rows", &self.rows), ("columns", &self.columns)] {
            name.iter()
                .try_for_each(|name| check_name(key, name, &columns))?;
        }
        self.y
            .0
            .iter()
            .try_for_each(|y| check_name("y", &y.to_string(), &metrics))?;
        if self.rows.is_some() && self.rows == self.columns {
            return Err(
                "a table's rows and columns are the same column; change or remove one".into(),
            );
        }
        if self.name == "method" {
            return Err("tables/method.tex holds the method; give the table another name".into());
        }
        Ok(())
    }
}
