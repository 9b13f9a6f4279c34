//! Reads values in the forms that people type: one for a list of one, `"yes"`, `"25MB"`, `"2%"`.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use wattmatch_core::{Kind, OneOrMany, Value, parse_size};
use wattmatch_datasets::{PatternSpec, TrafficSpec};

use super::EngineEntry;

/// A table that may be written as its first key's value alone.
pub trait Shorthand {
    fn from_text(text: &str) -> Self;
}

impl Shorthand for PatternSpec {
    fn from_text(text: &str) -> Self {
        Self::new(text)
    }
}

impl Shorthand for TrafficSpec {
    fn from_text(text: &str) -> Self {
        Self::new(text)
    }
}

impl Shorthand for EngineEntry {
    fn from_text(text: &str) -> Self {
        Self {
            name: text.into(),
            ..Self::default()
        }
    }
}

/// A string, a table, or a list of either. An untagged enum would lose the line of an error.
struct Flattened<T>(Vec<T>);

impl<'de, T: Shorthand + Deserialize<'de>> Deserialize<'de> for Flattened<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Forms<T>(PhantomData<T>);

        impl<'de, T: Shorthand + Deserialize<'de>> Visitor<'de> for Forms<T> {
            type Value = Vec<T>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a string, a table, or a list of them")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::from_text(text)])
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Vec<T>, A::Error> {
                Ok(vec![T::deserialize(MapAccessDeserializer::new(table))?])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
                let items = Vec::<Flattened<T>>::deserialize(SeqAccessDeserializer::new(list))?;
                Ok(items.into_iter().flat_map(|item| item.0).collect())
            }
        }

        input.deserialize_any(Forms(PhantomData)).map(Self)
    }
}

pub fn entries<'de, D: Deserializer<'de>, T: Shorthand + Deserialize<'de>>(
    input: D,
) -> Result<Vec<T>, D::Error> {
    Ok(Flattened::deserialize(input)?.0)
}

fn parsed<'de, D: Deserializer<'de>, T, E: fmt::Display>(
    input: D,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<T, D::Error> {
    let value =
        Value::deserialize(input).map_err(|_| D::Error::custom("expected a single value"))?;
    parse(value.to_string().trim()).map_err(D::Error::custom)
}

pub fn word<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    parsed(input, str::parse).map(Some)
}

pub fn spelt<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(input: D) -> Result<T, D::Error> {
    parsed(input, str::parse)
}

pub fn number<'de, D: Deserializer<'de>, T: FromStr>(input: D) -> Result<T, D::Error> {
    let kind = if "0.5".parse::<T>().is_ok() {
        "a number with no unit"
    } else {
        "a whole number, 0 or more"
    };
    parsed(input, |text| {
        text.parse()
            .map_err(|_| format!("expected {kind}, not `{text}`"))
    })
}

pub fn optional_number<'de, D: Deserializer<'de>, T: FromStr>(
    input: D,
) -> Result<Option<T>, D::Error> {
    number(input).map(Some)
}

pub fn size<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    parsed(input, parse_size).map(Some)
}

pub fn share<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    parsed(input, parse_share).map(Some)
}

pub fn switch<'de, D: Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    parsed(input, |text| match Kind::Bool.parse(text) {
        Some(Value::Bool(on)) => Ok(on),
        _ => Err(format!("expected true or false, not `{text}`")),
    })
}

pub fn parse_share(text: &str) -> Result<f64, String> {
    let (number, whole) = text
        .strip_suffix('%')
        .map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse::<f64>().map(|number| number / whole);
    share
        .ok()
        .filter(|share| *share > 0.0 && *share < 1.0)
        .ok_or_else(|| format!("`{text}` is not a share between 0 and 1; write 0.02 or 2%"))
}

/// The schema of [`entries`].
pub type Entries<T> = OneOrMany<Entry<T>>;

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only describes the schema")]
pub enum Entry<T> {
    Short(String),
    Table(T),
}
