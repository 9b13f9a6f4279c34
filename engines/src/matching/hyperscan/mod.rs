//! Hyperscan, or its fork Vectorscan, in block mode.
//!
//! Block mode is its fastest. Seams are left to the code that all CPU engines share.

mod expressions;
mod library;

use wattmatch_datasets::{Language, PatternSet, Segment};

use super::{Batch, Compiler, Engine, Searcher, cpu_compiler, pattern_bytes, threads_parameter};
use crate::metrics::TABLE_BYTES;
use crate::{Config, DeviceInfo, EngineError, EngineInfo, Metric};
use library::{Database, Library, Mode, Scratch};

pub(super) struct Hyperscan;

impl Engine for Hyperscan {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "hyperscan".into(),
            summary: "Hyperscan in block mode, loaded from libhs.so.5".into(),
            parameters: vec![threads_parameter()],
            uses_device: false,
            metrics: vec![TABLE_BYTES],
        }
    }

    fn languages(&self) -> &'static [Language] {
        &[Language::Literals, Language::Expressions]
    }

    fn setup(
        &self,
        config: &Config,
        _device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        let config = self.info().complete(config)?;
        let library = Library::get()?;
        Ok(Box::new(move |patterns: &PatternSet| {
            match patterns.expressions() {
                [] => cpu_compiler(&config, |set| Compiled::new(library, set))?.compile(patterns),
                _ => expressions::matcher(library, &config, patterns),
            }
        }))
    }

    fn memory_needed(&self, _config: &Config, patterns: &PatternSet) -> u64 {
        // The compiler needs far more than the database.
        let expressions = (1 << 17) * patterns.expressions().len() as u64;
        (32 << 20)
            + expressions
            + 4096 * patterns.patterns().len() as u64
            + 64 * pattern_bytes(patterns)
    }

    fn library(&self) -> Option<(String, String)> {
        Some(("libhs".into(), Library::get().ok()?.version()))
    }
}

/// Hyperscan refuses an empty set, which then has no database.
struct Compiled(Option<Database>);

impl Compiled {
    fn new(library: &'static Library, patterns: &PatternSet) -> Result<Self, EngineError> {
        let any = !patterns.patterns().is_empty();
        let database = any.then(|| library.compile(patterns, Mode::Block));
        Ok(Self(database.transpose()?))
    }
}

impl Searcher for Compiled {
    type Scratch = Option<Scratch>;

    fn scratch(&self) -> Result<Self::Scratch, EngineError> {
        self.0.as_ref().map(Database::scratch).transpose()
    }

    fn search(
        &self,
        scratch: &mut Self::Scratch,
        block: &[u8],
        found: &mut Batch,
    ) -> Result<(), EngineError> {
        match (&self.0, scratch) {
            (Some(database), Some(scratch)) => database.scan(scratch, block, found),
            _ => Ok(()),
        }
    }

    fn metrics(&self, _segment: Segment) -> Vec<(Metric, f64)> {
        let bytes = self.0.as_ref().map_or(Ok(0), Database::bytes);
        let metric = bytes.map(|bytes| (TABLE_BYTES, bytes as f64));
        metric.into_iter().collect()
    }
}
