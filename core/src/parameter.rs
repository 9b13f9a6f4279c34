use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Value, did_you_mean, parse_size};

/// Something about an engine that can be tuned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name in experiments and its column in results.
    pub name: String,
    /// One line for the user.
    pub help: String,
    /// The legal values.
    pub kind: Kind,
    /// The value when none is given.
    pub default: Value,
    /// What a search tries unless told otherwise, in order.
    pub candidates: Vec<Value>,
}

/// The legal values of a [`Parameter`]. It displays as a phrase such as `true or false`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// [`Value::Bool`].
    Bool,
    /// [`Value::Integer`].
    Integer {
        /// The least value.
        min: u64,
        /// The greatest value.
        max: u64,
    },
    /// [`Value::Number`].
    Number {
        /// The least value.
        min: f64,
        /// The greatest value.
        max: f64,
    },
    /// A size as a [`Value::Number`] of 10^6 bytes, rounded to a whole byte.
    Megabytes {
        /// The least value.
        min: f64,
        /// The greatest value.
        max: f64,
    },
    /// [`Value::Text`], one of these.
    Choice(Vec<String>),
}

impl Parameter {
    /// Reads a value as a person would type it. Every spelling of a value gives the same result.
    ///
    /// The error names the parameter and its legal values.
    pub fn parse(&self, text: &str) -> Result<Value, String> {
        let text = text.trim();
        self.kind.parse(text).ok_or_else(|| {
            let hint = match &self.kind {
                Kind::Bool => did_you_mean(text, ["true", "false"]),
                Kind::Choice(choices) => did_you_mean(text, choices.iter().map(String::as_str)),
                _ => String::new(),
            };
            format!("`{}` must be {}, not `{text}`{hint}", self.name, self.kind)
        })
    }
}

impl Kind {
    /// Whether the values are quantities, which an axis can place by size. Words such as `3.10` are not.
    pub fn is_numeric(&self) -> bool {
        match self {
            Self::Bool => false,
            Self::Choice(words) => words.iter().all(|word| word.parse::<u64>().is_ok()),
            _ => true,
        }
    }

    /// The legal value that `word` spells, if any.
    pub fn parse(&self, word: &str) -> Option<Value> {
        match self {
            Self::Bool => match word.to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Some(Value::Bool(true)),
                "false" | "no" | "off" | "0" => Some(Value::Bool(false)),
                _ => None,
            },
            Self::Integer { min, max } => {
                let value = whole_number(word).filter(|value| (min..=max).contains(&value));
                value.map(Value::Integer)
            }
            Self::Number { min, max } => number_within(word.parse().ok()?, *min, *max),
            Self::Megabytes { min, max } => number_within(megabytes(word)?, *min, *max),
            Self::Choice(choices) => {
                let choice = choices.iter().find(|c| c.eq_ignore_ascii_case(word));
                choice.cloned().map(Value::Text)
            }
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "true or false"),
            Self::Integer { min, max } => write!(f, "a whole number from {min} to {max}"),
            Self::Number { min, max } => write!(f, "a number from {min} to {max}"),
            Self::Megabytes { min, max } => {
                write!(f, "a size from {min} to {max} MB, such as 25 or 500kB")
            }
            Self::Choice(choices) => write!(f, "one of {}", choices.join(", ")),
        }
    }
}

fn whole_number(word: &str) -> Option<u64> {
    let digits = match word.split_once('.') {
        Some((digits, fraction)) if fraction.bytes().all(|b| b == b'0') => digits,
        _ => word,
    };
    digits.parse().ok()
}

fn number_within(value: f64, min: f64, max: f64) -> Option<Value> {
    // Adding zero turns -0 into 0, which is spelt differently.
    let value = value + 0.0;
    (min..=max).contains(&value).then_some(Value::Number(value))
}

fn megabytes(word: &str) -> Option<f64> {
    let bytes = match word.parse::<f64>() {
        Ok(megabytes) => (megabytes * 1e6).round(),
        Err(_) => parse_size(word).ok()? as f64,
    };
    Some(bytes / 1e6)
}
