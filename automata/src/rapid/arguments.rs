//! The values of a network's parameters.

use serde_json::{Map, Value as Json};

use super::syntax::Macro;
use super::value::{Type, Value};
use crate::error::Fault;

pub(super) fn values(network: &Macro, given: &Map<String, Json>) -> Result<Vec<Value>, Fault> {
    let parameters = &network.parameters;
    let values = parameters.iter().map(|parameter| {
        let (name, of, at) = (parameter.name, parameter.of, parameter.at);
        let missing = || {
            (
                at,
                format!("`{name}` has no value; give it one in a TOML or JSON file of arguments"),
            )
        };
        convert(given.get(name).ok_or_else(missing)?, of)
            .ok_or_else(|| (at, format!("the argument `{name}` is not of type {of}")))
    });
    let values = values.collect::<Result<_, _>>()?;
    match given
        .keys()
        .find(|key| parameters.iter().all(|parameter| parameter.name != *key))
    {
        Some(key) => Err((
            parameters.first().map_or(0, |first| first.at),
            format!("the network has no parameter `{key}`; remove that argument"),
        )),
        None => Ok(values),
    }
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
