//! Loads pattern lists and rules.

mod collector;
mod expressions;
mod hex;
mod kind;
mod list;
mod lookalike;
mod network;
mod rules;

use std::io::{self, Read};

use collector::Collector;
pub use collector::{LoadedPatterns, PatternCounts};
use kind::Kind;
pub use network::Network;

use crate::input::{Member, Members, lines::Lines};
use crate::{Error, PatternFormat, PatternSpec, limits, synthetic};

pub(crate) fn load(spec: &PatternSpec) -> Result<LoadedPatterns, Error> {
    network::check_arguments(spec)?;
    let mut collector = Collector::new(spec)?;
    if spec.is_synthetic() {
        if let Some(loaded) = network::benchmark(spec)? {
            return Ok(loaded);
        }
        for (bytes, nocase) in synthetic::rules(&spec.source)? {
            collector.add_listed(&bytes, nocase, &spec.source)?;
        }
        return collector.finish();
    }
    let members = Members::of(&spec.source)?;
    let mut neighbours = Neighbours {
        members: members.again(),
        has_rules: None,
    };
    let mut budget = limits::PATTERN_TEXT_BYTES;
    let (mut automaton, mut files) = (None, 0);
    for member in members {
        let member = member?;
        let is_alone = member.place == spec.source;
        let Member {
            place,
            in_archive,
            mut stream,
            ..
        } = if member.in_archive {
            member
        } else {
            member.readable()?
        };
        let mut bytes = Budgeted {
            stream: &mut stream,
            budget: &mut budget,
        };
        let mut lines = Lines::new(&place, &mut bytes);
        let format = match (Kind::of(&mut lines)?, spec.format) {
            // Publishers ship licences, maps and settings beside their rules as a matter of course.
            (Kind::Notice, _) if !is_alone => None,
            (Kind::Unknown, None | Some(PatternFormat::Rules))
                if !is_alone && neighbours.have_rules(&spec.source)? =>
            {
                if !in_archive {
                    let text = "left out, as it holds no rules; if it is a pattern list, name it *.patterns";
                    collector.warnings.push(&place, text);
                }
                None
            }
            (_, Some(format)) => Some(format),
            (kind, None) => Some(
                kind.format(lines.head()?)
                    .map_err(|problem| Error::input(&place, problem))?,
            ),
        };
        files += u32::from(format.is_some());
        match format {
            None => collector.ignore_file(&place),
            Some(PatternFormat::Words) => list::read_words(&mut lines, &mut collector)?,
            Some(PatternFormat::List) => list::read(&mut lines, &mut collector)?,
            Some(PatternFormat::Rules) => rules::read(&mut lines, &mut collector)?,
            Some(PatternFormat::Regex) => expressions::read(&mut lines, &mut collector)?,
            Some(PatternFormat::Anml) => automaton = Some(network::read_anml(spec, lines)?),
            Some(PatternFormat::Rapid) => automaton = Some(network::read_rapid(spec, lines)?),
        }
        if automaton.is_some() && files > 1 {
            let problem =
                "an automaton is a set by itself; unpack it if need be, and name the file";
            return Err(Error::input(&spec.source, problem));
        }
    }
    automaton.map_or_else(|| collector.finish(), Ok)
}

/// The files of a source. Any text is a valid pattern list, so they decide what one of them is.
struct Neighbours {
    members: Members,
    has_rules: Option<bool>,
}

impl Neighbours {
    fn have_rules(&mut self, source: &str) -> Result<bool, Error> {
        if let Some(answer) = self.has_rules {
            return Ok(answer);
        }
        if self.members.is_pipe() {
            return Err(Error::input(
                source,
                "an archive cannot be read from a pipe; save it as a file",
            ));
        }
        for member in self.members.again() {
            let mut member = member?;
            if matches!(
                Kind::of(&mut Lines::new(&member.place, &mut member.stream))?,
                Kind::Rules | Kind::NamedRules
            ) {
                return Ok(*self.has_rules.insert(true));
            }
        }
        Ok(*self.has_rules.insert(false))
    }
}

struct Budgeted<'a, R> {
    stream: R,
    budget: &'a mut u64,
}

impl<R: Read> Read for Budgeted<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(into)?;
        *self.budget = self.budget.checked_sub(count as u64).ok_or_else(|| {
            let limit = limits::PATTERN_TEXT_BYTES / 1_000_000;
            let problem = format!("patterns and rules may unpack to {limit} MB at most; use fewer");
            io::Error::new(io::ErrorKind::FileTooLarge, problem)
        })?;
        Ok(count)
    }
}
