//! The values of a network's parameters.

use serde_json::{Map, Value as Json};

use super::syntax::{Macro, Variable};
use super::value::{Type, Value};
use crate::error::Fault;

pub(super) fn values(network: &Macro, given: &Map<String, Json>) -> Result<Vec<Value>, Fault> {
    let parameters = &network.parameters;
    let mut values = Vec::new();
    for &Variable { name, of, at } in parameters {
        let missing =
            format!("`{name}` has no value; give it one in a TOML or JSON file of arguments");
        let json = given.get(name).ok_or(Fault::new(at, missing))?;
        let mistyped = format!("the argument `{name}` is not of type {of}");
        values.push(convert(json, of).ok_or(Fault::new(at, mistyped))?);
    }
    let is_unknown = |key: &&String| parameters.iter().all(|known| known.name != *key);
    if let Some(key) = given.keys().find(is_unknown) {
        let at = parameters.first().map_or(0, |first| first.at);
        let problem = format!("the network has no parameter `{key}`; remove that argument");
        return Err(Fault::new(at, problem));
    }
    Ok(values)
}

/// Numbers stand for bytes too, as neither format can hold every byte in a string.
fn convert(json: &Json, of: Type) -> Option<Value> {
    if let Some(item) = of.item() {
        let items = json.as_array()?.iter().map(|json| convert(json, item));
        return items.collect::<Option<_>>().map(Value::Array);
    }
    let byte = |json: &Json| u8::try_from(json.as_u64()?).ok();
    Some(match (of.base, json) {
        ("int", _) => Value::Int(json.as_i64()?),
        ("bool", _) => Value::Bool(json.as_bool()?),
        ("char", Json::String(text)) if text.len() == 1 => Value::Char(text.bytes().next()),
        ("char", _) => Value::Char(Some(byte(json)?)),
        ("String", Json::String(text)) => Value::Text(text.as_bytes().into()),
        ("String", Json::Array(items)) => {
            Value::Text(items.iter().map(byte).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}
