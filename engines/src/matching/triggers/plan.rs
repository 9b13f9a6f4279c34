//! Chooses an expression's triggers: literals, one of which every match must pass through.
//!
//! The states up to a trigger's end are *idle*: no path gets beyond them without a hit, so they
//! need not be followed until there is one. The automaton then starts as far back as such a path
//! can have begun. In `a.*b` that would be all the way, so the expression is cut at the *gap* `.*`
//! into *stages*, each with its own triggers. A gap's state is idle too, and outlives a sleep
//! unless a byte that it does not take went by.

use std::ops::Range;

use super::class::{Class, Stops};
use super::context::{AT_START, Side, followed_by};
use super::literals::{self, Literal, Popularity};
use super::tree::Node;

/// What it costs to wake an automaton, in the steps that it could take in that time.
const WAKE_STEPS: f32 = 15.0;
/// The share of positions that start or end a packet.
const EDGE_SHARE: f32 = 1e-3;
/// What a run of any bytes is taken to last.
const LONGEST_RUN: f32 = 1e6;
/// Of the paths that pass a trigger, at least this share is taken to get to any later node.
const LEAST_CHANCE: f32 = 0.05;
/// A gap before a trigger may be as long as the text, and each seam of a stream then walks all of it.
/// So a cut there is worth this many steps for each byte, which pays for a trigger of three bytes.
const UNCUT_GAP_COST: f32 = 0.01;
/// Choosing the cuts takes time in the square of this.
const MAX_GAPS: usize = 8;
/// The most nodes at either end of a sequence that are tried as the start of a trigger.
const MAX_TRIED: usize = 200;

/// One move on the way back from a hit to the earliest start of its path.
#[derive(Clone, PartialEq, Eq)]
pub enum Back {
    Bytes(usize),
    Run(Stops),
}

/// The triggers of a sequence.
#[derive(Clone, Default)]
pub struct Triggers {
    pub literals: Vec<Literal>,
    /// Whether the start of a text is a trigger too, and whether its end is.
    pub at_start: bool,
    pub at_end: bool,
    /// A way back for each branch that the triggers lie in.
    pub ways_back: Vec<Vec<Back>>,
    pub idle: Vec<Range<usize>>,
    /// The share of positions that are hits.
    share: f32,
    /// The steps that they cause, for each byte of traffic.
    cost: f32,
}

impl Triggers {
    /// For the start or the end of a text, where the byte beside it passes with some `chance`.
    fn at_edge(chance: Option<&f32>) -> Self {
        let share = EDGE_SHARE * chance.unwrap_or(&1.0);
        Self {
            share,
            cost: share * WAKE_STEPS,
            ..Self::default()
        }
    }

    fn join(&mut self, other: Self) {
        self.literals.extend(other.literals);
        self.at_start |= other.at_start;
        self.at_end |= other.at_end;
        self.ways_back.extend(other.ways_back);
        self.idle.extend(other.idle);
        self.share += other.share;
        self.cost += other.cost;
    }
}

#[derive(Clone, Copy)]
pub struct Gap {
    pub state: usize,
    pub class: Class,
}

#[derive(Clone)]
pub struct Stage {
    /// The gap before it. Its hits count only while a path has come that far.
    pub gap: Option<Gap>,
    pub triggers: Triggers,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub stages: Vec<Stage>,
    /// The expected steps for each byte of traffic. An automaton that never sleeps takes 1.
    pub cost: f32,
}

impl Plan {
    /// `None` if some match needs no literal.
    pub fn new(nodes: &[Node], popularity: &Popularity) -> Option<Self> {
        let [Node::Either(branches)] = nodes else {
            return Sequence::new(nodes, popularity).cut();
        };
        branches
            .iter()
            .try_fold(Self::default(), |mut all, branch| {
                let plan = Self::new(branch, popularity)?;
                all.stages.extend(plan.stages);
                all.cost += plan.cost;
                Some(all)
            })
    }
}

fn states_of(nodes: &[Node]) -> Option<Range<usize>> {
    let mut range: Option<Range<usize>> = None;
    for node in nodes {
        node.for_each_state(&mut |state, _| range.get_or_insert(state..state).end = state + 1);
    }
    range
}

/// Whether `node` is an assertion that holds only before one of `sides`.
fn is_followed_by(node: &Node, sides: &[Side]) -> bool {
    matches!(node, Node::Look(contexts) if contexts & !followed_by(sides) == 0)
}

/// A repeat of nearly any byte, which may last long.
fn gap_of(node: &Node) -> Option<Gap> {
    match node {
        &Node::Byte {
            state,
            class,
            repeats: true,
        } if class.len() >= 253 => Some(Gap { state, class }),
        Node::UpTo(copies) => match &copies[..] {
            [copy] if copy.len() == 1 => gap_of(&copy[0]),
            _ => None,
        },
        _ => None,
    }
}

/// The bytes that a path is expected to spend in `node`, once it is there.
fn length_of(node: &Node) -> f32 {
    let run = || {
        let stops = node.class().complement();
        // A few bytes may well be absent from long stretches, such as scripts and padding.
        let spread = if stops.len() <= 3 { 16.0 } else { 1.0 };
        (spread / stops.share()).min(LONGEST_RUN)
    };
    match (node, node.longest()) {
        (_, Some(longest @ 0..=1)) => longest as f32,
        (_, Some(longest)) => run().min(longest as f32),
        (Node::Byte { .. } | Node::Loop(_), None) => run(),
        _ => node.sequences().iter().flatten().map(length_of).sum(),
    }
}

/// Lengthens a way back so that it passes over `node`. Over branches it takes each in turn, which
/// goes at least as far as any one of them.
fn go_back(way: &mut Vec<Back>, node: &Node) {
    match (node, node.longest(), way.last_mut()) {
        (_, Some(more), Some(Back::Bytes(bytes))) => *bytes += more,
        (_, Some(bytes), _) => way.push(Back::Bytes(bytes)),
        (Node::Byte { .. } | Node::Loop(_), ..) => way.push(Back::Run(Stops::of(node.class()))),
        _ => node
            .sequences()
            .iter()
            .flatten()
            .rev()
            .for_each(|node| go_back(way, node)),
    }
}

/// A guess at the chance that a path gets through `node`. It errs high, as rules describe real text.
fn chance_of(node: &Node) -> f32 {
    match node {
        Node::Byte { class, .. } => (4.0 * class.share()).clamp(0.2, 1.0),
        Node::Either(branches) => {
            let chance = |branch: &Vec<Node>| branch.iter().map(chance_of).product::<f32>();
            branches.iter().map(chance).sum::<f32>().min(1.0)
        }
        _ => 1.0,
    }
}

/// Nodes in a row, with the triggers that runs of them offer.
struct Sequence<'a> {
    nodes: &'a [Node],
    lengths: Vec<f32>,
    chances: Vec<f32>,
    offers: Vec<(Range<usize>, Triggers)>,
}

impl<'a> Sequence<'a> {
    fn new(nodes: &'a [Node], popularity: &Popularity) -> Self {
        let chances = Vec::from_iter(nodes.iter().map(chance_of));
        let mut offers = Vec::new();
        let is_tried = |&first: &usize| first.min(nodes.len() - first) < MAX_TRIED;
        let mut spelt = Vec::from_iter(nodes.iter().map(literals::of_node));
        // The end of a line is a newline, which a trigger can take in, or else the end of the text.
        let line_ends = [Side::Edge, Side::LastNewline, Side::Newline];
        let ends_line = nodes
            .last()
            .is_some_and(|last| is_followed_by(last, &line_ends));
        if ends_line {
            spelt[nodes.len() - 1] = Some(vec![Literal::newline()]);
        }
        for first in (0..nodes.len()).filter(is_tried) {
            let own = match &nodes[first] {
                Node::Look(contexts) if contexts & !AT_START == 0 => Some(Triggers {
                    at_start: true,
                    ..Triggers::at_edge(chances.get(first + 1))
                }),
                node if is_followed_by(node, &[Side::Edge, Side::LastNewline]) => Some(Triggers {
                    at_end: true,
                    // `$` also holds before a last newline.
                    ways_back: vec![vec![Back::Bytes(1)]],
                    ..Triggers::at_edge(chances[..first].last())
                }),
                Node::Either(branches) => {
                    branches
                        .iter()
                        .try_fold(Triggers::default(), |mut all, branch| {
                            let branch = Sequence::new(branch, popularity);
                            all.join(branch.triggers(0..branch.nodes.len())?);
                            Some(all)
                        })
                }
                _ => None,
            };
            offers.extend(own.map(|triggers| (first..first + 1, triggers)));
            offers.extend(
                rarest_from(first, &spelt, popularity).map(|(run, mut triggers)| {
                    triggers.idle.extend(states_of(&nodes[run.clone()]));
                    if ends_line && run.end == nodes.len() {
                        let edge = Triggers::at_edge(chances[..run.end - 1].last());
                        triggers.join(Triggers {
                            at_end: true,
                            ..edge
                        });
                    }
                    (run, triggers)
                }),
            );
        }
        Self {
            nodes,
            lengths: nodes.iter().map(length_of).collect(),
            chances,
            offers,
        }
    }

    /// The cheapest triggers for the nodes in `span`, taken by themselves.
    fn triggers(&self, span: Range<usize>) -> Option<Triggers> {
        let cost = |run: &Range<usize>, triggers: &Triggers| {
            let before: f32 = self.lengths[span.start..run.start].iter().sum();
            let (mut after, mut chance) = (0.0, 1.0);
            for node in run.end..span.end {
                after += chance * self.lengths[node];
                chance = (chance * self.chances[node]).max(LEAST_CHANCE);
            }
            let gaps = self.nodes[span.start..run.start].iter().filter_map(gap_of);
            let risk = UNCUT_GAP_COST * gaps.count() as f32;
            // However long its runs, an automaton sees each byte only once.
            triggers.cost + (risk + triggers.share * (before + after)).min(1.0)
        };
        let within = self
            .offers
            .iter()
            .filter(|(run, _)| span.start <= run.start && run.end <= span.end);
        let costs = within.map(|(run, triggers)| (run, triggers, cost(run, triggers)));
        let (run, triggers, cost) = costs.min_by(|a, b| a.2.total_cmp(&b.2))?;
        let mut triggers = Triggers {
            cost,
            ..triggers.clone()
        };
        let before = &self.nodes[span.start..run.start];
        triggers.idle.extend(states_of(before));
        for way in &mut triggers.ways_back {
            before.iter().rev().for_each(|node| go_back(way, node));
        }
        Some(triggers)
    }

    /// The cheapest way to cut it at some of its gaps.
    fn cut(&self) -> Option<Plan> {
        let gaps = (0..self.nodes.len()).filter(|&node| gap_of(&self.nodes[node]).is_some());
        let ends = gaps.take(MAX_GAPS).chain([self.nodes.len()]);
        // The cheapest plan up to each end so far, and that end.
        let mut best: Vec<(usize, Plan)> = Vec::new();
        for end in ends {
            let longer = best.iter().filter_map(|(gap, plan)| {
                let triggers = self.triggers(gap + 1..end)?;
                // Most hits of a later stage find no path in its gap, and cost next to nothing.
                let entered = plan.stages.last()?.triggers.share * self.lengths[*gap];
                let mut plan = plan.clone();
                plan.cost += entered.clamp(0.05, 0.3) * triggers.cost;
                plan.stages.push(Stage {
                    gap: gap_of(&self.nodes[*gap]),
                    triggers,
                });
                Some(plan)
            });
            let uncut = self.triggers(0..end).map(|triggers| Plan {
                cost: triggers.cost,
                stages: vec![Stage {
                    gap: None,
                    triggers,
                }],
            });
            let least = uncut
                .into_iter()
                .chain(longer)
                .min_by(|a, b| a.cost.total_cmp(&b.cost));
            best.extend(least.map(|plan| (end, plan)));
        }
        let (_, plan) = best.pop().filter(|(end, _)| *end == self.nodes.len())?;
        Some(plan)
    }
}

/// Of the runs of nodes that start at `first` and spell few literals, the one that is hit least.
fn rarest_from(
    first: usize,
    spelt: &[Option<Vec<Literal>>],
    popularity: &Popularity,
) -> Option<(Range<usize>, Triggers)> {
    let mut heads = vec![Literal::default()];
    let mut best: Option<(usize, Vec<Literal>, f32)> = None;
    for (end, tails) in (first + 1..)
        .zip(&spelt[first..])
        .take(2 * literals::MAX_BYTES)
    {
        let Some(longer) = tails
            .as_ref()
            .and_then(|tails| literals::product(&heads, tails))
        else {
            break;
        };
        heads = longer;
        let share = heads.iter().map(|literal| popularity.share(literal)).sum();
        let is_rarer = best.as_ref().is_none_or(|best| share <= best.2);
        if is_rarer && heads.iter().all(|literal| literal.len() > 0) {
            best = Some((end, heads.clone(), share));
        }
    }
    let (end, literals, share) = best?;
    let longest = literals.iter().map(Literal::len).max().unwrap_or(0);
    let triggers = Triggers {
        literals,
        ways_back: vec![vec![Back::Bytes(longest)]],
        share,
        cost: share * (WAKE_STEPS + longest as f32),
        ..Triggers::default()
    };
    Some((first..end, triggers))
}
