//! The part of a rule before its parenthesis, and telling rules from other text.

use memchr::{memchr, memmem};

const ACTIONS: [&str; 16] = [
    "alert",
    "accept",
    "drop",
    "pass",
    "log",
    "reject",
    "rejectsrc",
    "rejectdst",
    "rejectboth",
    "sdrop",
    "block",
    "rewrite",
    "react",
    "activate",
    "dynamic",
    "file_id",
];

/// Lines of a configuration that may stand among rules.
const DIRECTIVES: [&str; 14] = [
    "var",
    "ipvar",
    "portvar",
    "config",
    "preprocessor",
    "output",
    "threshold",
    "suppress",
    "event_filter",
    "rate_filter",
    "dynamicpreprocessor",
    "dynamicengine",
    "dynamicdetection",
    "attribute_table",
];

/// How far a commented or unknown line is searched for a header. Lists of addresses run long.
const LOOKAHEAD_BYTES: usize = 16 << 10;

/// Whether the header is about HTTP, or `None` if it is no header.
pub(super) fn parse(header: &[u8]) -> Option<bool> {
    let mut depth = 0i32;
    // Address and port lists may hold spaces.
    let fields = header.split(|&byte| {
        depth += i32::from(byte == b'[') - i32::from(byte == b']');
        depth == 0 && (byte.is_ascii_whitespace() || byte == b'\\')
    });
    let fields: Vec<_> = fields.filter(|field| !field.is_empty()).take(8).collect();
    let is_http = |protocol: &[u8]| protocol.to_ascii_lowercase().starts_with(b"http");
    match fields[..] {
        [action] if is_one_of(action, &ACTIONS) => Some(false),
        [action, service] if is_one_of(action, &ACTIONS) && word(service) == service => {
            Some(is_http(service))
        }
        // Any word will do as the action here, as Snort 2 lets users define their own.
        [
            action,
            protocol,
            from,
            from_ports,
            b"->" | b"<>" | b"=>",
            to,
            to_ports,
        ] if word(action) == action || is_scoped(action) => {
            let has_http_server = [from, to]
                .into_iter()
                .flat_map(items)
                .any(|item| item == b"$HTTP_SERVERS");
            let has_http_port = [from_ports, to_ports]
                .into_iter()
                .flat_map(items)
                .any(|item| item == b"$HTTP_PORTS" || item == b"80");
            Some(is_http(protocol) || has_http_server || has_http_port)
        }
        _ => None,
    }
}

/// Suricata's firewall gives actions a scope, and may list several: `accept:flow,pass:flow,alert`.
fn is_scoped(actions: &[u8]) -> bool {
    actions.split(|&byte| byte == b',').all(|action| {
        let (name, scope) = action.split_at(word(action).len());
        (is_one_of(name, &ACTIONS) || name == b"config")
            && matches!(scope, b"" | b":packet" | b":flow" | b":hook" | b":tx")
    })
}

/// The members of a list such as `[80, 8080]`, unless the whole of it is negated.
fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    let list = if list.starts_with(b"!") { &[] } else { list };
    list.split(|byte| b"[], ".contains(byte))
}

/// The name or keyword that `text` starts with.
pub(super) fn word(text: &[u8]) -> &[u8] {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    &text[..text.iter().take_while(is_part).count()]
}

fn is_one_of(word: &[u8], words: &[&str]) -> bool {
    let is_word = |known: &&str| word.eq_ignore_ascii_case(known.as_bytes());
    words.iter().any(is_word)
}

pub(super) fn is_directive(line: &[u8]) -> bool {
    is_one_of(word(line), &DIRECTIVES)
}

/// Whether a trimmed line is meant to begin a rule, rather than to go on with one.
pub(super) fn starts_rule(line: &[u8]) -> bool {
    let first = word(line);
    let rest = &line[first.len()..];
    let actions = line
        .split(u8::is_ascii_whitespace)
        .next()
        .unwrap_or_default();
    if actions != first && actions != line && is_scoped(actions) {
        return true;
    }
    if is_one_of(first, &ACTIONS) {
        // `react` is an option too.
        return !matches!(rest.trim_ascii_start(), [b':' | b';', ..]);
    }
    rest.first().is_some_and(u8::is_ascii_whitespace) && parse(before_options(line)).is_some()
}

/// Stricter than [`starts_rule`], since prose may begin with "alert" or "drop" too.
pub(super) fn starts_disabled_rule(comment: &[u8]) -> bool {
    let header = before_options(comment);
    let options = comment[header.len()..].get(1..).unwrap_or_default();
    let is_bare = matches!(options.trim_ascii(), b"" | b"\\");
    let is_full = memchr(b'>', header).is_some();
    let names_http = header.trim_ascii_end().ends_with(b" http");
    let is_rule_like = starts_option(options)
        || is_bare && (is_full || names_http || header.len() < comment.len());
    is_rule_like && parse(header).is_some()
}

fn before_options(text: &[u8]) -> &[u8] {
    let text = &text[..text.len().min(LOOKAHEAD_BYTES)];
    &text[..memchr(b'(', text).unwrap_or(text.len())]
}

fn starts_option(text: &[u8]) -> bool {
    let is_blank = |byte: &&u8| byte.is_ascii_whitespace() || **byte == b'\\';
    let text = &text[text.iter().take_while(is_blank).count()..];
    let name = word(text);
    name.len() > 2 && matches!(text[name.len()..].trim_ascii_start(), [b':' | b';', ..])
}

/// The text of a trimmed line that is a comment.
pub(super) fn comment(line: &[u8]) -> Option<&[u8]> {
    let is_mark = |byte: &&u8| b"#; \t".contains(byte);
    matches!(line, [b'#' | b';', ..]).then(|| &line[line.iter().take_while(is_mark).count()..])
}

/// Whether any line of `text` begins a rule, enabled or not.
pub(in crate::patterns) fn holds_rules(text: &[u8]) -> bool {
    let mut header_end = 0;
    let mut start = 0;
    text.split(|byte| b"\r\n".contains(byte)).any(|whole| {
        let line_end = start + whole.len();
        start = line_end + 1;
        let line = comment(whole.trim_ascii_start()).unwrap_or(whole.trim_ascii_start());
        let has = |part: &[u8]| memmem::find(line, part).is_some();
        if line.contains(&b'(') && has(b"content:\"") && has(b"sid:") {
            return true;
        }
        if !starts_rule(line.trim_ascii_end()) {
            return false;
        }
        // A header may run over several lines. Its end is remembered to keep the search linear.
        let line_start = line_end - line.len();
        if header_end <= line_start {
            header_end = memchr(b'(', &text[line_start..]).map_or(text.len(), |at| line_start + at);
        }
        if header_end >= text.len().min(line_end + 512) {
            return false;
        }
        let (header, options) = text[line_start..].split_at(header_end - line_start);
        let options = &options[..options.len().min(512)];
        // Snort 3's shortest header, `alert (`, is also a piece of JavaScript.
        let keywords = ["msg:", "content:", "sid:"];
        let has_keyword = |word: &&str| memmem::find(options, word.as_bytes()).is_some();
        parse(header).is_some() && (header.contains(&b'>') || keywords.iter().any(has_keyword))
    })
}

/// Whether `text` opens as a rule file would, even if no rule in it is well-formed.
pub(in crate::patterns) fn is_commented(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    matches!(text, [] | [b'#' | b';', ..] | [b'/', b'*', ..])
        || starts_rule(text)
        || is_directive(text)
        || word(text) == b"include"
        || memmem::find(text, b"content:").is_some()
}
