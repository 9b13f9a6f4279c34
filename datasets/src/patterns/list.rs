//! Pattern lists: one pattern a line, then optionally a tab and `nocase`.

use super::{Collector, hex};
use crate::Error;
use crate::input::lines::Lines;

pub(super) fn read(lines: &mut Lines, collector: &mut Collector) -> Result<(), Error> {
    let place = lines.place();
    let mut bytes = Vec::new();
    let mut warned = Vec::new();
    while let Some((number, line)) = lines.next()? {
        if line.trim_ascii().is_empty() {
            continue;
        }
        let at = format_args!("{place}:{number}");
        let (text, nocase) = split_flag(line);
        decode(text, &mut bytes).map_err(|problem| {
            Error::input(
                at,
                format_args!("{problem}, or give --pattern-format words"),
            )
        })?;
        if let Some(warning) = ambiguity(text)
            && !warned.contains(&warning)
        {
            warned.push(warning);
            collector.warnings.push(at, warning);
        }
        collector.add_listed(&bytes, nocase, at)?;
    }
    Ok(())
}

/// A line is a literal, byte for byte.
pub(super) fn read_words(lines: &mut Lines, collector: &mut Collector) -> Result<(), Error> {
    let place = lines.place();
    let mut has_warned = false;
    while let Some((number, line)) = lines.next()? {
        if line.trim_ascii().is_empty() {
            continue;
        }
        let at = format_args!("{place}:{number}");
        if line.trim_ascii() != line && !std::mem::replace(&mut has_warned, true) {
            collector
                .warnings
                .push(at, "a space at either end is part of the word");
        }
        collector.add_listed(line, false, at)?;
    }
    Ok(())
}

/// A spreadsheet ends a line with a tab where the second column is empty.
fn split_flag(mut line: &[u8]) -> (&[u8], bool) {
    let mut nocase = false;
    while let Some(tab) = memchr::memrchr(b'\t', line) {
        let column = line[tab + 1..].trim_ascii();
        if !nocase && column.eq_ignore_ascii_case(b"nocase") {
            nocase = true;
        } else if !column.is_empty() {
            break;
        }
        line = &line[..tab];
    }
    (line, nocase)
}

fn decode(mut text: &[u8], bytes: &mut Vec<u8>) -> Result<(), &'static str> {
    bytes.clear();
    while let Some(bar) = memchr::memchr(b'|', text) {
        bytes.extend_from_slice(&text[..bar]);
        text = hex::read_run(&text[bar + 1..], bytes)?;
    }
    bytes.extend_from_slice(text);
    Ok(())
}

/// A warning for a line that is taken as written, but that its author may have meant otherwise.
fn ambiguity(text: &[u8]) -> Option<&'static str> {
    if text.contains(&b'\t') {
        Some("a tab not followed by nocase is part of the pattern; write |09| if that is meant")
    } else if text.ends_with(b" nocase") {
        Some("nocase after a space is part of the pattern; put a tab before it to ignore case")
    } else if text.starts_with(b" ") || text.ends_with(b" ") {
        Some("a space at either end is part of the pattern; write |20| if that is meant")
    } else if str::from_utf8(text).is_err() {
        Some("the line is not UTF-8 and is taken byte for byte; write such bytes in hex")
    } else {
        None
    }
}
