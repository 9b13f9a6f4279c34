//! The `aho-corasick` crate as a full DFA.
//!
//! The crate ignores case for all patterns or for none. A mixed set gets one automaton that
//! ignores case, and a comparison after each match of a pattern that does not.

use aho_corasick::automaton::Automaton;
use aho_corasick::dfa::DFA;
use aho_corasick::{Anchored, Input, MatchError, PatternID};
use wattmatch_datasets::{Pattern, PatternSet, Segment};

use super::{Batch, Compiler, Engine, Searcher, cpu_compiler, pattern_bytes, threads_parameter};
use crate::{Config, DeviceInfo, EngineError, EngineInfo};

pub(super) struct AhoCorasick;

impl Engine for AhoCorasick {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "aho-corasick".into(),
            summary: "Aho-Corasick as a full DFA, from the aho-corasick crate".into(),
            parameters: vec![threads_parameter()],
            uses_device: false,
            figures: vec!["table_bytes".into()],
        }
    }

    fn setup(
        &self,
        config: &Config,
        _device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        cpu_compiler(&self.info().complete(config)?, Dfa::new)
    }

    fn memory_needed(&self, _config: &Config, patterns: &PatternSet) -> u64 {
        // A row of 256 four-byte transitions, the NFA that it is made from, and its match lists.
        const STATE_BYTES: u64 = 1024 + 256;
        let copies = pattern_bytes(patterns) + 64 * patterns.patterns().len() as u64;
        (1 << 20) + trie_states(patterns) * STATE_BYTES + copies
    }

    fn library(&self) -> Option<(String, String)> {
        Some(("aho-corasick".into(), CRATE_VERSION.into()))
    }
}

/// The crate does not tell its version, so Cargo.toml allows only this series.
const CRATE_VERSION: &str = "1.1";

/// The number of distinct prefixes. Folding case can only lower it.
fn trie_states(patterns: &PatternSet) -> u64 {
    let mut sorted: Vec<&[u8]> = patterns.patterns().iter().map(Pattern::bytes).collect();
    sorted.sort_unstable();
    let common = |pair: &[&[u8]]| {
        let bytes = pair[0].iter().zip(pair[1]);
        bytes.take_while(|(a, b)| a == b).count() as u64
    };
    pattern_bytes(patterns) - sorted.windows(2).map(common).sum::<u64>()
}

struct Dfa {
    dfa: DFA,
    /// By id, the bytes that a match must be compared with; empty if it need not be.
    exact: Vec<Box<[u8]>>,
}

impl Dfa {
    fn new(patterns: &PatternSet) -> Result<Self, EngineError> {
        let patterns = patterns.patterns();
        let has_letters = |p: &Pattern| p.bytes().iter().any(u8::is_ascii_alphabetic);
        let fold = patterns.iter().any(|p| p.nocase() && has_letters(p));
        let dfa = DFA::builder()
            .ascii_case_insensitive(fold)
            .build(patterns.iter().map(Pattern::bytes))
            .map_err(|error| EngineError::Unsupported(format!("the DFA is too large: {error}")))?;
        let exact = |p: &Pattern| match fold && !p.nocase() && has_letters(p) {
            true => p.bytes().into(),
            false => Box::default(),
        };
        let exact = patterns.iter().map(exact).collect();
        Ok(Self { dfa, exact })
    }

    #[inline(always)]
    fn report(&self, id: PatternID, block: &[u8], end: usize, found: &mut Batch) {
        let exact = &self.exact[id.as_usize()];
        // Most are a few bytes long, for which a loop beats a call of memcmp.
        let text = &block[end - exact.len()..end];
        if text.iter().zip(exact).all(|(a, b)| a == b) {
            found.push(id.as_u32(), end);
        }
    }

    /// The crate's iterator skips ahead with its prefilter, which only small sets have.
    fn iterate(&self, block: &[u8], found: &mut Batch) -> Result<(), MatchError> {
        for hit in self.dfa.try_find_overlapping_iter(Input::new(block))? {
            self.report(hit.pattern(), block, hit.end(), found);
        }
        Ok(())
    }

    /// Stepping the automaton here spares the iterator's leaving its loop at every match.
    fn step(&self, block: &[u8], found: &mut Batch) -> Result<(), MatchError> {
        let mut state = self.dfa.start_state(Anchored::No)?;
        for (offset, &byte) in block.iter().enumerate() {
            state = self.dfa.next_state(Anchored::No, state, byte);
            if self.dfa.is_match(state) {
                for index in 0..self.dfa.match_len(state) {
                    let id = self.dfa.match_pattern(state, index);
                    self.report(id, block, offset + 1, found);
                }
            }
        }
        Ok(())
    }
}

impl Searcher for Dfa {
    type Scratch = ();

    fn scratch(&self) -> Result<(), EngineError> {
        Ok(())
    }

    fn search(&self, (): &mut (), block: &[u8], found: &mut Batch) -> Result<(), EngineError> {
        let result = match self.dfa.prefilter() {
            Some(_) => self.iterate(block, found),
            None => self.step(block, found),
        };
        result.map_err(|error| EngineError::Failed(error.to_string()))
    }

    fn figures(&self, _segment: Segment) -> Vec<(String, f64)> {
        let exact: usize = self.exact.iter().map(|e| size_of_val(e) + e.len()).sum();
        let bytes = self.dfa.memory_usage() + exact;
        vec![("table_bytes".into(), bytes as f64)]
    }
}
