//! Sets of bytes, as PCRE names them outside its Unicode mode.

use regex_syntax::hir::{ClassBytes, ClassBytesRange};

/// The ranges are given as pairs of first and last byte.
pub(super) fn of(ranges: &[u8]) -> ClassBytes {
    let pairs = ranges.as_chunks().0.iter();
    ClassBytes::new(pairs.map(|&[first, last]| ClassBytesRange::new(first, last)))
}

pub(super) fn negated_if(negate: bool, mut class: ClassBytes) -> ClassBytes {
    if negate {
        class.negate();
    }
    class
}

/// The set of `\d`, `\D` and the like.
pub(super) fn escaped(letter: u8) -> Option<ClassBytes> {
    let ranges: &[u8] = match letter.to_ascii_lowercase() {
        b'd' => b"09",
        b'w' => b"09AZ__az",
        b's' => b"\t\r  ",
        b'h' => b"\t\t  \xA0\xA0",
        b'v' => b"\n\r\x85\x85",
        _ => return None,
    };
    Some(negated_if(letter.is_ascii_uppercase(), of(ranges)))
}

/// The set of `[:name:]`.
pub(super) fn posix(name: &[u8], caseless: bool) -> Option<ClassBytes> {
    let plain = name.strip_prefix(b"^");
    let ranges: &[u8] = match plain.unwrap_or(name) {
        b"alnum" => b"09AZaz",
        b"alpha" => b"AZaz",
        // Before the set is negated, or folding would fill it with every letter again.
        b"lower" | b"upper" if caseless => b"AZaz",
        b"ascii" => b"\0\x7F",
        b"blank" => b"\t\t  ",
        b"cntrl" => b"\0\x1F\x7F\x7F",
        b"digit" => b"09",
        b"graph" => b"!~",
        b"lower" => b"az",
        b"print" => b" ~",
        b"punct" => b"!/:@[`{~",
        b"space" => b"\t\r  ",
        b"upper" => b"AZ",
        b"word" => b"09AZ__az",
        b"xdigit" => b"09AFaf",
        _ => return None,
    };
    Some(negated_if(plain.is_some(), of(ranges)))
}
