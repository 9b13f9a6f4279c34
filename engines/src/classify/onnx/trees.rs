//! `trees`: our own runtime for tree ensembles.
//!
//! Every test becomes "is the length above this?", so a step is a comparison that picks one of two
//! places, with no branch. A step must wait for its node to load, so several walks go abreast: those
//! of one tree for neighbouring flows, which also keeps that tree in the cache.

use std::sync::Arc;

use super::ensemble::{Ensemble, Node, Test};
use super::{Session, Step};
use crate::EngineError;

const LANES: usize = 8;
/// The flows that go through a tree before the next tree is taken.
const BLOCK_FLOWS: usize = 256;

/// A leaf leads to itself, so a walk that has ended can go on with those beside it.
#[derive(Clone, Copy)]
struct Fork {
    feature: u32,
    threshold: f32,
    /// Where to go at or below the threshold, and above it.
    next: [u32; 2],
}

pub struct Trees {
    ensemble: Arc<Ensemble>,
    features: usize,
    /// Those of the ensemble's nodes in their order, and then the second halves of tests for equality.
    forks: Vec<Fork>,
    /// The weights that are not 0. A node's lie between its start and the next one's.
    weights: Vec<(u32, f32)>,
    starts: Vec<u32>,
    sums: Vec<f32>,
}

impl Trees {
    pub fn new(ensemble: Arc<Ensemble>, features: usize) -> Self {
        let (mut forks, mut halves, mut weights, mut starts) = (vec![], vec![], vec![], vec![0]);
        for (place, node) in (0..).zip(&ensemble.nodes) {
            forks.push(match *node {
                Node::Leaf(ref own) => {
                    let counted = own.iter().filter(|(_, weight)| *weight != 0.0);
                    weights.extend(counted.map(|&(sum, weight)| (sum as u32, weight)));
                    Fork {
                        feature: 0,
                        threshold: 0.0,
                        next: [place; 2],
                    }
                }
                Node::Branch {
                    feature,
                    test,
                    threshold,
                    next,
                } => {
                    let fork = |threshold, next| Fork {
                        feature: feature as u32,
                        threshold,
                        next,
                    };
                    let [yes, no] = next.map(|place| place as u32);
                    let under = threshold.next_down();
                    let mut split = |equal, other| {
                        halves.push(fork(threshold, [equal, other]));
                        fork(
                            under,
                            [other, (ensemble.nodes.len() + halves.len() - 1) as u32],
                        )
                    };
                    match test {
                        _ if threshold.is_nan() => {
                            fork(0.0, [if test == Test::Unequal { yes } else { no }; 2])
                        }
                        Test::AtMost => fork(threshold, [yes, no]),
                        Test::Below => fork(under, [yes, no]),
                        Test::AtLeast => fork(under, [no, yes]),
                        Test::Above => fork(threshold, [no, yes]),
                        Test::Equal => split(yes, no),
                        Test::Unequal => split(no, yes),
                    }
                }
            });
            starts.push(weights.len() as u32);
        }
        forks.append(&mut halves);
        Self {
            ensemble,
            features,
            forks,
            weights,
            starts,
            sums: Vec::new(),
        }
    }

    /// Walks from each of `places` to a leaf, for the flow that starts at its offset in `inputs`.
    #[inline(always)]
    fn leaves<const N: usize>(
        &self,
        mut places: [u32; N],
        inputs: &[f32],
        offsets: [usize; N],
    ) -> [u32; N] {
        loop {
            let mut moved = 0;
            for (place, offset) in places.iter_mut().zip(offsets) {
                let fork = &self.forks[*place as usize];
                let next =
                    fork.next[usize::from(inputs[offset + fork.feature as usize] > fork.threshold)];
                moved |= std::mem::replace(place, next) ^ next;
            }
            if moved == 0 {
                return places;
            }
        }
    }

    #[inline(always)]
    fn add(&self, leaf: u32, sums: &mut [f32]) {
        let [start, end] = [leaf, leaf + 1].map(|node| self.starts[node as usize] as usize);
        for &(sum, weight) in &self.weights[start..end] {
            sums[sum as usize] += weight;
        }
    }

    /// Adds every tree's weights to the sums of each flow, in the trees' order.
    fn sum_block(&self, inputs: &[f32], sums: &mut [f32]) {
        let (roots, width) = (&self.ensemble.roots, self.ensemble.bases.len());
        let abreast = inputs.len() / self.features / LANES * LANES;
        let offsets = std::array::from_fn::<_, LANES, _>(|lane| lane * self.features);
        for &root in roots {
            let groups = inputs.chunks_exact(LANES * self.features);
            for (inputs, sums) in groups.zip(sums.chunks_exact_mut(LANES * width)) {
                let leaves = self.leaves([root as u32; LANES], inputs, offsets);
                for (leaf, sums) in leaves.into_iter().zip(sums.chunks_exact_mut(width)) {
                    self.add(leaf, sums);
                }
            }
        }
        // A flow with too few neighbours takes several trees abreast.
        let (groups, rest) = roots.as_chunks::<LANES>();
        let flows = inputs.chunks(self.features).zip(sums.chunks_mut(width));
        for (flow, sums) in flows.skip(abreast) {
            for group in groups {
                for leaf in self.leaves(group.map(|root| root as u32), flow, [0; LANES]) {
                    self.add(leaf, sums);
                }
            }
            for &root in rest {
                self.add(self.leaves([root as u32], flow, [0])[0], sums);
            }
        }
    }
}

impl Session for Trees {
    fn infer(&mut self, inputs: &[f32], scores: &mut Vec<f32>) -> Result<(), EngineError> {
        let bases = &self.ensemble.bases;
        let mut sums = std::mem::take(&mut self.sums);
        scores.reserve(inputs.len() / self.features * bases.len().max(2));
        for block in inputs.chunks(BLOCK_FLOWS * self.features) {
            sums.clear();
            block.chunks(self.features).for_each(|_| sums.extend(bases));
            self.sum_block(block, &mut sums);
            for own in sums.chunks(bases.len()) {
                scores.extend(own);
                self.ensemble.finish(scores);
            }
        }
        self.sums = sums;
        Ok(())
    }

    fn profile(&mut self, _: &[f32]) -> Result<Vec<Step>, EngineError> {
        Ok(Vec::new())
    }
}
