use std::ops::RangeInclusive;

/// A set of bytes: bit `b % 64` of word `b / 64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByteSet(pub [u64; 4]);

impl ByteSet {
    /// Every byte.
    pub const ALL: Self = Self([u64::MAX; 4]);

    /// Whether `byte` is a member.
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    /// The other bytes.
    pub fn complement(self) -> Self {
        Self(self.0.map(|word| !word))
    }

    /// The members, in order.
    pub fn members(self) -> impl Iterator<Item = u8> {
        (0..=255).filter(move |&byte| self.contains(byte))
    }

    pub(crate) fn ranges(self) -> Vec<RangeInclusive<u8>> {
        let members = Vec::from_iter(self.members());
        let runs = members.chunk_by(|a, b| a + 1 == *b);
        runs.map(|run| run[0]..=run[run.len() - 1]).collect()
    }
}

/// The control character that C writes as a backslash and `letter`, such as `\n`.
pub(crate) fn control_character(letter: u8) -> Option<u8> {
    let mut escapes = b"abtnvfr".iter().zip(0x07..);
    escapes.find_map(|(&known, byte)| (known == letter).then_some(byte))
}

/// Takes a byte that is written as exactly `digits` digits from the start of `rest`.
pub(crate) fn take_number(rest: &mut &[u8], digits: usize, radix: u32) -> Option<u8> {
    // `from_str_radix` would accept a sign.
    let digits = rest.split_off(..digits).filter(|text| text[0] != b'+')?;
    u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

impl Extend<u8> for ByteSet {
    fn extend<I: IntoIterator<Item = u8>>(&mut self, bytes: I) {
        for byte in bytes {
            self.0[usize::from(byte / 64)] |= 1 << (byte % 64);
        }
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut set = Self::default();
        set.extend(bytes);
        set
    }
}
