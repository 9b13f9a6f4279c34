//! The parameters of an engine of the user's own, whose kinds follow from their values.

use wattmatch_core::{Kind, Parameter, Value, Values, same_name};

use crate::cores;

pub fn check<'a>(
    name: &str,
    values: &[Value],
    mut earlier: impl Iterator<Item = &'a String>,
) -> Result<(), String> {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if !is_word {
        return Err(format!(
            "a parameter cannot be named `{name}`; use letters, digits, `_`, `-` and `.`"
        ));
    }
    let is_taken = same_name(name, cores::PARAMETER)
        || wattmatch_results::is_fixed_column(&name.to_ascii_lowercase().replace('-', "_"))
        || earlier.any(|other| same_name(other, name));
    if is_taken {
        return Err(format!(
            "there is already a column `{name}`; choose another name"
        ));
    }
    if values.is_empty() {
        return Err(format!("`{name}` has no values; give one, or leave it out"));
    }
    let mut seen = std::collections::HashMap::new();
    for text in values.iter().map(Value::to_string) {
        if text.is_empty()
            || text.trim() != text
            || text.contains(char::is_control)
            || text.ends_with('\\')
        {
            return Err(format!(
                "`{name}` cannot be {text:?}; give a word or a number on one line"
            ));
        }
        if let Some(other) = seen
            .insert(text.to_lowercase(), text.clone())
            .filter(|o| *o != text)
        {
            return Err(format!(
                "`{other}` and `{text}` differ only in case; rename one"
            ));
        }
    }
    Ok(())
}

/// A parameter whose kind is that of its values.
pub fn declare(name: &str, Values(values): &Values) -> Parameter {
    let all = |test: fn(&Value) -> bool| values.iter().all(test);
    let kind = if all(|value| matches!(value, Value::Bool(_))) {
        Kind::Bool
    } else if all(|value| matches!(value, Value::Integer(_))) {
        Kind::Integer {
            min: 0,
            max: i64::MAX as u64,
        }
    } else if all(|value| matches!(value, Value::Integer(_) | Value::Number(-1e15..=1e15))) {
        Kind::Number {
            min: -1e15,
            max: 1e15,
        }
    } else {
        Kind::Choice(values.iter().map(Value::to_string).collect())
    };
    let first = values.first().cloned().unwrap_or(Value::Bool(false));
    let mut parameter = Parameter {
        name: name.into(),
        help: String::new(),
        kind,
        default: first.clone(),
        candidates: Vec::new(),
    };
    let spelt = values
        .iter()
        .filter_map(|value| parameter.parse(&value.to_string()).ok());
    parameter.candidates = spelt.collect();
    parameter.default = parameter.candidates.first().unwrap_or(&first).clone();
    parameter
}
