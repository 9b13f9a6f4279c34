//! Regular expressions from `.regex` files and from the `pcre` options of rules.

use std::fmt::Display;

use super::collector::{Collector, Disposition};
use crate::error::printable;
use crate::input::lines::Lines;
use crate::{Error, Expression, PatternSet};

pub(super) fn read(lines: &mut Lines, collector: &mut Collector) -> Result<(), Error> {
    let place = lines.place();
    while let Some((number, line)) = lines.next()? {
        if !line.trim_ascii().is_empty() {
            add(line, format_args!("{place}:{number}"), collector)?;
        }
    }
    Ok(())
}

/// Adds one that is written bare or as `/body/flags`.
pub(super) fn add(line: &[u8], at: impl Display, to: &mut Collector) -> Result<Disposition, Error> {
    let id = to.expressions.count();
    if id == PatternSet::MAX_PATTERNS {
        let problem = "a set may have 2,000,000 expressions at most; split it";
        return Err(Error::input(at, problem));
    }
    to.counts.patterns_read += 1;
    let (body, flags) = delimited(line.trim_ascii()).unwrap_or_else(|| {
        if line.starts_with(b"/") || line.trim_ascii() != line {
            let text = "this is taken as a bare expression, with its slashes and spaces; \
                        write /EXPRESSION/FLAGS to be sure";
            to.warnings.push(&at, text);
        }
        (line, b"")
    });
    let kept = &mut to.expressions.kept;
    let outcome = match to.expressions.judged.get(line) {
        _ if line.starts_with(b"\"/") => Err("it starts with a stray quote".into()),
        Some(known) => known.clone().map(|place| kept[place].with_id(id as u32)),
        None => Expression::new(id as u32, body, flags),
    };
    let verdict = outcome.as_ref().map(|_| kept.len()).map_err(String::clone);
    to.expressions.judged.insert(line.into(), verdict);
    match outcome {
        Ok(expression) => kept.push(expression),
        Err(reason) if to.spec.strict => return Err(Error::input(at, reason)),
        Err(reason) => {
            let warning = format_args!("expression {id} is left out: {reason}");
            to.warnings.push(&at, warning);
            let entry = printable(format_args!("{at}: expression {id}: {reason}"));
            to.expressions.left_out.push(entry);
            to.counts.patterns_left_out += 1;
            return Ok(Disposition::Unusable);
        }
    }
    Ok(Disposition::Kept)
}

fn delimited(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let rest = text.strip_prefix(b"/")?;
    let (body, flags) = rest.split_at(memchr::memrchr(b'/', rest)?);
    let is_valid = flags[1..].iter().all(|&flag| Expression::is_flag(flag));
    is_valid.then_some((body, &flags[1..]))
}

/// A `pcre` option's value as `/body/flags`; Snort also takes `m` and any delimiter.
pub(super) fn from_option(value: &[u8]) -> Vec<u8> {
    match value {
        [b'm', delimiter, rest @ ..] => match memchr::memrchr(*delimiter, rest) {
            Some(end) => [b"/", &rest[..end], b"/", &rest[end + 1..]].concat(),
            None => value.into(),
        },
        _ => value.into(),
    }
}
