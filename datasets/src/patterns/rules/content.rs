//! A `content` and its modifiers.

use crate::Pattern;
use crate::patterns::hex;

const BAD_NUMBER: &str = "fast_pattern takes an offset and a length, as in fast_pattern:4,20";

#[derive(Default)]
pub(super) struct Content {
    pub bytes: Vec<u8>,
    pub nocase: bool,
    pub is_negated: bool,
    pub is_marked_fast: bool,
    fast_offset: usize,
    fast_length: Option<usize>,
    /// Snort 3 can widen each byte with this many zeros.
    padding: usize,
    is_little_endian: bool,
}

impl Content {
    pub fn new(mut text: &[u8], is_negated: bool) -> Result<Self, &'static str> {
        let mut bytes = Vec::with_capacity(text.len());
        while let Some(at) = memchr::memchr2(b'|', b'\\', text) {
            bytes.extend_from_slice(&text[..at]);
            text = match text[at] {
                b'|' => hex::read_run(&text[at + 1..], &mut bytes)?,
                _ => read_escape(&text[at + 1..], &mut bytes)?,
            };
        }
        bytes.extend_from_slice(text);
        Ok(Self {
            bytes,
            is_negated,
            ..Self::default()
        })
    }

    /// Applies Snort 3's list of modifiers, such as `,depth 4,nocase`.
    pub fn modify_all(&mut self, list: &[u8]) -> Result<(), &'static str> {
        let mut items = list.split(|&byte| byte == b',');
        if items.next().is_some_and(|first| !first.is_empty()) {
            return Err(
                "text follows a content's closing quote; add a semicolon, or write a quote as |22|",
            );
        }
        items.map(<[u8]>::trim_ascii).try_for_each(|item| {
            let name = super::header::word(item);
            self.modify(&name.to_ascii_lowercase(), item[name.len()..].trim_ascii())
        })
    }

    /// Applies a modifier with a lower-case name. Those that leave the literal alone are ignored.
    pub fn modify(&mut self, name: &[u8], value: &[u8]) -> Result<(), &'static str> {
        match (name, value) {
            (b"nocase", _) => self.nocase = true,
            (b"fast_pattern", b"") => self.is_marked_fast = true,
            (b"fast_pattern", _) if value.eq_ignore_ascii_case(b"only") => {
                self.is_marked_fast = true;
            }
            (b"fast_pattern", _) => {
                let comma = memchr::memchr(b',', value).ok_or(BAD_NUMBER)?;
                self.modify(b"fast_pattern_offset", &value[..comma])?;
                self.modify(b"fast_pattern_length", &value[comma + 1..])?;
            }
            (b"fast_pattern_offset", _) => {
                (self.is_marked_fast, self.fast_offset) = (true, number(value)?);
            }
            (b"fast_pattern_length", _) => {
                (self.is_marked_fast, self.fast_length) = (true, Some(number(value)?));
            }
            (b"width", b"8") => self.padding = 0,
            (b"width", b"16") => self.padding = 1,
            (b"width", b"32") => self.padding = 3,
            (b"width", _) => return Err("width must be 8, 16 or 32"),
            (b"endian", b"big" | b"little") => self.is_little_endian = value == b"little",
            (b"endian", _) => return Err("endian must be big or little"),
            _ => {}
        }
        Ok(())
    }

    /// Settles the bytes, once all modifiers are known.
    pub fn finish(&mut self) -> Result<(), &'static str> {
        if self.bytes.is_empty() {
            return Err("a content is empty; give it a byte, or remove it");
        }
        let width = self.padding + 1;
        if self.bytes.len() * width > Pattern::MAX_BYTES {
            return Err("a content may have 65,535 bytes at most; shorten it");
        }
        if width > 1 {
            let mut wide = vec![0; self.bytes.len() * width];
            let position = if self.is_little_endian {
                0
            } else {
                self.padding
            };
            for (unit, &byte) in wide.chunks_mut(width).zip(&self.bytes) {
                unit[position] = byte;
            }
            self.bytes = wide;
        }
        if self.fast_part().is_empty() {
            return Err("fast_pattern's offset and length do not fit in its content; lower them");
        }
        Ok(())
    }

    /// The part that `fast_pattern` picks: empty if that does not fit.
    pub fn fast_part(&self) -> &[u8] {
        let rest = self.bytes.get(self.fast_offset..).unwrap_or_default();
        rest.get(..self.fast_length.unwrap_or(rest.len()))
            .unwrap_or_default()
    }
}

fn number(text: &[u8]) -> Result<usize, &'static str> {
    let text = str::from_utf8(text.trim_ascii()).map_err(|_| BAD_NUMBER)?;
    text.parse().map_err(|_| BAD_NUMBER)
}

/// Snort 3's escapes, which include the four of Snort 2 and Suricata.
fn read_escape<'a>(text: &'a [u8], bytes: &mut Vec<u8>) -> Result<&'a [u8], &'static str> {
    const BAD_ESCAPE: &str = "a backslash starts no valid escape; write a literal one as |5C|";
    let (&letter, rest) = text.split_first().ok_or(BAD_ESCAPE)?;
    if letter == b'x' {
        bytes.push(rest.get(..2).and_then(hex::byte).ok_or(BAD_ESCAPE)?);
        return Ok(&rest[2..]);
    }
    bytes.push(match letter {
        b'a' => 0x07,
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        other => other,
    });
    Ok(rest)
}
