//! Loads pattern lists and rules.

mod collector;
mod expressions;
mod hex;
mod list;
mod network;
mod rules;

use std::ops::ControlFlow;
use std::path::PathBuf;

use collector::Collector;
pub use collector::{LoadedPatterns, PatternCounts};
pub use network::Network;

use crate::input::archive::{self, Member};
use crate::input::{self, lines::Lines};
use crate::{Error, PatternSpec, limits, synthetic};

pub(crate) fn load(spec: &PatternSpec) -> Result<LoadedPatterns, Error> {
    if let Some(loaded) = network::load(spec)? {
        return Ok(loaded);
    }
    let mut collector = Collector::new(spec)?;
    if spec.is_synthetic() {
        for (bytes, nocase) in synthetic::rules(&spec.source)? {
            collector.add_listed(&bytes, nocase, &spec.source)?;
        }
        return collector.finish();
    }
    let files = input::files(&spec.source)?;
    let in_folder = files[0].as_os_str() != spec.source.as_str();
    let mut has_rules = None;
    let mut budget = limits::PATTERN_TEXT_BYTES;
    for file in &files {
        let _ = archive::visit(file, &mut budget, &mut |member: Member| {
            let mut lines = Lines::new(&member.place, member.bytes);
            let is_alone = !in_folder && !member.in_archive;
            match Kind::of(&mut lines)? {
                Kind::Rules => rules::read(&mut lines, &mut collector)?,
                Kind::Expressions => expressions::read(&mut lines, &mut collector)?,
                Kind::Network => {
                    let problem =
                        "an automaton is a set by itself; unpack it if need be, and name the file";
                    return Err(Error::input(&member.place, problem));
                }
                Kind::List => list::read(&mut lines, &mut collector)?,
                _ if is_alone => list::read(&mut lines, &mut collector)?,
                Kind::Unknown if !any_rules(&files, &mut has_rules)? => {
                    list::read(&mut lines, &mut collector)?;
                }
                // Publishers ship licences, maps and settings in their archives as a matter of course.
                kind => {
                    let deserves_warning = kind == Kind::Unknown && !member.in_archive;
                    collector.ignore_file(&member.place, deserves_warning);
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
    }
    collector.finish()
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Rules,
    List,
    Expressions,
    Network,
    /// A licence or the like.
    Notice,
    /// Any text is a valid pattern list, so its neighbours decide.
    Unknown,
}

impl Kind {
    fn of(lines: &mut Lines) -> Result<Self, Error> {
        let name = lines.place().rsplit(['/', '\\']).next().unwrap_or_default();
        let name = name.to_ascii_lowercase();
        let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
        let stem = name.trim_end_matches(".txt").trim_end_matches(".md");
        let is_notice = ["readme", "license", "licence", "copying", "authors"]
            .iter()
            .any(|word| stem.ends_with(word));
        let head = lines.head()?;
        // The name settles only what content cannot: a rule file may be all comments.
        Ok(if is_notice {
            Self::Notice
        } else if stem.ends_with(".anml") || stem.ends_with(".ap") {
            Self::Network
        } else if stem.ends_with(".regex") {
            Self::Expressions
        } else if rules::holds_rules(head) || name.ends_with(".rules") && rules::is_commented(head)
        {
            Self::Rules
        } else if name.ends_with(".patterns") {
            Self::List
        } else {
            Self::Unknown
        })
    }
}

fn any_rules(files: &[PathBuf], known: &mut Option<bool>) -> Result<bool, Error> {
    if let Some(answer) = *known {
        return Ok(answer);
    }
    let mut budget = limits::PATTERN_TEXT_BYTES;
    for file in files {
        if !file.is_file() {
            let problem = "an archive cannot be read from a pipe; save it as a file";
            return Err(Error::input(file.display(), problem));
        }
        let search = archive::visit(file, &mut budget, &mut |member: Member| {
            let mut lines = Lines::new(&member.place, member.bytes);
            match Kind::of(&mut lines)? {
                Kind::Rules => Ok(ControlFlow::Break(())),
                _ => Ok(ControlFlow::Continue(())),
            }
        })?;
        if search.is_break() {
            return Ok(*known.insert(true));
        }
    }
    Ok(*known.insert(false))
}
