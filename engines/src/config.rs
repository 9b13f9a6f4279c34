use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{EngineError, Value};

/// Values by parameter name, in the order they were set. Order does not affect equality.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Config(IndexMap<String, Value>);

impl Config {
    /// The names and values, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The value of `name`, if it is set.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// Sets a value. A name that is already set keeps its place.
    pub fn set(&mut self, name: impl Into<String>, value: Value) {
        self.0.insert(name.into(), value);
    }

    /// The value of a parameter that is `true` or `false`.
    pub fn bool(&self, name: &str) -> Result<bool, EngineError> {
        match self.get(name) {
            Some(Value::Bool(value)) => Ok(*value),
            _ => Err(expected(name, "true or false")),
        }
    }

    /// The value of a parameter that is a count.
    pub fn integer(&self, name: &str) -> Result<u64, EngineError> {
        match self.get(name) {
            Some(Value::Integer(value)) => Ok(*value),
            Some(&Value::Number(value)) if value as u64 as f64 == value => Ok(value as u64),
            _ => Err(expected(name, "a whole number")),
        }
    }

    /// The value of a numeric parameter, whole or not.
    pub fn number(&self, name: &str) -> Result<f64, EngineError> {
        match self.get(name) {
            Some(Value::Number(value)) => Ok(*value),
            Some(Value::Integer(value)) => Ok(*value as f64),
            _ => Err(expected(name, "a number")),
        }
    }

    /// The value of a parameter that is a word.
    pub fn text(&self, name: &str) -> Result<&str, EngineError> {
        match self.get(name) {
            Some(Value::Text(value)) => Ok(value),
            _ => Err(expected(name, "a word")),
        }
    }
}

fn expected(name: &str, what: &str) -> EngineError {
    EngineError::Failed(format!("parameter `{name}` must be set to {what}"))
}

impl<N: Into<String>> FromIterator<(N, Value)> for Config {
    fn from_iter<I: IntoIterator<Item = (N, Value)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(n, v)| (n.into(), v)).collect())
    }
}

/// Displays as `name=value name=value`.
impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<String> = self.iter().map(|(n, v)| format!("{n}={v}")).collect();
        f.pad(&pairs.join(" "))
    }
}
