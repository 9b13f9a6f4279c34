//! The text of a generator's source, such as `synthetic:http,size=16MB`.

use std::fmt::Display;
use std::str::FromStr;

use super::PREFIX;
use wattmatch_core::parse_size;

use crate::Error;

pub(crate) struct Keys<'a> {
    source: &'a str,
    pub kind: String,
    pairs: Vec<(String, String)>,
}

impl<'a> Keys<'a> {
    pub fn split(source: &'a str) -> Self {
        let text = source[PREFIX.len()..].to_ascii_lowercase();
        let mut fields = text.split(',').map(str::trim);
        let kind = fields.next().unwrap_or_default().into();
        let pair = |field: &str| {
            let (key, value) = field.split_once('=').unwrap_or((field, ""));
            (key.trim().replace('-', "_"), value.trim().into())
        };
        let pairs = fields.filter(|field| !field.is_empty()).map(pair).collect();
        Self {
            source,
            kind,
            pairs,
        }
    }

    /// A source that must be of one `kind`.
    pub fn of(source: &'a str, kind: &str, known: &[&str]) -> Result<Self, Error> {
        let keys = Self::split(source);
        if keys.kind != kind {
            return Err(keys.refuse(format_args!("here the generator is {PREFIX}{kind}")));
        }
        keys.allow(known).map(|()| keys)
    }

    pub fn allow(&self, known: &[&str]) -> Result<(), Error> {
        match self.pairs.iter().find(|(key, _)| !known.contains(&&**key)) {
            Some(_) if known.is_empty() => Err(self.refuse("it takes no keys")),
            Some((key, _)) => Err(self.refuse(Error::unknown("key", key, known))),
            None => Ok(()),
        }
    }

    pub fn refuse(&self, problem: impl Display) -> Error {
        Error::Setting(format!("{}: {problem}", self.source))
    }

    fn get(&self, key: &str) -> Option<&str> {
        let pair = self.pairs.iter().rfind(|(given, _)| given == key);
        pair.map(|(_, value)| &**value)
    }

    pub fn number<T>(&self, key: &str, default: T, (min, max): (T, T)) -> Result<T, Error>
    where
        T: FromStr + PartialOrd + Display,
    {
        let Some(value) = self.get(key) else {
            return Ok(default);
        };
        let parsed = value.replace('_', "").parse().ok();
        let within = parsed.filter(|number| min <= *number && *number <= max);
        within.ok_or_else(|| {
            self.refuse(format_args!(
                "{key} must be a number from {min} to {max}, not {value:?}"
            ))
        })
    }

    pub fn seed(&self) -> Result<u64, Error> {
        self.number("seed", 1, (0, u64::MAX))
    }

    pub fn size(&self) -> Result<u64, Error> {
        match self.get("size").map_or(Ok(16_000_000), parse_size) {
            Ok(0) => Err(self.refuse("size must be at least 1 byte")),
            size => size.map_err(|error| self.refuse(error)),
        }
    }
}
