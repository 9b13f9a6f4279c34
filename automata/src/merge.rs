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
            let element = &elements[place as usize];
            let own = same.find_mut(place);
            // An edge from a state to itself gets a number that is the same for all states.
            let representative = |&input: &u32| match same.find_mut(input) {
                input if input == own => u32::MAX,
                input => input,
            };
            let mut inputs: Vec<_> = element.inputs.iter().map(representative).collect();
            inputs.sort_unstable();
            inputs.dedup();
            let key = (element.kind, element.only_at_end, inputs);
            let twin = same.find_mut(*known.entry(key).or_insert(own));
            if same.union(own, twin) {
                let survivor = same.find_mut(own);
                let absorbed = if survivor == own { twin } else { own };
                let moved = std::mem::take(&mut successors[absorbed as usize]);
                // The survivor's own key changes too if the other was among its inputs.
                for &next in moved.iter().chain([&survivor]) {
                    if can_merge(&next) && !std::mem::replace(&mut is_open[next as usize], true) {
                        open.push_back(next);
                    }
                }
                successors[survivor as usize].extend(moved);
            }
        }
        self.reduced(|place| Some(same.find(place)))
    }
}
