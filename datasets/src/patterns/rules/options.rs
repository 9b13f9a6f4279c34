//! Finds where an option ends.
//!
//! Tracking quotes is not enough: published rules have bare quotes inside `pcre`, and Snort 3
//! allows bare semicolons inside `content`.

use memchr::{memchr, memchr_iter, memmem};

use super::header::word;

const MISSING_SEMICOLON: &str = "two options run together; put a semicolon between them";
const OPEN_QUOTE: &str = "a quoted value is never closed; add the quote, or escape one inside it";

/// One option, such as `content:!"text",nocase`.
pub(super) struct RuleOption<'a> {
    pub name: &'a [u8],
    pub is_negated: bool,
    /// What stands between the quotes, escapes and all.
    pub quoted: Option<&'a [u8]>,
    /// The rest of the value.
    pub tail: &'a [u8],
}

pub(super) enum Split<'a> {
    /// An option, and the text from its `;` or `)` on.
    Whole(RuleOption<'a>, &'a [u8]),
    /// The option goes on in the next line. This is the part so far, less any comment.
    Partial(&'a [u8]),
}

/// Splits off the option that `text` starts with.
pub(super) fn split(text: &[u8]) -> Result<Split<'_>, &'static str> {
    let name = word(text);
    if name.is_empty() {
        return Err("an option has no name; check the quotes and semicolons before it");
    }
    let mut rest = text[name.len()..].trim_ascii_start();
    let (mut is_negated, mut quoted) = (false, None);
    match rest {
        [] | [b';' | b')' | b'#', ..] => {}
        [b':', value @ ..] => {
            rest = value.trim_ascii_start();
            if let [b'!', value @ ..] = rest {
                (is_negated, rest) = (true, value.trim_ascii_start());
            }
            if let [b'"', value @ ..] = rest {
                let end = closing_quote(name, value).ok_or(OPEN_QUOTE)?;
                (quoted, rest) = (Some(&value[..end]), &value[end + 1..]);
            }
        }
        _ => return Err("an option's name is followed by neither : nor ; so add the one it lacks"),
    }
    // Straight after a name or a quote, `)` and `#` cannot belong to a value.
    let is_ended = matches!(rest.trim_ascii_start(), [b')', ..]);
    let is_commented = quoted.is_some() && matches!(rest.trim_ascii_start(), [b'#', ..]);
    let end = match semicolon(rest) {
        _ if is_ended => memchr(b')', rest),
        _ if is_commented => None,
        Some(end) => Some(end),
        None => without_comment(rest).strip_suffix(b")").map(<[u8]>::len),
    };
    let Some(end) = end else {
        let kept = text.len() - rest.len() + without_comment(rest).len();
        return Ok(Split::Partial(&text[..kept]));
    };
    let tail = rest[..end].trim_ascii();
    if tail.contains(&b'"') && memmem::find(tail, b"content:").is_some() {
        return Err(MISSING_SEMICOLON);
    }
    let option = RuleOption {
        name,
        is_negated,
        quoted,
        tail,
    };
    Ok(Split::Whole(option, &rest[end..]))
}

fn semicolon(text: &[u8]) -> Option<usize> {
    memchr_iter(b';', text).find(|&at| !text[..at].ends_with(b"\\"))
}

fn without_comment(text: &[u8]) -> &[u8] {
    let starts_comment = |&at: &usize| at == 0 || b" \t)".contains(&text[at - 1]);
    let end = memchr_iter(b'#', text).find(starts_comment);
    text[..end.unwrap_or(text.len())].trim_ascii_end()
}

fn closing_quote(name: &[u8], value: &[u8]) -> Option<usize> {
    if name.eq_ignore_ascii_case(b"pcre") || name.eq_ignore_ascii_case(b"regex") {
        return super::pcre::closing_quote(value);
    }
    let is_unescaped = |&at: &usize| {
        let backslashes = value[..at].iter().rev().take_while(|&&byte| byte == b'\\');
        backslashes.count() % 2 == 0
    };
    let first = memchr_iter(b'"', value).find(is_unescaped)?;
    // A quote that opens the next option's value shows that this one lacks its own.
    let before = &value[..first];
    let is_followed_well = matches!(
        value[first + 1..].trim_ascii_start(),
        [] | [b';' | b',' | b')' | b'#', ..]
    );
    let opens_another =
        before.contains(&b';') && matches!(before.trim_ascii_end(), [.., b':' | b'!']);
    (is_followed_well || !opens_another).then_some(first)
}
