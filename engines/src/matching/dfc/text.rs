//! How the filters and tables read patterns and input.

use wattmatch_datasets::Pattern;

/// Patterns of at least this length are long.
pub(super) const LONG_BYTES: usize = 4;

/// The bytes that match at `offset` of `pattern`. They are equal if only one does.
pub(super) fn spellings(pattern: &Pattern, offset: usize) -> [u8; 2] {
    let byte = pattern.bytes()[offset];
    match pattern.nocase() {
        true => [byte, byte.to_ascii_uppercase()],
        false => [byte; 2],
    }
}

/// The bits that must agree at `offset` of `pattern`: all but the case bit of a `nocase` letter.
pub(super) fn significant_bits(pattern: &Pattern, offset: usize) -> u8 {
    let [one, other] = spellings(pattern, offset);
    !(one ^ other)
}

/// The eight bytes at `position`, with zeros for those past the end.
#[inline(always)]
pub(super) fn load(bytes: &[u8], position: usize) -> u64 {
    #[cold]
    fn near_end(rest: &[u8]) -> u64 {
        let add = |word, &byte| word << 8 | u64::from(byte);
        rest.iter().rev().fold(0, add)
    }
    let rest = bytes.get(position..).unwrap_or_default();
    match rest.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => near_end(rest),
    }
}
