//! What an assertion such as `^` or `\b` can see: the sorts of byte on either side of a place.

use regex_syntax::hir::Look;
use wattmatch_datasets::Expression;

/// What lies on one side of a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The start or the end of the text.
    Edge,
    Newline,
    Word,
    Other,
    /// A newline that ends the text. Only `$` tells it from another.
    LastNewline,
}

use Side::*;

const SIDES: [Side; 5] = [Edge, Newline, Word, Other, LastNewline];

impl Side {
    #[inline(always)]
    pub fn of(byte: u8) -> Self {
        static TABLE: [Side; 256] = {
            let mut table = [Other; 256];
            let mut byte = 0u8;
            while byte < 128 {
                if byte.is_ascii_alphanumeric() || byte == b'_' {
                    table[byte as usize] = Word;
                }
                byte += 1;
            }
            table[b'\n' as usize] = Newline;
            table
        };
        TABLE[usize::from(byte)]
    }
}

/// A set of pairs of sides, a bit for each.
pub type Contexts = u32;

pub const ALWAYS: Contexts = (1 << (SIDES.len() * SIDES.len())) - 1;
/// Those at the start of the text.
pub const AT_START: Contexts = (1 << SIDES.len()) - 1;

/// The contexts that have one of `sides` after them.
pub fn followed_by(sides: &[Side]) -> Contexts {
    let pairs = SIDES
        .into_iter()
        .flat_map(|before| sides.iter().map(move |&after| (before, after)));
    pairs.map(|(before, after)| context(before, after)).sum()
}

#[inline(always)]
pub fn context(before: Side, after: Side) -> Contexts {
    1 << (before as usize * SIDES.len() + after as usize)
}

/// The contexts in which `look` holds.
pub fn contexts_of(look: Look) -> Contexts {
    let holds = |before: Side, after: Side| match look {
        Look::Start => before == Edge,
        Look::StartLF => matches!(before, Edge | Newline),
        Look::End => after == Edge,
        Look::EndLF => matches!(after, Edge | Newline | LastNewline),
        Expression::DOLLAR => matches!(after, Edge | LastNewline),
        Look::WordAscii => (before == Word) != (after == Word),
        Look::WordAsciiNegate => (before == Word) == (after == Word),
        _ => unreachable!("no expression has another assertion"),
    };
    let pairs = SIDES.into_iter().flat_map(|a| SIDES.map(|b| (a, b)));
    let held = pairs.filter(|&(before, after)| holds(before, after));
    held.map(|(before, after)| context(before, after)).sum()
}
