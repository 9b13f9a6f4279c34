//! A number that a program of the user's own reports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wattmatch_core::{Direction, Metric, same_name};
use wattmatch_results::Measured;

/// A column of the results. A matcher reports it through its protocol; of a whole program it is read by `regex` or `json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OwnMetric {
    /// Its column.
    pub name: String,
    /// What charts call it. Default: its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Its unit, such as `ms` or `rows/s`.
    pub unit: String,
    /// Which is better: `higher`, `lower` or `neither`.
    #[schemars(with = "String")]
    pub direction: Direction,
    /// A regular expression. The number is the first group of its last match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regex: Option<String>,
    /// A path such as `stats.runs[0].time`, in a JSON document or the last line that has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json: Option<String>,
    /// The output to read. Default: `stdout`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Stream>,
    /// A file to read in its place, which each pass writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The program whose value of this metric it must equal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_as: Option<String>,
}

/// One of a program's two outputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    #[default]
    Stdout,
    Stderr,
}

impl OwnMetric {
    pub fn declared(&self) -> Metric {
        Metric {
            name: self.name.clone().into(),
            label: self.label.as_ref().unwrap_or(&self.name).clone().into(),
            unit: serde_json::from_value(self.unit.trim().into()).expect("any text is a unit"),
            direction: self.direction,
        }
    }

    pub(super) fn check<'a>(
        &self,
        mut taken: impl Iterator<Item = &'a String>,
    ) -> Result<(), String> {
        let name = &self.name;
        if !name.starts_with(|c: char| c.is_ascii_alphabetic())
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            return Err(format!(
                "a metric cannot be named `{name}`; use letters, digits and `_`"
            ));
        }
        let lower = name.to_ascii_lowercase();
        let is_ours = wattmatch_results::is_fixed_column(&lower)
            || Measured::COLUMNS.contains(&lower.as_str())
            || crate::parameters::names().any(|ours| ours == lower);
        if is_ours || taken.any(|other| same_name(other, name)) {
            return Err(format!(
                "there is already a column `{name}`; choose another name"
            ));
        }
        match self.declared().is_energy() {
            true => Err(format!(
                "the unit `{}` is kept for the sensors; spell it out, as in `watts`",
                self.unit
            )),
            false => Ok(()),
        }
    }
}
