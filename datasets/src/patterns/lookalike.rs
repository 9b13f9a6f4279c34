//! Files that would load as a list, as any text does, and are something else.

use memchr::memmem;

use super::expressions::Line;

const IF_A_LIST: &str = "if it is a list after all, give --pattern-format words or list";
/// How many lines are looked at.
const LINES: usize = 2000;

fn lines(head: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let lines = head
        .split(|byte| b"\r\n".contains(byte))
        .map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty()).take(LINES)
}

fn has(text: &[u8], part: &str) -> bool {
    memmem::find(text, part.as_bytes()).is_some()
}

/// Whether at least half of the lines that are no comment pass the test.
fn mostly(head: &[u8], test: impl Fn(&[u8]) -> bool) -> bool {
    let lines = lines(head).filter(|line| !line.starts_with(b"#"));
    let passing = lines.clone().filter(|line| test(line)).count();
    passing > 0 && 2 * passing >= lines.count()
}

/// What a failed download leaves in a file's place.
pub(super) fn stand_in(head: &[u8]) -> Option<String> {
    let head = head.trim_ascii_start();
    let start = head[..head.len().min(1024)].to_ascii_lowercase();
    let is_html = ["<!doctype html", "<html", "<head>"].iter().any(|tag| {
        start.starts_with(tag.as_bytes())
            || (start.starts_with(b"<!--") || start.starts_with(b"<?xml")) && has(&start, tag)
    });
    let is_status = [
        "404: not found",
        "404 not found",
        "not found",
        "403 forbidden",
        "forbidden",
        "400: invalid request",
    ]
    .iter()
    .any(|text| start.trim_ascii_end() == text.as_bytes());
    let cause = if head.starts_with(b"version https://git-lfs") {
        "this is a Git LFS pointer; fetch the file with `git lfs pull`"
    } else if is_html {
        "this is an HTML page, as a failed download leaves; get a fresh copy"
    } else if is_status {
        "this is a web server's error, as a failed download leaves; get a fresh copy"
    } else {
        return None;
    };
    Some(format!("{cause}; {IF_A_LIST}"))
}

/// Those, and the formats of other tools.
pub(super) fn foreign(head: &[u8]) -> Option<String> {
    if let Some(problem) = stand_in(head) {
        return Some(problem);
    }
    let start = head.trim_ascii_start();
    let is_json = matches!(start, [b'{' | b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'"', ..] | [b'{', b'"' | b'\r' | b'\n' | b' ', ..]))
        && has(start, "\":");
    let cause = if is_json && has(start, "\"nodes\"") {
        "this looks like MNRL, which is not read; convert it to ANML"
    } else if is_json {
        "this looks like JSON, which is not read"
    } else if start.starts_with(b"<") && has(start, "<automata-network") {
        "this looks like ANML; give --pattern-format anml"
    } else if start.starts_with(b"<?xml") && has(start, "</") {
        "this looks like XML, which is not read"
    } else if lines(head).any(starts_yara_rule) && has(head, "condition:") {
        "this looks like YARA rules, which are not read; list their strings"
    } else if start.starts_with(b"ClamAV-VDB:") || mostly(head, is_clamav) {
        "this looks like ClamAV signatures, which are not read"
    } else {
        return None;
    };
    Some(format!("{cause}; {IF_A_LIST}"))
}

fn starts_yara_rule(line: &[u8]) -> bool {
    let mut words = line
        .split(u8::is_ascii_whitespace)
        .filter(|word| !matches!(*word, b"" | b"private" | b"global"));
    words.next() == Some(b"rule")
        && words
            .next()
            .is_some_and(|name| name[0].is_ascii_alphabetic() || name[0] == b'_')
}

/// A signature by body (`.ndb`, `.db`), by hash (`.hdb`, `.hsb`, `.mdb`) or by logic (`.ldb`).
fn is_clamav(line: &[u8]) -> bool {
    let is_number =
        |field: &[u8]| field == b"*" || !field.is_empty() && field.iter().all(u8::is_ascii_digit);
    let is_hash = |field: &[u8]| {
        [32, 40, 64].contains(&field.len()) && field.iter().all(u8::is_ascii_hexdigit)
    };
    let is_body = |field: &[u8]| {
        field.len() >= 6
            && field
                .iter()
                .all(|byte| byte.is_ascii_hexdigit() || b"?*{}-()|[]!".contains(byte))
    };
    match Vec::from_iter(line.splitn(5, |&byte| byte == b':'))[..] {
        _ if has(line, ";Target:") || has(line, ";Engine:") => true,
        [_, target, _, body, ..] if is_number(target) && is_body(body) => true,
        [a, b, _, ..] => is_hash(a) && is_number(b) || is_number(a) && is_hash(b),
        [whole] => {
            matches!(Vec::from_iter(whole.splitn(2, |&byte| byte == b'='))[..], [name, body] if name.contains(&b'.') && body.len() >= 16 && is_body(body))
        }
        _ => false,
    }
}

/// Text that is meant for a matcher, but not as literals.
pub(super) fn no_list(head: &[u8]) -> Option<String> {
    let is_comment = |line: &[u8]| {
        matches!(
            line,
            [b'#', b' ' | b'\t', ..] | [b'#', b'#', b'#' | b' ', ..] | [b'/', b'/', b' ', ..]
        )
    };
    let is_heading = |line: &[u8]| {
        line.starts_with(b"#")
            && lines(head)
                .nth(1)
                .is_some_and(|next| !next.starts_with(b"#"))
    };
    let cause = if mostly(head, is_expression) {
        "this looks like regular expressions; give --pattern-format regex"
    } else if lines(head).any(is_comment) || lines(head).next().is_some_and(is_heading) {
        "it seems to have comments, which a list would take as patterns; delete them"
    } else {
        return None;
    };
    Some(format!("{cause}; {IF_A_LIST}"))
}

fn is_expression(line: &[u8]) -> bool {
    const SIGNS: [&str; 14] = [
        ".*", ".+", ".{", "]*", "]+", "]{", ")+", "[^", "(?", "\\d+", "\\s", "\\w", "[a-z", "[0-9",
    ];
    match Line::delimited(line) {
        // A path such as `/admin/` has slashes too.
        Some(line) => {
            line.id.is_some()
                || line.flags == b"i"
                || line.body.iter().any(|byte| b"\\[*+?(^${".contains(byte))
        }
        None => SIGNS.iter().any(|sign| has(line, sign)),
    }
}
