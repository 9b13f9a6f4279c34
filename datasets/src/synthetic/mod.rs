//! Seeded generators. A source such as `synthetic:http,size=16MB` gives the same bytes everywhere.

mod benchmarks;
pub(crate) mod bursts;
mod density;
pub(crate) mod flows;
mod http;
mod keys;
pub(crate) mod lengths;
pub(crate) mod numeric;
mod random;
mod readings;
mod rules;
mod words;

use crate::traffic::source::TrafficSource;
use crate::{Error, Pattern, PatternSet};
pub(crate) use benchmarks::Benchmark;
use benchmarks::{PROBLEMS, Problem};
pub(crate) use keys::Keys;
use random::{RandomBytes, Rng};
use readings::{Readings, Shape};

const PREFIX: &str = "synthetic:";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Rules,
    Http,
    Random,
    Benchmark(Problem),
    Records,
    Readings,
}

/// A parsed source. Each kind reads only the keys that it accepts.
struct Settings {
    kind: Kind,
    seed: u64,
    count: usize,
    max_length: usize,
    size: u64,
    density: f64,
    shape: Shape,
}

impl Settings {
    fn parse(source: &str) -> Result<Self, Error> {
        let keys = Keys::split(source);
        let (kind, known): (_, &[&str]) = match &*keys.kind {
            "rules" => (Kind::Rules, &["count", "max_length", "seed"]),
            "http" => (Kind::Http, &["size", "density", "seed"]),
            "random" => (Kind::Random, &["size", "seed"]),
            "readings" => (
                Kind::Readings,
                &["size", "record", "kinds", "similarity", "aligned", "seed"],
            ),
            "records" => (Kind::Records, &["size", "seed"]),
            "acl" | "flows" => return Err(keys.refuse("it is for the firewall job")),
            "matrices" | "points" => return Err(keys.refuse("it is for the tasks job")),
            "bursts" => return Err(keys.refuse("it is for --trace")),
            "shufflenet" | "tree" | "forest" | "lengths" => {
                return Err(keys.refuse("it is for the classify job"));
            }
            other => match PROBLEMS.into_iter().find(|(name, _)| *name == other) {
                Some((_, problem)) => (Kind::Benchmark(problem), &["count", "seed"]),
                None => {
                    let known = ["rules", "http", "random", "records", "readings"].into_iter();
                    let known = Vec::from_iter(known.chain(PROBLEMS.map(|(name, _)| name)));
                    return Err(keys.refuse(Error::unknown("generator", other, &known)));
                }
            },
        };
        keys.allow(known)?;
        let count = if kind == Kind::Rules { 2000 } else { 100 };
        Ok(Self {
            kind,
            seed: keys.seed()?,
            count: keys.number("count", count, (1, PatternSet::MAX_PATTERNS))?,
            max_length: keys.number("max_length", 64, (1, Pattern::MAX_BYTES))?,
            size: keys.size()?,
            density: keys.number("density", 0.002, (0.0, 1.0))?,
            shape: Shape {
                record: keys.number("record", 256, (1, 65_536))?,
                kinds: keys.number("kinds", 16, (1, 4096))?,
                similarity: keys.number("similarity", 0.99, (0.0, 1.0))?,
                aligned: keys.number("aligned", 0, (0, 1))? == 1,
            },
        })
    }
}

pub(crate) fn is_generator(source: &str) -> bool {
    let start = source.get(..PREFIX.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(PREFIX))
}

pub(crate) fn makes_traffic(source: &str) -> Result<bool, Error> {
    let kind = Settings::parse(source)?.kind;
    Ok(!matches!(kind, Kind::Rules | Kind::Benchmark(_)))
}

pub(crate) fn plants_patterns(source: &str) -> bool {
    let plants = |settings: Settings| {
        settings.kind == Kind::Records || settings.kind == Kind::Http && settings.density > 0.0
    };
    is_generator(source) && Settings::parse(source).is_ok_and(plants)
}

/// Such as `synthetic-http-16MB-density0.01`: the given keys tell one set from another.
pub(crate) fn name(source: &str) -> String {
    let fields = source[PREFIX.len()..].replace(' ', "");
    let fields = fields.split(',').filter(|field| !field.is_empty());
    fields.fold("synthetic".into(), |name, field| {
        let field = field
            .trim_start_matches("size=")
            .trim_start_matches("count=");
        format!("{name}-{}", field.replace('=', ""))
    })
}

/// `None` if the source is not one of the built-in automata.
pub(crate) fn benchmark(source: &str) -> Result<Option<Benchmark>, Error> {
    if !is_generator(source) {
        return Ok(None);
    }
    let settings = Settings::parse(source)?;
    Ok(match settings.kind {
        Kind::Benchmark(problem) => Some(Benchmark::new(problem, settings.count, settings.seed)),
        _ => None,
    })
}

/// Distinct patterns, each with whether it ignores case.
pub(crate) fn rules(source: &str) -> Result<Vec<(Vec<u8>, bool)>, Error> {
    let settings = Settings::parse(source)?;
    if settings.kind != Kind::Rules {
        let problem = format!("{source} makes traffic; for patterns, use synthetic:rules");
        return Err(Error::Setting(problem));
    }
    let problem = "there are too few distinct patterns that short; raise max_length";
    rules::generate(settings.count, settings.max_length, settings.seed)
        .ok_or_else(|| Error::Setting(format!("{source}: {problem}")))
}

pub(crate) fn traffic(
    source: &str,
    patterns: &PatternSet,
) -> Result<Box<dyn TrafficSource>, Error> {
    let settings = Settings::parse(source)?;
    let (size, seed, shape) = (settings.size, settings.seed, settings.shape);
    match settings.kind {
        Kind::Records => match patterns.network().and_then(|net| net.benchmark.as_ref()) {
            Some(benchmark) => Ok(Generated::boxed(benchmark.records(seed), size, None)),
            None => Err(Error::Setting(format!(
                "{source} is input for a built-in automaton, such as synthetic:brill; name other traffic"
            ))),
        },
        Kind::Rules | Kind::Benchmark(_) => Err(Error::Setting(format!(
            "{source} makes patterns; for traffic, use synthetic:http or synthetic:random"
        ))),
        Kind::Readings => Ok(Generated::boxed(Readings::new(shape, seed), size, None)),
        Kind::Random => Ok(Generated::boxed(RandomBytes::new(seed), size, None)),
        Kind::Http => {
            let (http, warning) = density::calibrate(patterns, settings.density, seed)
                .map_err(|problem| Error::Setting(format!("{source}: {problem}")))?;
            let warning = warning.map(|warning| format!("{source}: {warning}"));
            Ok(Generated::boxed(http, size, warning))
        }
    }
}

/// An endless series of packets.
trait Generator: Clone + Send + 'static {
    /// Replaces `packet` with the next one, which is never empty.
    fn next_packet(&mut self, packet: &mut Vec<u8>);

    /// See [`TrafficSource::record_bytes`].
    fn record_bytes(&self) -> Option<usize> {
        None
    }
}

/// The first `size` bytes of a generator.
struct Generated<G> {
    start: G,
    generator: G,
    size: u64,
    made: u64,
    packet: Vec<u8>,
    warning: Option<String>,
}

impl<G: Generator> Generated<G> {
    fn boxed(generator: G, size: u64, warning: Option<String>) -> Box<dyn TrafficSource> {
        Box::new(Self {
            start: generator.clone(),
            generator,
            size,
            made: 0,
            packet: Vec::new(),
            warning,
        })
    }
}

impl<G: Generator> TrafficSource for Generated<G> {
    fn record_bytes(&self) -> Option<usize> {
        self.generator.record_bytes()
    }

    fn advance(&mut self) -> Result<bool, Error> {
        self.generator.next_packet(&mut self.packet);
        let left = usize::try_from(self.size - self.made).unwrap_or(usize::MAX);
        self.packet.truncate(left);
        self.made += self.packet.len() as u64;
        Ok(left > 0)
    }

    fn piece(&self) -> &[u8] {
        &self.packet
    }

    fn rewind(&mut self) {
        (self.generator, self.made) = (self.start.clone(), 0);
    }

    fn warnings(&self) -> Vec<String> {
        Vec::from_iter(self.warning.clone())
    }
}
