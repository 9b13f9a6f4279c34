//! The meaning of an automaton, one byte at a time.

use std::sync::Arc;

use crate::{AtTarget, Automaton, Gate, Kind, Start};

/// A plain simulator, against which faster ones are checked.
#[derive(Debug)]
pub struct Simulator {
    automaton: Arc<Automaton>,
    report_ids: Vec<Option<u32>>,
    successors: Vec<Vec<u32>>,
    /// For each byte, the states that match it and start anywhere.
    always: Vec<Vec<u32>>,
    at_start: Vec<u32>,
    is_first: bool,
    high: Vec<u32>,
    is_high: Vec<bool>,
    counts: Vec<u32>,
}

impl Simulator {
    /// A simulator at the start of the data.
    pub fn new(automaton: Arc<Automaton>) -> Self {
        let mut always = vec![Vec::new(); 256];
        let mut at_start = Vec::new();
        for (place, element) in (0..).zip(automaton.elements()) {
            let Kind::State { start, bytes, .. } = element.kind else {
                continue;
            };
            if start == Start::OfData {
                at_start.push(place);
            } else if start == Start::AllInput {
                for byte in bytes.members() {
                    always[usize::from(byte)].push(place);
                }
            }
        }
        let len = automaton.elements().len();
        Self {
            report_ids: automaton.report_ids(),
            successors: automaton.successors(),
            automaton,
            always,
            at_start,
            is_first: true,
            high: Vec::new(),
            is_high: vec![false; len],
            counts: vec![0; len],
        }
    }

    /// Takes a byte, and passes the id of each report on it to `report`. After the last byte it is
    /// at the start of new data.
    pub fn step(&mut self, byte: u8, is_last: bool, report: impl FnMut(u32)) {
        let Self {
            automaton,
            is_high,
            counts,
            ..
        } = self;
        let elements = automaton.elements();
        let mut before = std::mem::take(&mut self.high);
        before
            .iter()
            .for_each(|&place| is_high[place as usize] = false);
        let mut enabled = self.always[usize::from(byte)].clone();
        if std::mem::replace(&mut self.is_first, is_last) {
            before.clear();
            automaton
                .logic()
                .iter()
                .for_each(|&place| counts[place as usize] = 0);
            enabled.extend(&self.at_start);
        }
        enabled.extend(
            before
                .iter()
                .flat_map(|&place| &self.successors[place as usize]),
        );

        let kind = |place: u32| elements[place as usize].kind;
        enabled.retain(
            |&place| matches!(kind(place), Kind::State { bytes, .. } if bytes.contains(byte)),
        );
        before.retain(|&place| matches!(kind(place), Kind::State { latch: true, .. }));
        for &place in enabled.iter().chain(&before).chain(automaton.logic()) {
            let element = &elements[place as usize];
            let any = |places: &[u32]| places.iter().any(|&source| is_high[source as usize]);
            let all = |places: &[u32]| places.iter().all(|&source| is_high[source as usize]);
            let inputs = &element.inputs;
            let count = &mut counts[place as usize];
            let fires = match element.kind {
                Kind::State { .. } => !is_high[place as usize],
                Kind::Gate(Gate::And) => !inputs.is_empty() && all(inputs),
                Kind::Gate(Gate::Or) => any(inputs),
                Kind::Gate(Gate::Nor) => !any(inputs),
                Kind::Counter { .. } if any(&element.resets) => {
                    *count = 0;
                    false
                }
                Kind::Counter { target, at_target } => {
                    let counts_up = any(inputs) && *count < target;
                    *count += u32::from(counts_up);
                    let fires = *count == target && (counts_up || at_target == AtTarget::Latch);
                    if fires && at_target == AtTarget::Roll {
                        *count = 0;
                    }
                    fires
                }
            };
            if fires && (is_last || !element.only_at_end) {
                is_high[place as usize] = true;
                self.high.push(place);
            }
        }
        let ids = self
            .high
            .iter()
            .filter_map(|&place| self.report_ids[place as usize]);
        ids.for_each(report);
    }
}
