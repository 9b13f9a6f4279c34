//! Short ways to declare a [`Parameter`].

use crate::{Kind, Parameter, Value};

/// A parameter that starts as `false`.
pub(crate) fn switch(name: &str, help: &str) -> Parameter {
    parameter(name, help, Kind::Bool, [false, true].map(Value::Bool))
}

/// A parameter whose first candidate is its default.
pub(crate) fn parameter(
    name: &str,
    help: &str,
    kind: Kind,
    candidates: impl IntoIterator<Item = Value>,
) -> Parameter {
    let candidates: Vec<Value> = candidates.into_iter().collect();
    Parameter {
        name: name.into(),
        help: help.into(),
        kind,
        default: candidates[0].clone(),
        candidates,
    }
}

/// A parameter that is one of `words`, and starts as the first.
pub(crate) fn choice<'a>(
    name: &str,
    help: &str,
    words: impl IntoIterator<Item = &'a str>,
) -> Parameter {
    let words: Vec<String> = words.into_iter().map(String::from).collect();
    let kind = Kind::Choice(words.clone());
    parameter(name, help, kind, words.into_iter().map(Value::Text))
}

/// A whole number within `limits`, which starts as the first of `candidates`.
pub(crate) fn count(
    name: &str,
    help: &str,
    (min, max): (u64, u64),
    candidates: &[u64],
) -> Parameter {
    let candidates = candidates.iter().copied().map(Value::Integer);
    parameter(name, help, Kind::Integer { min, max }, candidates)
}
