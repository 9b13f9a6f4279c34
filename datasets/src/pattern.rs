use std::fmt;

use indexmap::IndexSet;
use sha2::{Digest, Sha256};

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
        // Editors trim spaces, and a list without parentheses cannot be taken for rules.
        let mut in_hex = false;
        for (index, &byte) in self.bytes.iter().enumerate() {
            let is_plain = match byte {
                b' ' => !in_hex && index > 0 && index + 1 < self.bytes.len(),
                b'|' | b'(' => false,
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

/// Distinct patterns in input order. A pattern's id is its index.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PatternSet(Vec<Pattern>);

impl PatternSet {
    /// The most patterns that a source may yield.
    pub const MAX_PATTERNS: usize = 2_000_000;

    pub(crate) fn from_distinct(patterns: IndexSet<Pattern>) -> Self {
        Self(patterns.into_iter().collect())
    }

    /// At most `most` of the patterns, at even steps.
    pub(crate) fn thinned(mut self, most: Option<usize>) -> Self {
        thin(&mut self.0, most);
        self
    }

    /// A hash of the patterns, their flags and their order, in hex.
    ///
    /// Each pattern contributes its length as four little-endian bytes, one byte that is 1 for
    /// `nocase`, and its bytes.
    pub fn sha256(&self) -> String {
        let mut hash = Sha256::new();
        for pattern in &self.0 {
            hash.update((pattern.bytes.len() as u32).to_le_bytes());
            hash.update([u8::from(pattern.nocase)]);
            hash.update(&pattern.bytes);
        }
        format!("{:x}", hash.finalize())
    }

    /// The patterns, by id.
    pub fn patterns(&self) -> &[Pattern] {
        &self.0
    }
}

impl FromIterator<Pattern> for PatternSet {
    fn from_iter<I: IntoIterator<Item = Pattern>>(patterns: I) -> Self {
        Self::from_distinct(patterns.into_iter().collect())
    }
}

fn thin<T>(items: &mut Vec<T>, most: Option<usize>) {
    let (len, mut place) = (items.len() as u64, 0);
    let most = most.map_or(len, |most| len.min(most as u64));
    items.retain(|_| {
        place += 1;
        (place - 1) * most % len < most
    });
}
