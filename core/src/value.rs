use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A parameter's value. It displays as it is spelt in CSV files and on the command line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name, a number, true or false")]
pub enum Value {
    /// `true` or `false`.
    Bool(bool),
    /// A count.
    Integer(u64),
    /// A quantity that may have a fraction.
    Number(f64),
    /// One of a list of words.
    Text(String),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

/// One value or several.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "OneOrMany<Value>")]
pub struct Values(pub Vec<Value>);

/// A list, which may be written as its item alone if it has one.
#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a value or a list of values, such as [8, 16]"
)]
#[schemars(inline)]
pub enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl From<OneOrMany<Value>> for Values {
    fn from(written: OneOrMany<Value>) -> Self {
        match written {
            OneOrMany::One(value) => Self(vec![value]),
            OneOrMany::Many(values) => Self(values),
        }
    }
}
