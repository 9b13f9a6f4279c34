//! Patterns whose keys have one length, with their filter and their verification.

use std::sync::OnceLock;

use aho_corasick::BuildError;

use super::buckets::Buckets;
use super::fallback::Fallback;
use super::filter::Filter;
use super::lists::Lists;
use super::literals::{Literals, Shape};
use super::simd::Simd;
use super::stretch::Stretch;
use crate::EngineError;
use crate::matching::Hit;

pub struct Tier<S: Simd> {
    literals: Literals,
    filter: Filter<S>,
    /// What it is expected to cost: see [`Filter::new`].
    pub cost: f32,
    gather: bool,
    buckets: Buckets,
    /// Larger and slower to build than all the rest, and ordinary traffic never needs it.
    fallback: OnceLock<Result<Fallback, BuildError>>,
}

impl<S: Simd> Tier<S> {
    /// `None` if there are no literals.
    pub fn new(simd: S, gather: bool, literals: Literals) -> Option<Self> {
        literals.list.first()?;
        let (filter, cost) = Filter::new(simd, &literals);
        Some(Self {
            filter,
            cost,
            gather,
            buckets: Buckets::new(&literals),
            literals,
            fallback: OnceLock::new(),
        })
    }

    pub fn shape(&self) -> Shape {
        self.literals.shape
    }

    /// Lists the positions that pass the filter, and counts them.
    pub fn filter(&self, simd: S, stretch: &Stretch, lists: &mut Lists) -> usize {
        if !self.filter.mark(simd, self.gather, stretch, lists) {
            return 0;
        }
        let groups = stretch.groups(self.shape().stride);
        simd.enter(
            #[inline(always)]
            || lists.list(simd, groups),
        )
    }

    /// The matches whose anchors lie in `stretch`, or `None` if it needs the fallback.
    pub fn search<'a>(
        &self,
        simd: S,
        stretch: &Stretch,
        lists: &'a mut Lists,
    ) -> Option<&'a [Hit]> {
        let hits = match self.filter(simd, stretch, lists) {
            0 => 0,
            candidates => {
                let gathered = simd.gathered().filter(|_| self.gather);
                (self.buckets).verify(simd, gathered, &self.literals, stretch, candidates, lists)?
            }
        };
        Some(&lists.hits[..hits])
    }

    pub fn fallback(&self) -> Result<&Fallback, EngineError> {
        let built = self.fallback.get_or_init(|| Fallback::new(&self.literals));
        built.as_ref().map_err(|error| {
            let reason = format!("this traffic needs an automaton, which is too large: {error}");
            EngineError::Unsupported(format!("{reason}; use fewer patterns"))
        })
    }

    pub fn table_bytes(&self) -> usize {
        let fallback = self.fallback.get().into_iter().flatten();
        self.literals.table_bytes()
            + self.filter.table_bytes()
            + self.buckets.table_bytes()
            + fallback.map(Fallback::table_bytes).sum::<usize>()
    }
}
