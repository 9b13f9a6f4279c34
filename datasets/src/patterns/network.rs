//! Automata from `.anml` files, `.ap` programs and the built-in benchmarks.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};
use wattmatch_automata::{Automaton, anml, rapid};

use crate::input::lines::Lines;
use crate::synthetic::Benchmark;
use crate::{
    Error, LoadedPatterns, PatternFormat, PatternSet, PatternSpec, limits, read_text, synthetic,
};

/// An automaton, and where it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    /// The automaton, not merged.
    pub automaton: Arc<Automaton>,
    /// The lines of code of its RAPID program, if it has one.
    pub rapid_lines: Option<usize>,
    pub(crate) benchmark: Option<Benchmark>,
}

impl From<Automaton> for Network {
    fn from(automaton: Automaton) -> Self {
        Self {
            automaton: automaton.into(),
            rapid_lines: None,
            benchmark: None,
        }
    }
}

pub(super) fn check_arguments(spec: &PatternSpec) -> Result<(), Error> {
    if spec.arguments.is_some() && !is_program(spec) {
        return Err(Error::Setting(format!(
            "{} takes no arguments; those are for RAPID programs, named *.ap",
            spec.source
        )));
    }
    Ok(())
}

/// `None` if the generator makes no automaton.
pub(super) fn benchmark(spec: &PatternSpec) -> Result<Option<LoadedPatterns>, Error> {
    let compiled = |benchmark: Benchmark| {
        compile(
            spec,
            &spec.source,
            benchmark.program(),
            &benchmark.arguments(),
            Some(benchmark),
        )
    };
    synthetic::benchmark(&spec.source)?
        .map(compiled)
        .transpose()
}

pub(super) fn read_anml(spec: &PatternSpec, lines: Lines) -> Result<LoadedPatterns, Error> {
    let place = lines.place();
    let automaton = anml::read(lines.into_text()).map_err(|error| located(place, error))?;
    loaded(spec, automaton.into(), Vec::new())
}

pub(super) fn read_rapid(spec: &PatternSpec, lines: Lines) -> Result<LoadedPatterns, Error> {
    let place = lines.place();
    let mut text = String::new();
    let read = lines
        .into_text()
        .take(limits::TEXT_BYTES + 1)
        .read_to_string(&mut text);
    if read.map_err(|error| Error::io(place, &error))? as u64 > limits::TEXT_BYTES {
        return Err(Error::input(
            place,
            "a program may have 64 MB at most; check the path",
        ));
    }
    compile(spec, place, &text, &arguments(spec)?, None)
}

fn located(place: &str, error: wattmatch_automata::Error) -> Error {
    Error::input(
        format_args!("{place}:{}:{}", error.line, error.column),
        error.message,
    )
}

fn compile(
    spec: &PatternSpec,
    place: &str,
    text: &str,
    arguments: &Map<String, Value>,
    benchmark: Option<Benchmark>,
) -> Result<LoadedPatterns, Error> {
    let compiled = rapid::compile(text, arguments).map_err(|error| located(place, error))?;
    let warnings = compiled
        .debug
        .iter()
        .map(|line| format!("{place}:{line}"))
        .collect();
    let network = Network {
        rapid_lines: Some(compiled.lines),
        benchmark,
        ..compiled.automaton.into()
    };
    loaded(spec, network, warnings)
}

fn loaded(
    spec: &PatternSpec,
    network: Network,
    warnings: Vec<String>,
) -> Result<LoadedPatterns, Error> {
    if spec.max_count.is_some() {
        return Err(Error::Setting(format!(
            "{} is an automaton, which `max_count` cannot thin; leave it out",
            spec.source
        )));
    }
    let mut loaded = LoadedPatterns {
        set: PatternSet::of_network(network),
        warnings,
        ..LoadedPatterns::default()
    };
    loaded.counts.patterns_read = loaded.set.len() as u64;
    Ok(loaded)
}

fn is_program(spec: &PatternSpec) -> bool {
    spec.format.or_else(|| super::kind::named(&spec.source)) == Some(PatternFormat::Rapid)
        && !spec.is_synthetic()
}

impl PatternSpec {
    /// The file of a RAPID program's arguments: the one given, or else one beside it of its name.
    pub fn arguments_file(&self) -> Result<Option<PathBuf>, Error> {
        if self.arguments.is_some() || !is_program(self) {
            return Ok(self.arguments.as_ref().map(PathBuf::from));
        }
        let beside =
            ["toml", "json"].map(|extension| Path::new(&self.source).with_extension(extension));
        if beside.iter().all(|path| path.is_file()) {
            let problem = "both a .toml and a .json file lie beside it; name its arguments";
            return Err(Error::input(&self.source, problem));
        }
        Ok(beside.into_iter().find(|path| path.is_file()))
    }
}

fn arguments(spec: &PatternSpec) -> Result<Map<String, Value>, Error> {
    let Some(path) = &spec.arguments_file()? else {
        return Ok(Map::new());
    };
    let text = read_text(path)?;
    let extension = path.extension().unwrap_or_default();
    if extension.eq_ignore_ascii_case("json") {
        return serde_json::from_str(&text).map_err(|error| Error::input(path.display(), error));
    }
    toml::from_str(&text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = 1 + text[..offset].matches('\n').count();
        Error::input(format_args!("{}:{line}", path.display()), error.message())
    })
}
