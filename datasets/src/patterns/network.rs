//! Automata from `.anml` files, `.ap` programs and the built-in benchmarks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};
use wattmatch_automata::{Automaton, anml, rapid};

use crate::synthetic::Benchmark;
use crate::{Error, LoadedPatterns, PatternSet, PatternSpec, read_text, synthetic};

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

/// `None` if the source is no automaton.
pub(super) fn load(spec: &PatternSpec) -> Result<Option<LoadedPatterns>, Error> {
    let source = &spec.source;
    let name = source.to_ascii_lowercase();
    let name = name.trim_end_matches(".txt").trim_end_matches(".xml");
    let located = |error: wattmatch_automata::Error| {
        let place = format!("{source}:{}:{}", error.line, error.column);
        Error::input(place, error.message)
    };
    let mut warnings = Vec::new();
    let mut compile = |text: &str, arguments, benchmark| {
        let compiled = rapid::compile(text, &arguments).map_err(located)?;
        warnings.extend(compiled.debug.iter().map(|line| format!("{source}:{line}")));
        Ok(Network {
            rapid_lines: Some(compiled.lines),
            benchmark,
            ..compiled.automaton.into()
        })
    };
    let is_program = is_program(spec);
    if spec.arguments.is_some() && !is_program {
        return Err(Error::Setting(format!(
            "{source} takes no arguments; those are for RAPID programs, named *.ap"
        )));
    }
    let network: Network = if is_program {
        compile(&read_text(source)?, arguments(spec)?, None)?
    } else if let Some(benchmark) = synthetic::benchmark(source)? {
        compile(benchmark.program(), benchmark.arguments(), Some(benchmark))?
    } else if name.ends_with(".anml") {
        anml::read(&read_text(source)?).map_err(located)?.into()
    } else {
        return Ok(None);
    };
    if spec.max_count.is_some() {
        return Err(Error::Setting(format!(
            "{source} is an automaton, which `max_count` cannot thin; leave it out"
        )));
    }
    let mut loaded = LoadedPatterns {
        set: PatternSet::of_network(network),
        warnings,
        ..LoadedPatterns::default()
    };
    loaded.counts.patterns_read = loaded.set.len() as u64;
    Ok(Some(loaded))
}

fn is_program(spec: &PatternSpec) -> bool {
    let name = spec.source.to_ascii_lowercase();
    name.trim_end_matches(".txt").ends_with(".ap") && !spec.is_synthetic()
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
