//! Sets of bytes, and finding where a run of them ends.

use crate::matching::bytes::frequency;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Class([u64; 4]);

impl Class {
    #[inline(always)]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn bytes(self) -> impl Iterator<Item = u8> {
        let of_word = |(word, first): (u64, u8)| {
            let rest = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            (rest.take_while(|&rest| rest != 0))
                .map(move |rest| first + rest.trailing_zeros() as u8)
        };
        self.0.into_iter().zip([0, 64, 128, 192]).flat_map(of_word)
    }

    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub fn complement(self) -> Self {
        Self(self.0.map(|word| !word))
    }

    /// The rough share of traffic that is in it.
    pub fn share(self) -> f32 {
        self.bytes()
            .fold(0.0, |sum, byte| sum + frequency(byte))
            .min(1.0)
    }
}

impl FromIterator<u8> for Class {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut class = Self::default();
        for byte in bytes {
            class.0[usize::from(byte / 64)] |= 1 << (byte % 64);
        }
        class
    }
}

/// The bytes that end a run of a class.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Stops {
    None,
    /// Up to three, with the last one repeated.
    Few([u8; 3]),
    Many(Class),
}

impl Stops {
    pub fn of(class: Class) -> Self {
        let stops = class.complement();
        match Vec::from_iter(stops.bytes())[..] {
            [] => Self::None,
            [a] => Self::Few([a; 3]),
            [a, b] => Self::Few([a, b, b]),
            [a, b, c] => Self::Few([a, b, c]),
            _ => Self::Many(stops),
        }
    }

    /// Where the run that ends `text` starts.
    #[inline]
    pub fn run_start(&self, text: &[u8]) -> usize {
        let last = match *self {
            Self::None => None,
            Self::Few([a, b, c]) => memchr::memrchr3(a, b, c, text),
            Self::Many(stops) => text.iter().rposition(|&byte| stops.contains(byte)),
        };
        last.map_or(0, |stop| stop + 1)
    }
}
