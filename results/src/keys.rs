//! The names of things, and the columns that tell trials apart.

use std::cmp::Ordering;
use std::collections::HashMap;

use indexmap::IndexSet;
use wattmatch_core::{Rate, words};

use crate::{Coverage, Phase, Role, Status, Summary, Trial};

/// The columns, other than parameters, that say what a trial is and where it ran.
pub const KEY_COLUMNS: [&str; 7] = [
    "machine", "job", "patterns", "traffic", "view", "device", "engine",
];

/// The columns of a scenario: what trials must share to be ranked against each other.
pub const SCENARIO_COLUMNS: [&str; 5] = ["machine", "job", "patterns", "traffic", "view"];

/// For each [`Role`], the column that has its data set's size as a number.
pub const SIZE_COLUMNS: [&str; 2] = ["pattern_count", "packet_bytes"];

/// The parameters that paced trials must share too.
pub const LOAD_COLUMNS: [&str; 2] = [Rate::PARAMETER, Rate::ARRIVALS];

words!(Status, "status": Ok "ok", Wrong "wrong", Unsupported "unsupported", Timeout "timeout", Crashed "crashed");
words!(Role, "role": Patterns "patterns", Traffic "traffic");
words!(Coverage, "coverage": Full "full", Partial "partial", None "none");
words!(Phase, "phase": Setup "setup", ReadPatterns "read-patterns", Compile "compile", Load "load", WarmUp "warm-up", StartUp "start-up", Match "match", Teardown "teardown");

/// The same text, but an empty one gets a real address. Rust gives it a dangling one, and glibc's
/// `memcmp` for AVX-512 then takes a microcode assist, which was a fifth of a large report's time.
fn addressed(text: &str) -> &str {
    if text.is_empty() { &" "[..0] } else { text }
}

impl Trial {
    /// The value of a key column or parameter; empty if the trial has none.
    pub fn get(&self, column: &str) -> &str {
        addressed(match column {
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
            // A trial has few parameters, and hashing the name takes longer than a search.
            _ => match self.parameters.iter().find(|(name, _)| *name == column) {
                Some((_, value)) => value,
                None => SIZE_COLUMNS
                    .iter()
                    .position(|size| *size == column)
                    .map_or("", |at| &self.sizes[at]),
            },
        })
    }

    /// The values of some columns in a few words, as in `mine, threads=2`.
    pub fn describe(&self, columns: &[impl AsRef<str>]) -> String {
        let words = columns
            .iter()
            .map(AsRef::as_ref)
            .filter(|column| !self.get(column).is_empty())
            .map(|column| match KEY_COLUMNS.contains(&column) {
                true => self.get(column).into(),
                false => format!("{column}={}", self.get(column)),
            });
        words.collect::<Vec<_>>().join(", ")
    }

    /// Every parameter, in the words of [`Self::describe`].
    pub fn configuration(&self) -> String {
        self.describe(&Vec::from_iter(self.parameters.keys()))
    }

    /// The engine, and in brackets the values of some columns if it has any.
    pub fn title(&self, columns: &[String]) -> String {
        match self.describe(columns) {
            rest if rest.is_empty() => self.engine.clone(),
            rest => format!("{} ({rest})", self.engine),
        }
    }

    /// The values of [`SCENARIO_COLUMNS`], and of [`LOAD_COLUMNS`] if it is paced.
    pub fn scenario(&self) -> [&str; 7] {
        let [rate, arrivals] =
            LOAD_COLUMNS.map(|column| if self.paced { self.get(column) } else { "" });
        [
            &self.machine,
            &self.job,
            &self.patterns,
            &self.traffic,
            &self.view,
            rate,
            arrivals,
        ]
        .map(addressed)
    }

    /// Whether its rate is a share of its own speed, so that no other trial has the same load.
    pub fn has_own_rate(&self) -> bool {
        self.paced && matches!(self.get(Rate::PARAMETER).parse(), Ok(Rate::Percent(_)))
    }

    /// The order of rows in tables: by scenario and engine, then by parameters.
    pub fn order(&self, other: &Self) -> Ordering {
        let keys = self.scenario().into_iter().zip(other.scenario());
        let keys = keys.chain([(self.engine.as_str(), other.engine.as_str())]);
        let parameters = self.parameters.values().zip(other.parameters.values());
        let mut pairs = keys.chain(parameters.map(|(a, b)| (a.as_str(), b.as_str())));
        let by_name = self.parameters.keys().cmp(other.parameters.keys());
        match pairs.find(|(a, b)| a != b) {
            Some((a, b))
                if by_name.is_eq()
                    || self.scenario() != other.scenario()
                    || self.engine != other.engine =>
            {
                value_order(a, b)
            }
            _ => by_name.then_with(|| self.device.cmp(&other.device)),
        }
    }

    /// Everything that defines the trial, as one key.
    pub(crate) fn identity(&self) -> String {
        let keys = KEY_COLUMNS.map(|key| self.get(key));
        format!("{keys:?}{:?}", self.parameters)
    }

    pub(crate) fn same_setup(&self, other: &Self) -> bool {
        let is_same = |key| self.get(key) == other.get(key);
        KEY_COLUMNS.into_iter().all(is_same) && self.parameters == other.parameters
    }
}

/// What precedes the first number of a name, and that number's size, with its commas and prefix.
fn stem_and_size(name: &str) -> (&str, f64) {
    let first_digit = name.find(|c: char| c.is_ascii_digit());
    let (stem, rest) = name.split_at(first_digit.unwrap_or(name.len()));
    let unit = rest.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | ','));
    let digits = rest[..rest.len() - unit.len()].replace(',', "");
    let mut words = unit.trim_start().split(|c: char| !c.is_alphabetic());
    let prefix = words.next().unwrap_or_default();
    let factor = match prefix
        .trim_end_matches("bit")
        .trim_end_matches("pps")
        .trim_end_matches(['B', 'i'])
    {
        "k" | "K" => 1e3,
        "M" => 1e6,
        "G" => 1e9,
        "T" => 1e12,
        _ => 1.0,
    };
    // Of a version or an address, only the first part is a size.
    let whole = digits.split('.').next().unwrap_or_default();
    let number: f64 = digits.parse().or_else(|_| whole.parse()).unwrap_or(-1.0);
    (stem, number * factor)
}

/// Orders the values of a column: numbers by size, then names, with `set-2` before `set-10` and
/// `16MB` before `1GB`.
pub fn value_order(a: &str, b: &str) -> Ordering {
    match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(x), Ok(y)) => x.total_cmp(&y).then_with(|| a.cmp(b)),
        (Ok(_), Err(_)) => Ordering::Less,
        (Err(_), Ok(_)) => Ordering::Greater,
        (Err(_), Err(_)) => {
            let ((stem_a, x), (stem_b, y)) = (stem_and_size(a), stem_and_size(b));
            stem_a
                .cmp(stem_b)
                .then(x.total_cmp(&y))
                .then_with(|| a.cmp(b))
        }
    }
}

/// Whether these trials differ in a column.
pub fn differ(rows: &[&Summary], column: &str) -> bool {
    rows.iter()
        .any(|s| s.trial.get(column) != rows[0].trial.get(column))
}

/// The values that these trials have in a column, each once.
pub fn distinct<'a>(rows: &[&'a Summary], column: &str) -> IndexSet<&'a str> {
    let values = rows.iter().map(|s| s.trial.get(column));
    values.filter(|value| !value.is_empty()).collect()
}

/// The columns needed to tell these trials apart: keys first, then parameters.
///
/// A parameter counts only if it varies within one engine, and the device only if it varies within
/// one engine and machine.
pub fn varying<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Vec<String> {
    let mut trials = trials.into_iter().peekable();
    let Some(&overall) = trials.peek() else {
        return Vec::new();
    };
    let (mut of_engines, mut on_machines) = (HashMap::new(), HashMap::new());
    let (mut parameters, mut varies) = (IndexSet::new(), Vec::new());
    for trial in trials {
        let of_engine: &Trial = of_engines.entry(&trial.engine).or_insert_with(|| {
            parameters.extend(trial.parameters.keys().map(String::as_str));
            trial
        });
        let on_machine: &Trial = on_machines
            .entry((&trial.engine, &trial.machine))
            .or_insert(trial);
        let keys = KEY_COLUMNS.map(|key| (key, if key == "device" { on_machine } else { overall }));
        let own = trial.parameters.keys().map(String::as_str);
        let has_other_names = !trial.parameters.keys().eq(of_engine.parameters.keys());
        if has_other_names {
            parameters.extend(own.clone());
        }
        let theirs = of_engine.parameters.keys().filter(|_| has_other_names);
        let names = own
            .chain(theirs.map(String::as_str))
            .map(|name| (name, of_engine));
        for (column, other) in keys.into_iter().chain(names) {
            if !varies.contains(&column) && trial.get(column) != other.get(column) {
                varies.push(column);
            }
        }
    }
    let columns = KEY_COLUMNS.into_iter().chain(parameters);
    columns
        .filter(|column| varies.contains(column))
        .map(String::from)
        .collect()
}
