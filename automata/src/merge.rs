//! Prefix merging.

use std::collections::{HashMap, VecDeque};

use petgraph::unionfind::UnionFind;

use crate::Automaton;

impl Automaton {
    /// The same reports from fewer states.
    ///
    /// Two states that do not report become one if they are alike, have the same inputs apart from
    /// themselves, and both or neither enable themselves. Such states are always high together.
    pub fn merged(&self) -> Self {
        let elements = self.elements();
        let can_merge = |place: &u32| {
            let element = &elements[*place as usize];
            element.is_state() && element.report.is_none()
        };
        let mut same = UnionFind::<u32>::new(elements.len());
        let mut successors = self.successors();
        let mut open: VecDeque<u32> = (0..elements.len() as u32).filter(can_merge).collect();
        let mut is_open = vec![true; elements.len()];
        let mut known = HashMap::new();
        while let Some(place) = open.pop_front() {
            is_open[place as usize] = false;
            let (element, own) = (&elements[place as usize], same.find_mut(place));
            let mut inputs: Vec<_> = element
                .inputs
                .iter()
                .map(|&input| same.find_mut(input))
                .collect();
            inputs
                .iter_mut()
                .filter(|input| **input == own)
                .for_each(|input| *input = u32::MAX);
            inputs.sort_unstable();
            inputs.dedup();
            let twin = *known
                .entry((element.kind, element.only_at_end, inputs))
                .or_insert(own);
            let twin = same.find_mut(twin);
            if same.union(own, twin) {
                let survivor = same.find_mut(own);
                let moved = std::mem::take(&mut successors[(own ^ twin ^ survivor) as usize]);
                // The survivor's own key changes too if the other was among its inputs.
                for &next in moved
                    .iter()
                    .chain([&survivor])
                    .filter(|next| can_merge(next))
                {
                    if !std::mem::replace(&mut is_open[next as usize], true) {
                        open.push_back(next);
                    }
                }
                successors[survivor as usize].extend(moved);
            }
        }
        self.reduced(|place| Some(same.find(place)))
    }
}
