//! The filters, which mark every position where a literal's key may lie, and the choice of one.

use super::columns::{Columns, Lone};
use super::hashed::{Hashed, Pairs, Quads, Windows};
use super::lists::Lists;
use super::literals::{Literals, Shape};
use super::mixed::Mixed;
use super::scalar::{PairBytes, QuadWords};
use super::simd::Simd;
use super::stretch::{GROUP, Stretch};

pub enum Filter<S: Simd> {
    /// For one literal.
    Lone(Lone),
    /// For a few literals of 2 or 3 bytes, and for a few longer ones.
    ThreeColumns(Columns<S, 3>),
    FourColumns(Columns<S, 4>),
    /// For some hundreds of longer ones, with AVX-512.
    Mixed(Mixed<S>),
    /// For many short ones, and for many longer ones.
    Pairs(Pairs),
    Quads(Quads),
    /// The last two, for a processor with no vectors.
    PairBytes(PairBytes),
    QuadWords(QuadWords),
    /// For literals that are long enough to skip positions.
    EveryFourth(Windows<4>),
    EveryEighth(Windows<8>),
}

/// What it costs to verify a position. Like all costs here it is in nanoseconds on a Zen 5, and a
/// filter's is for each byte of traffic. Only their proportions matter.
const VERIFY_COST: f32 = 6.0;
/// A filter in registers is not tried beyond these shares of positions passed.
const PAIRS_LIMIT: f32 = 0.2;
const QUADS_LIMIT: f32 = 0.04;

/// The expected cost of a tier of many literals. Shorter keys pass more text.
pub fn hashed_cost<S: Simd>(shape: Shape) -> f32 {
    let (look_ups, vectors) = match shape.stride {
        8 => (0.05, 0.02),
        4 => (0.07, 0.03),
        _ => (0.11, 0.05),
    };
    let passed = [0.01, 0.005, 0.003, 0.002, 0.001][shape.key_bytes.max(4) - 4];
    look_ups + vectors * 64.0 / S::BYTES as f32 + VERIFY_COST * passed
}

impl<S: Simd> Filter<S> {
    /// The cheapest filter for `literals`, and its expected cost.
    pub fn new(simd: S, literals: &Literals) -> (Self, f32) {
        let shape = literals.shape;
        let cost = |for_64_bytes: f32, passed: f32| {
            for_64_bytes * 64.0 / S::BYTES as f32 + VERIFY_COST * passed
        };
        let hashed = hashed_cost::<S>(shape);
        let quads = || Self::Quads(Quads::new(literals));
        match (shape.stride, shape.key_bytes) {
            (8, _) => (Self::EveryEighth(Windows::new(literals)), hashed),
            (4, _) => (Self::EveryFourth(Windows::new(literals)), hashed),
            (_, 2) if S::BYTES == 4 => (Self::PairBytes(PairBytes::new(literals)), hashed),
            _ if S::BYTES == 4 => (
                QuadWords::new(literals).map_or_else(quads, Self::QuadWords),
                hashed,
            ),
            (_, 2) => match Columns::new(simd, literals, PAIRS_LIMIT) {
                Some((columns, passed)) => (Self::ThreeColumns(columns), cost(0.03, passed)),
                None => (Self::Pairs(Pairs::new(literals)), hashed),
            },
            _ if literals.list.len() == 1 => (Self::Lone(Lone::new(literals)), cost(0.02, 0.0)),
            _ => {
                let columns = Columns::new(simd, literals, QUADS_LIMIT);
                // Text passes columns more often than its bytes' frequencies suggest.
                let columns = columns.map(|(columns, passed)| {
                    (Self::FourColumns(columns), cost(0.035, 2.0 * passed))
                });
                // Only AVX-512 has look-ups of 128 entries.
                let mixed = (S::BYTES == 64)
                    .then(|| Mixed::new(simd, literals, QUADS_LIMIT))
                    .flatten();
                let mixed = mixed.map(|(mixed, passed)| (Self::Mixed(mixed), cost(0.045, passed)));
                let cheapest = columns
                    .into_iter()
                    .chain(mixed)
                    .min_by(|a, b| a.1.total_cmp(&b.1));
                cheapest
                    .filter(|&(_, cost)| cost < hashed)
                    .unwrap_or_else(|| (quads(), hashed))
            }
        }
    }

    /// Fills the marks of `lists`. False if nothing passed.
    pub fn mark(&self, simd: S, gather: bool, stretch: &Stretch, lists: &mut Lists) -> bool {
        let marks = &mut lists.marks;
        let spilled = (!gather).then_some(&mut *lists.spilled);
        // Each loop gets a function of its own, with its tables in registers.
        macro_rules! mark {
            ($tables:expr) => {
                simd.enter(
                    #[inline(always)]
                    || {
                        let tables = *$tables;
                        stretch.mark(
                            1,
                            S::BYTES,
                            marks,
                            #[inline(always)]
                            |text, _| tables.test(simd, text),
                        )
                    },
                )
            };
        }
        match self {
            Self::Lone(lone) => mark!(lone),
            Self::ThreeColumns(columns) => mark!(columns),
            Self::FourColumns(columns) => mark!(columns),
            Self::Mixed(mixed) => mark!(mixed),
            Self::Pairs(filter) => filter.mark(simd, stretch, spilled, marks),
            Self::Quads(filter) => filter.mark(simd, stretch, spilled, marks),
            Self::EveryFourth(filter) => filter.mark(simd, stretch, spilled, marks),
            Self::EveryEighth(filter) => filter.mark(simd, stretch, spilled, marks),
            Self::PairBytes(pairs) => {
                simd.enter(|| stretch.mark(1, GROUP, marks, |text, _| pairs.test(text)))
            }
            Self::QuadWords(quads) => {
                simd.enter(|| stretch.mark(1, GROUP, marks, |text, _| quads.test(text)))
            }
        }
    }

    pub fn table_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Pairs(filter) => size_of_val(filter.table()),
                Self::Quads(filter) => size_of_val(filter.table()),
                Self::EveryFourth(filter) => size_of_val(filter.table()),
                Self::EveryEighth(filter) => size_of_val(filter.table()),
                Self::PairBytes(_) | Self::QuadWords(_) => 1 << 16,
                _ => 0,
            }
    }
}
