//! The feed-forward Bloom filter of Moraru and Andersen.
//!
//! A Bloom filter of the patterns' first bytes picks out positions of the text. Those go into a
//! second filter, which picks out the patterns that may occur. Only what is left of both is
//! matched exactly.

mod bloom;

use aho_corasick::dfa::DFA;
use wattmatch_datasets::{Pattern, PatternSet, Segment};

use super::aho_corasick::Compiled;
use super::dfc::CompactTables;
use super::{Batch, Compiler, Engine, Searcher, cpu_compiler, metric_sample};
use super::{pattern_bytes, threads_parameter, trie_states};
use crate::declare::count;
use crate::metrics::TABLE_BYTES;
use crate::{Config, DeviceInfo, EngineError, EngineInfo, Metric};
use bloom::{Bloom, RollingHash};

const METRICS: [Metric; 4] = [
    TABLE_BYTES,
    Metric::plain("short_patterns", "Short patterns"),
    Metric::plain("patterns_fed_forward", "Patterns fed forward"),
    Metric::plain("bloom_hit_rate", "Hit rate of the Bloom filter"),
];

/// Positions that are filtered before the exact stage runs. Each takes a bit until then.
const ROUND: usize = 32_000_000;

/// Feeding forward takes time for every pattern, which is only repaid if there are at least this
/// many bytes of text for each.
const LEAST_BYTES_PER_PATTERN: usize = 64;

pub(super) struct Ffbf;

impl Engine for Ffbf {
    fn info(&self) -> EngineInfo {
        let help = "bytes that are hashed; shorter patterns go to Aho-Corasick";
        let window = count("window", help, (4, 32), &[8, 4, 16]);
        EngineInfo {
            name: "ffbf".into(),
            summary: "A feed-forward Bloom filter with an exact second stage".into(),
            parameters: vec![window, threads_parameter()],
            uses_device: false,
            metrics: METRICS.into(),
        }
    }

    fn setup(
        &self,
        config: &Config,
        _device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        let config = self.info().complete(config)?;
        let window = config.integer("window")? as usize;
        cpu_compiler(&config, move |patterns| Stages::new(patterns, window))
    }

    fn memory_needed(&self, config: &Config, patterns: &PatternSet) -> u64 {
        let config = self.info().complete(config).unwrap_or_default();
        let [window, threads] = ["window", "threads"].map(|n| config.integer(n).unwrap_or(1));
        let all = patterns.patterns();
        let short = all.iter().filter(|p| (p.bytes().len() as u64) < window);
        // Each thread builds tables of its own, at worst of every pattern.
        let tables = (1 << 20) + 512 * all.len() as u64 + 3 * pattern_bytes(patterns);
        trie_states(short) * 1280 + tables + threads * (tables + ROUND as u64 / 8)
    }
}

struct Stages {
    short: Option<Compiled<DFA>>,
    short_count: usize,
    hash: RollingHash,
    filter: Bloom,
    /// The patterns that fill a window, with their ids and hashes.
    long: Vec<(u32, Pattern, u64)>,
    /// The exact stage for all of them, for blocks that are too small to feed forward.
    tables: CompactTables,
}

struct Scratch {
    /// The windows of the text that passed.
    seen: Bloom,
    /// A bit for each position of a round.
    passed: Vec<u32>,
}

impl Stages {
    fn new(patterns: &PatternSet, window: usize) -> Result<Self, EngineError> {
        CompactTables::check_size(patterns)?;
        let numbered = (0..).zip(patterns.patterns());
        let (short, long): (Vec<_>, Vec<_>) = numbered.partition(|(_, p)| p.bytes().len() < window);
        let hash = RollingHash::new(window);
        let mut filter = Bloom::new(long.len());
        let tables = CompactTables::new(long.iter().copied());
        let hashed = |(id, p): (u32, &Pattern)| (id, p.clone(), hash.first(p.bytes()));
        let long: Vec<_> = long.into_iter().map(hashed).collect();
        long.iter().for_each(|&(.., hash)| filter.add(hash));
        Ok(Self {
            short: (!short.is_empty())
                .then(|| Compiled::new(&short))
                .transpose()?,
            short_count: short.len(),
            hash,
            filter,
            long,
            tables,
        })
    }

    /// The first stage: notes which windows of `bytes` pass, and where they are.
    fn filter_text(&self, bytes: &[u8], Scratch { seen, passed }: &mut Scratch) {
        seen.clear();
        passed.clear();
        passed.resize(bytes.len().div_ceil(32), 0);
        self.hash.roll(bytes, |offset, hash| {
            if self.filter.has(hash) {
                seen.add(hash);
                passed[offset / 32] |= 1 << (offset % 32);
            }
        });
    }

    /// The second stage: the patterns whose window may be in the text.
    fn fed_forward<'a>(&'a self, seen: &Bloom) -> impl Iterator<Item = (u32, &'a Pattern)> {
        let kept = self.long.iter().filter(|&&(.., hash)| seen.has(hash));
        kept.map(|(id, pattern, _)| (*id, pattern))
    }

    fn search_round(&self, scratch: &mut Scratch, block: &[u8], start: usize, found: &mut Batch) {
        let bytes = &block[start..block.len().min(start + ROUND + self.hash.window - 1)];
        if bytes.len() / LEAST_BYTES_PER_PATTERN < self.long.len() {
            return self.hash.roll(bytes, |offset, hash| {
                if self.filter.has(hash) {
                    self.tables.verify_long(block, start + offset, found);
                }
            });
        }
        self.filter_text(bytes, scratch);
        let tables = CompactTables::new(self.fed_forward(&scratch.seen));
        for (first, mut bits) in (start..).step_by(32).zip(scratch.passed.iter().copied()) {
            while bits != 0 {
                tables.verify_long(block, first + bits.trailing_zeros() as usize, found);
                bits &= bits - 1;
            }
        }
    }

    fn new_scratch(&self) -> Scratch {
        Scratch {
            seen: Bloom::new(self.long.len()),
            passed: Vec::new(),
        }
    }
}

impl Searcher for Stages {
    type Scratch = Scratch;

    fn scratch(&self) -> Result<Scratch, EngineError> {
        Ok(self.new_scratch())
    }

    fn search(
        &self,
        scratch: &mut Scratch,
        block: &[u8],
        found: &mut Batch,
    ) -> Result<(), EngineError> {
        if !self.long.is_empty() {
            for start in (0..block.len()).step_by(ROUND) {
                self.search_round(scratch, block, start, found);
            }
        }
        let short = self.short.as_ref();
        short.map_or(Ok(()), |short| short.search(&mut (), block, found))
    }

    fn metrics(&self, segment: Segment) -> Vec<(Metric, f64)> {
        let sample = metric_sample(segment);
        let mut scratch = self.new_scratch();
        self.filter_text(sample, &mut scratch);
        let hits: u32 = scratch.passed.iter().map(|bits| bits.count_ones()).sum();
        let long = self.long.iter().map(|p| size_of_val(p) + p.1.bytes().len());
        let short = self.short.iter().map(Compiled::bytes);
        let filters = 2 * self.filter.bytes() + size_of::<RollingHash>();
        let counts = [
            filters + self.tables.bytes() + long.chain(short).sum::<usize>(),
            self.short_count,
            self.fed_forward(&scratch.seen).count(),
        ];
        let rate = (!sample.is_empty()).then(|| f64::from(hits) / sample.len() as f64);
        let values = counts.map(|count| count as f64).into_iter().chain(rate);
        METRICS.into_iter().zip(values).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matching::Sink;

    #[test]
    fn matches_around_the_end_of_a_round_count_once() {
        let patterns = [Pattern::new([b'a'; 9], false).unwrap()];
        let mut bytes = vec![0; ROUND + 20];
        bytes[ROUND - 20..].fill(b'a');
        let compiler = Ffbf.setup(&Config::default(), None).unwrap();
        let mut matcher = compiler.compile(&patterns.into_iter().collect()).unwrap();
        let (bytes, mut sink) = (&bytes, Sink::listing());
        let segment = Segment {
            bytes,
            base: 0,
            packet_ends: None,
        };
        matcher.scan(segment, &mut sink).unwrap();
        let ends = sink.take_matches().into_iter().map(|m| m.end as usize);
        assert!(ends.eq(ROUND - 11..=ROUND + 20));
    }
}
