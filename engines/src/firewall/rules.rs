//! The slow path: a linear search of the rules, which the compiler does several at a time.

use wattmatch_datasets::flows::{Flow, Prefix, Rule, words};

use crate::wide::with_wide_vectors;

const LANES: usize = 16;
const NO_MATCH: u32 = u32::MAX;

type Lanes = [u32; LANES];

#[derive(Clone)]
struct Block<const N: usize> {
    /// For the source and the destination: each word's value and mask.
    addresses: [[[Lanes; 2]; N]; 2],
    /// For the two ports and the protocol: the least value, and how far above it the greatest is.
    ranges: [[Lanes; 2]; 3],
    /// The lane and then the verdict, so that the least among those that match decides.
    outcomes: Lanes,
}

pub struct RuleList<const N: usize>(Vec<Block<N>>);

impl<const N: usize> RuleList<N> {
    pub fn new(rules: &[Rule]) -> Self {
        let is_of_family = |prefix: &Prefix| words::<N>(prefix.address).is_some();
        let applies = |rule: &&Rule| rule.addresses.iter().flatten().all(is_of_family);
        let rules: Vec<&Rule> = rules.iter().filter(applies).collect();
        Self(rules.chunks(LANES).map(Block::new).collect())
    }

    pub fn allows(&self, flow: &Flow<N>) -> bool {
        with_wide_vectors(
            #[inline(always)]
            || {
                for block in &self.0 {
                    let outcome = block.first_match(flow);
                    if outcome != NO_MATCH {
                        return outcome & 1 == 1;
                    }
                }
                false
            },
        )
    }
}

impl<const N: usize> Block<N> {
    fn new(rules: &[&Rule]) -> Self {
        let mut block = Self {
            addresses: [[[[0; LANES]; 2]; N]; 2],
            ranges: [[[0; LANES]; 2]; 3],
            outcomes: [NO_MATCH; LANES],
        };
        for (lane, rule) in rules.iter().enumerate() {
            for (side, prefix) in block.addresses.iter_mut().zip(rule.addresses) {
                let mut bits = prefix.map_or(0, |prefix| u32::from(prefix.bits));
                let address = prefix.and_then(|prefix| words(prefix.address));
                for ([value, mask], word) in side.iter_mut().zip(address.unwrap_or([0; N])) {
                    (value[lane], mask[lane]) = (word, !u32::MAX.unbounded_shr(bits));
                    bits = bits.saturating_sub(32);
                }
            }
            let protocols = (rule.protocol.map(u16::from)).map_or(0..=255, |one| one..=one);
            let ranges = rule.ports.iter().chain([&protocols]);
            for ([least, span], range) in block.ranges.iter_mut().zip(ranges) {
                least[lane] = (*range.start()).into();
                span[lane] = range.end().saturating_sub(*range.start()).into();
            }
            if rule.ports.iter().all(|range| !range.is_empty()) {
                block.outcomes[lane] = (lane as u32) << 1 | u32::from(rule.allows);
            }
        }
        block
    }

    #[inline(always)]
    fn first_match(&self, flow: &Flow<N>) -> u32 {
        let numbers = [flow.ports[0], flow.ports[1], flow.protocol.into()].map(u32::from);
        let mut first = NO_MATCH;
        for lane in 0..LANES {
            let mut misses = false;
            for (side, address) in self.addresses.iter().zip([flow.source, flow.destination]) {
                for ([value, mask], word) in side.iter().zip(address) {
                    misses |= (word ^ value[lane]) & mask[lane] != 0;
                }
            }
            for ([least, span], number) in self.ranges.iter().zip(numbers) {
                misses |= number.wrapping_sub(least[lane]) > span[lane];
            }
            first = first.min(self.outcomes[lane] | u32::from(misses).wrapping_neg());
        }
        first
    }
}
