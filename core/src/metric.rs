use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A number that a sample can have, and what it means.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metric {
    /// Its column in results.
    pub name: Cow<'static, str>,
    /// What tables and axes call it, without the unit.
    pub label: Cow<'static, str>,
    /// Its unit.
    pub unit: Unit,
    /// Which way is better.
    pub direction: Direction,
}

/// Which values of a metric are better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// As for a speed.
    Higher,
    /// As for a cost.
    Lower,
    /// The metric describes a trial, and does not rank it.
    #[default]
    Neither,
}

/// The unit of a metric. It is stored and printed as its symbol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Unit {
    /// A count or a share.
    #[serde(rename = "")]
    None,
    #[serde(rename = "×")]
    Times,
    #[serde(rename = "B")]
    Bytes,
    #[serde(rename = "MB")]
    Megabytes,
    #[serde(rename = "ms")]
    Milliseconds,
    #[serde(rename = "µs")]
    Microseconds,
    #[serde(rename = "MB/s")]
    MegabytesPerSecond,
    #[serde(rename = "Gbit/s")]
    GigabitsPerSecond,
    #[serde(rename = "Mbit/s")]
    MegabitsPerSecond,
    #[serde(rename = "W")]
    Watts,
    #[serde(rename = "J")]
    Joules,
    #[serde(rename = "nJ")]
    Nanojoules,
    #[serde(rename = "nJ/B")]
    NanojoulesPerByte,
    #[serde(rename = "J·s")]
    JouleSeconds,
    /// Things in a second, such as `packets/s`.
    #[serde(untagged)]
    PerSecond(PerSecond),
    /// Any other.
    #[serde(untagged)]
    Other(Cow<'static, str>),
}

/// The symbol of a [`Unit::PerSecond`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct PerSecond(String);

impl TryFrom<String> for PerSecond {
    type Error = &'static str;

    fn try_from(symbol: String) -> Result<Self, Self::Error> {
        let is_rate = symbol.ends_with("/s");
        is_rate.then_some(Self(symbol)).ok_or("not a rate")
    }
}

impl Unit {
    /// The unit of so many `things` in a second.
    pub fn per_second(things: &str) -> Self {
        Self::PerSecond(PerSecond(format!("{things}/s")))
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Metric {
    /// A metric of which more is better.
    pub const fn higher(name: &'static str, label: &'static str, unit: Unit) -> Self {
        Self::new(name, label, unit, Direction::Higher)
    }

    /// A metric of which less is better.
    pub const fn lower(name: &'static str, label: &'static str, unit: Unit) -> Self {
        Self::new(name, label, unit, Direction::Lower)
    }

    /// A count or a share that does not rank trials.
    pub const fn plain(name: &'static str, label: &'static str) -> Self {
        Self::new(name, label, Unit::None, Direction::Neither)
    }

    /// Any metric.
    pub const fn new(
        name: &'static str,
        label: &'static str,
        unit: Unit,
        direction: Direction,
    ) -> Self {
        Self {
            name: Cow::Borrowed(name),
            label: Cow::Borrowed(label),
            unit,
            direction,
        }
    }

    /// A column of which only the name is known.
    pub fn undeclared(name: &str) -> Self {
        Self {
            name: name.to_owned().into(),
            label: name.to_owned().into(),
            ..Self::plain("", "")
        }
    }

    /// The label and the unit, as in `Time (ms)`.
    pub fn heading(&self) -> String {
        match &self.unit {
            Unit::None => self.label.to_string(),
            unit => format!("{} ({unit})", self.label),
        }
    }

    /// Whether it is a fixed amount of work over a time, so that its mean is that of the times.
    pub fn is_rate(&self) -> bool {
        use Unit::{GigabitsPerSecond, MegabytesPerSecond, PerSecond};
        matches!(
            self.unit,
            MegabytesPerSecond | GigabitsPerSecond | PerSecond(_)
        )
    }

    /// Whether it comes from the sensors, and so can be ranked only within like coverage.
    pub fn is_energy(&self) -> bool {
        use Unit::{JouleSeconds, Joules, Nanojoules, NanojoulesPerByte, Watts};
        matches!(
            self.unit,
            Joules | Nanojoules | NanojoulesPerByte | JouleSeconds | Watts
        )
    }
}
