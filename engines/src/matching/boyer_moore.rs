//! Boyer-Moore, once for each pattern: the bad-character and good-suffix rules, and Galil's rule
//! for overlapping matches.

use wattmatch_datasets::{Pattern, PatternSet, Segment};

use super::{Batch, Compiler, Engine, Searcher, cpu_compiler, pattern_bytes, threads_parameter};
use crate::metrics::TABLE_BYTES;
use crate::{Config, DeviceInfo, EngineError, EngineInfo, Metric};

pub(super) struct BoyerMoore;

impl Engine for BoyerMoore {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "boyer-moore".into(),
            summary: "Boyer-Moore, one pass for each pattern; only for small sets".into(),
            parameters: vec![threads_parameter()],
            uses_device: false,
            metrics: vec![TABLE_BYTES],
        }
    }

    fn setup(
        &self,
        config: &Config,
        _device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        cpu_compiler(&self.info().complete(config)?, |patterns| {
            Ok(Needles {
                needles: patterns.patterns().iter().map(Needle::new).collect(),
                bytes: table_bytes(patterns),
            })
        })
    }

    fn memory_needed(&self, _config: &Config, patterns: &PatternSet) -> u64 {
        (1 << 20) + table_bytes(patterns) + 64 * patterns.patterns().len() as u64
    }
}

fn table_bytes(patterns: &PatternSet) -> u64 {
    patterns.patterns().len() as u64 * size_of::<Needle>() as u64 + 3 * pattern_bytes(patterns)
}

struct Needles {
    needles: Vec<Needle>,
    bytes: u64,
}

struct Needle {
    pattern: Pattern,
    /// For each byte, how far before the pattern's last byte it last occurs.
    bad_character: [u16; 256],
    /// The shift after a mismatch at each offset. The first is also the pattern's period.
    good_suffix: Box<[u16]>,
}

impl Needle {
    fn new(pattern: &Pattern) -> Self {
        let bytes = pattern.bytes();
        let mut bad_character = [bytes.len() as u16; 256];
        for (distance, &byte) in (0..bytes.len() as u16).rev().zip(bytes) {
            bad_character[usize::from(byte)] = distance;
            if pattern.nocase() {
                bad_character[usize::from(byte.to_ascii_uppercase())] = distance;
            }
        }
        Self {
            pattern: pattern.clone(),
            bad_character,
            good_suffix: good_suffix_shifts(bytes),
        }
    }

    #[inline(always)]
    fn search(&self, id: u32, block: &[u8], found: &mut Batch, fold: impl Fn(u8) -> u8) {
        let pattern = self.pattern.bytes();
        let len = pattern.len();
        let period = usize::from(self.good_suffix[0]);
        // The window ends at `last`. After a match, its first `known` bytes need no comparing.
        let mut last = len - 1;
        let mut known = 0;
        while let Some(&byte) = block.get(last) {
            let skip = self.bad_character[usize::from(byte)];
            if skip != 0 {
                (last, known) = (last + usize::from(skip), 0);
                continue;
            }
            let window = &block[last + 1 - len..=last];
            match (known..len - 1).rfind(|&at| fold(window[at]) != pattern[at]) {
                Some(at) => {
                    let distance = usize::from(self.bad_character[usize::from(window[at])]);
                    let shift = distance.saturating_sub(len - 1 - at);
                    (last, known) = (last + shift.max(self.good_suffix[at].into()), 0);
                }
                None => {
                    found.push(id, last + 1);
                    (last, known) = (last + period, len - period);
                }
            }
        }
    }
}

/// For a mismatch at each offset, the least shift that fits what has matched and puts another
/// byte there.
fn good_suffix_shifts(pattern: &[u8]) -> Box<[u16]> {
    let len = pattern.len();
    let from_end = |back: usize| pattern[len - 1 - back];
    // `agree[shift]`: how many of the last bytes a copy that is moved right by `shift` agrees with.
    // The stretch from `left` to `right`, counted from the end, repeats the pattern's end.
    let mut agree = vec![0; len];
    let mut left = 0;
    let mut right = 0;
    for shift in 1..len {
        let mut count = agree[shift - left].min(right.max(shift) - shift);
        while shift + count < len && from_end(count) == from_end(shift + count) {
            count += 1;
        }
        agree[shift] = count;
        if shift + count > right {
            (left, right) = (shift, shift + count);
        }
    }
    // A period of the pattern suits every mismatch that it moves the pattern's start past.
    let mut shifts = vec![0; len];
    let mut period = len;
    for at in (0..len).rev() {
        shifts[at] = period as u16;
        if at + agree[at] == len {
            period = at;
        }
    }
    for (shift, &count) in agree.iter().enumerate().skip(1) {
        let slot = &mut shifts[len - 1 - count];
        *slot = (shift as u16).min(*slot);
    }
    shifts.into()
}

impl Searcher for Needles {
    type Scratch = ();

    fn scratch(&self) -> Result<(), EngineError> {
        Ok(())
    }

    fn search(&self, (): &mut (), block: &[u8], found: &mut Batch) -> Result<(), EngineError> {
        for (id, needle) in (0..).zip(&self.needles) {
            match needle.pattern.nocase() {
                true => needle.search(id, block, found, |byte| byte.to_ascii_lowercase()),
                false => needle.search(id, block, found, |byte| byte),
            }
        }
        Ok(())
    }

    fn metrics(&self, _segment: Segment) -> Vec<(Metric, f64)> {
        vec![(TABLE_BYTES, self.bytes as f64)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn good_suffix_shifts_are_those_of_the_definition() {
        for code in 2..2048u32 {
            let word: Vec<u8> = (0..code.ilog2())
                .map(|bit| (code >> bit & 1) as u8)
                .collect();
            let suits = |at: usize, shift: usize| {
                let fits = (shift.max(at + 1)..word.len()).all(|i| word[i - shift] == word[i]);
                fits && (shift > at || word[at - shift] != word[at])
            };
            let least = |at| (1..).find(|&shift| suits(at, shift)).unwrap() as u16;
            let expected: Box<[u16]> = (0..word.len()).map(least).collect();
            assert_eq!(good_suffix_shifts(&word), expected, "{word:?}");
        }
    }
}
