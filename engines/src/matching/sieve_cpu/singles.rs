//! Patterns of one byte, which need no verification.

use wattmatch_datasets::PatternSet;

use super::lists::Lists;
use super::scalar::by_steps;
use super::simd::Simd;
use super::stretch::{GROUP, MARGIN, Marks, STRETCH, Stretch};
use crate::matching::Hit;
use crate::matching::bytes::spellings;

/// At most one pattern for each byte.
pub struct Singles<S: Simd> {
    set: S::Set,
    ids: [u32; 256],
}

impl<S: Simd> Singles<S> {
    /// A letter may be a pattern both with and without `nocase`, which takes a second layer.
    pub fn layers(simd: S, patterns: &PatternSet) -> Vec<Self> {
        let mut layers: Vec<([bool; 256], [u32; 256])> = Vec::new();
        for (id, pattern) in (0..).zip(patterns.patterns()) {
            let &[byte] = pattern.bytes() else { continue };
            for byte in spellings(byte, pattern.nocase()).map(usize::from) {
                let taken = layers.iter().filter(|(members, _)| members[byte]).count();
                if taken == layers.len() {
                    layers.push(([false; 256], [0; 256]));
                }
                (layers[taken].0[byte], layers[taken].1[byte]) = (true, id);
            }
        }
        let layer = |(members, ids)| Self {
            set: simd.set(&members),
            ids,
        };
        layers.into_iter().map(layer).collect()
    }

    /// One pattern that every byte in `members` matches.
    pub fn of_class(simd: S, id: u32, members: &[bool; 256]) -> Self {
        Self {
            set: simd.set(members),
            ids: [id; 256],
        }
    }

    /// The matches in `stretch`.
    pub fn search<'a>(
        &self,
        simd: S,
        gather: bool,
        stretch: &Stretch,
        lists: &'a mut Lists,
    ) -> &'a [Hit] {
        let len = match simd.gathered().filter(|_| gather) {
            _ if !self.mark(simd, stretch, &mut lists.marks) => 0,
            Some(gathered) => gathered.singles(&self.ids, stretch, lists),
            None => self.look_up(simd, stretch, lists),
        };
        &lists.hits[..len]
    }

    fn mark(&self, simd: S, stretch: &Stretch, marks: &mut Marks) -> bool {
        simd.enter(
            #[inline(always)]
            || {
                let set = self.set;
                match S::BYTES {
                    4 => stretch.mark(1, GROUP, marks, |text, _| {
                        by_steps(text, 1, |text| {
                            simd.members(&set, simd.splat(text[0].into())) & 1
                        })
                    }),
                    _ => stretch.mark(
                        1,
                        S::BYTES,
                        marks,
                        #[inline(always)]
                        |text, _| simd.members(&set, simd.load(text)),
                    ),
                }
            },
        )
    }

    /// Makes a hit of each marked position, and counts those.
    fn look_up(&self, simd: S, stretch: &Stretch, lists: &mut Lists) -> usize {
        let (marks, positions, hits) = (&lists.marks, &mut *lists.positions, &mut *lists.hits);
        simd.enter(
            #[inline(always)]
            || {
                let len = simd.list(&marks[..stretch.groups(1)], positions);
                let view = stretch.view;
                let first_end = stretch.start as u32 + 1;
                for (hit, &position) in hits.iter_mut().zip(&positions[..len]) {
                    let byte = view[MARGIN + usize::from(position) % STRETCH];
                    hit.id = self.ids[usize::from(byte)];
                    hit.end = first_end + u32::from(position);
                }
                len
            },
        )
    }
}
