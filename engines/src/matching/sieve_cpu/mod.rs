//! `sieve-cpu`: vector filters, then verification in loops that do not branch on the text.
//!
//! `docs/sieve-cpu.md` explains the design.

mod buckets;
mod columns;
mod expressions;
mod fallback;
mod filter;
mod hashed;
mod lists;
mod literals;
mod mixed;
mod probes;
mod rarity;
mod scalar;
mod scan;
mod simd;
mod singles;
mod split;
mod stretch;
mod tier;

use wattmatch_datasets::{Language, PatternSet};

use super::cpu::CpuMatcher;
use super::triggers::{self, Class};
use super::{Compiler, Engine, Matcher, cpu_compiler, pattern_bytes, threads_parameter};
use crate::declare::choice;
use crate::{Config, DeviceInfo, EngineError, EngineInfo, Kind, Parameter, Value};
use scan::{METRICS, Sieve};
use simd::Simd;

/// From the fastest to the slowest.
const PATHS: [&str; 4] = ["avx512", "avx2", "neon", "portable"];

pub(super) struct SieveCpu;

impl Engine for SieveCpu {
    fn info(&self) -> EngineInfo {
        EngineInfo {
            name: "sieve-cpu".into(),
            summary: "vector filters on each pattern's rarest bytes, planned for the set".into(),
            parameters: vec![simd_parameter(), gather_parameter(), threads_parameter()],
            uses_device: false,
            metrics: [&METRICS[..], &triggers::METRICS].concat(),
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
        let asked = config.text("simd")?;
        let mut paths = PATHS
            .iter()
            .filter(|&&path| [path, "auto"].contains(&asked));
        let path = paths.find_map(|path| path_named(path)).ok_or_else(|| {
            EngineError::Unsupported(format!(
                "this processor cannot run `simd={asked}`; use one of {}",
                usable().collect::<Vec<_>>().join(", ")
            ))
        })?;
        path.setup(&config)
    }

    fn memory_needed(&self, config: &Config, patterns: &PatternSet) -> u64 {
        // Most of this is for building the automata that only hostile traffic calls for.
        let tables = 256 * patterns.patterns().len() as u64 + 96 * pattern_bytes(patterns);
        let tables = tables + triggers::memory_needed(patterns);
        ((16 + 3 * config.integer("threads").unwrap_or(1)) << 20) + tables
    }
}

fn simd_parameter() -> Parameter {
    let choices = ["auto"].into_iter().chain(PATHS).map(Into::into);
    Parameter {
        name: "simd".into(),
        help: "vector instructions; `auto` takes the widest that the processor has".into(),
        kind: Kind::Choice(choices.collect()),
        default: Value::Text("auto".into()),
        candidates: usable().map(|path| Value::Text(path.into())).collect(),
    }
}

fn gather_parameter() -> Parameter {
    let help = "read large tables with gather instructions; `auto` does where those are fast";
    choice("gather", help, ["auto", "true", "false"])
}

/// The values of `simd` that work on this processor.
fn usable() -> impl Iterator<Item = &'static str> {
    let paths = PATHS.into_iter().filter(|path| path_named(path).is_some());
    ["auto"].into_iter().chain(paths)
}

/// The engine on one instruction set.
trait Path {
    fn setup(&self, config: &Config) -> Result<Box<dyn Compiler>, EngineError>;
    fn movable(&self, literals: &PatternSet) -> Result<Box<dyn Matcher + Send>, EngineError>;
    fn classes(
        &self,
        classes: &[(u32, Class)],
        threads: u64,
    ) -> Result<Box<dyn Matcher>, EngineError>;
}

impl<S: Simd> Path for S {
    fn setup(&self, config: &Config) -> Result<Box<dyn Compiler>, EngineError> {
        let simd = *self;
        let gather = match config.text("gather")? {
            "auto" => simd.gathers_fast(),
            asked => asked == "true",
        };
        let config = config.clone();
        Ok(Box::new(move |patterns: &PatternSet| {
            match patterns.language() {
                Language::Expressions => expressions::matcher(simd, gather, &config, patterns),
                _ => cpu_compiler(&config, move |literals| Sieve::new(simd, gather, literals))?
                    .compile(patterns),
            }
        }))
    }

    fn movable(&self, literals: &PatternSet) -> Result<Box<dyn Matcher + Send>, EngineError> {
        let sieve = Sieve::new(*self, self.gathers_fast(), literals)?;
        Ok(Box::new(CpuMatcher::new(sieve, literals, 1)?))
    }

    fn classes(
        &self,
        classes: &[(u32, Class)],
        threads: u64,
    ) -> Result<Box<dyn Matcher>, EngineError> {
        let sieve = Sieve::of_classes(*self, self.gathers_fast(), classes);
        Ok(Box::new(CpuMatcher::new(
            sieve,
            &PatternSet::default(),
            threads,
        )?))
    }
}

/// A matcher of literals at the defaults, which another thread may take over.
pub fn movable_sieve(literals: &PatternSet) -> Result<Box<dyn Matcher + Send>, EngineError> {
    widest_path().movable(literals)
}

/// A matcher of expressions that are each one class of bytes, given with their ids.
pub(super) fn class_matcher(
    classes: &[(u32, Class)],
    threads: u64,
) -> Result<Box<dyn Matcher>, EngineError> {
    widest_path().classes(classes, threads)
}

fn widest_path() -> Box<dyn Path> {
    let widest = PATHS.into_iter().find_map(path_named);
    widest.expect("the portable path runs anywhere")
}

/// `None` if the processor lacks the path's instructions.
fn path_named(name: &str) -> Option<Box<dyn Path>> {
    match name {
        #[cfg(target_arch = "x86_64")]
        "avx512" => Some(Box::new(simd::Avx512::detect()?)),
        #[cfg(target_arch = "x86_64")]
        "avx2" => Some(Box::new(simd::Avx2::detect()?)),
        #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
        "neon" => Some(Box::new(simd::Neon::detect()?)),
        "portable" => Some(Box::new(simd::Portable)),
        _ => None,
    }
}
