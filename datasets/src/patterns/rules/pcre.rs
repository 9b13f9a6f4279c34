//! The values of `pcre` and of Snort 3's `regex`.

use memchr::{memchr_iter, memrchr};

/// The delimiter, and where the expression starts. Snort also takes `m` and any delimiter.
fn delimiter(value: &[u8]) -> Option<(u8, usize)> {
    match *value {
        [b'm', delimiter, ..] if !delimiter.is_ascii_alphanumeric() => Some((delimiter, 2)),
        [delimiter, ..] if !delimiter.is_ascii_alphanumeric() => Some((delimiter, 1)),
        _ => None,
    }
}

/// The body and the flags, less the names that Suricata gives to captures, as in `/(.)/i, flow:id`.
fn parts(value: &[u8]) -> Option<(&[u8], &[u8])> {
    let (delimiter, start) = delimiter(value)?;
    let rest = &value[start..];
    // A capture's name may hold the delimiter too.
    let ends = std::iter::successors(memrchr(delimiter, rest), |&end| {
        memrchr(delimiter, &rest[..end])
    });
    let fitting = ends.take(16).filter_map(|end| {
        let tail = &rest[end + 1..];
        let (flags, names) = tail.split_at(
            tail.iter()
                .take_while(|byte| byte.is_ascii_alphabetic())
                .count(),
        );
        let names = names.trim_ascii();
        let first = names.strip_prefix(b",").unwrap_or(names).trim_ascii_start();
        let is_capture = ["flow:", "pkt:", "alert:"]
            .iter()
            .any(|scope| first.starts_with(scope.as_bytes()));
        (names.is_empty() || is_capture).then_some((&rest[..end], flags))
    });
    fitting.last()
}

/// The quote that closes a value. Published rules have bare quotes inside theirs, so it is the one
/// after the flags. But the search never goes past a quote that plainly ends an option.
pub(super) fn closing_quote(value: &[u8]) -> Option<usize> {
    let is_escaped = |at: usize| {
        value[..at]
            .iter()
            .rev()
            .take_while(|&&byte| byte == b'\\')
            .count()
            % 2
            == 1
    };
    let first = memchr_iter(b'"', value).find(|&at| !is_escaped(at));
    for at in memchr_iter(b'"', value).take(256) {
        let (may_end, must_end) = match value[at + 1..].trim_ascii_start() {
            [] => (true, false),
            [b';', next @ ..] => (true, starts_option(next.trim_ascii_start())),
            [b')', after @ ..] => (matches!(after.trim_ascii_start(), [] | [b'#', ..]), false),
            [b',', after @ ..] => (is_modifier(after.trim_ascii_start()), false),
            _ => continue,
        };
        let is_bare = delimiter(value).is_none() && Some(at) == first;
        if may_end && (is_bare || parts(&value[..at]).is_some()) {
            return Some(at);
        }
        if must_end && !is_escaped(at) {
            return first.filter(|&first| first == at);
        }
    }
    None
}

/// Or ends the rule.
fn starts_option(text: &[u8]) -> bool {
    let name = super::header::word(text);
    matches!(text, [] | [b')'])
        || name.len() > 2
            && matches!(
                text[name.len()..].trim_ascii_start(),
                [b':' | b';' | b')', ..]
            )
}

fn is_modifier(text: &[u8]) -> bool {
    let words = [
        "nocase",
        "dotall",
        "multiline",
        "relative",
        "fast_pattern",
        "flow:",
        "pkt:",
        "alert:",
    ];
    words.iter().any(|word| text.starts_with(word.as_bytes()))
}

/// The letters after a value's last delimiter.
pub(super) fn flags(value: &[u8]) -> &[u8] {
    parts(value).map_or(&[], |(_, flags)| flags)
}

/// The value as `/body/flags`. `modifiers` follow its closing quote.
pub(super) fn expression(value: &[u8], modifiers: &[u8], ignores_case: bool) -> Vec<u8> {
    let (body, flags) = parts(value).unwrap_or((value, b""));
    let mut text = [b"/", body, b"/", flags].concat();
    text.extend(ignores_case.then_some(b'i'));
    for modifier in modifiers.split(|&byte| byte == b',') {
        match modifier.trim_ascii() {
            b"nocase" => text.push(b'i'),
            b"dotall" => text.push(b's'),
            b"multiline" => text.push(b'm'),
            _ => {}
        }
    }
    text
}
