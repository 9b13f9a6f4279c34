//! The five benchmarks of the RAPID paper: our programs, seeded arguments, and input to suit.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Generator;
use super::random::Rng;

const SEPARATOR: u8 = 0xFF;
const COUNTER_TEST: u8 = 0xFE;
const BASES: &[u8] = b"ACGT";
const ITEMS: &[u8] = b"abcdefghijklmnopqrstuvwxyz";
const TAGS: [&str; 12] = [
    "NN", "NNS", "NNP", "VB", "VBD", "VBN", "VBZ", "JJ", "RB", "IN", "DT", "TO",
];
const TRANSACTIONS_IN_A_BLOCK: usize = 200;
const LEAST_SUPPORT: u32 = 4;
const GAP: u32 = 2;
const DISTANCE: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Problem {
    Arm,
    Brill,
    Exact,
    Gappy,
    Motomata,
}

pub(super) const PROBLEMS: [(&str, Problem); 5] = [
    ("arm", Problem::Arm),
    ("brill", Problem::Brill),
    ("exact", Problem::Exact),
    ("gappy", Problem::Gappy),
    ("motomata", Problem::Motomata),
];

/// A problem and the things that it looks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Benchmark {
    problem: Problem,
    patterns: Arc<[Vec<u8>]>,
}

fn letters(rng: &mut Rng, alphabet: &[u8], len: usize) -> Vec<u8> {
    (0..len).map(|_| rng.pick(alphabet)).collect()
}

/// Up to `most` different items, in order.
fn items(rng: &mut Rng, most: usize) -> Vec<u8> {
    let mut items = letters(rng, ITEMS, most);
    items.sort_unstable();
    items.dedup();
    items
}

impl Benchmark {
    pub(super) fn new(problem: Problem, count: usize, seed: u64) -> Self {
        let rng = &mut Rng::new(seed, 10);
        let patterns = (0..count).map(|_| match problem {
            Problem::Arm => items(rng, 4),
            Problem::Brill => (0..3)
                .flat_map(|_| rng.pick(&TAGS).bytes().chain([b' ']))
                .collect(),
            Problem::Exact | Problem::Gappy => letters(rng, BASES, 25),
            Problem::Motomata => letters(rng, BASES, 17),
        });
        Self {
            problem,
            patterns: patterns.collect(),
        }
    }

    pub fn program(&self) -> &'static str {
        match self.problem {
            Problem::Arm => include_str!("../../programs/arm.ap"),
            Problem::Brill => include_str!("../../programs/brill.ap"),
            Problem::Exact => include_str!("../../programs/exact.ap"),
            Problem::Gappy => include_str!("../../programs/gappy.ap"),
            Problem::Motomata => include_str!("../../programs/motomata.ap"),
        }
    }

    pub fn arguments(&self) -> Map<String, Value> {
        let bound = match self.problem {
            Problem::Arm => Some(("least", LEAST_SUPPORT)),
            Problem::Gappy => Some(("gap", GAP)),
            Problem::Motomata => Some(("distance", DISTANCE)),
            Problem::Brill | Problem::Exact => None,
        };
        let patterns = ("patterns".into(), self.patterns.to_vec().into());
        let bound = bound.map(|(name, value)| (name.into(), value.into()));
        bound.into_iter().chain([patterns]).collect()
    }

    pub(super) fn records(&self, seed: u64) -> Records {
        Records {
            benchmark: self.clone(),
            rng: Rng::new(seed, 11),
        }
    }
}

/// Input for a benchmark, with some of what it looks for planted.
#[derive(Clone)]
pub(super) struct Records {
    benchmark: Benchmark,
    rng: Rng,
}

impl Generator for Records {
    fn next_packet(&mut self, packet: &mut Vec<u8>) {
        let rng = &mut self.rng;
        let patterns = &self.benchmark.patterns;
        let mut planted = patterns[rng.below(patterns.len())].clone();
        packet.clear();
        match self.benchmark.problem {
            Problem::Arm => {
                for _ in 0..TRANSACTIONS_IN_A_BLOCK {
                    packet.push(SEPARATOR);
                    packet.extend(items(rng, 8));
                }
                packet.push(COUNTER_TEST);
            }
            Problem::Brill => {
                for _ in 0..100 {
                    let len = 1 + rng.below(8);
                    packet.extend(letters(rng, ITEMS, len));
                    packet.extend(format!("/{} ", rng.pick(&TAGS)).bytes());
                }
            }
            Problem::Exact => packet.extend([letters(rng, BASES, 1000), planted].concat()),
            Problem::Gappy => {
                packet.extend(letters(rng, BASES, 1000));
                for base in planted {
                    let gap = rng.below(GAP as usize + 1);
                    packet.extend(letters(rng, BASES, gap));
                    packet.push(base);
                }
            }
            Problem::Motomata => {
                for _ in 0..rng.below(40) {
                    let place = rng.below(planted.len());
                    planted[place] = rng.pick(BASES);
                }
                packet.extend([&[SEPARATOR], &planted[..], &[COUNTER_TEST]].concat());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use wattmatch_automata::Simulator;

    use super::*;
    use crate::{PatternSpec, TrafficSpec};

    /// Whether `read` ends where `text` does, with gaps, after at least one other byte.
    fn ends_with_gaps(text: &[u8], read: &[u8]) -> bool {
        match (text.split_last(), read.split_last()) {
            (Some((a, text)), Some((b, []))) => a == b && !text.is_empty(),
            (Some((a, text)), Some((b, read))) if a == b => (0..=text.len().min(GAP as usize))
                .any(|gap| ends_with_gaps(&text[..text.len() - gap], read)),
            _ => false,
        }
    }

    /// Whether `pattern` is to be reported on the last byte of `text`, worked out with no automaton.
    fn solves(problem: Problem, pattern: &[u8], text: &[u8]) -> bool {
        let record = |end: u8| {
            text.strip_suffix(&[COUNTER_TEST])?
                .rsplit(|&byte| byte == end)
                .next()
        };
        match problem {
            Problem::Exact => text[1..].ends_with(pattern),
            Problem::Gappy => ends_with_gaps(text, pattern),
            Problem::Brill => text.strip_suffix(b" ").is_some_and(|text| {
                let tags = text
                    .rsplit(|&byte| byte == b' ')
                    .filter_map(|word| word.rsplit(|&byte| byte == b'/').next());
                tags.take(3)
                    .eq(pattern.trim_ascii().rsplit(|&byte| byte == b' '))
            }),
            Problem::Arm => record(COUNTER_TEST).is_some_and(|block| {
                let holds =
                    |transaction: &&[u8]| pattern.iter().all(|item| transaction.contains(item));
                block.split(|&byte| byte == SEPARATOR).filter(holds).count()
                    >= LEAST_SUPPORT as usize
            }),
            Problem::Motomata => record(SEPARATOR).is_some_and(|candidate| {
                candidate
                    .iter()
                    .zip(pattern)
                    .filter(|(a, b)| a != b)
                    .count()
                    <= DISTANCE as usize
            }),
        }
    }

    #[test]
    fn each_program_agrees_with_a_plain_function() {
        for ((name, problem), seed) in PROBLEMS.into_iter().flat_map(|each| [(each, 1), (each, 2)])
        {
            let set = PatternSpec::new(format!("synthetic:{name},count=20,seed={seed}"))
                .load()
                .unwrap()
                .set;
            let mut text = vec![0; 20_000];
            let traffic = TrafficSpec::new(format!("synthetic:records,size=20kB,seed={seed}"));
            traffic.open(&set).unwrap().read(&mut text).unwrap();

            let network = set.network().unwrap();
            let patterns = &network.benchmark.as_ref().unwrap().patterns;
            let mut simulator = Simulator::new(network.automaton.merged().into());
            let mut reports = 0;
            for end in 1..=text.len() {
                let mut found = Vec::new();
                simulator.step(text[end - 1], false, |id| found.push(id as usize));
                found.sort_unstable();
                let expected =
                    (0..patterns.len()).filter(|&id| solves(problem, &patterns[id], &text[..end]));
                assert_eq!(found, Vec::from_iter(expected), "{name} at {end}");
                reports += found.len();
            }
            assert!(reports > 10, "{name} has {reports} reports");
        }
    }
}
