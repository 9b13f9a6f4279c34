//! The automaton while it is built.

use std::collections::HashMap;
use std::ops::Range;

use super::MAX_DEPTH;
use super::value::{Shape, Stream};
use crate::error::Fault;
use crate::{AtTarget, Automaton, ByteSet, Element, Gate, Kind, Start};

/// Statements, operators, array items and edges together.
const MAX_STEPS: usize = 20_000_000;
const MAX_ELEMENTS: usize = 500_000;

/// The elements that are high when a thread gets to a place in the program. Besides those, it may
/// hold [`BEGINNING`], [`ANYWHERE`], and below them a stand-in for the end of each open loop.
pub(super) type Frontier = Vec<u32>;
pub(super) const BEGINNING: u32 = u32::MAX;
pub(super) const ANYWHERE: u32 = u32::MAX - 1;

/// A counter of the program. It becomes one element for each target that it is tested against.
#[derive(Default)]
pub(super) struct Counter {
    pub counts: Frontier,
    pub resets: Frontier,
    targets: HashMap<u32, u32>,
}

pub(super) struct Circuit {
    pub elements: Vec<Element>,
    pub counters: Vec<Counter>,
    /// The macro and the place in the source that new elements come from.
    pub origin: (String, usize),
    offsets: Vec<usize>,
    pub steps_left: usize,
    pub depth: usize,
}

impl Circuit {
    pub fn new() -> Self {
        Self {
            elements: Vec::new(),
            counters: Vec::new(),
            origin: (String::new(), 0),
            offsets: Vec::new(),
            steps_left: MAX_STEPS,
            depth: 0,
        }
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        (self.origin.1, message.into())
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        match (self.steps_left, self.depth > MAX_DEPTH) {
            (0, _) => Err(self.fault("compiling takes more than 20 million steps; check that each loop and recursion ends")),
            (_, true) => Err(self.fault(format!("statements and macro calls nest more than {MAX_DEPTH} deep; check that the recursion ends"))),
            _ => Ok(()),
        }
    }

    fn add(&mut self, kind: Kind, from: &[u32]) -> Result<u32, Fault> {
        self.spend(from.len())?;
        let place = self.elements.len();
        if place == MAX_ELEMENTS {
            return Err(self.fault(
                "the program unrolls to more than 500,000 elements; give it fewer arguments",
            ));
        }
        let inputs = from
            .iter()
            .copied()
            .filter(|&source| source < ANYWHERE)
            .collect();
        self.elements.push(Element {
            inputs,
            ..Element::new(format!("{}_{place}", self.origin.0), kind)
        });
        self.offsets.push(self.origin.1);
        Ok(place as u32)
    }

    pub fn state(&mut self, bytes: ByteSet, from: &[u32]) -> Result<u32, Fault> {
        let start = match (from.contains(&ANYWHERE), from.contains(&BEGINNING)) {
            (true, _) => Start::AllInput,
            (_, true) => Start::OfData,
            _ => Start::None,
        };
        self.add(
            Kind::State {
                bytes,
                start,
                latch: false,
            },
            from,
        )
    }

    pub fn gate(&mut self, gate: Gate, from: &[u32]) -> Result<u32, Fault> {
        match (gate, from) {
            (Gate::Or, &[only]) => Ok(only),
            _ => self.add(Kind::Gate(gate), from),
        }
    }

    /// Gives an element more inputs.
    pub fn feed(&mut self, element: u32, from: &[u32]) -> Result<(), Fault> {
        self.elements[element as usize]
            .inputs
            .extend(from.iter().filter(|&&source| source < ANYWHERE));
        self.spend(from.len())
    }

    /// Puts the end of a loop in the place of its stand-in, among the elements of its test.
    pub fn close_loop(
        &mut self,
        test: Range<usize>,
        stand_in: u32,
        end: &[u32],
    ) -> Result<(), Fault> {
        for place in test {
            let inputs = &mut self.elements[place].inputs;
            if inputs.pop_if(|source| *source == stand_in).is_some() {
                self.feed(place as u32, end)?;
            }
        }
        Ok(())
    }

    /// The element that is high while a counter stands at `least` or more.
    pub fn reached(&mut self, counter: usize, least: i64) -> Result<u32, Fault> {
        if least <= 0 {
            return self.gate(Gate::Nor, &[]);
        }
        let target = i32::try_from(least)
            .map_err(|_| self.fault("a counter counts to 2147483647 at most"))?
            as u32;
        if let Some(&known) = self.counters[counter].targets.get(&target) {
            return Ok(known);
        }
        let element = self.add(
            Kind::Counter {
                target,
                at_target: AtTarget::Latch,
            },
            &[],
        )?;
        self.counters[counter].targets.insert(target, element);
        Ok(element)
    }

    /// Where threads from `from` stand once `test` has taken its bytes and given `outcome`.
    pub fn follow(
        &mut self,
        test: &Stream,
        outcome: bool,
        from: &[u32],
    ) -> Result<Frontier, Fault> {
        self.depth += 1;
        self.spend(1)?;
        let uneven = self.fault(
            "these alternatives differ in length, so they can be neither negated nor joined by `&`",
        );
        let end = match (&test.shape, outcome) {
            (Shape::Byte(sets), _) => vec![self.state(sets[usize::from(!outcome)], from)?],
            (Shape::Not(inner), _) => self.follow(inner, !outcome, from)?,
            (Shape::Then([a, b]), true) => {
                let middle = self.follow(a, true, from)?;
                self.follow(b, true, &middle)?
            }
            (Shape::Then([a, b]), false) => {
                let mut early = self.follow(a, false, from)?;
                for _ in 0..b.len.ok_or(uneven)? {
                    early = vec![self.state(ByteSet::ALL, &early)?];
                }
                let middle = self.follow(a, true, from)?;
                [early, self.follow(b, false, &middle)?].concat()
            }
            (Shape::Both(_), _) | (Shape::Or(_), false) if test.len.is_none() => {
                return Err(uneven);
            }
            (Shape::Or([a, b]), true) | (Shape::Both([a, b]), false) => [
                self.follow(a, outcome, from)?,
                self.follow(b, outcome, from)?,
            ]
            .concat(),
            (Shape::Or(parts) | Shape::Both(parts), _) => {
                let mut ends = Vec::new();
                for part in parts {
                    let end = self.follow(part, outcome, from)?;
                    ends.push(self.gate(Gate::Or, &end)?);
                }
                vec![self.gate(Gate::And, &ends)?]
            }
        };
        self.depth -= 1;
        Ok(end)
    }

    /// Wires the counters, and drops what leads to no report.
    pub fn finish(mut self) -> Result<Automaton, Fault> {
        for counter in std::mem::take(&mut self.counters) {
            for &place in counter.targets.values() {
                self.feed(place, &counter.counts)?;
                self.spend(counter.resets.len())?;
                let resets = counter.resets.iter().filter(|&&source| source < ANYWHERE);
                self.elements[place as usize].resets.extend(resets);
            }
        }
        let mut needed: Vec<_> = self
            .elements
            .iter()
            .map(|element| element.report.is_some())
            .collect();
        let mut open: Vec<_> = (0..needed.len()).filter(|&place| needed[place]).collect();
        while let Some(place) = open.pop() {
            let sources = self.elements[place].sources().map(|source| source as usize);
            open.extend(sources.filter(|&source| !std::mem::replace(&mut needed[source], true)));
        }
        let looped =
            "a counter's test changes that counter on the same byte; read a byte in between";
        let all =
            Automaton::new(self.elements).map_err(|place| (self.offsets[place], looped.into()))?;
        Ok(all.reduced(|place| needed[place as usize].then_some(place)))
    }
}
