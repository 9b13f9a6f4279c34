//! Filters, merges and accounts for patterns as they are read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;
use std::hash::BuildHasher;

use indexmap::IndexSet;
use serde::Serialize;

use crate::error::{Warnings, printable};
use crate::{Error, Expression, Pattern, PatternSet, PatternSpec, limits};

/// A pattern set, and what became of everything in its source.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadedPatterns {
    /// The distinct patterns.
    pub set: PatternSet,
    /// Malformed rules and other warnings, each with its file and line.
    pub warnings: Vec<String>,
    /// The accounting.
    pub counts: PatternCounts,
    /// Every expression that cannot be used, with its file, line and reason.
    pub left_out: Vec<String>,
    /// How many distinct literals of each length were left out for being above `max_length`.
    pub too_long: BTreeMap<u32, u64>,
    /// Files of a folder or an archive that hold neither rules nor patterns.
    pub ignored_files: Vec<String>,
}

/// What became of the rules and patterns of a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PatternCounts {
    /// Well-formed rules in use: the sum of the next six counts.
    pub rules: u64,
    /// Rules that gave at least one new pattern.
    pub rules_kept: u64,
    /// Rules whose patterns were all there already.
    pub rules_merged: u64,
    /// Rules with no content, or only negated ones.
    pub rules_without_content: u64,
    /// Rules left out by `http_only`.
    pub rules_not_http: u64,
    /// Rules whose patterns were all left out for their length.
    pub rules_outside_lengths: u64,
    /// Rules whose expressions were all left out.
    pub rules_left_out: u64,
    /// Rules that could not be read.
    pub rules_malformed: u64,
    /// Rules that are commented out and were not asked for.
    pub rules_disabled: u64,
    /// Patterns listed or selected from rules: those in the set, plus the next three counts.
    pub patterns_read: u64,
    /// Patterns that were there already.
    pub patterns_merged: u64,
    /// Patterns left out for their length.
    pub patterns_outside_lengths: u64,
    /// Expressions that cannot be used, and whatever `max_count` leaves out.
    pub patterns_left_out: u64,
}

impl LoadedPatterns {
    /// Why the set is empty and how to fix that, if it is.
    pub fn why_empty(&self) -> Option<String> {
        if !self.set.is_empty() {
            return None;
        }
        let counts = &self.counts;
        let cause = if self.set.network().is_some() {
            "nothing in the automaton reports; add a report".into()
        } else if counts.patterns_outside_lengths > 0 {
            "all are outside the lengths asked for; widen those".into()
        } else if let Some(first) = self.left_out.first() {
            format!("no expression can be used; {first}")
        } else if counts.rules_not_http > 0 {
            "no rule with a content is about HTTP; drop that filter".into()
        } else if let Some(first) = self.warnings.first().filter(|_| counts.rules_malformed > 0) {
            first.replace("rule skipped: ", "")
        } else if counts.rules_disabled > 0 {
            "the rules that could give one are commented out; ask for disabled rules".into()
        } else if counts.rules > 0 {
            "no rule has a content that is not negated; choose other rules".into()
        } else {
            String::from("it is empty; give one pattern a line, or Snort or Suricata rules")
        };
        Some(format!("no patterns: {cause}"))
    }
}

/// What became of one pattern. A rule counts by the best of its patterns.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Disposition {
    Unusable,
    OutsideLengths,
    Merged,
    Kept,
}

/// The expressions read so far.
#[derive(Default)]
pub(super) struct Expressions {
    pub kept: Vec<Expression>,
    /// Each with its place and the reason.
    pub left_out: Vec<String>,
    /// By body and flags: its place in `kept`, or why not. Rule sets repeat themselves.
    pub judged: HashMap<[Vec<u8>; 2], Result<usize, String>>,
    pub ids: HashSet<u32>,
    /// The size of the NFAs of `kept`.
    pub nfa_bytes: usize,
}

impl Expressions {
    pub fn count(&self) -> usize {
        self.kept.len() + self.left_out.len()
    }
}

pub(super) struct Collector<'a> {
    pub spec: &'a PatternSpec,
    pub counts: PatternCounts,
    pub warnings: Warnings,
    pub expressions: Expressions,
    distinct: IndexSet<Pattern>,
    /// The length and hash of each literal above `max_length`.
    too_long: HashSet<(u32, u64)>,
    total_bytes: usize,
    has_listed: bool,
    ignored_files: Vec<String>,
}

impl<'a> Collector<'a> {
    pub fn new(spec: &'a PatternSpec) -> Result<Self, Error> {
        if let (Some(min), Some(max)) = (spec.min_length, spec.max_length)
            && min > max
        {
            return Err(Error::Setting(format!(
                "the minimum pattern length, {min}, is above the maximum, {max}; swap them"
            )));
        }
        if spec.max_count == Some(0) {
            return Err(Error::Setting("`max_count` must be at least 1".into()));
        }
        Ok(Self {
            spec,
            counts: PatternCounts::default(),
            warnings: Warnings::default(),
            expressions: Expressions::default(),
            distinct: IndexSet::new(),
            too_long: HashSet::new(),
            total_bytes: 0,
            has_listed: false,
            ignored_files: Vec::new(),
        })
    }

    /// Adds a pattern that comes from no rule.
    pub fn add_listed(
        &mut self,
        bytes: &[u8],
        nocase: bool,
        at: impl Display,
    ) -> Result<(), Error> {
        self.has_listed = true;
        self.add(bytes, nocase, at).map(drop)
    }

    pub fn add(
        &mut self,
        bytes: &[u8],
        nocase: bool,
        at: impl Display,
    ) -> Result<Disposition, Error> {
        self.counts.patterns_read += 1;
        let lengths =
            self.spec.min_length.unwrap_or(0)..=self.spec.max_length.unwrap_or(usize::MAX);
        if !lengths.contains(&bytes.len()) {
            self.counts.patterns_outside_lengths += 1;
            if bytes.len() > *lengths.end() && self.too_long.len() < PatternSet::MAX_PATTERNS {
                let hash = self.too_long.hasher().hash_one(bytes);
                self.too_long.insert((bytes.len() as u32, hash));
            }
            return Ok(Disposition::OutsideLengths);
        }
        let Some(pattern) = Pattern::new(bytes, nocase && !self.spec.case_sensitive) else {
            let len = bytes.len();
            let problem = format!("the pattern has {len} bytes; it must have 1 to 65,535");
            return Err(Error::input(at, problem));
        };
        if !self.distinct.insert(pattern) {
            self.counts.patterns_merged += 1;
            return Ok(Disposition::Merged);
        }
        self.total_bytes += bytes.len();
        if self.distinct.len() > PatternSet::MAX_PATTERNS {
            let problem = "a set may have 2,000,000 patterns at most; split it";
            return Err(Error::input(at, problem));
        }
        if self.total_bytes > limits::PATTERN_SET_BYTES {
            let limit = limits::PATTERN_SET_BYTES / 1_000_000;
            let problem = format!("a set's patterns may add up to {limit} MB at most; split it");
            return Err(Error::input(at, problem));
        }
        Ok(Disposition::Kept)
    }

    pub fn ignore_file(&mut self, place: &str) {
        self.ignored_files.push(printable(place));
    }

    pub fn finish(mut self) -> Result<LoadedPatterns, Error> {
        if self.expressions.count() > 0 && !self.distinct.is_empty() {
            let problem = "it holds both literals and regular expressions; make two sets of them";
            return Err(Error::input(&self.spec.source, problem));
        }
        if self.spec.http_only && self.has_listed {
            let text = "the HTTP filter applies to rules only; listed patterns were all kept";
            self.warnings.push(&self.spec.source, text);
        }
        let set = match self.expressions.count() {
            0 => PatternSet::from_distinct(self.distinct),
            _ => PatternSet::of_expressions(self.expressions.kept),
        };
        let all = set.len();
        let set = set.thinned(self.spec.max_count);
        self.counts.patterns_left_out += (all - set.len()) as u64;
        let mut too_long = BTreeMap::new();
        for (length, _) in self.too_long {
            *too_long.entry(length).or_default() += 1;
        }
        Ok(LoadedPatterns {
            too_long,
            set,
            left_out: self.expressions.left_out,
            warnings: self.warnings.to_vec(),
            counts: self.counts,
            ignored_files: self.ignored_files,
        })
    }
}
