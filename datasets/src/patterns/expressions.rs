//! Regular expressions from `.regex` files and from the `pcre` options of rules.

use std::fmt::Display;

use super::collector::{Collector, Disposition};
use crate::error::printable;
use crate::input::lines::Lines;
use crate::{Error, Expression, PatternSet};

/// The NFAs of a set's expressions together.
const SET_NFA_BYTES: usize = 1_000_000_000;

pub(super) fn read(lines: &mut Lines, collector: &mut Collector) -> Result<(), Error> {
    let place = lines.place();
    let mut has_single_match = false;
    while let Some((number, text)) = lines.next()? {
        if matches!(text.trim_ascii(), [] | [b'#', ..]) {
            continue;
        }
        let at = format_args!("{place}:{number}");
        let is_single = |line: Line| line.id.is_some() && line.flags.contains(&b'H');
        if Line::delimited(text.trim_ascii()).is_some_and(is_single)
            && !std::mem::replace(&mut has_single_match, true)
        {
            collector.warnings.push(
                at,
                "the flag H is ignored, as every match is delivered and checked",
            );
        }
        add(text, at, collector)?;
    }
    Ok(())
}

/// `/body/flags`, or Hyperscan's `ID:/body/flags{parameters}`.
pub(super) struct Line<'a> {
    pub id: Option<&'a [u8]>,
    pub body: &'a [u8],
    pub flags: &'a [u8],
    has_parameters: bool,
}

impl<'a> Line<'a> {
    pub fn delimited(text: &'a [u8]) -> Option<Self> {
        let (digits, rest) =
            text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let id = Some(digits).filter(|digits| !digits.is_empty());
        let rest = if id.is_some() {
            rest.strip_prefix(b":")?.trim_ascii_start()
        } else {
            rest
        };
        let rest = rest.strip_prefix(b"/")?;
        let (body, tail) = rest.split_at(memchr::memrchr(b'/', rest)?);
        let flags = tail[1..].split(|&byte| byte == b'{').next()?;
        let has_parameters = flags.len() < tail.len() - 1;
        let is_valid =
            id.is_some() || !has_parameters && flags.iter().all(|&flag| Expression::is_flag(flag));
        is_valid.then_some(Self {
            id,
            body,
            flags,
            has_parameters,
        })
    }

    /// Hyperscan gives some of Snort's letters another meaning, and an id tells its files.
    fn pcre_flags(&self) -> Result<Vec<u8>, String> {
        if self.id.is_none() {
            return Ok(self.flags.into());
        }
        if self.has_parameters {
            return Err("it has extended parameters, which only Hyperscan knows".into());
        }
        let mut flags = Vec::new();
        for &flag in self.flags {
            match flag {
                b'i' | b'm' | b's' | b'x' => flags.push(flag),
                // These change how matches are found or reported, and not what matches.
                b'H' | b'L' | b'O' | b'P' | b'V' => {}
                b'8' | b'W' => return Err("it asks for UTF-8, and expressions match bytes".into()),
                b'C' | b'Q' => return Err("it is a logical combination, or a part of one".into()),
                _ => {
                    return Err(format!(
                        "`{}` is not a flag of Hyperscan's",
                        flag.escape_ascii()
                    ));
                }
            }
        }
        Ok(flags)
    }
}

/// Adds one that is written bare or as a [`Line`].
pub(super) fn add(text: &[u8], at: impl Display, to: &mut Collector) -> Result<Disposition, Error> {
    let place = to.expressions.count();
    if place == PatternSet::MAX_PATTERNS || to.expressions.nfa_bytes > SET_NFA_BYTES {
        let problem = "a set may have 2,000,000 expressions and 1 GB of NFAs at most; split it";
        return Err(Error::input(at, problem));
    }
    to.counts.patterns_read += 1;
    let line = Line::delimited(text.trim_ascii()).unwrap_or_else(|| {
        if text.starts_with(b"/") || text.trim_ascii() != text {
            let text = "this is taken as a bare expression, with its slashes and spaces; \
                        write /EXPRESSION/FLAGS to be sure";
            to.warnings.push(&at, text);
        }
        Line {
            id: None,
            body: text,
            flags: b"",
            has_parameters: false,
        }
    });
    let id = match line.id {
        Some(digits) => String::from_utf8_lossy(digits)
            .parse()
            .ok()
            .filter(|id| *id <= Expression::MAX_ID)
            .ok_or_else(|| {
                Error::input(
                    &at,
                    format_args!(
                        "an id may be {} at most; renumber the file",
                        Expression::MAX_ID
                    ),
                )
            })?,
        None => place as u32,
    };
    if !to.expressions.ids.insert(id) {
        let problem =
            format!("the id {id} is used twice; give every expression of the set its own, or none");
        return Err(Error::input(at, problem));
    }
    match judge(&line, id, to) {
        Ok(expression) => {
            to.expressions.nfa_bytes += expression.nfa_bytes();
            to.expressions.kept.push(expression);
            Ok(Disposition::Kept)
        }
        Err(reason) if to.spec.strict => Err(Error::input(at, reason)),
        Err(reason) => {
            to.warnings
                .push(&at, format_args!("expression {id} is left out: {reason}"));
            let entry = printable(format_args!("{at}: expression {id}: {reason}"));
            to.expressions.left_out.push(entry);
            to.counts.patterns_left_out += 1;
            Ok(Disposition::Unusable)
        }
    }
}

fn judge(line: &Line, id: u32, to: &mut Collector) -> Result<Expression, String> {
    if line.body.starts_with(b"\"/") {
        return Err("it starts with a stray quote".into());
    }
    let key = [line.body.into(), line.pcre_flags()?];
    let kept = &to.expressions.kept;
    if let Some(known) = to.expressions.judged.get(&key) {
        return known.clone().map(|place| kept[place].with_id(id));
    }
    let mut outcome = Expression::new(id, &key[0], &key[1]);
    if to.spec.common_subset {
        outcome = outcome.and_then(|expression| expression.dfa().map(|_| expression));
    }
    let verdict = outcome.as_ref().map(|_| kept.len()).map_err(String::clone);
    to.expressions.judged.insert(key, verdict);
    outcome
}
