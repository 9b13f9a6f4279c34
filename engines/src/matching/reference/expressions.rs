//! The reference for regular expressions: it follows every path through their NFA, byte by byte.

use std::thread::available_parallelism;

use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::look::Look;
use regex_automata::util::primitives::StateID;
use wattmatch_datasets::{Expression, Segment};

use crate::matching::{Hit, Matcher, Pool, Sink};
use crate::{Breakdown, EngineError};

/// One byte of each sort that an assertion can tell apart, or the start.
const BEFORE: [Option<u8>; 4] = [None, Some(b'\n'), Some(b'a'), Some(b' ')];

/// A shorter segment is not worth starting threads for.
const THREAD_BYTES: usize = 1 << 14;

/// Following every path is slow, so each core takes some of the expressions.
pub(super) fn matcher(expressions: &[Expression]) -> Box<dyn Matcher> {
    let cores = available_parallelism().map_or(1, usize::from);
    let count = cores.min(expressions.len());
    let own = |part| Vec::from_iter(expressions.iter().skip(part).step_by(count).cloned());
    Box::new(Parts {
        parts: (0..count).map(|part| follow(&own(part))).collect(),
        pool: Pool::new(count),
    })
}

struct Parts<M> {
    parts: Vec<M>,
    pool: Pool,
}

impl<M: Matcher + Send> Matcher for Parts<M> {
    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        if segment.bytes.len() < THREAD_BYTES {
            return (self.parts.iter_mut()).try_for_each(|part| part.scan(segment, sink));
        }
        self.pool
            .run(&mut self.parts, sink, |part, sink| part.scan(segment, sink))
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        for part in &mut self.parts {
            part.finish(sink)?;
        }
        Ok(Breakdown::default())
    }
}

fn follow(expressions: &[Expression]) -> impl Matcher + Send + use<> {
    let nfa = Expression::nfa(expressions).expect("each one compiled by itself");
    let mut paths = Paths {
        visited: vec![0; nfa.states().len()],
        ids: expressions.iter().map(Expression::id).collect(),
        nfa,
        visit: 0,
        waiting: Vec::new(),
        ended: Vec::new(),
    };
    let places = BEFORE.into_iter().flat_map(|before| {
        (0..=255).map(move |next| Place {
            before,
            next: Some(next),
            next_is_last: false,
        })
    });
    let started = places.map(|place| {
        paths.waiting = vec![paths.nfa.start_anchored()];
        paths.advance(place);
        std::mem::take(&mut paths.waiting)
    });
    // For each of `BEFORE` and each byte, where new paths stand after that byte.
    let started: Vec<Vec<StateID>> = started.collect();
    let mut before = None;
    super::lookahead::matcher(move |byte, offset, next_is_last, sink| {
        let sort = match before {
            None => 0,
            Some(b'\n') => 1,
            _ => 3 - usize::from(is_word(before)),
        };
        paths.advance(Place {
            before,
            next: Some(byte),
            next_is_last,
        });
        paths.report(offset, sink);
        paths
            .waiting
            .extend(&started[256 * sort + usize::from(byte)]);
        before = Some(byte);
        if next_is_last {
            paths.advance(Place {
                before: before.take(),
                next: None,
                next_is_last,
            });
            paths.report(offset + 1, sink);
        }
    })
}

/// A place between two bytes.
#[derive(Clone, Copy)]
struct Place {
    before: Option<u8>,
    next: Option<u8>,
    next_is_last: bool,
}

fn is_word(byte: Option<u8>) -> bool {
    byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl Place {
    fn satisfies(self, look: Look) -> bool {
        let Self {
            before,
            next,
            next_is_last,
        } = self;
        match look {
            Look::Start => before.is_none(),
            Look::StartLF => matches!(before, None | Some(b'\n')),
            Look::End => next.is_none(),
            Look::EndLF => matches!(next, None | Some(b'\n')),
            // What `Expression::DOLLAR` becomes in an NFA.
            Look::EndCRLF => next.is_none() || next == Some(b'\n') && next_is_last,
            Look::WordAscii => is_word(before) != is_word(next),
            Look::WordAsciiNegate => is_word(before) == is_word(next),
            _ => unreachable!("no expression has another assertion"),
        }
    }
}

struct Paths {
    nfa: NFA,
    ids: Vec<u32>,
    /// For each state, the number of the last step that reached it.
    visited: Vec<u64>,
    visit: u64,
    /// Where the paths stand after the last byte.
    waiting: Vec<StateID>,
    /// The expressions that matched at the last place.
    ended: Vec<u32>,
}

impl Paths {
    fn report(&self, end: u64, sink: &mut Sink) {
        self.ended
            .iter()
            .for_each(|&id| sink.deliver(end, &[Hit { id, end: 0 }]));
    }

    /// Notes the matches that end at `place`, and moves past the next byte.
    fn advance(&mut self, place: Place) {
        self.visit += 1;
        self.ended.clear();
        let mut open = std::mem::take(&mut self.waiting);
        self.waiting.reserve(open.len());
        while let Some(id) = open.pop() {
            if std::mem::replace(&mut self.visited[id.as_usize()], self.visit) == self.visit {
                continue;
            }
            match (self.nfa.state(id), place.next) {
                (State::ByteRange { trans }, Some(byte)) if trans.matches_byte(byte) => {
                    self.waiting.push(trans.next);
                }
                (State::Sparse(ranges), Some(byte)) => {
                    self.waiting.extend(ranges.matches_byte(byte))
                }
                (State::Dense(table), Some(byte)) => self.waiting.extend(table.matches_byte(byte)),
                (State::Look { look, next }, _) if place.satisfies(*look) => open.push(*next),
                (State::Union { alternates }, _) => open.extend(alternates),
                (State::BinaryUnion { alt1, alt2 }, _) => open.extend([alt1, alt2]),
                (State::Capture { next, .. }, _) => open.push(*next),
                (State::Match { pattern_id }, _) => {
                    self.ended.push(self.ids[pattern_id.as_usize()])
                }
                _ => {}
            }
        }
    }
}
