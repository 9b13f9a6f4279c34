//! The cases of a byte, and how common it is, for the engines that choose what to look for.

/// Clears the bit that tells the cases apart. Keys lose it in every byte, letter or not.
pub const FOLD: u32 = 0xDFDF_DFDF;

/// The bytes that match `byte` of a pattern.
pub fn spellings(byte: u8, nocase: bool) -> impl Iterator<Item = u8> {
    let other = (nocase && byte.is_ascii_alphabetic()).then_some(byte ^ 0x20);
    [byte].into_iter().chain(other)
}

/// Four bytes as a folded number, the first one lowest.
pub fn key(bytes: &[u8; 4]) -> u32 {
    u32::from_le_bytes(*bytes) & FOLD
}

/// The rough share of `byte` in a mix of text, binary formats and compressed data.
pub fn frequency(byte: u8) -> f32 {
    let letter = |lower| match lower {
        b'e' | b't' => 0.03,
        b'a' | b'i' | b'o' | b'n' | b's' | b'r' | b'c' => 0.02,
        b'l' | b'd' | b'p' | b'm' | b'h' | b'u' | b'g' | b'f' => 0.01,
        b'b' | b'w' | b'v' | b'y' => 0.005,
        _ => 0.002,
    };
    let structured = match byte {
        0 | b' ' => 0.04,
        b'a'..=b'z' => letter(byte),
        b'A'..=b'Z' => 0.001 + letter(byte | 0x20) / 10.0,
        b'0' | b'1' | b'.' | b'/' | b'"' | b'\n' => 0.01,
        b'2'..=b'9' | b'=' | b'-' | b',' | b':' | b';' | b'\r' | b'\t' => 0.005,
        b'<' | b'>' | b'(' | b')' | b'_' | b'%' | b'&' | 1 | 0xFF => 0.003,
        _ => 0.0,
    };
    structured + 0.35 / 256.0
}
