use std::fmt;

/// A literal to search for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    bytes: Box<[u8]>,
    nocase: bool,
}

impl Pattern {
    /// The longest pattern, in bytes.
    pub const MAX_BYTES: usize = 65_535;

    /// Returns `None` if `bytes` is empty or longer than [`Pattern::MAX_BYTES`].
    pub fn new(bytes: impl Into<Vec<u8>>, nocase: bool) -> Option<Self> {
        let mut bytes = bytes.into();
        if nocase {
            bytes.make_ascii_lowercase();
        }
        let fits = (1..=Self::MAX_BYTES).contains(&bytes.len());
        fits.then(|| Self {
            bytes: bytes.into(),
            nocase,
        })
    }

    /// The bytes, lower-cased if the pattern ignores case.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether ASCII letters match in either case.
    pub fn nocase(&self) -> bool {
        self.nocase
    }
}

/// The pattern as a line of a pattern list, without the line's end.
impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // Editors trim spaces, and a list without parentheses or a leading `#` cannot be taken for
        // rules or comments.
        let mut in_hex = false;
        for (index, &byte) in self.bytes.iter().enumerate() {
            let is_plain = match byte {
                b' ' => !in_hex && index > 0 && index + 1 < self.bytes.len(),
                b'|' | b'(' => false,
                b'#' => index > 0,
                _ => byte.is_ascii_graphic(),
            };
            match (is_plain, in_hex) {
                (true, false) => write!(formatter, "{}", char::from(byte))?,
                (true, true) => write!(formatter, "|{}", char::from(byte))?,
                (false, false) => write!(formatter, "|{byte:02X}")?,
                (false, true) => write!(formatter, " {byte:02X}")?,
            }
            in_hex = !is_plain;
        }
        formatter.write_str(if in_hex { "|" } else { "" })?;
        formatter.write_str(if self.nocase { "\tnocase" } else { "" })
    }
}
