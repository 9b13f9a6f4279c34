//! Splits a set into tiers by length.

use std::ops::Range;

use wattmatch_datasets::PatternSet;

use super::filter::hashed_cost;
use super::literals::{Literals, Shape};
use super::rarity::Rarity;
use super::simd::Simd;
use super::tier::Tier;

const PAIRS: Shape = Shape::new(2, 1);
const QUADS: Shape = Shape::new(4, 1);
/// The ways to skip positions.
const STRIDED: [Shape; 7] = [
    Shape::new(8, 8),
    Shape::new(6, 8),
    Shape::new(8, 4),
    Shape::new(7, 4),
    Shape::new(6, 4),
    Shape::new(5, 4),
    Shape::new(4, 4),
];
/// The patterns that are too short for a stride take a pass of their own. With more than this, its
/// tables cannot stay in registers, and the stride saves nothing.
const MAX_LEFT: usize = 400;
/// Gathers make testing every position cheap, so a stride that needs that second pass must save
/// this much more. Without it, snort-http gets a plan that is a fifth slower on a Sapphire Rapids.
const GATHERED_PASS_COST: f32 = 0.05;

/// The tiers of the patterns of 2 or 3 bytes, of those too short for a stride, and of the rest.
pub fn tiers<S: Simd>(simd: S, gather: bool, patterns: &PatternSet) -> [Option<Tier<S>>; 3] {
    let of_length = |lengths: Range<usize>| {
        let all = (0..).zip(patterns.patterns());
        all.filter(move |(_, pattern)| lengths.contains(&pattern.bytes().len()))
    };
    let mut rarity = Rarity::new(of_length(4..usize::MAX).map(|(_, pattern)| pattern));
    let tier = |literals| Tier::new(simd, gather, literals);
    let short = tier(Literals::new(PAIRS, of_length(2..4), |_| (0, 0)));
    let mut quads_below = |limit| {
        tier(Literals::new(QUADS, of_length(4..limit), |pattern| {
            rarity.place(pattern)
        }))
    };
    let cost_of = |tier: &Option<Tier<S>>| tier.as_ref().map_or(0.0, |tier| tier.cost);

    let has_few_below = |limit| of_length(4..limit).nth(MAX_LEFT).is_none();
    let whole = has_few_below(usize::MAX).then(|| quads_below(usize::MAX));
    let whole_cost = whole.as_ref().map_or(hashed_cost::<S>(QUADS), cost_of);
    let pass_cost = if gather && simd.gathered().is_some() {
        GATHERED_PASS_COST
    } else {
        0.0
    };
    let shapes = STRIDED
        .into_iter()
        .filter(|&shape| hashed_cost::<S>(shape) < whole_cost && has_few_below(shape.shortest()));
    let splits = shapes.map(|shape| {
        let middle = quads_below(shape.shortest());
        let middle_cost = middle.as_ref().map_or(0.0, |tier| tier.cost + pass_cost);
        (hashed_cost::<S>(shape) + middle_cost, shape, middle)
    });
    let cheapest = splits.min_by(|a, b| a.0.total_cmp(&b.0));
    let Some((_, shape, middle)) = cheapest.filter(|(cost, ..)| *cost < whole_cost) else {
        return [
            short,
            whole.unwrap_or_else(|| quads_below(usize::MAX)),
            None,
        ];
    };
    let long = of_length(shape.shortest()..usize::MAX);
    let long = Literals::new(shape, long, |pattern| (rarity.place_run(pattern, shape), 0));
    [short, middle, tier(long)]
}
