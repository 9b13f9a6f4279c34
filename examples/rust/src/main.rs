//! The whole wattmatch command line, with one more engine: a `memmem` loop for each pattern.

mod sort;

use std::process::ExitCode;

use memchr::memmem::Finder;
use wattmatch::Registry;
use wattmatch::datasets::PatternSet;
use wattmatch::engines::matching::{Batch, Compiler, Engine, Searcher};
use wattmatch::engines::matching::{cpu_compiler, threads_parameter};
use wattmatch::engines::{Config, DeviceInfo, EngineError, EngineInfo};

struct Memmem;

impl Engine for Memmem {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "memmem".into(),
            summary: "the memchr crate, once for each pattern".into(),
            parameters: vec![threads_parameter()],
            uses_device: false,
            metrics: Vec::new(),
        }
    }

    fn setup(
        &self,
        config: &Config,
        _device: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        cpu_compiler(config, |set: &PatternSet| {
            let patterns = set.patterns().iter();
            let finders = patterns.map(|p| (Finder::new(p.bytes()).into_owned(), p.nocase()));
            Ok(Finders(finders.collect()))
        })
    }
}

/// A finder for each pattern, and whether it ignores case.
struct Finders(Vec<(Finder<'static>, bool)>);

impl Searcher for Finders {
    type Scratch = ();

    fn scratch(&self) -> Result<(), EngineError> {
        Ok(())
    }

    fn search(&self, (): &mut (), block: &[u8], found: &mut Batch) -> Result<(), EngineError> {
        let lower = block.to_ascii_lowercase();
        for (id, (finder, nocase)) in (0..).zip(&self.0) {
            let (text, mut start) = (if *nocase { &lower } else { block }, 0);
            // One byte on from each match, since overlapping ones count too.
            while let Some(offset) = finder.find(&text[start..]) {
                found.push(id, start + offset + finder.needle().len());
                start += offset + 1;
            }
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    wattmatch::main(Registry::builtin().with(Memmem).with_job(sort::job()))
}
