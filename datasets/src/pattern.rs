use indexmap::IndexSet;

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

/// Distinct patterns in input order. A pattern's id is its index.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PatternSet(Vec<Pattern>);

impl PatternSet {
    /// The patterns, by id.
    pub fn patterns(&self) -> &[Pattern] {
        &self.0
    }
}

impl FromIterator<Pattern> for PatternSet {
    fn from_iter<I: IntoIterator<Item = Pattern>>(patterns: I) -> Self {
        let distinct: IndexSet<Pattern> = patterns.into_iter().collect();
        Self(distinct.into_iter().collect())
    }
}
