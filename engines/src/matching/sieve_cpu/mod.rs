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
mod rarity;
mod scalar;
mod scan;
mod simd;
mod singles;
mod split;
mod stretch;
mod tier;

use wattmatch_datasets::{Language, PatternSet};

use super::{Compiler, Engine, cpu_compiler, pattern_bytes, threads_parameter};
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
            metrics: [&METRICS[..], &expressions::METRICS].concat(),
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
        let setup = paths.find_map(|path| setup_of(path)).ok_or_else(|| {
            EngineError::Unsupported(format!(
                "this processor cannot run `simd={asked}`; use one of {}",
                usable().collect::<Vec<_>>().join(", ")
            ))
        })?;
        setup(&config)
    }

    fn memory_needed(&self, config: &Config, patterns: &PatternSet) -> u64 {
        // Most of this is for building the automata that only hostile traffic calls for.
        let tables = 256 * patterns.patterns().len() as u64 + 96 * pattern_bytes(patterns);
        let tables = tables + expressions::memory_needed(patterns);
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
    let paths = PATHS.into_iter().filter(|path| setup_of(path).is_some());
    ["auto"].into_iter().chain(paths)
}

type Setup = Box<dyn Fn(&Config) -> Result<Box<dyn Compiler>, EngineError>>;

/// `None` if the processor lacks the path's instructions.
fn setup_of(path: &str) -> Option<Setup> {
    fn on(simd: impl Simd) -> Setup {
        Box::new(move |config| {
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
        })
    }
    match path {
        #[cfg(target_arch = "x86_64")]
        "avx512" => simd::Avx512::detect().map(on),
        #[cfg(target_arch = "x86_64")]
        "avx2" => simd::Avx2::detect().map(on),
        #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
        "neon" => simd::Neon::detect().map(on),
        "portable" => Some(on(simd::Portable)),
        _ => None,
    }
}
