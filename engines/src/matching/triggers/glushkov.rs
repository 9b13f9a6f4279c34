//! Builds an expression's position automaton (Glushkov's) as masks of bits.
//!
//! A state is set if it took the last byte. Most edges lead 0, 1 or 2 states on, and all of those
//! are followed by three shifts. The others are jumps, which are tested only while one may be taken.

use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexSet;

use super::context::{ALWAYS, Contexts};
use super::tree::{Node, Tree};

/// Nested optional repeats make edges in the square of the states.
const MAX_LINKS: usize = 1 << 22;

/// Some states of one word, which count only in the contexts `when`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct States {
    pub word: usize,
    pub bits: u64,
    pub when: Contexts,
}

pub struct Jump {
    pub from: u64,
    pub to: States,
}

/// What is known of 64 states.
#[derive(Clone, Default)]
pub struct Word {
    /// For each distance, the states that have an edge of that length.
    pub shifts: [u64; 3],
    /// The states that a match may start with, whatever the context.
    pub first: u64,
    /// Those that it may start with only in some contexts.
    pub first_sometimes: u64,
    /// The states that a match may end with, in some context.
    pub last: u64,
    /// The states that have jumps, and where those are listed.
    pub jumping: u64,
    pub jumps: Range<usize>,
    /// The states that have an edge to another word.
    pub leaving: u64,
    /// The repeats of wide classes, in which a path may stay for long with nothing to report.
    pub resting: u64,
    /// Where their jumps lead.
    pub after_resting: u64,
}

/// The words in which a match may start with some byte.
#[derive(Clone, Copy)]
pub enum Starts {
    Nowhere,
    In(u32),
    InSeveral,
}

impl Starts {
    #[inline(always)]
    pub fn is_within(self, word: usize) -> bool {
        match self {
            Self::Nowhere => true,
            Self::In(own) => own as usize == word,
            Self::InSeveral => false,
        }
    }
}

pub struct Automaton {
    pub words: Vec<Word>,
    pub jumps: Vec<Jump>,
    /// The states that a match may start with, and those that it may end with.
    pub first: Vec<States>,
    pub last: Vec<States>,
    /// Bytes that no state tells apart share a row of `takers`.
    pub rows: [u8; 256],
    /// For each row, the states that take its bytes.
    pub takers: Vec<u64>,
    /// By row.
    pub starts: Vec<Starts>,
}

/// How a part of the expression joins the rest.
struct Part {
    first: Vec<States>,
    last: Vec<States>,
    /// The contexts in which it matches the empty text.
    empty: Contexts,
}

impl Part {
    fn stateless(empty: Contexts) -> Self {
        Self {
            first: Vec::new(),
            last: Vec::new(),
            empty,
        }
    }
}

/// Adds `more` to `set`, narrowed to the contexts `only`.
fn extend(set: &mut Vec<States>, more: &[States], only: Contexts) {
    for states in more.iter().filter(|states| states.when & only != 0) {
        let when = states.when & only;
        let mut near = set
            .iter_mut()
            .rev()
            .take_while(|old| old.word == states.word);
        match near.find(|old| old.when == when) {
            Some(old) => old.bits |= states.bits,
            None => set.push(States { when, ..*states }),
        }
    }
}

struct Builder {
    words: Vec<Word>,
    /// The sources of each jump, by their word and its target.
    jumps: BTreeMap<(usize, States), u64>,
    links: usize,
}

impl Builder {
    fn link(&mut self, last: &[States], first: &[States]) -> Option<()> {
        self.links += last.len() * first.len();
        if self.links > MAX_LINKS {
            return None;
        }
        for (&from, &to) in last
            .iter()
            .flat_map(|from| first.iter().map(move |to| (from, to)))
        {
            self.link_words(from, to);
        }
        Some(())
    }

    fn link_words(&mut self, mut from: States, mut to: States) {
        to.when &= from.when;
        let bit_of = |states: &States, state: usize| match state / 64 == states.word {
            true => states.bits & 1 << (state % 64),
            false => 0,
        };
        let only = |states: &States| {
            let state = 64 * states.word + states.bits.trailing_zeros() as usize;
            states.bits.is_power_of_two().then_some(state)
        };
        for distance in (0..3).filter(|_| to.when == ALWAYS) {
            let shifts = &mut self.words[from.word].shifts[distance];
            if let Some(source) = only(&from) {
                let target = bit_of(&to, source + distance);
                *shifts |= if target == 0 { 0 } else { from.bits };
                to.bits &= !target;
            } else if let Some(source) = only(&to).and_then(|target| target.checked_sub(distance)) {
                let source = bit_of(&from, source);
                *shifts |= source;
                from.bits &= !source;
            }
        }
        if to.bits != 0 && to.when != 0 {
            *self.jumps.entry((from.word, to)).or_default() |= from.bits;
        }
    }

    fn then(&mut self, mut whole: Part, next: Part) -> Option<Part> {
        self.link(&whole.last, &next.first)?;
        extend(&mut whole.first, &next.first, whole.empty);
        let mut last = Vec::new();
        extend(&mut last, &whole.last, next.empty);
        extend(&mut last, &next.last, ALWAYS);
        Some(Part {
            first: whole.first,
            last,
            empty: whole.empty & next.empty,
        })
    }

    fn sequence(&mut self, nodes: &[Node]) -> Option<Part> {
        nodes
            .iter()
            .try_fold(Part::stateless(ALWAYS), |whole, node| {
                let next = self.node(node)?;
                self.then(whole, next)
            })
    }

    fn node(&mut self, node: &Node) -> Option<Part> {
        match node {
            &Node::Byte { state, repeats, .. } => {
                let own = States {
                    word: state / 64,
                    bits: 1 << (state % 64),
                    when: ALWAYS,
                };
                self.words[own.word].shifts[0] |= if repeats { own.bits } else { 0 };
                Some(Part {
                    first: vec![own],
                    last: vec![own],
                    empty: 0,
                })
            }
            Node::Look(contexts) => Some(Part::stateless(*contexts)),
            Node::Either(branches) => {
                branches
                    .iter()
                    .try_fold(Part::stateless(0), |mut all, branch| {
                        let branch = self.sequence(branch)?;
                        extend(&mut all.first, &branch.first, ALWAYS);
                        extend(&mut all.last, &branch.last, ALWAYS);
                        all.empty |= branch.empty;
                        Some(all)
                    })
            }
            Node::UpTo(copies) => {
                let (mut whole, mut last) = (Part::stateless(ALWAYS), Vec::new());
                for copy in copies {
                    let copy = self.sequence(copy)?;
                    extend(&mut last, &copy.last, ALWAYS);
                    // The copies are alike, so a match need never leave one empty to reach the next.
                    whole = self.then(whole, Part { empty: 0, ..copy })?;
                }
                Some(Part {
                    first: whole.first,
                    last,
                    empty: ALWAYS,
                })
            }
            Node::Loop(sequence) => {
                let part = self.sequence(sequence)?;
                self.link(&part.last, &part.first)?;
                Some(part)
            }
        }
    }
}

impl Automaton {
    /// `None` if it has too many edges.
    pub fn new(tree: &Tree) -> Option<Self> {
        let count = tree.states.div_ceil(64).max(1);
        let mut builder = Builder {
            words: vec![Word::default(); count],
            jumps: BTreeMap::new(),
            links: 0,
        };
        let Part { first, last, .. } = builder.sequence(&tree.sequence)?;
        let mut words = builder.words;
        let mut jumps = Vec::new();
        for ((index, to), from) in builder.jumps {
            let word = &mut words[index];
            word.leaving |= if to.word == index { 0 } else { from };
            let start = if word.jumping == 0 {
                jumps.len()
            } else {
                word.jumps.start
            };
            jumps.push(Jump { from, to });
            word.jumping |= from;
            word.jumps = start..jumps.len();
        }
        for states in &first {
            let word = &mut words[states.word];
            match states.when {
                ALWAYS => word.first |= states.bits,
                _ => word.first_sometimes |= states.bits,
            }
        }
        for states in &last {
            words[states.word].last |= states.bits;
        }

        let mut takers = vec![0; 256 * count];
        for node in &tree.sequence {
            node.for_each_state(&mut |state, class| {
                words[state / 64].resting |= u64::from(class.len() > 128) << (state % 64);
                for byte in class.bytes() {
                    takers[usize::from(byte) * count + state / 64] |= 1 << (state % 64);
                }
            });
        }
        for word in &mut words {
            let [stay, by_one, by_two] = word.shifts;
            word.leaving |= by_one & 1 << 63 | by_two & 3 << 62;
            word.resting &= stay & !word.last & !word.leaving;
            let own = jumps[word.jumps.clone()]
                .iter()
                .filter(|jump| jump.from & word.resting != 0);
            word.after_resting = own.fold(0, |all, jump| all | jump.to.bits);
        }
        let mut distinct = IndexSet::with_hasher(foldhash::fast::FixedState::default());
        let rows = std::array::from_fn(|byte| {
            distinct.insert_full(&takers[byte * count..][..count]).0 as u8
        });
        let starts = distinct.iter().map(|takers| {
            let started = first
                .iter()
                .filter(|first| takers[first.word] & first.bits != 0);
            started.fold(Starts::Nowhere, |starts, first| {
                match starts.is_within(first.word) {
                    true => Starts::In(first.word as u32),
                    false => Starts::InSeveral,
                }
            })
        });
        Some(Self {
            starts: starts.collect(),
            takers: distinct.into_iter().flatten().copied().collect(),
            words,
            jumps,
            first,
            last,
            rows,
        })
    }

    /// The states that take `byte`.
    #[inline(always)]
    pub fn takers_of(&self, byte: u8) -> &[u64] {
        let count = self.words.len();
        &self.takers[count * usize::from(self.rows[usize::from(byte)])..][..count]
    }

    pub fn table_bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&self.words[..])
            + size_of_val(&self.jumps[..])
            + size_of_val(&self.takers[..])
    }
}
