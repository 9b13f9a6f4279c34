//! Orders an automaton so that each element comes after those that feed it, loops apart.

use std::ops::Range;

use indexmap::IndexSet;
use petgraph::graph::DiGraph;
use petgraph::unionfind::UnionFind;
use wattmatch_automata::{Automaton, ByteSet, Gate, Kind, Start, anml};
use wattmatch_datasets::PatternSet;

use crate::{EngineError, Metric};

pub(super) const METRICS: [Metric; 4] = [
    Metric::plain("rapid_lines", "RAPID lines"),
    Metric::plain("anml_lines", "ANML lines"),
    Metric::plain("elements", "Elements"),
    Metric::plain("merged_elements", "After merging"),
];

pub(super) struct Node {
    pub kind: Kind,
    /// The place of a state's bytes in [`Plan::classes`].
    pub class: u32,
    /// Places in [`Plan::nodes`]. A state is not among its own inputs, but `loops`.
    pub inputs: Vec<u32>,
    pub resets: Vec<u32>,
    pub loops: bool,
    pub only_at_end: bool,
    pub report: Option<u32>,
    /// The nodes that feed one another, this among them. Most are alone.
    pub cycle: Range<u32>,
}

impl Node {
    /// Whether it can be high with no input high.
    pub fn needs_no_input(&self) -> bool {
        matches!(
            self.kind,
            Kind::State {
                start: Start::OfData | Start::AllInput,
                ..
            } | Kind::Gate(Gate::Nor)
        )
    }
}

pub(super) struct Plan {
    pub nodes: Vec<Node>,
    /// Runs of nodes with no edge between them.
    pub parts: Vec<Range<u32>>,
    pub classes: IndexSet<ByteSet>,
    /// The values of [`METRICS`], less a program's lines if there is none.
    pub metrics: Box<dyn Fn() -> Vec<(Metric, f64)> + Sync>,
}

impl Plan {
    pub fn new(patterns: &PatternSet, merge: bool) -> Result<Self, EngineError> {
        let reason = "the nfa engines match automata only; give an .anml or .ap file";
        let network = patterns
            .network()
            .ok_or(EngineError::Unsupported(reason.into()))?
            .clone();
        let merged = merge.then(|| network.automaton.merged());
        let automaton = merged.as_ref().unwrap_or(&network.automaton);
        let (elements, report_ids) = (automaton.elements(), automaton.report_ids());

        let cycles = cycles_by_part(automaton);
        let mut places = vec![0; elements.len()];
        (0..)
            .zip(cycles.iter().flatten().flatten())
            .for_each(|(new, &old)| places[old] = new);
        let (mut nodes, mut parts, mut classes) = (Vec::new(), Vec::new(), IndexSet::new());
        for part in cycles {
            let part_start = nodes.len() as u32;
            for members in part {
                let cycle = nodes.len() as u32..(nodes.len() + members.len()) as u32;
                nodes.extend(members.into_iter().map(|old| {
                    let element = &elements[old];
                    let moved = |list: &[u32]| {
                        let others = list.iter().filter(|&&source| source as usize != old);
                        others.map(|&source| places[source as usize]).collect()
                    };
                    Node {
                        kind: element.kind,
                        class: match element.kind {
                            Kind::State { bytes, .. } => classes.insert_full(bytes).0 as u32,
                            _ => 0,
                        },
                        inputs: moved(&element.inputs),
                        resets: moved(&element.resets),
                        loops: element.inputs.contains(&(old as u32)),
                        only_at_end: element.only_at_end,
                        report: report_ids[old],
                        cycle: cycle.clone(),
                    }
                }));
            }
            parts.push(part_start..nodes.len() as u32);
        }
        let metrics = Box::new(move || {
            let whole = &network.automaton;
            let counts = [
                anml::write(whole).lines().count(),
                whole.elements().len(),
                whole.merged().elements().len(),
            ];
            let values = [network.rapid_lines].into_iter().chain(counts.map(Some));
            let known = |(name, value): (Metric, Option<usize>)| Some((name, value? as f64));
            METRICS.into_iter().zip(values).filter_map(known).collect()
        });
        Ok(Self {
            nodes,
            parts,
            classes,
            metrics,
        })
    }

    /// Whether anything must know of a byte that it is the last.
    pub fn looks_at_end(&self) -> bool {
        self.nodes.iter().any(|node| node.only_at_end)
    }
}

/// For each connected part, its strongly connected sets in the order of their edges. Within a set
/// the states come first, and then the gates and counters in the order of theirs.
fn cycles_by_part(automaton: &Automaton) -> Vec<Vec<Vec<usize>>> {
    let elements = automaton.elements();
    let (mut graph, mut parts) = (DiGraph::<(), ()>::new(), UnionFind::new(elements.len()));
    elements.iter().for_each(|_| _ = graph.add_node(()));
    for (place, element) in (0u32..).zip(elements) {
        for source in element.sources() {
            graph.add_edge(source.into(), place.into(), ());
            parts.union(source, place);
        }
    }
    let mut ranks = vec![0; elements.len()];
    (1..)
        .zip(automaton.logic())
        .for_each(|(rank, &place)| ranks[place as usize] = rank);
    let sets = petgraph::algo::kosaraju_scc(&graph).into_iter().rev();
    let mut sets: Vec<Vec<usize>> = sets
        .map(|set| set.iter().map(|node| node.index()).collect())
        .collect();
    sets.iter_mut()
        .for_each(|set| set.sort_by_key(|&place| ranks[place]));
    let part_of = |set: &Vec<usize>| parts.find(set[0] as u32);
    sets.sort_by_key(part_of);
    sets.chunk_by(|a, b| part_of(a) == part_of(b))
        .map(<[_]>::to_vec)
        .collect()
}
