//! Patterns whose keys have one length, with their filter and their verification.

use std::sync::OnceLock;

use aho_corasick::BuildError;

use super::buckets::Buckets;
use super::fallback::Fallback;
use super::filter::Filter;
use super::lists::Lists;
use super::literals::Literals;
use super::simd::Simd;
use super::stretch::Stretch;
use crate::EngineError;
use crate::matching::Hit;

pub struct Tier<S: Simd> {
    literals: Literals,
    filter: Filter<S>,
    buckets: Buckets,
    /// Larger and slower to build than all the rest, and ordinary traffic never needs it.
    fallback: OnceLock<Result<Fallback, BuildError>>,
}

impl<S: Simd> Tier<S> {
    /// `None` if there are no literals.
    pub fn new(simd: S, literals: Literals) -> Option<Self> {
        (!literals.list.is_empty()).then(|| Self {
            filter: Filter::new(simd, &literals),
            buckets: Buckets::new(&literals),
            literals,
            fallback: OnceLock::new(),
        })
    }

    /// Lists the positions that pass the filter, and counts them.
    pub fn filter(&self, simd: S, stretch: &Stretch, lists: &mut Lists) -> usize {
        if !self.filter.mark(simd, stretch, &mut lists.marks) {
            return 0;
        }
        simd.enter(
            #[inline(always)]
            || simd.list(&lists.marks, &mut lists.positions),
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
                (self.buckets).verify(simd, &self.literals, stretch, candidates, lists)?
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
