//! DFC with vector instructions: a pass that only filters, then a pass that only verifies.

use wattmatch_datasets::{PatternSet, Segment};

use super::sift::{Lists, STRETCH, Sifter};
use super::{Dfc, METRICS};
use crate::matching::{Batch, Compiler, Engine, Searcher, cpu_compiler, threads_parameter};
use crate::{Config, DeviceInfo, EngineError, EngineInfo, Metric};

pub(in crate::matching) struct DfcSimd;

impl Engine for DfcSimd {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "dfc-simd".into(),
            summary: "Direct Filter Classification on the CPU, with shuffles and gathers".into(),
            parameters: vec![threads_parameter()],
            uses_device: false,
            metrics: Sifting::declared_metrics(),
        }
    }

    fn setup(
        &self,
        config: &Config,
        _device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        cpu_compiler(&self.info().complete(config)?, Sifting::new)
    }

    fn memory_needed(&self, _config: &Config, patterns: &PatternSet) -> u64 {
        Dfc::memory_needed(patterns)
    }
}

/// A compiled pattern set, with its filters in the form that gathers read.
pub(super) struct Sifting {
    pub dfc: Dfc,
    sifter: Sifter,
}

impl Sifting {
    pub fn new(patterns: &PatternSet) -> Result<Self, EngineError> {
        let dfc = Dfc::new(patterns)?;
        let sifter = Sifter::new(&dfc.filters);
        Ok(Self { dfc, sifter })
    }

    pub fn declared_metrics() -> Vec<Metric> {
        let lanes = Metric::plain("gather_lanes", "Lanes of a gather");
        [lanes].into_iter().chain(METRICS).collect()
    }

    /// Calls `each` for every stretch of the first `starts` positions of `bytes`, with where it
    /// starts and the offsets from there at which a short and a long pattern may start.
    #[inline(always)]
    pub fn candidates(
        &self,
        bytes: &[u8],
        starts: usize,
        lists: &mut Lists,
        mut each: impl FnMut(usize, [&[u16]; 2]),
    ) {
        for start in (0..starts).step_by(STRETCH) {
            let filters = &self.dfc.filters;
            let window = &bytes[start..];
            each(
                start,
                self.sifter.sift(filters, window, starts - start, lists),
            );
        }
    }
}

impl Searcher for Sifting {
    type Scratch = Box<Lists>;

    fn scratch(&self) -> Result<Box<Lists>, EngineError> {
        Ok(Lists::new())
    }

    fn search(
        &self,
        lists: &mut Box<Lists>,
        block: &[u8],
        found: &mut Batch,
    ) -> Result<(), EngineError> {
        let tables = &self.dfc.tables;
        self.candidates(block, block.len(), lists, |start, [short, long]| {
            for &offset in short {
                tables.verify_short(block, start + usize::from(offset), found);
            }
            for &offset in long {
                tables.verify_long(block, start + usize::from(offset), found);
            }
        });
        Ok(())
    }

    fn metrics(&self, segment: Segment) -> Vec<(Metric, f64)> {
        let mut values = self.dfc.metric_values(segment);
        values[0] += self.sifter.bytes() as f64;
        values.insert(0, self.sifter.gather_lanes() as f64);
        Self::declared_metrics().into_iter().zip(values).collect()
    }
}
