//! Compiles a set into as few DFAs as the budget allows.

use aho_corasick::automaton::Automaton as _;
use regex_automata::dfa::{Automaton as _, dense};
use regex_automata::util::primitives::StateID;
use regex_automata::util::start;
use wattmatch_datasets::{Expression, Language, Pattern, PatternSet};

use super::METRICS;
use super::table::{Machine, Table};
use crate::matching::{Hit, Sink};
use crate::{EngineError, Metric};

/// Two DFAs are joined unless the product has more than this many times the states that their
/// patterns take one by one, plus [`FREE_STATES`]. Tables thus stay in proportion to the set.
const GROWTH: usize = 3;
const FREE_STATES: usize = 2048;
/// A kernel indexes all tables together with 32 bits.
const MAX_ENTRIES: usize = 1 << 29;

pub(super) struct Dfas {
    pub tables: Vec<Table>,
    /// How many bytes after its end a match shows: 1 for expressions, which may look at the next.
    pub delay: usize,
}

/// A table, and the states of the parts that it was joined from.
type Part = (Table, usize);

impl Dfas {
    pub fn new(patterns: &PatternSet, max_states: usize) -> Result<Self, EngineError> {
        let mut parts = Vec::new();
        let mut entries = 0;
        let literals = runs(patterns, max_states)
            .into_iter()
            .map(|run| of_literals(&run));
        let expressions = patterns.expressions();
        let tables = expressions.iter().enumerate().map(|(place, expression)| {
            of_expression(expression).map_err(|_| too_large(expressions, place))
        });
        for table in literals.chain(tables) {
            let table = table.map_err(EngineError::Unsupported)?;
            entries = within_limit(entries + table.next.len())?;
            let states = table.states();
            parts.push((table, states));
        }
        let tables = join(parts, max_states);
        within_limit(tables.iter().map(|table| table.next.len()).sum())?;
        let delay = usize::from(patterns.language() == Language::Expressions);
        Ok(Self { tables, delay })
    }

    /// The values of [`METRICS`], if an entry takes `entry_bytes`.
    pub fn metrics(&self, entry_bytes: usize) -> Vec<(Metric, f64)> {
        let sum = |of: fn(&Table) -> usize| self.tables.iter().map(of).sum::<usize>();
        let values = [
            entry_bytes * sum(|t| t.next.len()),
            sum(|_| 1),
            sum(Table::states),
        ];
        let pairs = METRICS.into_iter().zip(values);
        pairs.map(|(name, value)| (name, value as f64)).collect()
    }

    /// Delivers what matches because a stream stops at `end`, and sets `states` back to the start.
    pub fn end_stream(&self, states: &mut [u32], end: u64, sink: &mut Sink) {
        for (table, state) in self.tables.iter().zip(states) {
            for (id, offset) in table.at_end(std::mem::take(state), 1) {
                sink.deliver(
                    end - 1,
                    &[Hit {
                        id,
                        end: offset as u32,
                    }],
                );
            }
        }
    }
}

fn within_limit(entries: usize) -> Result<usize, EngineError> {
    let reason = "the DFAs take more than 2 GB; use fewer patterns";
    (entries <= MAX_ENTRIES)
        .then_some(entries)
        .ok_or(EngineError::Unsupported(reason.into()))
}

/// Joins neighbours in size, round after round, as a merge sort does. Trying each part on one
/// growing DFA would take time in the square of the set's size.
fn join(mut open: Vec<Part>, max_states: usize) -> Vec<Table> {
    let mut closed = Vec::new();
    while open.len() > 1 {
        // Those that have grown least are the likeliest to go on fitting together.
        open.sort_by_key(|(table, own)| (8 * table.states() / own, table.states()));
        let mut round = std::mem::take(&mut open).into_iter();
        while let Some(a) = round.next() {
            let Some(b) = round.next() else {
                open.push(a);
                break;
            };
            let own = a.1 + b.1;
            match Table::of(&[&a.0, &b.0], max_states.min(FREE_STATES + GROWTH * own)) {
                Some(table) => open.push((table, own)),
                None => {
                    closed.push(b.0);
                    open.push(a);
                }
            }
        }
    }
    closed.extend(open.pop().map(|(table, _)| table));
    closed
}

/// Sorted runs of literals that agree in `nocase`, and whose trie keeps within `max_states`.
fn runs(patterns: &PatternSet, max_states: usize) -> Vec<Vec<(u32, &Pattern)>> {
    let mut sorted: Vec<_> = (0..).zip(patterns.patterns()).collect();
    sorted.sort_by_key(|(_, pattern)| (pattern.nocase(), pattern.bytes()));
    let mut runs = Vec::<Vec<(u32, &Pattern)>>::new();
    let mut states = 0;
    for (id, pattern) in sorted {
        let last = runs
            .last()
            .and_then(|run| run.last())
            .map(|(_, last)| *last);
        let added = last
            .filter(|last| last.nocase() == pattern.nocase())
            .map(|last| {
                let shared = last
                    .bytes()
                    .iter()
                    .zip(pattern.bytes())
                    .take_while(|(a, b)| a == b);
                pattern.bytes().len() - shared.count()
            });
        match (runs.last_mut(), added) {
            (Some(run), Some(added)) if states + added <= max_states => {
                run.push((id, pattern));
                states += added;
            }
            _ => {
                runs.push(vec![(id, pattern)]);
                states = 1 + pattern.bytes().len();
            }
        }
    }
    runs
}

/// regex-automata would take time in the product of states and literals.
struct Literals<'a> {
    dfa: aho_corasick::dfa::DFA,
    run: &'a [(u32, &'a Pattern)],
    used: [bool; 256],
    nocase: bool,
}

fn of_literals(run: &[(u32, &Pattern)]) -> Result<Table, String> {
    let texts = run.iter().map(|(_, p)| p.bytes());
    let nocase = run[0].1.nocase();
    let mut used = [false; 256];
    texts
        .clone()
        .flatten()
        .for_each(|&byte| used[usize::from(byte)] = true);
    let mut builder = aho_corasick::dfa::DFA::builder();
    let dfa = builder
        .prefilter(false)
        .ascii_case_insensitive(nocase)
        .build(texts);
    let dfa = dfa.map_err(|error| format!("cannot build the DFA: {error}; lower max_states"))?;
    Ok(Table::of(
        &Literals {
            dfa,
            run,
            used,
            nocase,
        },
        usize::MAX,
    )
    .expect("there is no limit"))
}

impl Machine for Literals<'_> {
    type State = aho_corasick::automaton::StateID;

    fn start(&self) -> Self::State {
        self.dfa
            .start_state(aho_corasick::Anchored::No)
            .expect("it was built unanchored")
    }

    fn class(&self, byte: u8) -> u32 {
        let byte = if self.nocase {
            byte.to_ascii_lowercase()
        } else {
            byte
        };
        if self.used[usize::from(byte)] {
            byte.into()
        } else {
            256
        }
    }

    fn next(&self, state: Self::State, byte: u8) -> Self::State {
        self.dfa.next_state(aho_corasick::Anchored::No, state, byte)
    }

    fn matches(&self, state: Self::State, ids: &mut Vec<u32>) {
        let count = if self.dfa.is_match(state) {
            self.dfa.match_len(state)
        } else {
            0
        };
        ids.extend((0..count).map(|n| self.run[self.dfa.match_pattern(state, n).as_usize()].0));
    }
}

struct OneExpression {
    dfa: dense::DFA<Vec<u32>>,
    id: u32,
}

/// Counts the expressions that no DFA can hold, of which the one at `first` is the first.
fn too_large(expressions: &[Expression], first: usize) -> String {
    let rest = &expressions[first + 1..];
    // Finding that out takes a tenth of a second for each.
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let count: usize = std::thread::scope(|scope| {
        let share = |start| {
            scope.spawn(move || {
                rest.iter()
                    .skip(start)
                    .step_by(threads)
                    .filter(|one| one.dfa().is_err())
                    .count()
            })
        };
        let shares = Vec::from_iter((0..threads).map(share));
        shares
            .into_iter()
            .map(|share| share.join().expect("building a DFA does not panic"))
            .sum()
    });
    format!(
        "{} of {} expressions need a DFA of over 1 MB, such as expression {}; --common-subset leaves those out for every engine",
        count + 1,
        expressions.len(),
        expressions[first].id()
    )
}

fn of_expression(expression: &Expression) -> Result<Table, String> {
    let machine = OneExpression {
        dfa: expression.dfa()?,
        id: expression.id(),
    };
    Ok(Table::of(&machine, usize::MAX).expect("there is no limit"))
}

impl OneExpression {
    /// Whether one of the two patterns of [`Expression::dfa`] matches.
    fn has(&self, state: StateID, pattern: usize) -> bool {
        let count = if self.dfa.is_match_state(state) {
            self.dfa.match_len(state)
        } else {
            0
        };
        (0..count).any(|n| self.dfa.match_pattern(state, n).as_usize() == pattern)
    }
}

impl Machine for OneExpression {
    type State = StateID;

    fn start(&self) -> StateID {
        self.dfa
            .start_state(&start::Config::new())
            .expect("it was built unanchored")
    }

    fn class(&self, byte: u8) -> u32 {
        self.dfa.byte_classes().get(byte).into()
    }

    fn next(&self, state: StateID, byte: u8) -> StateID {
        self.dfa.next_state(state, byte)
    }

    fn matches(&self, state: StateID, ids: &mut Vec<u32>) {
        ids.extend(self.has(state, 0).then_some(self.id));
    }

    fn finals(&self, state: StateID, entries: &mut Vec<u32>) {
        entries.extend(
            self.has(self.dfa.next_eoi_state(state), 0)
                .then_some(self.id << 1),
        );
        entries.extend((self.has(state, 1) && !self.has(state, 0)).then_some(self.id << 1 | 1));
    }
}
