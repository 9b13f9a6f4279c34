//! Elements and their wiring.

use petgraph::graph::DiGraph;

use crate::ByteSet;

/// When a state is enabled whatever its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Start {
    /// Never.
    None,
    /// For the first byte.
    OfData,
    /// For every byte.
    AllInput,
}

/// What a counter does when it reaches its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtTarget {
    /// It is high once, and then ignores its inputs until it is reset.
    Pulse,
    /// It stays high until it is reset.
    Latch,
    /// It is high once, and starts again from 0.
    Roll,
}

/// When a gate is high.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    /// It has inputs, and all are high.
    And,
    /// Any input is high.
    Or,
    /// No input is high. With one input, it is an inverter.
    Nor,
}

/// What an element does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A state transition element: high if it is enabled, by an input that was high for the byte
    /// before, and this byte is one of `bytes`.
    State {
        /// What it matches.
        bytes: ByteSet,
        /// What else enables it.
        start: Start,
        /// Once high, it stays so.
        latch: bool,
    },
    /// Adds 1 for a byte on which any input is high, unless a reset is high.
    Counter {
        /// At least 1.
        target: u32,
        /// What it does there.
        at_target: AtTarget,
    },
    /// Follows its inputs on the same byte.
    Gate(Gate),
}

/// A state, a counter or a gate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    /// Its id in ANML.
    pub name: String,
    /// What it does.
    pub kind: Kind,
    /// The places of the elements that enable it, make it count, or feed it.
    pub inputs: Vec<u32>,
    /// The places of those that reset a counter.
    pub resets: Vec<u32>,
    /// It can be high only on the last byte.
    pub only_at_end: bool,
    /// Whether it reports when it is high; and if so its report code, which may be empty.
    pub report: Option<String>,
}

impl Element {
    /// An element with no wiring, which does not report.
    pub fn new(name: String, kind: Kind) -> Self {
        Self {
            name,
            kind,
            inputs: Vec::new(),
            resets: Vec::new(),
            only_at_end: false,
            report: None,
        }
    }

    /// Whether it is a state, and so sees its inputs a byte late.
    pub fn is_state(&self) -> bool {
        matches!(self.kind, Kind::State { .. })
    }

    /// Its inputs and its resets.
    pub fn sources(&self) -> impl Iterator<Item = u32> {
        self.inputs.iter().chain(&self.resets).copied()
    }
}

/// Elements with no loop of gates and counters alone.
///
/// The reporting elements, in order, have the ids 0, 1 and so on in matches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Automaton {
    elements: Vec<Element>,
    logic: Vec<u32>,
}

impl Automaton {
    /// The most elements that a source may yield.
    pub const MAX_ELEMENTS: usize = 2_000_000;

    /// The error is the place of an element on a loop that has no state.
    ///
    /// # Panics
    ///
    /// If an element names a place that does not exist.
    pub fn new(mut elements: Vec<Element>) -> Result<Self, usize> {
        let mut graph = DiGraph::<(), ()>::new();
        elements.iter().for_each(|_| _ = graph.add_node(()));
        for (place, element) in (0u32..).zip(&mut elements) {
            for list in [&mut element.inputs, &mut element.resets] {
                list.sort_unstable();
                list.dedup();
            }
            for source in element.sources().filter(|_| !element.is_state()) {
                graph.add_edge(source.into(), place.into(), ());
            }
        }
        let order =
            petgraph::algo::toposort(&graph, None).map_err(|cycle| cycle.node_id().index())?;
        let places = order.iter().map(|node| node.index() as u32);
        let is_logic = |&place: &u32| !elements[place as usize].is_state();
        let logic = places.filter(is_logic).collect();
        Ok(Self { elements, logic })
    }

    /// The elements.
    pub fn elements(&self) -> &[Element] {
        &self.elements
    }

    /// The places of the gates and counters, each after those that feed it.
    pub fn logic(&self) -> &[u32] {
        &self.logic
    }

    /// For each element, its id in matches if it reports.
    pub fn report_ids(&self) -> Vec<Option<u32>> {
        let mut ids = 0..;
        let id = |element: &Element| element.report.as_ref().and_then(|_| ids.next());
        self.elements.iter().map(id).collect()
    }

    /// For each element, the places of those that it feeds or resets.
    pub(crate) fn successors(&self) -> Vec<Vec<u32>> {
        let mut successors = vec![Vec::new(); self.elements.len()];
        for (place, element) in (0..).zip(&self.elements) {
            element
                .sources()
                .for_each(|source| successors[source as usize].push(place));
        }
        successors
    }

    /// Replaces each element by `stand_in` of its place: itself to keep it, another element to take
    /// over its outgoing edges, or `None` to drop it.
    pub(crate) fn reduced(&self, stand_in: impl Fn(u32) -> Option<u32>) -> Self {
        let (mut places, mut kept) = (Vec::new(), Vec::new());
        for (place, element) in (0..).zip(&self.elements) {
            places.push(kept.len() as u32);
            kept.extend((stand_in(place) == Some(place)).then(|| element.clone()));
        }
        let new_place = |&old: &u32| Some(places[stand_in(old)? as usize]);
        for element in &mut kept {
            element.inputs = element.inputs.iter().filter_map(new_place).collect();
            element.resets = element.resets.iter().filter_map(new_place).collect();
        }
        Self::new(kept).expect("fewer states make no loop of logic")
    }
}
