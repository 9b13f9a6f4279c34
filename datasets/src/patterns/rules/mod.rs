//! Snort 2, Snort 3 and Suricata rules, read by one grammar that covers all three.
//!
//! Lines go to a [`Parser`], which cuts them into a header and options; a [`Rule`] gives those
//! their meaning.

mod content;
mod header;
mod options;
mod parser;
mod pcre;
mod rule;

pub(super) use header::{holds_rules, is_commented};
use parser::{Outcome, Parser};
use rule::Rule;

use super::collector::{Collector, Disposition};
use super::expressions;
use crate::input::lines::Lines;
use crate::{Error, Select};

pub(super) fn read(lines: &mut Lines, collector: &mut Collector) -> Result<(), Error> {
    let place = lines.place();
    // Commented-out rules are a second text, interleaved with the first.
    let mut enabled = Parser::default();
    let mut disabled = Parser::default();
    let mut begin_line = None;
    while let Some((number, line)) = lines.next()? {
        let line = line.trim_ascii();
        if begin_line.is_some() || line.eq_ignore_ascii_case(b"#begin") {
            let has_ended = line.eq_ignore_ascii_case(b"#end");
            begin_line = begin_line.or(Some(number)).filter(|_| !has_ended);
        } else if let Some(comment) = header::comment(line).filter(|_| !enabled.wants(line)) {
            if disabled.is_open() || header::starts_disabled_rule(comment) {
                disabled.feed(number, comment);
            }
        } else if disabled.is_continued() && !header::starts_rule(line) {
            disabled.feed(number, line);
        } else {
            disabled.finish();
            enabled.feed(number, line);
        }
        account(&mut disabled, true, place, collector)?;
        account(&mut enabled, false, place, collector)?;
    }
    disabled.finish();
    enabled.finish();
    account(&mut disabled, true, place, collector)?;
    account(&mut enabled, false, place, collector)?;
    begin_line.map_or(Ok(()), |line| {
        let problem = "#begin comments out the rest of the file; close it with #end";
        malformed(format_args!("{place}:{line}"), problem, collector)
    })
}

fn account(
    parser: &mut Parser,
    is_disabled: bool,
    place: &str,
    collector: &mut Collector,
) -> Result<(), Error> {
    for (line, outcome) in parser.outcomes() {
        let at = format_args!("{place}:{line}");
        match outcome {
            Outcome::Include | Outcome::Stray if is_disabled => {}
            _ if is_disabled && !collector.spec.disabled => collector.counts.rules_disabled += 1,
            Outcome::Rule(rule) => add_rule(&rule, at, collector)?,
            Outcome::Malformed(problem) => malformed(at, problem, collector)?,
            Outcome::Stray => {
                let problem =
                    "this is not a rule; start it with an action such as alert, or with #";
                malformed(at, problem, collector)?;
            }
            Outcome::Include => {
                let text = "include is not followed; give the folder that holds the rule files";
                collector.warnings.push(at, text);
            }
        }
    }
    Ok(())
}

fn malformed(at: std::fmt::Arguments, problem: &str, to: &mut Collector) -> Result<(), Error> {
    if to.spec.strict {
        return Err(Error::input(at, problem));
    }
    to.counts.rules_malformed += 1;
    to.warnings
        .push(at, format_args!("rule skipped: {problem}"));
    Ok(())
}

fn add_rule(rule: &Rule, at: std::fmt::Arguments, to: &mut Collector) -> Result<(), Error> {
    to.counts.rules += 1;
    if to.spec.http_only && !rule.is_http() {
        to.counts.rules_not_http += 1;
        return Ok(());
    }
    let mut best = None;
    for (bytes, nocase) in rule.patterns(to.spec.select.unwrap_or_default()) {
        best = best.max(Some(to.add(bytes, nocase, at)?));
    }
    if to.spec.select == Some(Select::Pcre) {
        for expression in rule.expressions() {
            best = best.max(Some(expressions::add(expression, at, to)?));
        }
    }
    *match best {
        Some(Disposition::Unusable) => &mut to.counts.rules_left_out,
        Some(Disposition::Kept) => &mut to.counts.rules_kept,
        Some(Disposition::Merged) => &mut to.counts.rules_merged,
        Some(Disposition::OutsideLengths) => &mut to.counts.rules_outside_lengths,
        None => &mut to.counts.rules_without_content,
    } += 1;
    Ok(())
}
