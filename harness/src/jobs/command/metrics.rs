//! Reads a number from what a program wrote.

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde_json::Value;

use crate::jobs::OwnMetric;

#[derive(Clone)]
pub enum Reader {
    Regex(Regex),
    /// A JSON pointer.
    Json(String),
}

impl Reader {
    pub fn new(metric: &OwnMetric) -> Result<Self, String> {
        if metric.from.is_some() && metric.file.is_some() {
            return Err("give a metric `from` or `file`, not both".into());
        }
        match (&metric.regex, &metric.json) {
            (Some(text), None) => {
                let on_bytes = syntax::Config::new()
                    .unicode(false)
                    .utf8(false)
                    .multi_line(true)
                    .crlf(true);
                let regex = Regex::builder()
                    .configure(Regex::config().utf8_empty(false))
                    .syntax(on_bytes)
                    .build(text);
                regex.map(Self::Regex).map_err(|error| {
                    let cause = error
                        .syntax_error()
                        .map_or(error.to_string(), ToString::to_string);
                    format!(
                        "`{text}` is no regular expression: {}",
                        cause.lines().last().unwrap_or_default()
                    )
                })
            }
            (None, Some(pointer)) if pointer.starts_with('/') => Ok(Self::Json(pointer.clone())),
            (None, Some(path)) => {
                let steps = path
                    .trim_start_matches('$')
                    .split(['.', '[', ']'])
                    .filter(|step| !step.is_empty());
                Ok(Self::Json(
                    steps
                        .map(|step| format!("/{}", step.replace('~', "~0").replace('/', "~1")))
                        .collect(),
                ))
            }
            _ => Err("give a metric either `regex` or `json`".into()),
        }
    }

    /// The error says what was there in place of a number.
    pub fn read(&self, text: &[u8]) -> Result<f64, String> {
        let found = match self {
            Self::Regex(regex) => {
                let last = regex
                    .captures_iter(text)
                    .last()
                    .ok_or("nothing matches its `regex`")?;
                let span = last
                    .get_group(usize::from(last.group_len() > 1))
                    .ok_or("the first group of its `regex` is empty")?;
                String::from_utf8_lossy(&text[span.range()]).into()
            }
            Self::Json(pointer) => {
                let at = |text| {
                    serde_json::from_slice::<Value>(text)
                        .ok()?
                        .pointer_mut(pointer)
                        .map(Value::take)
                };
                match at(text)
                    .or_else(|| text.rsplit(|byte| *byte == b'\n').find_map(at))
                    .ok_or("no JSON there has its path")?
                {
                    Value::String(text) => text,
                    value => value.to_string(),
                }
            }
        };
        let number = found
            .trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| {
            format!(
                "{:?} is no plain number",
                String::from_iter(found.chars().take(40))
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_value_counts_and_only_a_plain_number() {
        let by_regex = |regex: &str, text: &[u8]| {
            Reader::new(&OwnMetric {
                regex: Some(regex.into()),
                ..OwnMetric::default()
            })?
            .read(text)
        };
        assert_eq!(
            by_regex(r"rate: (\S+)$", b"rate: 1\r\n\xff rate: 2.5e3\r\n"),
            Ok(2500.0)
        );
        assert_eq!(by_regex(r"\d+", b"a 7 b 42"), Ok(42.0));
        assert!(
            by_regex(r"n=(\S+)", b"n=1,234")
                .unwrap_err()
                .contains("1,234")
        );
        assert!(by_regex("(", b"").unwrap_err().contains("unclosed"));
        let by_path = |path: &str, text: &str| {
            Reader::new(&OwnMetric {
                json: Some(path.into()),
                ..OwnMetric::default()
            })?
            .read(text.as_bytes())
        };
        for path in ["a.b[1]", "$.a.b.1", "/a/b/1"] {
            assert_eq!(by_path(path, "{\n\"a\": {\"b\": [1, 2]}\n}"), Ok(2.0));
        }
        assert_eq!(
            by_path("a", "starting\n{\"a\": 1}\n{\"a\": \"3\"}\n{\"b\": 4}\n"),
            Ok(3.0)
        );
        assert!(by_path("a", "{\"a\": null}").is_err());
    }
}
