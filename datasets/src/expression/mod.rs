//! Regular expressions over bytes, in the syntax of PCRE.

mod class;
mod parse;
mod reach;

use std::fmt;

use regex_automata::MatchKind;
use regex_automata::dfa::{StartKind, dense};
use regex_automata::nfa::thompson::{self, WhichCaptures};

use regex_syntax::hir::{Hir, HirKind, Look, Repetition};

/// What one expression's automata may take.
const NFA_BYTES: usize = 10_000_000;
const DFA_BYTES: usize = 1_000_000;
/// Snort's and Suricata's flags that choose a buffer or an offset, and leave the expression alone.
const BUFFER_FLAGS: &[u8] = b"RUIPHDMCSYKVWZBOQG";

/// A regular expression that an NFA can hold, and that matches some text but no empty one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    id: u32,
    /// With its flags inline.
    text: Vec<u8>,
    tree: Hir,
    nfa_bytes: usize,
}

impl Expression {
    /// Stands in [`Expression::nfa`] for PCRE's `$`: at the end, or before a newline at the end.
    pub const DOLLAR: Look = Look::EndCRLF;

    /// Engines keep an id in 31 bits.
    pub const MAX_ID: u32 = i32::MAX as u32;

    /// Reads `body` with the `flags` of `/body/flags`. The error says why it cannot be used.
    pub fn new(id: u32, body: &[u8], flags: &[u8]) -> Result<Self, String> {
        if let Some(flag) = flags.iter().find(|flag| !Self::is_flag(**flag)) {
            return Err(format!("`{}` is not a flag", flag.escape_ascii()));
        }
        let mut inline = b"imsx".to_vec();
        inline.retain(|flag| flags.contains(flag));
        let mut text = body.to_vec();
        if !inline.is_empty() {
            text = [b"(?", &inline[..], b")", body].concat();
        }
        // Hyperscan refuses a comment that no newline ends.
        text.truncate(parse::parse(&text)?.len);
        if flags.contains(&b'A') {
            text = [b"\\A(?:", &text[..], b")"].concat();
        }
        if flags.contains(&b'E') {
            for at in parse::parse(&text)?.dollars.into_iter().rev() {
                text.splice(at..=at, *b"\\z");
            }
        }
        let tree = parse::parse(&text)?.tree;
        if can_be_empty(&tree) {
            return Err("it matches the empty text, and so everywhere".into());
        }
        check_anchors(&tree, true, true)?;
        let nfa = compile(&[&tree], Some(NFA_BYTES)).map_err(
            |_| "its NFA explodes, past 10 MB; nested counted repeats are the usual cause",
        )?;
        if !reach::can_match(&nfa) {
            return Err("it can match nothing".into());
        }
        Ok(Self {
            id,
            text,
            tree,
            nfa_bytes: nfa.memory_usage(),
        })
    }

    pub(crate) fn nfa_bytes(&self) -> usize {
        self.nfa_bytes
    }

    pub(crate) fn is_flag(flag: u8) -> bool {
        b"imsxAE".contains(&flag) || BUFFER_FLAGS.contains(&flag)
    }

    pub(crate) fn with_id(&self, id: u32) -> Self {
        Self { id, ..self.clone() }
    }

    /// The id that its file gives it, or else its place in its source, counting from 0, whatever
    /// was left out before it.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The expression as PCRE would take it with no flags. It holds no zero byte.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Its syntax, over bytes. It has no captures, and [`Expression::DOLLAR`] stands for `$`.
    pub fn tree(&self) -> &Hir {
        &self.tree
    }

    /// An NFA of all of `expressions`, whose patterns are their places in that slice.
    pub fn nfa(expressions: &[Self]) -> Result<thompson::NFA, String> {
        let trees: Vec<&Hir> = expressions.iter().map(|one| &one.tree).collect();
        compile(&trees, None)
    }

    /// A DFA that finds every end of a match, unless that would be too large.
    ///
    /// A DFA cannot see two bytes ahead, as `$` does. So pattern 0 takes `$` for the very end.
    /// If there is a `$`, pattern 1 takes it for the end of any line; its matches count only
    /// before a newline that ends the text.
    pub fn dfa(&self) -> Result<dense::DFA<Vec<u32>>, String> {
        let mut trees = vec![with_dollar_as(&self.tree, Look::End)];
        if self.tree.properties().look_set().contains(Self::DOLLAR) {
            trees.push(with_dollar_as(&self.tree, Look::EndLF));
        }
        let config = dense::Config::new()
            .match_kind(MatchKind::All)
            .start_kind(StartKind::Unanchored)
            .accelerate(false)
            .dfa_size_limit(Some(DFA_BYTES))
            .determinize_size_limit(Some(4 * DFA_BYTES));
        let nfa = compile(&trees.iter().collect::<Vec<_>>(), Some(DFA_BYTES)).ok();
        let mut builder = dense::Builder::new();
        let dfa = nfa.and_then(|nfa| builder.configure(config).build_from_nfa(&nfa).ok());
        let explodes = "its DFA explodes, past 1 MB; a long counted repeat is the usual cause";
        dfa.ok_or_else(|| explodes.into())
    }
}

/// The expression as a line of a `.regex` file.
impl fmt::Display for Expression {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("/")?;
        for chunk in self.text.utf8_chunks() {
            out.write_str(chunk.valid())?;
            for byte in chunk.invalid() {
                write!(out, "\\x{byte:02X}")?;
            }
        }
        out.write_str("/")
    }
}

fn compile(trees: &[&Hir], limit: Option<usize>) -> Result<thompson::NFA, String> {
    let config = thompson::Config::new()
        .utf8(false)
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(limit);
    let nfa = thompson::Compiler::new()
        .configure(config)
        .build_many_from_hir(trees);
    nfa.map_err(|error| error.to_string())
}

/// The tree's own least length is unknown as soon as any part holds an empty set, even `a|[^\s\S]`.
fn can_be_empty(tree: &Hir) -> bool {
    match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => true,
        HirKind::Concat(parts) => parts.iter().all(can_be_empty),
        HirKind::Alternation(parts) => parts.iter().any(can_be_empty),
        HirKind::Repetition(repeat) => repeat.min == 0 || can_be_empty(&repeat.sub),
        _ => false,
    }
}

fn with_dollar_as(tree: &Hir, look: Look) -> Hir {
    let convert = |part: &Hir| with_dollar_as(part, look);
    match tree.kind() {
        HirKind::Look(Expression::DOLLAR) => Hir::look(look),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(convert).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(convert).collect()),
        HirKind::Repetition(repeat) => Hir::repetition(Repetition {
            sub: Box::new(convert(&repeat.sub)),
            ..*repeat
        }),
        _ => tree.clone(),
    }
}

/// Refuses text before a `^` or after a `$`, as Hyperscan does. `first` and `last` say whether
/// `tree` stands at the start and at the end of the whole expression.
fn check_anchors(tree: &Hir, first: bool, last: bool) -> Result<(), String> {
    let is_empty = |part: &Hir| part.properties().maximum_len() == Some(0);
    match tree.kind() {
        HirKind::Look(Look::Start) if !first => Err("it has text before its `^`".into()),
        HirKind::Look(Look::End | Look::EndLF | Expression::DOLLAR) if !last => {
            Err("it has text after its `$`".into())
        }
        HirKind::Concat(parts) => {
            let before = parts.iter().take_while(|part| is_empty(part)).count();
            let after = parts.iter().rev().take_while(|part| is_empty(part)).count();
            parts.iter().enumerate().try_for_each(|(n, part)| {
                let following = parts.len() - 1 - n;
                check_anchors(part, first && n <= before, last && following <= after)
            })
        }
        HirKind::Alternation(parts) => parts.iter().try_for_each(|p| check_anchors(p, first, last)),
        HirKind::Repetition(repeat) => {
            let once = repeat.max == Some(1);
            check_anchors(&repeat.sub, first && once, last && once)
        }
        _ => Ok(()),
    }
}
