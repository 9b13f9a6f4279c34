//! An expression with its repeats written out, so that each leaf is a state of its automaton.

use regex_syntax::hir::{self, Hir, HirKind};

use super::class::Class;
use super::context::{Contexts, contexts_of};

/// How many copies of a part may be made to bring gaps to the top.
const MAX_BRANCHES: usize = 16;

pub enum Node {
    /// One byte of `class`, or with `repeats` one or more. States are numbered from left to right.
    Byte {
        state: usize,
        class: Class,
        repeats: bool,
    },
    Look(Contexts),
    /// Each branch is a sequence.
    Either(Vec<Vec<Node>>),
    /// The first few of these sequences, or none: `x?` or `x{0,9}`.
    UpTo(Vec<Vec<Node>>),
    /// A sequence, once or more.
    Loop(Vec<Node>),
}

impl Node {
    pub fn sequences(&self) -> &[Vec<Node>] {
        match self {
            Self::Either(sequences) | Self::UpTo(sequences) => sequences,
            Self::Loop(sequence) => std::slice::from_ref(sequence),
            _ => &[],
        }
    }

    /// Calls `visit` with each of its states and that state's class.
    pub fn for_each_state(&self, visit: &mut impl FnMut(usize, Class)) {
        if let Self::Byte { state, class, .. } = self {
            visit(*state, *class);
        }
        for node in self.sequences().iter().flatten() {
            node.for_each_state(visit);
        }
    }

    /// All the bytes that it can take.
    pub fn class(&self) -> Class {
        let mut all = Class::default();
        self.for_each_state(&mut |_, class| all = all.union(class));
        all
    }

    /// Whether it holds a repeat that takes every byte.
    pub fn has_endless_gap(&self) -> bool {
        matches!(self, Self::Byte { class, repeats: true, .. } if class.len() == 256)
            || self.sequences().iter().flatten().any(Self::has_endless_gap)
    }

    /// `None` if there is no limit.
    pub fn longest(&self) -> Option<usize> {
        let length =
            |sequence: &Vec<Node>| sequence.iter().map(Self::longest).sum::<Option<usize>>();
        let mut lengths = self.sequences().iter().map(length);
        match self {
            Self::Byte { repeats, .. } => (!repeats).then_some(1),
            Self::Look(_) => Some(0),
            Self::Either(_) => lengths.try_fold(0, |most, length| Some(length?.max(most))),
            Self::UpTo(_) => lengths.sum(),
            Self::Loop(_) => None,
        }
    }
}

pub struct Tree {
    pub sequence: Vec<Node>,
    pub states: usize,
}

/// Where a part stands in the whole.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// Nothing comes before it. Only ends are reported, so it needs no more than its least repeats.
    Leading,
    /// A match may have to pass through it, so its literals may serve as triggers.
    Required,
    Optional,
}

impl Tree {
    pub fn new(hir: &Hir) -> Self {
        let mut tree = Self {
            sequence: Vec::new(),
            states: 0,
        };
        let mut branches = Vec::from_iter(branches(hir).into_iter().map(|parts| {
            let mut sequence = Vec::new();
            for part in parts {
                tree.append(part, Place::Leading, &mut sequence);
            }
            sequence
        }));
        tree.sequence = match branches.len() {
            1 => branches.remove(0),
            _ => vec![Node::Either(branches)],
        };
        tree
    }

    fn sequence_of(&mut self, hir: &Hir, place: Place) -> Vec<Node> {
        let mut sequence = Vec::new();
        self.append(hir, place, &mut sequence);
        sequence
    }

    fn byte(&mut self, bytes: impl IntoIterator<Item = u8>) -> Node {
        self.states += 1;
        Node::Byte {
            state: self.states - 1,
            class: bytes.into_iter().collect(),
            repeats: false,
        }
    }

    fn literal(&mut self, bytes: &[u8]) -> Vec<Node> {
        bytes.iter().map(|&byte| self.byte([byte])).collect()
    }

    fn append(&mut self, hir: &Hir, place: Place, sequence: &mut Vec<Node>) {
        let place = match place {
            Place::Leading if !sequence.is_empty() => Place::Required,
            place => place,
        };
        match hir.kind() {
            HirKind::Empty => {}
            HirKind::Literal(literal) => sequence.extend(self.literal(&literal.0)),
            HirKind::Class(hir::Class::Bytes(class)) => {
                sequence
                    .push(self.byte(class.iter().flat_map(|range| range.start()..=range.end())));
            }
            // regex-syntax makes one of these out of branches that each spell a character in UTF-8.
            HirKind::Class(hir::Class::Unicode(class)) => {
                let characters = class.iter().flat_map(|range| range.start()..=range.end());
                sequence.push(match class.is_ascii() {
                    true => self.byte(characters.map(|c| c as u8)),
                    false => Node::Either(Vec::from_iter(
                        characters.map(|c| self.literal(c.to_string().as_bytes())),
                    )),
                });
            }
            HirKind::Look(look) => sequence.push(Node::Look(contexts_of(*look))),
            HirKind::Capture(capture) => self.append(&capture.sub, place, sequence),
            HirKind::Concat(parts) => {
                for part in parts {
                    self.append(part, place, sequence);
                }
            }
            HirKind::Alternation(branches) => {
                let branches = branches.iter().map(|hir| self.sequence_of(hir, place));
                sequence.push(Node::Either(branches.collect()));
            }
            HirKind::Repetition(repeat) => self.append_repeat(repeat, place, sequence),
        }
    }

    fn append_repeat(&mut self, repeat: &hir::Repetition, place: Place, sequence: &mut Vec<Node>) {
        let (least, sub) = (repeat.min, &*repeat.sub);
        let most = if place == Place::Leading {
            Some(least)
        } else {
            repeat.max
        };
        let is_one_byte = sub.properties().maximum_len() == Some(1);
        // The last required copy serves as the loop too, unless a trigger may be found in it.
        let loops_on_last =
            most.is_none() && least > 0 && (is_one_byte || place == Place::Optional);
        for _ in u32::from(loops_on_last)..least {
            self.append(sub, place, sequence);
        }
        let mut copy = || self.sequence_of(sub, Place::Optional);
        match most {
            Some(most) if most == least => {}
            Some(most) => sequence.push(Node::UpTo((least..most).map(|_| copy()).collect())),
            None if loops_on_last => sequence.push(looped(copy())),
            None => sequence.push(Node::UpTo(vec![vec![looped(copy())]])),
        }
    }
}

/// Whether `hir` holds a `.*` or the like, outside any other repeat.
fn has_gap(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Concat(parts) | HirKind::Alternation(parts) => parts.iter().any(has_gap),
        HirKind::Repetition(hir::Repetition { max: None, sub, .. }) => match sub.kind() {
            HirKind::Class(hir::Class::Bytes(class)) => {
                let bytes = class.iter().flat_map(|range| range.start()..=range.end());
                Class::from_iter(bytes.chain([b'\n', b'\r'])).len() == 256
            }
            _ => false,
        },
        _ => false,
    }
}

/// The parts of each branch once `x(a.*b|c)` is written as `xa.*b|xc`, where it can be cut at its gap.
fn branches(hir: &Hir) -> Vec<Vec<&Hir>> {
    match hir.kind() {
        HirKind::Alternation(parts) if has_gap(hir) => parts.iter().flat_map(branches).collect(),
        HirKind::Concat(parts) => parts.iter().fold(vec![Vec::new()], |mut heads, part| {
            let tails = branches(part);
            if tails.len() == 1 || heads.len() * tails.len() > MAX_BRANCHES {
                heads.iter_mut().for_each(|head| head.push(part));
                return heads;
            }
            let pairs = heads
                .iter()
                .flat_map(|head| tails.iter().map(move |tail| (head, tail)));
            pairs
                .map(|(head, tail)| [&head[..], tail].concat())
                .collect()
        }),
        _ => vec![vec![hir]],
    }
}

fn looped(sequence: Vec<Node>) -> Node {
    match sequence[..] {
        [Node::Byte { state, class, .. }] => Node::Byte {
            state,
            class,
            repeats: true,
        },
        _ => Node::Loop(sequence),
    }
}
