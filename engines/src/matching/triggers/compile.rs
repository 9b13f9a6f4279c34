//! Sorts a set's expressions into those with triggers and those that must see every byte.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use wattmatch_datasets::{Expression, Pattern, PatternSet};

use super::class::{Class, Stops};
use super::context::AT_START;
use super::glushkov::Automaton;
use super::literals::Popularity;
use super::plan::{Back, Plan};
use super::tree::{Node, Tree};
use super::walk::Walker;
use crate::EngineError;

/// An expression that costs more steps for each byte is cheaper as part of a DFA.
const DFA_COST: f32 = 0.08;
/// Likewise one with a gap that never ends, which would double the states of its DFA.
const DFA_COST_WITH_GAP: f32 = 1.5;

/// One expression, ready to be woken.
pub struct Sleeper {
    pub walker: Walker,
    /// Equal expressions share an automaton.
    pub ids: Vec<u32>,
    /// Where its states lie among those of all.
    pub words: Range<usize>,
    pub ways_back: Vec<Vec<Back>>,
    /// For each stage after a gap: the states from that gap to the stage's triggers, and the place
    /// of what ends the gap in [`Compiled::stops`].
    pub gates: Vec<(Range<usize>, usize)>,
    /// Whether its matches start only where a text does.
    pub is_anchored: bool,
}

/// What a hit of one literal does.
#[derive(Clone, Copy, PartialEq)]
pub struct Wake {
    pub sleeper: u32,
    /// Bit 0 for a first stage, and bit `n + 1` for the stage of gate `n`.
    pub stages: u32,
}

pub struct Compiled {
    pub sleepers: Vec<Sleeper>,
    pub triggers: PatternSet,
    /// By trigger.
    pub wakes: Vec<Vec<Wake>>,
    /// For each byte, the sleepers that wake if a text starts with it.
    pub starters: Vec<Vec<u32>>,
    /// Likewise if it ends with it.
    pub enders: Vec<Vec<u32>>,
    pub stops: IndexSet<Stops>,
    /// The expressions that are one class of bytes, with their ids.
    pub classes: Vec<(u32, Class)>,
    /// The expressions that are left to DFAs.
    others: Vec<Expression>,
}

/// The bit of gate `index` in [`Wake::stages`]. The rare gates beyond 31 are always open.
pub fn gate_bit(index: usize) -> u32 {
    if index < 31 { 2 << index } else { 1 }
}

impl Compiled {
    pub fn new(expressions: &[Expression]) -> Result<Self, EngineError> {
        let mut equal = IndexMap::<_, Vec<_>>::new();
        for expression in expressions {
            equal.entry(expression.text()).or_default().push(expression);
        }
        let mut popularity = Popularity::default();
        for copies in equal.values() {
            popularity.add(&Tree::new(copies[0].tree()));
        }
        let mut this = Self {
            sleepers: Vec::new(),
            triggers: PatternSet::default(),
            wakes: Vec::new(),
            starters: vec![Vec::new(); 256],
            enders: vec![Vec::new(); 256],
            stops: IndexSet::new(),
            classes: Vec::new(),
            others: Vec::new(),
        };
        let mut wakes = IndexMap::new();
        for copies in equal.into_values() {
            let tree = Tree::new(copies[0].tree());
            if let [Node::Byte { class, .. }] = tree.sequence[..] {
                this.classes
                    .extend(copies.iter().map(|copy| (copy.id(), class)));
                continue;
            }
            let plan = Plan::new(&tree.sequence, &popularity);
            let limit = if tree.sequence.iter().any(Node::has_endless_gap) {
                DFA_COST_WITH_GAP
            } else {
                DFA_COST
            };
            if plan.as_ref().is_none_or(|plan| plan.cost > limit) && copies[0].dfa().is_ok() {
                this.others.extend(copies.into_iter().cloned());
                continue;
            }
            let ids = Vec::from_iter(copies.iter().map(|copy| copy.id()));
            let automaton = Automaton::new(&tree).ok_or_else(|| {
                let id = ids[0];
                EngineError::Unsupported(format!(
                    "expression {id} has too many optional repeats; simplify it"
                ))
            })?;
            this.add(
                automaton,
                ids,
                plan.filter(|plan| plan.cost < 2.0),
                &mut wakes,
            );
        }
        (this.triggers, this.wakes) = (
            wakes.keys().cloned().collect(),
            wakes.into_values().collect(),
        );
        Ok(this)
    }

    fn add(
        &mut self,
        automaton: Automaton,
        ids: Vec<u32>,
        plan: Option<Plan>,
        wakes: &mut IndexMap<Pattern, Vec<Wake>>,
    ) {
        let sleeper = self.sleepers.len() as u32;
        let is_restless = plan.is_none();
        let mut busy = vec![u64::MAX; automaton.words.len()];
        let (mut gates, mut ways_back) = (Vec::new(), Vec::<Vec<Back>>::new());
        let (mut at_start, mut at_end) = (false, false);
        for stage in plan.unwrap_or_default().stages {
            let triggers = stage.triggers;
            let idle = triggers.idle.iter().cloned().flatten();
            for state in idle.chain(stage.gap.map(|gap| gap.state)) {
                busy[state / 64] &= !(1 << (state % 64));
            }
            let stages = stage.gap.map_or(1, |gap| {
                let end = triggers.idle.iter().map(|states| states.end).max();
                let stops = self.stops.insert_full(Stops::of(gap.class)).0;
                gates.push((gap.state..end.unwrap_or(gap.state + 1), stops));
                gate_bit(gates.len() - 1)
            });
            for pattern in triggers
                .literals
                .iter()
                .filter_map(|literal| literal.pattern())
            {
                let wakes = wakes.entry(pattern).or_default();
                match wakes.last_mut().filter(|wake| wake.sleeper == sleeper) {
                    Some(wake) => wake.stages |= stages,
                    None => wakes.push(Wake { sleeper, stages }),
                }
            }
            at_start |= triggers.at_start;
            at_end |= triggers.at_end;
            for way in triggers.ways_back {
                add_way(&mut ways_back, way);
            }
        }
        let is_anchored = automaton
            .first
            .iter()
            .all(|first| first.when & !AT_START == 0);
        let start = self.sleepers.last().map_or(0, |last| last.words.end);
        let words = start..start + busy.len();
        let walker = Walker {
            automaton,
            busy,
            is_restless,
        };
        for (byte, starters) in (0..=255).zip(&mut self.starters) {
            starters.extend(
                (is_restless || at_start && walker.may_start_with(byte)).then_some(sleeper),
            );
        }
        for (byte, enders) in (0..=255).zip(&mut self.enders) {
            enders.extend((at_end && walker.may_end_with(byte)).then_some(sleeper));
        }
        self.sleepers.push(Sleeper {
            walker,
            ids,
            words,
            ways_back,
            gates,
            is_anchored,
        });
    }

    /// Takes out the expressions that are left to DFAs.
    pub fn take_others(&mut self) -> PatternSet {
        PatternSet::of_expressions(std::mem::take(&mut self.others))
    }

    /// The states of all automata that no byte ends, such as that of `.*` under the flag `s`.
    pub fn endless_states(&self) -> Vec<u64> {
        let automata = self
            .sleepers
            .iter()
            .map(|sleeper| &sleeper.walker.automaton);
        let of_words = automata.flat_map(|automaton| {
            automaton.words.iter().enumerate().map(|(index, word)| {
                let [stay, ..] = word.shifts;
                (0..=255).fold(stay, |kept, byte| kept & automaton.takers_of(byte)[index])
            })
        });
        of_words.collect()
    }

    pub fn table_bytes(&self) -> usize {
        let automata = self
            .sleepers
            .iter()
            .map(|sleeper| sleeper.walker.automaton.table_bytes());
        let wakes = self.wakes.iter().map(|wakes| size_of_val(&wakes[..]));
        let starters = self
            .starters
            .iter()
            .chain(&self.enders)
            .map(|starters| size_of_val(&starters[..]));
        automata.chain(wakes).chain(starters).sum()
    }
}

/// Two ways that differ only in their counts of bytes become one, with the larger counts.
fn add_way(ways: &mut Vec<Vec<Back>>, way: Vec<Back>) {
    let is_alike =
        |(a, b): (&Back, &Back)| a == b || matches!((a, b), (Back::Bytes(_), Back::Bytes(_)));
    let alike = ways
        .iter_mut()
        .find(|old| old.len() == way.len() && old.iter().zip(&way).all(is_alike));
    let Some(old) = alike else {
        return ways.push(way);
    };
    for pair in old.iter_mut().zip(way) {
        if let (Back::Bytes(old), Back::Bytes(new)) = pair {
            *old = new.max(*old);
        }
    }
}
