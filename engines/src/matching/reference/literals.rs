//! The reference for literals.
//!
//! Two Aho-Corasick automata with failure links, one for each kind of pattern, keep their state
//! from one segment to the next. So there are no seams and no comparisons.

use std::collections::VecDeque;

use wattmatch_datasets::{PatternSet, Segment};

use crate::matching::{Hit, Matcher, Sink};
use crate::{Breakdown, EngineError};

/// The states nearest the root get a full row of transitions: 4 MB at most.
const DENSE_STATES: usize = 4096;
const ROOT: u32 = 0;
const NO_OUTPUT: u32 = u32::MAX;

/// It takes 13 bytes for each distinct prefix of the patterns, and at most 8 MB more.
pub(super) fn matcher(patterns: &PatternSet) -> Box<dyn Matcher> {
    let automata = [false, true].map(|nocase| Automaton::new(patterns, nocase));
    let used = automata.into_iter().filter(|a| !a.outputs.is_empty());
    Box::new(Reference(used.collect()))
}

struct Reference(Vec<Automaton>);

impl Matcher for Reference {
    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        let mut hits = Vec::new();
        for automaton in &mut self.0 {
            let Some(ends) = segment.packet_ends else {
                automaton.feed(segment.bytes, segment.base, &mut hits, sink);
                continue;
            };
            let mut start = 0;
            for &end in ends {
                let packet = &segment.bytes[start as usize..end as usize];
                automaton.feed(packet, segment.base + u64::from(start), &mut hits, sink);
                automaton.current = ROOT;
                start = end;
            }
        }
        Ok(())
    }

    fn finish(&mut self, _sink: &mut Sink) -> Result<Breakdown, EngineError> {
        for automaton in &mut self.0 {
            automaton.current = ROOT;
        }
        Ok(Breakdown::default())
    }
}

/// States are numbered breadth first, so a state's children are neighbours, sorted by label.
struct Automaton {
    nocase: bool,
    current: u32,
    states: Vec<State>,
    /// The byte that leads to each state.
    labels: Vec<u8>,
    dense: Vec<[u32; 256]>,
    outputs: Vec<Output>,
}

#[derive(Clone, Copy)]
struct State {
    /// Its children end where the next state's begin.
    first_child: u32,
    failure: u32,
    output: u32,
}

/// A link in the list of the patterns that end at a state.
struct Output {
    id: u32,
    next: u32,
}

impl Automaton {
    fn new(patterns: &PatternSet, nocase: bool) -> Self {
        let all = patterns.patterns().iter().zip(0..);
        let own = all.filter(|(pattern, _)| pattern.nocase() == nocase);
        let mut sorted: Vec<(&[u8], u32)> = own.map(|(p, id)| (p.bytes(), id)).collect();
        sorted.sort_unstable();

        let mut this = Self {
            nocase,
            current: ROOT,
            states: Vec::new(),
            labels: Vec::new(),
            dense: Vec::new(),
            outputs: Vec::new(),
        };
        this.add_state(0, ROOT, NO_OUTPUT);
        // For each state still without children: its depth, and the patterns that go on past it.
        let mut waiting = VecDeque::from([(0, &sorted[..])]);
        let mut parent = 0;
        while let Some((depth, longer)) = waiting.pop_front() {
            let first_child = this.states.len();
            this.states[parent].first_child = first_child as u32;
            for group in longer.chunk_by(|a, b| a.0[depth] == b.0[depth]) {
                let (shortest, id) = group[0];
                let ends_here = shortest.len() == depth + 1;
                this.add_child(parent, shortest[depth], ends_here.then_some(id));
                waiting.push_back((depth + 1, &group[usize::from(ends_here)..]));
            }
            if parent < DENSE_STATES {
                this.add_dense_row(parent, first_child);
            }
            parent += 1;
        }
        // One more state marks the end of the last one's children.
        this.add_state(0, ROOT, NO_OUTPUT);
        this
    }

    fn add_state(&mut self, label: u8, failure: u32, output: u32) {
        self.labels.push(label);
        self.states.push(State {
            first_child: self.states.len() as u32,
            failure,
            output,
        });
    }

    fn add_child(&mut self, parent: usize, label: u8, ending: Option<u32>) {
        let failure = match parent {
            0 => ROOT,
            _ => self.next(self.states[parent].failure, label),
        };
        let mut output = self.states[failure as usize].output;
        if let Some(id) = ending {
            self.outputs.push(Output { id, next: output });
            output = self.outputs.len() as u32 - 1;
        }
        self.add_state(label, failure, output);
    }

    fn add_dense_row(&mut self, state: usize, first_child: usize) {
        let failure = self.states[state].failure as usize;
        let mut row = self.dense.get(failure).copied().unwrap_or([ROOT; 256]);
        for child in first_child..self.states.len() {
            row[usize::from(self.labels[child])] = child as u32;
        }
        self.dense.push(row);
    }

    #[inline]
    fn next(&self, mut state: u32, byte: u8) -> u32 {
        loop {
            let index = state as usize;
            if let Some(row) = self.dense.get(index) {
                return row[usize::from(byte)];
            }
            let [first, end] = [index, index + 1].map(|i| self.states[i].first_child);
            if let Ok(child) = self.labels[first as usize..end as usize].binary_search(&byte) {
                return first + child as u32;
            }
            state = self.states[index].failure;
        }
    }

    fn feed(&mut self, bytes: &[u8], base: u64, hits: &mut Vec<Hit>, sink: &mut Sink) {
        let mut state = self.current;
        for (&byte, end) in bytes.iter().zip(1..) {
            let byte = match self.nocase {
                true => byte.to_ascii_lowercase(),
                false => byte,
            };
            state = self.next(state, byte);
            let mut output = self.states[state as usize].output;
            while let Some(&Output { id, next }) = self.outputs.get(output as usize) {
                hits.push(Hit { id, end });
                output = next;
            }
            if hits.len() >= 1024 {
                sink.deliver(base, hits);
                hits.clear();
            }
        }
        sink.deliver(base, hits);
        hits.clear();
        self.current = state;
    }
}
