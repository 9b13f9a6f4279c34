//! The `aho-corasick` crate, as a full DFA or as one of its NFAs.
//!
//! The crate ignores case for all patterns or for none. A mixed set gets one automaton that
//! ignores case, and a comparison after each match of a pattern that does not.

use aho_corasick::automaton::Automaton;
use aho_corasick::dfa::DFA;
use aho_corasick::nfa::{contiguous, noncontiguous};
use aho_corasick::{Anchored, BuildError, Input, MatchError, PatternID};
use wattmatch_datasets::{Pattern, PatternSet, Segment};

use super::{Batch, Compiler, Engine, Searcher, cpu_compiler};
use super::{pattern_bytes, threads_parameter, trie_states};
use crate::declare::choice;
use crate::metrics::TABLE_BYTES;
use crate::{Config, DeviceInfo, EngineError, EngineInfo, Metric};

pub(super) struct AhoCorasick;

impl Engine for AhoCorasick {
    fn info(&self) -> EngineInfo {
        let help = "a full table, or failure links in packed or in linked states";
        let automaton = choice("automaton", help, ["dfa", "nfa", "linked-nfa"]);
        EngineInfo {
            name: "aho-corasick".into(),
            summary: "Aho-Corasick, from the aho-corasick crate".into(),
            parameters: vec![automaton, threads_parameter()],
            uses_device: false,
            metrics: vec![TABLE_BYTES],
        }
    }

    fn setup(
        &self,
        config: &Config,
        _device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        let config = &self.info().complete(config)?;
        match config.text("automaton")? {
            "dfa" => cpu_compiler(config, Compiled::<DFA>::of_all),
            "nfa" => cpu_compiler(config, Compiled::<contiguous::NFA>::of_all),
            _ => cpu_compiler(config, Compiled::<noncontiguous::NFA>::of_all),
        }
    }

    fn memory_needed(&self, config: &Config, patterns: &PatternSet) -> u64 {
        let all = patterns.patterns();
        // An NFA's state with its match lists, and each row of 256 four-byte transitions.
        let states = trie_states(all);
        let rows = match config.text("automaton") {
            // The NFAs have rows only within three bytes of the root, one of them twice.
            Ok("nfa" | "linked-nfa") => 2 * states.min(4 * all.len() as u64),
            _ => states,
        };
        let copies = pattern_bytes(patterns) + 64 * all.len() as u64;
        (1 << 20) + states * 256 + rows * 1024 + copies
    }

    fn library(&self) -> Option<(String, String)> {
        Some(("aho-corasick".into(), CRATE_VERSION.into()))
    }
}

/// The crate does not tell its version, so Cargo.toml allows only this series.
const CRATE_VERSION: &str = "1.1";

/// One of the crate's automata.
pub(super) trait Form: Automaton + Sized + Sync + 'static {
    fn build(patterns: &[&[u8]], fold: bool) -> Result<Self, BuildError>;
}

macro_rules! forms {
    ($($form:ty),*) => {$(
        impl Form for $form {
            fn build(patterns: &[&[u8]], fold: bool) -> Result<Self, BuildError> {
                Self::builder().ascii_case_insensitive(fold).build(patterns)
            }
        }
    )*};
}

forms!(DFA, contiguous::NFA, noncontiguous::NFA);

pub(super) struct Compiled<A> {
    automaton: A,
    /// By the crate's number for a pattern: its id, and the bytes that a match must be compared
    /// with, which are none if it need not be.
    patterns: Vec<(u32, Box<[u8]>)>,
}

impl<A: Form> Compiled<A> {
    fn of_all(patterns: &PatternSet) -> Result<Self, EngineError> {
        Self::new(&(0..).zip(patterns.patterns()).collect::<Vec<_>>())
    }

    /// Takes patterns with their ids.
    pub fn new(patterns: &[(u32, &Pattern)]) -> Result<Self, EngineError> {
        let has_letters = |p: &Pattern| p.bytes().iter().any(u8::is_ascii_alphabetic);
        let fold = patterns.iter().any(|(_, p)| p.nocase() && has_letters(p));
        let bytes: Vec<_> = patterns.iter().map(|(_, p)| p.bytes()).collect();
        let automaton = A::build(&bytes, fold).map_err(|error| {
            EngineError::Unsupported(format!("the automaton is too large: {error}"))
        })?;
        let exact = |&(id, p): &(u32, &Pattern)| match fold && !p.nocase() && has_letters(p) {
            true => (id, p.bytes().into()),
            false => (id, Box::default()),
        };
        let patterns = patterns.iter().map(exact).collect();
        Ok(Self {
            automaton,
            patterns,
        })
    }

    pub fn bytes(&self) -> usize {
        let exact = self.patterns.iter().map(|p| size_of_val(p) + p.1.len());
        self.automaton.memory_usage() + exact.sum::<usize>()
    }

    #[inline(always)]
    fn report(&self, number: PatternID, block: &[u8], end: usize, found: &mut Batch) {
        let (id, exact) = &self.patterns[number.as_usize()];
        // Most are a few bytes long, for which a loop beats a call of memcmp.
        let text = &block[end - exact.len()..end];
        if text.iter().zip(exact).all(|(a, b)| a == b) {
            found.push(*id, end);
        }
    }

    /// The crate's iterator skips ahead with its prefilter, which only small sets have.
    fn iterate(&self, block: &[u8], found: &mut Batch) -> Result<(), MatchError> {
        for hit in self
            .automaton
            .try_find_overlapping_iter(Input::new(block))?
        {
            self.report(hit.pattern(), block, hit.end(), found);
        }
        Ok(())
    }

    /// Stepping the automaton here spares the iterator's leaving its loop at every match.
    fn step(&self, block: &[u8], found: &mut Batch) -> Result<(), MatchError> {
        let mut state = self.automaton.start_state(Anchored::No)?;
        for (offset, &byte) in block.iter().enumerate() {
            state = self.automaton.next_state(Anchored::No, state, byte);
            if self.automaton.is_match(state) {
                for index in 0..self.automaton.match_len(state) {
                    let id = self.automaton.match_pattern(state, index);
                    self.report(id, block, offset + 1, found);
                }
            }
        }
        Ok(())
    }
}

impl<A: Form> Searcher for Compiled<A> {
    type Scratch = ();

    fn scratch(&self) -> Result<(), EngineError> {
        Ok(())
    }

    fn search(&self, (): &mut (), block: &[u8], found: &mut Batch) -> Result<(), EngineError> {
        let result = match self.automaton.prefilter() {
            Some(_) => self.iterate(block, found),
            None => self.step(block, found),
        };
        result.map_err(|error| EngineError::Failed(error.to_string()))
    }

    fn metrics(&self, _segment: Segment) -> Vec<(Metric, f64)> {
        vec![(TABLE_BYTES, self.bytes() as f64)]
    }
}
