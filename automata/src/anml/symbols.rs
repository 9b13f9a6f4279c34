//! The `symbol-set` attribute.

use crate::ByteSet;
use crate::bytes::{control_character, take_number};

pub(super) fn parse(text: &str) -> Result<ByteSet, String> {
    match text {
        "*" => return Ok(ByteSet::ALL),
        "." => return Ok(ByteSet::from_iter([b'\n']).complement()),
        _ if !text.is_ascii() => return Err("write bytes above 127 as \\xHH".into()),
        _ if text.len() > 1 && text.starts_with('{') => {
            return Err("sets in braces are not read; list the bytes".into());
        }
        _ => {}
    }
    let mut rest = text.as_bytes();
    let mut set = ByteSet::default();
    let mut depth = 0;
    let (mut complement, mut is_first, mut previous) = (false, true, None);
    while let Some(&byte) = rest.split_off_first() {
        match (byte, previous.take()) {
            (b'[', _) => {
                depth += 1;
                continue;
            }
            (b']', _) if depth == 0 => {
                return Err("a `]` has no `[`; write \\x5D for the byte".into());
            }
            (b']', _) => depth -= 1,
            (b'^', _) if is_first && !rest.is_empty() => complement = true,
            (b'-', Some(low)) if !matches!(rest, [] | [b']', ..]) => {
                let first = *rest.split_off_first().expect("one is left");
                match members(first, &mut rest)?[..] {
                    [high] if low <= high => set.extend(low..=high),
                    _ => return Err("a range must run up from one byte to another".into()),
                }
            }
            _ => {
                let members = members(byte, &mut rest)?;
                previous = (members.len() == 1).then(|| members[0]);
                set.extend(members);
            }
        }
        is_first = false;
    }
    if depth != 0 {
        return Err("a `[` has no `]`; write \\x5B for the byte".into());
    }
    Ok(if complement { set.complement() } else { set })
}

/// What `byte` stands for, with whatever of `rest` belongs to it.
fn members(byte: u8, rest: &mut &[u8]) -> Result<Vec<u8>, String> {
    if byte != b'\\' {
        return Ok(vec![byte]);
    }
    let unfinished = "it ends in a backslash; write \\x5C for the byte";
    Ok(match *rest.split_off_first().ok_or(unfinished)? {
        b'x' => vec![take_number(rest, 2, 16).ok_or("\\x needs two hex digits")?],
        b'd' => (b'0'..=b'9').collect(),
        b'w' => (0..128)
            .filter(|byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_')
            .collect(),
        b's' => b"\t\n\x0B\x0C\r ".into(),
        letter => vec![control_character(letter).unwrap_or(letter)],
    })
}

/// Writes every byte as `\xHH`, since that is the one form on which all readers of ANML agree.
pub(super) fn spell(set: ByteSet) -> String {
    if set == ByteSet::ALL {
        return "*".into();
    }
    let ranges = set.ranges();
    let others = set.complement().ranges();
    let complement = ranges.is_empty() || others.len() < ranges.len();
    let mut text = String::from(if complement { "[^" } else { "[" });
    for range in if complement { others } else { ranges } {
        text += &match range.into_inner() {
            (low, high) if low == high => format!("\\x{low:02X}"),
            (low, high) => format!("\\x{low:02X}-\\x{high:02X}"),
        };
    }
    text + "]"
}
