//! Takes the input a block at a time, and in each visits only the elements that have an input high.

use std::ops::Range;

use wattmatch_automata::{ByteSet, Kind, Start};
use wattmatch_datasets::{PatternSet, Segment};

use super::pieces::{Feeder, Piece};
use super::plan::{Node, Plan};
use super::word::{self, Bytes, Memory};
use crate::matching::batch::hit_buffer;
use crate::matching::{Batch, Compiler, Matcher, Pool, Sink};
use crate::wide::with_wide_vectors;
use crate::{Breakdown, Config, EngineError, Metric};

/// Longer blocks spread the cost of visiting an element; shorter ones leave more elements idle.
pub(super) const WORDS: usize = 64;
const BLOCK: usize = 64 * WORDS;

/// A bit for each byte of a block.
type Bits = [u64; WORDS];

pub(super) fn setup(config: &Config) -> Result<Box<dyn Compiler>, EngineError> {
    let merge = config.bool("merge")?;
    let threads = config.integer("threads")? as usize;
    Ok(Box::new(move |patterns: &PatternSet| {
        let plan = Plan::new(patterns, merge)?;
        let share = plan.nodes.len().div_ceil(threads) as u32;
        let shares = plan
            .parts
            .chunk_by(|a, b| a.start / share == b.start / share);
        let runners = Vec::from_iter(shares.map(|parts| Runner::new(&plan, parts)));
        Ok(Box::new(NfaMatcher {
            pool: Pool::new(runners.len()),
            runners,
            feeder: Feeder::new(plan.looks_at_end()),
            plan,
        }) as Box<dyn Matcher>)
    }))
}

struct NfaMatcher {
    plan: Plan,
    pool: Pool,
    /// One for each thread, with some of the connected parts.
    runners: Vec<Runner>,
    feeder: Feeder,
}

fn run(
    plan: &Plan,
    pool: &Pool,
    runners: &mut [Runner],
    piece: Piece,
    sink: &mut Sink,
) -> Result<(), EngineError> {
    pool.run(runners, sink, |runner, sink| {
        let mut hits = hit_buffer();
        let mut found = Batch::new(&mut hits, sink, piece.segment.base);
        for start in (0..piece.segment.bytes.len()).step_by(BLOCK) {
            found.start_block(start);
            runner.block.load(piece, start);
            with_wide_vectors(
                #[inline(always)]
                || runner.visit_all(plan, &mut found),
            );
        }
        Ok(())
    })
}

impl Matcher for NfaMatcher {
    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        self.feeder.feed(segment, |piece| {
            run(&self.plan, &self.pool, &mut self.runners, piece, sink)
        })
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.feeder
            .finish(|piece| run(&self.plan, &self.pool, &mut self.runners, piece, sink))?;
        Ok(Breakdown::default())
    }

    fn metrics(&mut self, _segment: Segment) -> Vec<(Metric, f64)> {
        (self.plan.metrics)()
    }
}

/// The input at hand.
struct Block {
    len: usize,
    firsts: Bits,
    lasts: Bits,
    /// Where each value of a byte occurs.
    values: Vec<Bits>,
    /// Where each class matches, worked out when it is first needed.
    classes: Vec<Bits>,
    is_known: Vec<bool>,
    /// The members of each class, or if those are most bytes, the others.
    listed: Vec<(Vec<u8>, bool)>,
}

impl Block {
    fn new(classes: impl Iterator<Item = ByteSet>) -> Self {
        let listed = classes.map(|class| match class.members().count() > 128 {
            true => (class.complement().members().collect(), true),
            false => (class.members().collect(), false),
        });
        let listed: Vec<_> = listed.collect();
        Self {
            len: 0,
            firsts: [0; WORDS],
            lasts: [0; WORDS],
            values: vec![[0; WORDS]; 256],
            classes: vec![[0; WORDS]; listed.len()],
            is_known: vec![false; listed.len()],
            listed,
        }
    }

    fn load(&mut self, piece: Piece, start: usize) {
        let bytes = &piece.segment.bytes[start..];
        self.len = bytes.len().min(BLOCK);
        piece.mark(start..start + self.len, &mut self.firsts, &mut self.lasts);
        self.is_known.fill(false);
        self.values.fill([0; WORDS]);
        for (offset, &byte) in bytes[..self.len].iter().enumerate() {
            self.values[usize::from(byte)][offset / 64] |= 1 << (offset % 64);
        }
    }

    /// Beyond the block's end the bits mean nothing.
    #[inline(always)]
    fn know(&mut self, class: usize) {
        if !std::mem::replace(&mut self.is_known[class], true) {
            let ((members, others), bits) = (&self.listed[class], &mut self.classes[class]);
            *bits = [if *others { u64::MAX } else { 0 }; WORDS];
            for value in members.iter().map(|&byte| &self.values[usize::from(byte)]) {
                bits.iter_mut()
                    .zip(value)
                    .for_each(|(word, value)| *word ^= value);
            }
        }
    }
}

/// Its tables count nodes from the start of its first part.
struct Runner {
    parts: Vec<Range<u32>>,
    first: u32,
    block: Block,
    memories: Vec<Memory>,
    /// For each node, the first nodes of the cycles that it feeds.
    successors: Vec<Vec<u32>>,
    /// A bit for each node that is to be visited: in every block, in this one, and in the next.
    always: Vec<u64>,
    due: Vec<u64>,
    due_next: Vec<u64>,
    /// Where nodes are high. Slot 0 is nowhere, and the others are used again for each part.
    slots: Vec<Bits>,
    used: usize,
    slot_of: Vec<u32>,
}

fn set(words: &mut [u64], bit: u32) {
    words[bit as usize / 64] |= 1 << (bit % 64);
}

impl Runner {
    fn new(plan: &Plan, parts: &[Range<u32>]) -> Self {
        let first = parts[0].start;
        let end = parts[parts.len() - 1].end;
        let nodes = &plan.nodes[first as usize..end as usize];
        let mut successors = vec![Vec::new(); nodes.len()];
        let mut always = vec![0; nodes.len().div_ceil(64)];
        for node in nodes {
            let outside = node
                .inputs
                .iter()
                .chain(&node.resets)
                .filter(|source| !node.cycle.contains(source));
            outside.for_each(|source| {
                successors[(source - first) as usize].push(node.cycle.start - first)
            });
            if node.needs_no_input() {
                set(&mut always, node.cycle.start - first);
            }
        }
        Self {
            parts: parts.into(),
            first,
            block: Block::new(plan.classes.iter().copied()),
            memories: vec![Memory::default(); nodes.len()],
            successors,
            due: always.clone(),
            due_next: always.clone(),
            always,
            slots: vec![[0; WORDS]],
            used: 1,
            slot_of: vec![0; nodes.len()],
        }
    }

    #[inline(always)]
    fn visit_all(&mut self, plan: &Plan, found: &mut Batch) {
        let nodes = &plan.nodes[self.first as usize..];
        std::mem::swap(&mut self.due, &mut self.due_next);
        self.due_next.copy_from_slice(&self.always);
        self.slot_of.fill(0);
        let (mut parts, mut part_end) = (0, 0);
        for index in 0..self.due.len() {
            while self.due[index] != 0 {
                let head = 64 * index + self.due[index].trailing_zeros() as usize;
                self.due[index] &= self.due[index] - 1;
                while head >= part_end {
                    (part_end, self.used) = ((self.parts[parts].end - self.first) as usize, 1);
                    parts += 1;
                }
                let cycle = &nodes[head..head + nodes[head].cycle.len()];
                if self.slots.len() < self.used + cycle.len() {
                    self.slots.resize(self.used + cycle.len(), [0; WORDS]);
                }
                match cycle {
                    [
                        node @ Node {
                            kind:
                                Kind::State {
                                    start,
                                    latch: false,
                                    ..
                                },
                            loops: false,
                            only_at_end: false,
                            ..
                        },
                    ] if self.block.len == BLOCK => self.visit_plain_state(node, *start, head),
                    _ => self.visit_by_words(cycle, head),
                }
                self.pass_on(cycle, head, found);
            }
        }
    }

    /// The usual case, in loops that become vector instructions.
    #[inline(always)]
    fn visit_plain_state(&mut self, node: &Node, start: Start, place: usize) {
        let mut inputs = [0; WORDS + 1];
        for source in &node.inputs {
            let slot = self.slot_of[(source - self.first) as usize] as usize;
            if slot != 0 {
                inputs[1..]
                    .iter_mut()
                    .zip(&self.slots[slot])
                    .for_each(|(word, high)| *word |= high);
            }
        }
        let enabled = &mut self.memories[place].enabled;
        inputs[0] = u64::from(std::mem::replace(enabled, inputs[WORDS] >> 63 == 1)) << 63;
        self.block.know(node.class as usize);
        let matching = &self.block.classes[node.class as usize];
        let firsts = &self.block.firsts;
        let high = &mut self.slots[self.used];
        let (at_first, anywhere) = match start {
            Start::None => (0, 0),
            Start::OfData => (u64::MAX, 0),
            Start::AllInput => (0, u64::MAX),
        };
        for n in 0..WORDS {
            let following = inputs[n + 1] << 1 | inputs[n] >> 63;
            high[n] = matching[n] & (following & !firsts[n] | at_first & firsts[n] | anywhere);
        }
    }

    /// Each round over a cycle gets at least one more byte right, until nothing changes.
    fn visit_by_words(&mut self, cycle: &[Node], head: usize) {
        for (n, node) in cycle.iter().enumerate() {
            (self.slot_of[head + n], self.slots[self.used + n]) =
                ((self.used + n) as u32, [0; WORDS]);
            if matches!(node.kind, Kind::State { .. }) {
                self.block.know(node.class as usize);
            }
        }
        let Self {
            block,
            slots,
            slot_of,
            first,
            used,
            ..
        } = self;
        let memories = &mut self.memories[head..head + cycle.len()];
        let mut before = Vec::new();
        for index in 0..block.len.div_ceil(64) {
            if cycle.len() > 1 {
                memories.clone_into(&mut before);
            }
            loop {
                let mut changed = false;
                for (n, (node, memory)) in cycle.iter().zip(&mut *memories).enumerate() {
                    let bytes = Bytes {
                        len: (block.len - 64 * index).min(64) as u32,
                        matching: block
                            .classes
                            .get(node.class as usize)
                            .map_or(0, |bits| bits[index]),
                        firsts: block.firsts[index],
                        lasts: block.lasts[index],
                    };
                    let high =
                        |source: u32| slots[slot_of[(source - *first) as usize] as usize][index];
                    let word = word::evaluate(node, bytes, memory, high);
                    changed |= std::mem::replace(&mut slots[*used + n][index], word) != word;
                }
                if !changed || cycle.len() == 1 {
                    break;
                }
                memories.copy_from_slice(&before);
            }
        }
    }

    /// Reports where the nodes just visited are high, and makes those that they feed due.
    #[inline(always)]
    fn pass_on(&mut self, cycle: &[Node], head: usize, found: &mut Batch) {
        let first_slot = self.used;
        for (n, node) in cycle.iter().enumerate() {
            if self.memories[head + n] != Memory::default() {
                set(&mut self.due_next, head as u32);
            }
            let high = &self.slots[first_slot + n];
            if high.iter().fold(0, |any, word| any | word) == 0 {
                self.slot_of[head + n] = 0;
                continue;
            }
            (self.slot_of[head + n], self.used) = ((first_slot + n) as u32, first_slot + n + 1);
            self.successors[head + n]
                .iter()
                .for_each(|&next| set(&mut self.due, next));
            let Some(id) = node.report else { continue };
            for (index, mut word) in high.iter().copied().enumerate() {
                while word != 0 {
                    found.push(id, 64 * index + word.trailing_zeros() as usize + 1);
                    word &= word - 1;
                }
            }
        }
    }
}
