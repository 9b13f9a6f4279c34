//! The engines, their parameters, and what two nodes must agree on.

use serde::{Deserialize, Serialize};

use super::fingerprint::{FINGERPRINTS, Fingerprint};
use super::frame::MAX_PACKET_BYTES;
use super::transform::{Fields, MAX_STRENGTH, ReedSolomon, Transform};
use crate::declare::{choice, count, parameter};
use crate::{AnyEngine, Config, EngineError, EngineInfo, Kind, Metric, Unit, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scheme {
    Raw,
    Deflate,
    Lzw,
    Zstd,
    Dd,
    Vanilla,
    Reduced,
    Dual,
}

/// An engine of the job.
#[derive(Clone, Copy, Debug)]
pub struct Engine {
    /// Its name in experiments and results.
    pub name: &'static str,
    scheme: Scheme,
    summary: &'static str,
}

/// The engines of the job.
#[rustfmt::skip]
pub const ENGINES: &[Engine] = &[
    Engine { name: "raw", scheme: Scheme::Raw, summary: "the packets as they are" },
    Engine { name: "dd", scheme: Scheme::Dd, summary: "a fingerprint for each chunk, and the chunk only if the sink lacks it" },
    Engine { name: "gd-vanilla", scheme: Scheme::Vanilla, summary: "the fingerprint of each chunk's basis, and its deviation" },
    Engine { name: "gd-reduced", scheme: Scheme::Reduced, summary: "the same, with the fingerprint shortened by the deviation" },
    Engine { name: "gd-dual", scheme: Scheme::Dual, summary: "half a fingerprint each for the chunk and its basis" },
    Engine { name: "deflate", scheme: Scheme::Deflate, summary: "each packet compressed by itself, with the flate2 crate" },
    Engine { name: "lzw", scheme: Scheme::Lzw, summary: "each packet compressed by itself, with the weezl crate" },
    Engine { name: "zstd", scheme: Scheme::Zstd, summary: "each packet compressed by itself, with libzstd" },
];

/// The `transport` that times the source by itself.
pub const SOURCE_ONLY: &str = "source-only";
/// The parameter that states what a radio spends on a bit.
pub const RADIO_COST: &str = "radio_nj_per_bit";
/// The frames toward the sink.
pub const SENT_BYTES: Metric = Metric::lower("sent_bytes", "Sent to the sink", Unit::Bytes);
/// How many records the input has, if it is made of such.
pub const READINGS: Metric = Metric::plain("readings", "Readings");

pub(super) const METRICS: [Metric; 4] = [
    Metric::higher("compression_ratio", "Compression ratio", Unit::Times),
    SENT_BYTES,
    Metric::lower("returned_bytes", "Returned by the sink", Unit::Bytes),
    Metric::plain("pool_entries", "Entries in the pool"),
];

impl Engine {
    /// The most entries that a chunk adds to the sink's pool.
    pub fn entries_per_chunk(self) -> u64 {
        u64::from(self.scheme.has_pool()) + u64::from(self.scheme == Scheme::Dual)
    }
}

impl AnyEngine for Engine {
    fn info(&self) -> EngineInfo {
        let help = "the unit that is deduplicated";
        let sizes = [64, 4, 16, 256, 1024, 4096];
        let mut parameters = vec![count("chunk_bytes", help, (4, 1 << 20), &sizes)];
        let help = "chunks in a packet, which is acknowledged as one";
        parameters.push(count("batch", help, (1, 1 << 16), &[16, 1, 256]));
        if self.scheme.is_general() {
            let help = "what maps a chunk to its basis";
            parameters.push(choice(
                "transform",
                help,
                ["hamming", "reed-solomon", "fields"],
            ));
            let help = "for `reed-solomon`: the wrong bytes of a block that it corrects";
            parameters.push(count(
                "strength",
                help,
                (1, MAX_STRENGTH as u64),
                &[1, 2, 4],
            ));
            let help = "for `fields`: the size of each little-endian number";
            parameters.push(count("field_bytes", help, (1, 8), &[4]));
            let help = "for `fields`: the bits of each number that are its deviation";
            parameters.push(count("low_bits", help, (1, 63), &[8, 4, 12, 16]));
        }
        if self.scheme.has_pool() {
            let hashes = FINGERPRINTS.map(|(name, _)| name);
            parameters.push(choice("fingerprint", "the hash", hashes));
            let help = "the most bytes of it that are kept";
            // The default leaves 8 bytes to each half in `gd-dual`. Halves of 4 collide within a
            // few megabytes, and the 6 bytes that `gd-reduced` keeps of 8 within a few gigabytes.
            parameters.push(count("fingerprint_bytes", help, (1, 32), &[16, 8, 6, 20]));
        }
        // A search should not change how the job is set up, so these have one candidate each.
        let help = "sources that share the input and the sink's pool";
        parameters.push(count("sources", help, (1, 256), &[1]));
        let help = "calls within one thread, TCP between threads, or the source alone with the sink's answers replayed";
        let mut transport = choice("transport", help, ["local", "loopback", SOURCE_ONLY]);
        transport.candidates.truncate(1);
        parameters.push(transport);
        let help =
            "what the source's radio is taken to spend on a bit; reports on `source-only` use it";
        let kind = Kind::Number { min: 0.0, max: 1e9 };
        parameters.push(parameter(RADIO_COST, help, kind, [Value::Number(200.0)]));
        EngineInfo {
            name: self.name.into(),
            summary: self.summary.into(),
            parameters,
            uses_device: false,
            metrics: METRICS.into_iter().chain([READINGS]).collect(),
        }
    }
}

impl Scheme {
    pub fn is_general(self) -> bool {
        matches!(self, Self::Vanilla | Self::Reduced | Self::Dual)
    }

    pub fn has_pool(self) -> bool {
        self == Self::Dd || self.is_general()
    }
}

/// An engine in one configuration.
#[derive(Clone, Debug)]
pub struct Settings {
    pub(super) engine: &'static str,
    pub(super) config: Config,
    pub(super) scheme: Scheme,
    pub(super) chunk_bytes: usize,
    pub(super) packet_bytes: usize,
    pub(super) transform: Transform,
    pub(super) fingerprint: Fingerprint,
    /// The sizes of a chunk's parts, and of the fingerprints of its basis and of all of it.
    pub(super) basis_bytes: usize,
    pub(super) deviation_bytes: usize,
    pub(super) basis_print_bytes: usize,
    pub(super) chunk_print_bytes: usize,
}

/// What the two ends of a connection must share.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Terms {
    pub engine: String,
    pub config: Config,
}

/// What the word given for `parameter` stands for. `None` if the engine has no such parameter.
fn chosen<T: Copy>(config: &Config, parameter: &str, choices: &[(&str, T)]) -> Option<T> {
    let word = config.text(parameter).ok()?;
    Some(choices.iter().find(|(name, _)| *name == word)?.1)
}

fn transform_of(config: &Config) -> Result<Transform, EngineError> {
    let number = |name| config.integer(name).map(|number| number as usize);
    Ok(match config.text("transform") {
        Err(_) => Transform::None,
        Ok("hamming") => Transform::Hamming,
        Ok("reed-solomon") => Transform::ReedSolomon(ReedSolomon {
            strength: number("strength")?,
        }),
        Ok(_) => {
            let (bytes, low_bits) = (number("field_bytes")?, number("low_bits")?);
            if low_bits >= 8 * bytes {
                let reason = "`low_bits` must leave some of a field for the basis; use fewer";
                return Err(EngineError::Unsupported(reason.into()));
            }
            Transform::Fields(Fields { bytes, low_bits })
        }
    })
}

impl Settings {
    /// Checks `config` against the engine, and fills in the defaults.
    pub fn new(engine: Engine, config: &Config) -> Result<Self, EngineError> {
        let config = engine.info().complete(config)?;
        let (engine, scheme) = (engine.name, engine.scheme);
        let (chunk_bytes, batch) = (config.integer("chunk_bytes")?, config.integer("batch")?);
        if chunk_bytes * batch > MAX_PACKET_BYTES as u64 {
            return Err(EngineError::Unsupported(format!(
                "a packet may have {MAX_PACKET_BYTES} bytes at most; use a smaller batch"
            )));
        }
        let chunk_bytes = chunk_bytes as usize;
        let transform = transform_of(&config)?;
        let fingerprint =
            chosen(&config, "fingerprint", &FINGERPRINTS).unwrap_or(Fingerprint::Sha256);
        let kept_bytes = config.integer("fingerprint_bytes").unwrap_or(1) as usize;
        let print_bytes = fingerprint.bytes().min(kept_bytes);
        let (basis_bytes, deviation_bytes) = transform.sizes(chunk_bytes);
        if basis_bytes == 0 {
            return Err(EngineError::Unsupported(format!(
                "the parity takes up all of a chunk of {chunk_bytes} bytes; use a lower `strength`"
            )));
        }
        let (basis_print_bytes, chunk_print_bytes) = match scheme {
            Scheme::Reduced => (print_bytes.saturating_sub(deviation_bytes), 0),
            Scheme::Dual => (print_bytes - print_bytes / 2, print_bytes / 2),
            _ => (print_bytes, 0),
        };
        if basis_print_bytes == 0 || scheme == Scheme::Dual && chunk_print_bytes == 0 {
            return Err(EngineError::Unsupported(format!(
                "{engine} has no room for a fingerprint in {print_bytes} bytes; use a longer one"
            )));
        }
        Ok(Self {
            engine,
            config,
            scheme,
            chunk_bytes,
            packet_bytes: chunk_bytes * batch as usize,
            transform,
            fingerprint,
            basis_bytes,
            deviation_bytes,
            basis_print_bytes,
            chunk_print_bytes,
        })
    }

    /// Whether packets go as they are, so that a node can pass them on unread.
    pub fn is_raw(&self) -> bool {
        self.scheme == Scheme::Raw
    }

    /// What is offered for each chunk: its basis's fingerprint, then its own or its deviation.
    pub(super) fn offer_bytes(&self) -> usize {
        self.basis_print_bytes
            + if self.scheme == Scheme::Dual {
                self.chunk_print_bytes
            } else {
                self.deviation_bytes
            }
    }

    pub(super) fn terms(&self) -> Terms {
        let pooled = [
            "chunk_bytes",
            "transform",
            "fingerprint",
            "fingerprint_bytes",
        ];
        // A strength of 1 goes without saying.
        let own: &[&str] = match self.transform {
            Transform::ReedSolomon(code) if code.strength > 1 => &["strength"],
            Transform::Fields(_) => &["field_bytes", "low_bits"],
            _ => &[],
        };
        let shared = self.config.iter().filter(|(name, _)| {
            self.scheme.has_pool() && pooled.contains(name) || own.contains(name)
        });
        Terms {
            engine: self.engine.into(),
            config: shared.map(|(name, value)| (name, value.clone())).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A gigabyte that tells a collision of 6 bytes from none is too much for a test.
    #[test]
    fn no_default_fingerprint_is_shorter_than_8_bytes() {
        let pooled = ENGINES.iter().filter(|engine| engine.scheme.has_pool());
        let sizes = pooled.map(|&engine| {
            let settings = Settings::new(engine, &Config::default()).unwrap();
            [settings.basis_print_bytes, settings.chunk_print_bytes]
        });
        assert_eq!(Vec::from_iter(sizes), [[16, 0], [16, 0], [14, 0], [8, 8]]);
    }
}
