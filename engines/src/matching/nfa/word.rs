//! One element over 64 bytes. `nfa.cl` does the same.

use wattmatch_automata::{AtTarget, Gate, Kind, Start};

use super::plan::Node;

/// What an element remembers from the bytes before.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Memory {
    /// An input of a state was high on the last byte.
    pub enabled: bool,
    /// A state that keeps itself going was high on it.
    pub high: bool,
    pub count: u32,
}

/// Up to 64 bytes. Bit `n` of each word stands for byte `n`.
#[derive(Clone, Copy)]
pub(super) struct Bytes {
    pub len: u32,
    /// Those in the element's class.
    pub matching: u64,
    /// Those that start a text, and those that end one.
    pub firsts: u64,
    pub lasts: u64,
}

/// Where `node` is high. `high` says where another node is.
#[inline(always)]
pub(super) fn evaluate(
    node: &Node,
    bytes: Bytes,
    memory: &mut Memory,
    high: impl Fn(u32) -> u64,
) -> u64 {
    let any = |places: &[u32]| places.iter().fold(0, |word, &place| word | high(place));
    let valid = u64::MAX >> (64 - bytes.len);
    let allowed = if node.only_at_end { bytes.lasts } else { valid };
    let on_last_byte = |word: u64| word >> (bytes.len - 1) & 1 == 1;
    allowed
        & match node.kind {
            Kind::Gate(Gate::And) if node.inputs.is_empty() => 0,
            Kind::Gate(Gate::And) => node
                .inputs
                .iter()
                .fold(valid, |word, &place| word & high(place)),
            Kind::Gate(Gate::Or) => any(&node.inputs),
            Kind::Gate(Gate::Nor) => !any(&node.inputs),
            Kind::Counter { target, at_target } => count(
                target,
                at_target,
                [any(&node.inputs), any(&node.resets)],
                bytes.firsts,
                &mut memory.count,
            ),
            Kind::State { start, latch, .. } => {
                let inputs = any(&node.inputs);
                let following = (inputs << 1 | u64::from(memory.enabled)) & !bytes.firsts;
                let seeds = allowed
                    & bytes.matching
                    & match start {
                        Start::None => following,
                        Start::OfData => following | bytes.firsts,
                        Start::AllInput => valid,
                    };
                let runs = match (latch, node.loops) {
                    (true, _) => allowed & !bytes.firsts,
                    (_, true) => allowed & !bytes.firsts & bytes.matching,
                    _ => 0,
                };
                // An adder's carries start at the seeds and travel along the runs.
                let either = seeds | runs;
                let carries =
                    either.wrapping_add(seeds).wrapping_add(memory.high.into()) ^ either ^ seeds;
                let word = seeds | either & carries;
                (memory.enabled, memory.high) = (
                    on_last_byte(inputs),
                    on_last_byte(word) && (latch || node.loops),
                );
                word
            }
        }
}

fn count(
    target: u32,
    at_target: AtTarget,
    [counts, resets]: [u64; 2],
    firsts: u64,
    count: &mut u32,
) -> u64 {
    let latches = at_target == AtTarget::Latch;
    let mut word = if latches && *count == target {
        u64::MAX
    } else {
        0
    };
    let mut events = counts | resets | firsts;
    while events != 0 {
        let bit = events & events.wrapping_neg();
        let from_here = bit.wrapping_neg();
        events ^= bit;
        if (resets | firsts) & bit != 0 {
            (*count, word) = (0, word & !from_here);
        }
        if counts & !resets & bit != 0 && *count < target {
            *count += 1;
            if *count == target {
                word |= if latches { from_here } else { bit };
                *count *= u32::from(at_target != AtTarget::Roll);
            }
        }
    }
    word
}
