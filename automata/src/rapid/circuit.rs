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

/// The members of a frontier that are elements, and not [`BEGINNING`] or [`ANYWHERE`].
fn real_elements(frontier: &[u32]) -> impl Iterator<Item = u32> {
    frontier.iter().copied().filter(|&source| source < ANYWHERE)
}

/// A counter of the program. It becomes one element for each target that it is tested against.
#[derive(Default)]
pub(super) struct Counter {
    pub counts: Frontier,
    pub resets: Frontier,
    targets: HashMap<u32, u32>,
}

#[derive(Default)]
pub(super) struct Circuit {
    pub elements: Vec<Element>,
    pub counters: Vec<Counter>,
    /// The macro and the place in the source that new elements come from.
    pub macro_name: String,
    pub at: usize,
    /// For each element, the offset in the source that it came from.
    offsets: Vec<usize>,
    pub steps_left: usize,
    pub depth: usize,
}

impl Circuit {
    pub fn new() -> Self {
        Self {
            steps_left: MAX_STEPS,
            ..Self::default()
        }
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(self.at, message)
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
        let mut element = Element::new(format!("{}_{place}", self.macro_name), kind);
        element.inputs.extend(real_elements(from));
        self.elements.push(element);
        self.offsets.push(self.at);
        Ok(place as u32)
    }

    pub fn state(&mut self, bytes: ByteSet, from: &[u32]) -> Result<u32, Fault> {
        let start = match (from.contains(&ANYWHERE), from.contains(&BEGINNING)) {
            (true, _) => Start::AllInput,
            (_, true) => Start::OfData,
            _ => Start::None,
        };
        let latch = false;
        self.add(
            Kind::State {
                bytes,
                start,
                latch,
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
        let inputs = &mut self.elements[element as usize].inputs;
        inputs.extend(real_elements(from));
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
        let at_target = AtTarget::Latch;
        let element = self.add(Kind::Counter { target, at_target }, &[])?;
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
            (Shape::Or([a, b]), true) | (Shape::Both([a, b]), false) => {
                let first = self.follow(a, outcome, from)?;
                [first, self.follow(b, outcome, from)?].concat()
            }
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
                let resets = real_elements(&counter.resets);
                self.elements[place as usize].resets.extend(resets);
            }
        }
        let reports = |element: &Element| element.report.is_some();
        let mut needed: Vec<_> = self.elements.iter().map(reports).collect();
        let mut open: Vec<_> = (0..needed.len()).filter(|&place| needed[place]).collect();
        while let Some(place) = open.pop() {
            let sources = self.elements[place].sources().map(|source| source as usize);
            open.extend(sources.filter(|&source| !std::mem::replace(&mut needed[source], true)));
        }
        let looped =
            "a counter's test changes that counter on the same byte; read a byte in between";
        let all = Automaton::new(self.elements)
            .map_err(|place| Fault::new(self.offsets[place], looped))?;
        Ok(all.reduced(|place| needed[place as usize].then_some(place)))
    }
}
