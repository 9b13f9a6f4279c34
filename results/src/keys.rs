//! The names of things, and the columns that tell trials apart.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt;

use indexmap::IndexSet;

use crate::{Coverage, Phase, Status, Trial};

/// The columns, other than parameters, that say what a trial is and where it ran.
pub const KEY_COLUMNS: [&str; 7] = [
    "machine", "job", "patterns", "traffic", "view", "device", "engine",
];

macro_rules! names {
    ($type:ident: $($variant:ident $name:literal),*) => {
        impl $type {
            /// Every value, in order.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// The spelling in CSV.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),*
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

names!(Status: Ok "ok", Wrong "wrong", Unsupported "unsupported", Timeout "timeout", Crashed "crashed");
names!(Coverage: Full "full", Partial "partial", None "none");
names!(Phase: Setup "setup", ReadPatterns "read-patterns", Compile "compile", Load "load", WarmUp "warm-up", Match "match", Teardown "teardown");

impl Trial {
    /// The value of a key column or parameter; empty if the trial has none.
    pub fn get(&self, column: &str) -> &str {
        match column {
            "trial_id" => &self.trial_id,
            "machine" => &self.machine,
            "job" => &self.job,
            "engine" => &self.engine,
            "patterns" => &self.patterns,
            "traffic" => &self.traffic,
            "view" => &self.view,
            "device" => &self.device,
            "untuned" if self.untuned => "true",
            "untuned" => "false",
            _ => self.parameters.get(column).map_or("", String::as_str),
        }
    }

    /// The values of some columns in a few words, as in `dfc-gpu, workgroup=64`.
    pub fn describe(&self, columns: &[String]) -> String {
        let words = columns
            .iter()
            .filter(|column| !self.get(column).is_empty())
            .map(|column| match self.parameters.get(column) {
                Some(value) => format!("{column}={value}"),
                None => self.get(column).into(),
            });
        words.collect::<Vec<_>>().join(", ")
    }

    /// What trials must share to be ranked against each other: machine, job, data and view.
    pub fn contest(&self) -> [&str; 5] {
        [
            &self.machine,
            &self.job,
            &self.patterns,
            &self.traffic,
            &self.view,
        ]
    }

    /// The order of rows in tables: by the key columns, then by parameters.
    pub fn order(&self, other: &Self) -> Ordering {
        let keys = KEY_COLUMNS.iter().filter(|key| **key != "device");
        let keys = keys.map(|key| (self.get(key), other.get(key)));
        let parameters = self.parameters.values().zip(other.parameters.values());
        let mut pairs = keys.chain(parameters.map(|(a, b)| (a.as_str(), b.as_str())));
        let by_name = self.parameters.keys().cmp(other.parameters.keys());
        match pairs.find(|(a, b)| a != b) {
            Some((a, b))
                if by_name.is_eq()
                    || self.contest() != other.contest()
                    || self.engine != other.engine =>
            {
                value_order(a, b)
            }
            _ => by_name.then_with(|| self.device.cmp(&other.device)),
        }
    }

    /// Everything that defines the trial, as one key.
    pub(crate) fn identity(&self) -> String {
        format!(
            "{:?}{:?}",
            KEY_COLUMNS.map(|key| self.get(key)),
            self.parameters
        )
    }

    pub(crate) fn same_setup(&self, other: &Self) -> bool {
        KEY_COLUMNS
            .iter()
            .all(|key| self.get(key) == other.get(key))
            && self.parameters == other.parameters
    }
}

/// Orders the values of a column: numbers by size, then names, with `set-2` before `set-10`.
pub fn value_order(a: &str, b: &str) -> Ordering {
    fn stem_and_number(text: &str) -> (&str, usize, &str) {
        let (stem, rest) = text.split_at(
            text.find(|c: char| c.is_ascii_digit())
                .unwrap_or(text.len()),
        );
        (
            stem,
            rest.bytes().take_while(u8::is_ascii_digit).count(),
            rest,
        )
    }
    match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(x), Ok(y)) => x.total_cmp(&y).then_with(|| a.cmp(b)),
        (Ok(_), Err(_)) => Ordering::Less,
        (Err(_), Ok(_)) => Ordering::Greater,
        (Err(_), Err(_)) => stem_and_number(a).cmp(&stem_and_number(b)),
    }
}

/// The columns needed to tell these trials apart: keys first, then parameters.
///
/// A parameter counts only if it varies within one engine, and the device only if it varies within
/// one engine and machine.
pub fn varying<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Vec<String> {
    let mut first: HashMap<(&str, &str), &Trial> = HashMap::new();
    let mut parameters = IndexSet::new();
    let mut varies = IndexSet::new();
    for trial in trials {
        let overall = *first.entry(("", "")).or_insert(trial);
        let of_engine = *first.entry((&trial.engine, "")).or_insert(trial);
        let on_machine = *first
            .entry((&trial.engine, &trial.machine))
            .or_insert(trial);
        for key in KEY_COLUMNS {
            let other = if key == "device" { on_machine } else { overall };
            if trial.get(key) != other.get(key) {
                varies.insert(key);
            }
        }
        for name in of_engine.parameters.keys().chain(trial.parameters.keys()) {
            parameters.insert(name.as_str());
            if trial.parameters.get(name) != of_engine.parameters.get(name) {
                varies.insert(name);
            }
        }
    }
    let columns = KEY_COLUMNS.into_iter().chain(parameters);
    columns
        .filter(|column| varies.contains(column))
        .map(String::from)
        .collect()
}
