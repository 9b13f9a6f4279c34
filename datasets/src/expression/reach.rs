//! Whether any text matches an expression.
//!
//! Its tree does not show that none does, where assertions contradict their neighbours as in `a\bb`.

use regex_automata::nfa::thompson::{NFA, State, Transition};
use regex_automata::util::look::Look;

/// All that an assertion can tell of the byte on either side of it.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    /// The text's start or end.
    Edge,
    /// A newline that ends the text.
    LastNewline,
    Newline,
    Word,
    Other,
}

use Side::*;

const SIDES: [Side; 5] = [Edge, LastNewline, Newline, Word, Other];

impl Side {
    fn is_in(self, range: &Transition) -> bool {
        (range.start..=range.end).any(|byte| match byte {
            b'\n' => matches!(self, Newline | LastNewline),
            b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' => self == Word,
            _ => self == Other,
        })
    }

    fn may_precede(self, next: Self) -> bool {
        match self {
            LastNewline => next == Edge,
            Newline => next != Edge,
            _ => true,
        }
    }
}

fn holds(look: Look, before: Side, next: Side) -> bool {
    let is_line_end = |side| matches!(side, Edge | LastNewline | Newline);
    match look {
        Look::Start => before == Edge,

        Look::StartLF => is_line_end(before),
        Look::End => next == Edge,
        Look::EndLF => is_line_end(next),
        // `Expression::DOLLAR`.
        Look::EndCRLF => matches!(next, Edge | LastNewline),
        Look::WordAscii => (before == Word) != (next == Word),
        Look::WordAsciiNegate => (before == Word) == (next == Word),
        _ => unreachable!("the parser makes no other assertion"),
    }
}

pub(super) fn can_match(nfa: &NFA) -> bool {
    let followers = |before: Side| {
        SIDES
            .into_iter()
            .filter(move |&next| before.may_precede(next))
    };
    let start = nfa.start_anchored();
    let mut waiting = Vec::from_iter(
        SIDES
            .into_iter()
            .flat_map(|before| followers(before).map(move |next| (start, before, next))),
    );
    // For each state, a bit for each pair of sides.
    let mut seen = vec![0_u32; nfa.states().len()];
    while let Some((state, before, next)) = waiting.pop() {
        let bit = 1 << (before as u32 * 5 + next as u32);
        if seen[state] & bit != 0 {
            continue;
        }
        seen[state] |= bit;
        let ranges = match nfa.state(state) {
            State::Match { .. } => return true,
            State::ByteRange { trans } => std::slice::from_ref(trans),
            State::Sparse(sparse) => &sparse.transitions[..],
            other => {
                let targets = match other {
                    State::Look { look, next: target } if holds(*look, before, next) => {
                        &[*target][..]
                    }
                    State::Union { alternates } => alternates,
                    State::BinaryUnion { alt1, alt2 } => &[*alt1, *alt2],
                    _ => &[],
                };
                waiting.extend(targets.iter().map(|&target| (target, before, next)));
                continue;
            }
        };
        for range in ranges.iter().filter(|range| next.is_in(range)) {
            waiting.extend(followers(next).map(|after| (range.next, next, after)));
        }
    }
    false
}
