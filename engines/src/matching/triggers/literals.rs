//! The literals that a run of nodes must match one of, and a guess at how often they occur.

use std::collections::HashMap;

use wattmatch_datasets::Pattern;

use super::class::Class;
use super::tree::{Node, Tree};
use crate::matching::bytes::{frequency, key, spellings};

/// Alternatives multiply, and each is a literal to look for.
const MAX_LITERALS: usize = 24;
/// A longer literal is hardly rarer.
pub const MAX_BYTES: usize = 24;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Literal {
    bytes: Vec<u8>,
    /// Set if any letter may have either case. A hit too many only wakes an automaton in vain.
    nocase: bool,
}

impl Literal {
    pub fn newline() -> Self {
        Self {
            bytes: vec![b'\n'],
            nocase: false,
        }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// `None` if it is empty.
    pub fn pattern(&self) -> Option<Pattern> {
        let has_letters = self.bytes.iter().any(u8::is_ascii_alphabetic);
        Pattern::new(&self.bytes[..], self.nocase && has_letters)
    }
}

/// Each of `heads` followed by each of `tails`, unless those are too many or too long.
pub fn product(heads: &[Literal], tails: &[Literal]) -> Option<Vec<Literal>> {
    let longest = |literals: &[Literal]| literals.iter().map(Literal::len).max().unwrap_or(0);
    if heads.len() * tails.len() > MAX_LITERALS || longest(heads) + longest(tails) > MAX_BYTES {
        return None;
    }
    let pairs = heads
        .iter()
        .flat_map(|head| tails.iter().map(move |tail| (head, tail)));
    let joined = pairs.map(|(head, tail)| Literal {
        bytes: [&head.bytes[..], &tail.bytes].concat(),
        nocase: head.nocase || tail.nocase,
    });
    Some(joined.collect())
}

fn of_class(class: Class) -> Option<Vec<Literal>> {
    if class.len() > MAX_LITERALS {
        return None;
    }
    let has_both = |byte: u8| byte.is_ascii_alphabetic() && class.contains(byte ^ 0x20);
    let bytes = class
        .bytes()
        .filter(|&byte| !(has_both(byte) && byte.is_ascii_uppercase()));
    let literals = bytes.map(|byte| Literal {
        bytes: vec![byte],
        nocase: has_both(byte),
    });
    Some(literals.collect())
}

fn of_sequence(nodes: &[Node]) -> Option<Vec<Literal>> {
    let empty = vec![Literal::default()];
    nodes
        .iter()
        .try_fold(empty, |heads, node| product(&heads, &of_node(node)?))
}

/// Every text that `node` matches, if those are few and short. Assertions are taken to hold.
pub fn of_node(node: &Node) -> Option<Vec<Literal>> {
    let mut all = Vec::new();
    match node {
        Node::Byte { repeats: true, .. } | Node::Loop(_) => return None,
        Node::Byte { class, .. } => return of_class(*class),
        Node::Look(_) => all.push(Literal::default()),
        Node::Either(branches) => {
            for branch in branches {
                all.extend(of_sequence(branch)?);
            }
        }
        Node::UpTo(copies) => {
            let mut heads = vec![Literal::default()];
            all.extend(heads.clone());
            for copy in copies {
                heads = product(&heads, &of_sequence(copy)?)?;
                all.extend(heads.clone());
            }
        }
    }
    (all.len() <= MAX_LITERALS).then_some(all)
}

/// How many expressions spell each four bytes. Rules are written about real traffic, so what many
/// of them contain, such as the name of a header, is common there too.
#[derive(Default)]
pub struct Popularity(HashMap<u32, u32, foldhash::fast::FixedState>);

impl Popularity {
    pub fn add(&mut self, tree: &Tree) {
        fn spell(nodes: &[Node], keys: &mut Vec<u32>) {
            let mut run = Vec::new();
            for node in nodes {
                match node {
                    Node::Byte { class, .. } if class.len() <= 2 => {
                        run.extend(class.bytes().next())
                    }
                    _ => run.clear(),
                }
                keys.extend(run.last_chunk::<4>().map(key));
                if let Node::Either(branches) = node {
                    branches.iter().for_each(|branch| spell(branch, keys));
                }
            }
        }
        let mut keys = Vec::new();
        spell(&tree.sequence, &mut keys);
        keys.sort_unstable();
        keys.dedup();
        for key in keys {
            *self.0.entry(key).or_default() += 1;
        }
    }

    /// The share of positions in traffic at which `literal` is expected to end.
    pub fn share(&self, literal: &Literal) -> f32 {
        let of_byte = |&byte: &u8| spellings(byte, literal.nocase).map(frequency).sum::<f32>();
        // Bytes that stand together in a rule also do in traffic, far more often than by chance.
        let mut shares = literal.bytes.iter().map(of_byte);
        let first = shares.next().unwrap_or(1.0);
        let by_bytes = first * shares.map(|share| 4.0 * share).product::<f32>();
        let others = |window: &[u8; 4]| self.0.get(&key(window)).map_or(0, |count| count - 1);
        let counts = literal.bytes.array_windows().map(others);
        let by_popularity = match literal.len() {
            // Too short to be counted, and in text sure to be part of something common.
            0..=2 => 1e-3,
            3 => 2.5e-4,
            len => 1e-5 * counts.min().unwrap_or(0).min(100) as f32 / len as f32,
        };
        // Somebody wrote a rule for it, so it does occur.
        by_bytes + by_popularity + 1e-6
    }
}
