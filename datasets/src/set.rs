//! What the engines of the `match` job are asked to find.

use std::fmt;

use indexmap::IndexSet;
use sha2::{Digest, Sha256};
use wattmatch_automata::anml;

use crate::{Expression, Network, Pattern};

/// The kinds of [`PatternSet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// See [`PatternSet::patterns`].
    Literals,
    /// See [`PatternSet::expressions`].
    Expressions,
    /// See [`PatternSet::network`].
    Automaton,
}

impl fmt::Display for Language {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Self::Literals => "literals",
            Self::Expressions => "regular expressions",
            Self::Automaton => "automata",
        })
    }
}

/// Patterns of one [`Language`], in input order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PatternSet(Content);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Content {
    Literals(Vec<Pattern>),
    Expressions(Vec<Expression>),
    Network(Network),
}

impl PatternSet {
    /// The most patterns that a source may yield.
    pub const MAX_PATTERNS: usize = 2_000_000;

    pub(crate) fn from_distinct(patterns: IndexSet<Pattern>) -> Self {
        Self(Content::Literals(patterns.into_iter().collect()))
    }

    /// A set of regular expressions, whose ids must differ.
    pub fn of_expressions(expressions: Vec<Expression>) -> Self {
        Self(Content::Expressions(expressions))
    }

    /// A set whose matches are an automaton's reports.
    pub fn of_network(network: Network) -> Self {
        Self(Content::Network(network))
    }

    /// The automaton; none in a set of another language.
    pub fn network(&self) -> Option<&Network> {
        match &self.0 {
            Content::Network(network) => Some(network),
            _ => None,
        }
    }

    /// What it holds.
    pub fn language(&self) -> Language {
        match self.0 {
            Content::Literals(_) => Language::Literals,
            Content::Expressions(_) => Language::Expressions,
            Content::Network(_) => Language::Automaton,
        }
    }

    /// The number of things that can match.
    pub fn len(&self) -> usize {
        match &self.0 {
            Content::Literals(patterns) => patterns.len(),
            Content::Expressions(expressions) => expressions.len(),
            Content::Network(network) => {
                let elements = network.automaton.elements().iter();
                elements.filter(|element| element.report.is_some()).count()
            }
        }
    }

    /// Whether nothing can match.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The distinct literals, by id; none in a set of another language.
    pub fn patterns(&self) -> &[Pattern] {
        match &self.0 {
            Content::Literals(patterns) => patterns,
            _ => &[],
        }
    }

    /// The regular expressions; none in a set of another language.
    pub fn expressions(&self) -> &[Expression] {
        match &self.0 {
            Content::Expressions(expressions) => expressions,
            _ => &[],
        }
    }

    /// At most `most` of the patterns, at even steps.
    pub(crate) fn thinned(mut self, most: Option<usize>) -> Self {
        match &mut self.0 {
            Content::Literals(patterns) => thin(patterns, most),
            Content::Expressions(expressions) => thin(expressions, most),
            Content::Network(_) => {}
        }
        self
    }

    /// A hash of the patterns, their flags and their order, in hex.
    ///
    /// A literal contributes its length as four little-endian bytes, one byte that is 1 for
    /// `nocase`, and its bytes. An expression has the byte 2 there, and then its id as well.
    /// An automaton has 3, and then its ANML.
    pub fn sha256(&self) -> String {
        let mut hash = Sha256::new();
        let mut add = |kind: u8, bytes: &[u8]| {
            hash.update((bytes.len() as u32).to_le_bytes());
            hash.update([kind]);
            hash.update(bytes);
        };
        for pattern in self.patterns() {
            add(pattern.nocase().into(), pattern.bytes());
        }
        for expression in self.expressions() {
            let id = expression.id().to_le_bytes();
            add(2, &[&id, expression.text()].concat());
        }
        if let Some(network) = self.network() {
            add(3, anml::write(&network.automaton).as_bytes());
        }
        format!("{:x}", hash.finalize())
    }
}

impl Default for PatternSet {
    fn default() -> Self {
        Self(Content::Literals(Vec::new()))
    }
}

impl FromIterator<Pattern> for PatternSet {
    fn from_iter<I: IntoIterator<Item = Pattern>>(patterns: I) -> Self {
        Self::from_distinct(patterns.into_iter().collect())
    }
}

fn thin<T>(items: &mut Vec<T>, most: Option<usize>) {
    let len = items.len() as u64;
    let mut place = 0;
    let most = most.map_or(len, |most| len.min(most as u64));
    items.retain(|_| {
        place += 1;
        (place - 1) * most % len < most
    });
}
