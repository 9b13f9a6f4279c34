//! The `match` job: find every occurrence of every pattern.
//!
//! An [`Engine`] is set up, compiles the patterns, and gives a [`Matcher`]. The matcher makes any
//! number of passes over the input, each a series of segments, and delivers to a [`Sink`].

mod aho_corasick;
mod batch;
mod boyer_moore;
mod bytes;
mod cpu;
mod dfa;
mod dfc;
mod ffbf;
mod forks;
mod gpu;
mod hyperscan;
mod launch;
mod nfa;
mod own;
mod pfac;
mod pool;
mod reference;
mod seam;
mod sieve_cpu;
mod sieve_gpu;
mod sink;
mod triggers;

use wattmatch_datasets::{Language, Pattern, PatternSet, Segment};

pub use batch::Batch;
pub use cpu::{Searcher, cpu_compiler, threads_parameter};
pub use own::{OwnKernel, OwnProgram};
use pool::Pool;
pub use reference::reference;
pub(crate) use sieve_cpu::movable_sieve;
pub use sink::{Answer, Hit, Listener, Match, Sink};

use crate::{
    AnyEngine, Breakdown, Config, DeviceInfo, EngineError, EngineInfo, HostMemory, Metric,
};

/// The built-in engines. An engine's place decides its colour in charts, so a new one goes last.
pub fn engines() -> Vec<Box<dyn Engine>> {
    vec![
        Box::new(dfc::DfcCpu),
        Box::new(dfc::DfcOnDevice::Gpu),
        Box::new(dfc::DfcOnDevice::Hetero),
        Box::new(aho_corasick::AhoCorasick),
        Box::new(hyperscan::Hyperscan),
        Box::new(sieve_cpu::SieveCpu),
        Box::new(sieve_gpu::SieveGpu),
        Box::new(dfc::DfcSimd),
        Box::new(dfc::DfcReversed),
        Box::new(pfac::Pfac),
        Box::new(ffbf::Ffbf),
        Box::new(boyer_moore::BoyerMoore),
        Box::new(dfa::DfaCpu),
        Box::new(dfa::DfaGpu),
        Box::new(nfa::NfaCpu),
        Box::new(nfa::NfaGpu),
    ]
}

/// A way to do the job.
pub trait Engine: Send + Sync {
    /// Its name, parameters and metrics.
    fn info(&self) -> EngineInfo;

    /// The kinds of pattern that it takes. See [`check_language`].
    fn languages(&self) -> &'static [Language] {
        &[Language::Literals]
    }

    /// Does what needs no patterns, such as opening `device` and building kernels.
    ///
    /// The built-in engines give a parameter that `config` leaves out its default.
    fn setup(
        &self,
        config: &Config,
        device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError>;

    /// A quick upper estimate of the host memory that it needs beyond the input, in bytes.
    fn memory_needed(&self, _config: &Config, _patterns: &PatternSet) -> u64 {
        0
    }

    /// An upper estimate of the memory that it needs on top of that for an input of `packets`
    /// packets. The default fits an engine that sends their ends to a device with each chunk.
    fn memory_for_packets(&self, config: &Config, packets: u64) -> u64 {
        let config = self.info().complete(config);
        let launch = config.and_then(|config| launch::Launch::serial(&config));
        launch.map_or(0, |launch| launch.packet_memory(packets))
    }

    /// The name and version of the library that does the matching, if one does.
    fn library(&self) -> Option<(String, String)> {
        None
    }
}

impl AnyEngine for Box<dyn Engine> {
    fn info(&self) -> EngineInfo {
        (**self).info()
    }

    fn library(&self) -> Option<(String, String)> {
        (**self).library()
    }
}

/// Fails unless `engine` takes patterns of this kind. Given others, it would find none of them.
pub fn check_language(engine: &dyn Engine, patterns: &PatternSet) -> Result<(), EngineError> {
    let language = patterns.language();
    if engine.languages().contains(&language) {
        return Ok(());
    }
    let able = engines()
        .into_iter()
        .filter(|other| other.languages().contains(&language));
    let able: Vec<_> = able.map(|other| other.info().name).collect();
    Err(EngineError::Unsupported(format!(
        "{} does not match {language}; use one of {}",
        engine.info().name,
        able.join(", ")
    )))
}

/// An engine that is set up and waits for its patterns.
pub trait Compiler {
    /// Builds the tables.
    fn compile(self: Box<Self>, patterns: &PatternSet) -> Result<Box<dyn Matcher>, EngineError>;
}

impl<F> Compiler for F
where
    F: FnOnce(&PatternSet) -> Result<Box<dyn Matcher>, EngineError>,
{
    fn compile(self: Box<Self>, patterns: &PatternSet) -> Result<Box<dyn Matcher>, EngineError> {
        self(patterns)
    }
}

/// An engine with its patterns. After an error it must be dropped.
pub trait Matcher {
    /// Memory for a segment of `bytes` bytes, if the matcher reads its own kind faster.
    ///
    /// The caller drops it before the matcher. Segments in other memory work too.
    fn allocate(&mut self, _bytes: usize) -> Result<Option<Box<dyn HostMemory>>, EngineError> {
        Ok(None)
    }

    /// The longest segment that [`allocate`](Self::allocate) has memory for, if the matcher reads
    /// that memory in place. It would have to copy any other.
    fn in_place_bytes(&self) -> Option<usize> {
        None
    }

    /// Takes in `segment` while the clock is stopped, and says whether that was any work.
    ///
    /// The next [`scan`](Self::scan) is of this segment. With `whole` it is all the data, and every
    /// later scan is of it too. Only a matcher that cannot read the caller's memory needs this: a
    /// copy to a device belongs in `scan`, where it is timed.
    fn load(&mut self, _segment: Segment, _whole: bool) -> Result<bool, EngineError> {
        Ok(false)
    }

    /// The bytes at which a batch of paced packets is full, and waits for no more.
    fn batch_bytes(&self) -> usize {
        1_000_000
    }

    /// Matches the next segment of a pass. No work goes on after it returns.
    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError>;

    /// Ends a pass, delivers what is left, and gets ready for the next pass.
    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError>;

    /// The metrics that [`EngineInfo::metrics`] names, taken on `segment` between passes, untimed.
    fn metrics(&mut self, _segment: Segment) -> Vec<(Metric, f64)> {
        Vec::new()
    }
}

fn pattern_bytes(patterns: &PatternSet) -> u64 {
    let lengths = patterns.patterns().iter().map(|p| p.bytes().len() as u64);
    lengths.sum()
}

/// The number of distinct prefixes, which is the number of states in a trie, less its root.
fn trie_states<'a>(patterns: impl IntoIterator<Item = &'a Pattern>) -> u64 {
    let mut sorted: Vec<&[u8]> = patterns.into_iter().map(Pattern::bytes).collect();
    sorted.sort_unstable();
    let before = [&[][..]].into_iter().chain(sorted.iter().copied());
    let new = |(bytes, before): (&&[u8], &[u8])| {
        let common = bytes.iter().zip(before).take_while(|(a, b)| a == b).count();
        (bytes.len() - common) as u64
    };
    sorted.iter().zip(before).map(new).sum()
}

/// The bytes on which hit rates are taken.
fn metric_sample(segment: Segment<'_>) -> &[u8] {
    &segment.bytes[..segment.bytes.len().min(32_000_000)]
}
