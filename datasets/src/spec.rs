//! How a user names a data set and says what to take from it.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::size::{Size, optional_size};
use crate::{Error, LoadedPatterns, PatternSet, TrafficReader, TrafficSummary};
use crate::{input, patterns, synthetic, traffic};

/// Which bytes of the traffic are matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum View {
    /// The file's bytes, unpacked if it is compressed.
    Raw,
    /// The packets' payloads, joined into one stream.
    Payload,
    /// The same payloads, each matched by itself.
    Packets,
    /// Each direction of a TCP connection, reassembled, and each other datagram, matched by itself.
    Streams,
    /// A CSV file of numbers, packed into records of fixed width.
    Records,
}

impl View {
    /// Whether it has parts that are matched by themselves.
    pub(crate) fn is_parted(self) -> bool {
        matches!(self, Self::Packets | Self::Streams)
    }
}

/// What the files of a pattern source hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PatternFormat {
    /// A literal on each line, byte for byte, as for `grep -F`.
    Words,
    /// A literal on each line, with `|hex|` and `nocase`.
    List,
    /// Snort or Suricata rules.
    Rules,
    /// A regular expression on each line.
    Regex,
    /// An automaton in ANML.
    Anml,
    /// A RAPID program.
    Rapid,
}

/// Which contents of a rule become patterns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Select {
    /// The one marked `fast_pattern`, or else the longest.
    #[default]
    Fast,
    /// Every content that is not negated.
    All,
    /// No content, but every `pcre` and Snort 3 `regex` that is not negated.
    Pcre,
}

/// Implements printing and parsing for an enum whose variants are words, read in any case.
macro_rules! spelt {
    ($type:ident, $what:literal, $($variant:ident = $word:literal),+) => {
        impl fmt::Display for $type {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.pad(match self { $(Self::$variant => $word),+ })
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                match text.trim().to_ascii_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(Error::unknown($what, text, &[$($word),+])),
                }
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

spelt!(
    View,
    "view",
    Raw = "raw",
    Payload = "payload",
    Packets = "packets",
    Streams = "streams",
    Records = "records"
);
spelt!(
    PatternFormat,
    "pattern format",
    Words = "words",
    List = "list",
    Rules = "rules",
    Regex = "regex",
    Anml = "anml",
    Rapid = "rapid"
);
spelt!(
    Select,
    "selection",
    Fast = "fast",
    All = "all",
    Pcre = "pcre"
);

/// A set of patterns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PatternSpec {
    /// A pattern list, a rule file, a folder, an archive, or `synthetic:rules,count=2000,seed=1`.
    pub source: String,
    /// What tables and charts call the set.
    pub name: Option<String>,
    /// What its files hold. Default: what their names and content say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<PatternFormat>,
    /// Which contents of a rule become patterns: `fast` unless given.
    pub select: Option<Select>,
    /// The TOML or JSON file of a RAPID network's arguments. Default: one beside it, of its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<String>,
    /// Also take rules that are commented out.
    pub disabled: bool,
    /// Take only rules about HTTP.
    pub http_only: bool,
    /// Leave out patterns of fewer bytes.
    pub min_length: Option<usize>,
    /// Leave out patterns of more bytes.
    pub max_length: Option<usize>,
    /// Take at most this many patterns, spread evenly over the set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_count: Option<usize>,
    /// Ignore `nocase`, so that every pattern matches only as it is written.
    pub case_sensitive: bool,
    /// Leave out the expressions whose DFA is too large, so that every engine can take the set.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub common_subset: bool,
    /// Fail on a malformed rule or an unusable expression instead of skipping it.
    pub strict: bool,
}

impl PatternSpec {
    /// The patterns of `source`, with default settings.
    pub fn new(source: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            ..Self::default()
        }
    }

    /// A short name for tables and charts. That of a generated set contains "synthetic".
    pub fn name(&self) -> String {
        display_name(&self.source, self.name.as_deref())
    }

    /// Whether the source is a generator.
    pub fn is_synthetic(&self) -> bool {
        synthetic::is_generator(&self.source)
    }

    /// Reads the patterns. A source that yields none is an error.
    pub fn load(&self) -> Result<LoadedPatterns, Error> {
        let loaded = self.inspect()?;
        match loaded.why_empty() {
            Some(cause) => Err(Error::input(&self.source, cause)),
            None => Ok(loaded),
        }
    }

    /// Like [`load`](Self::load), but also accounts for a source that yields no pattern.
    pub fn inspect(&self) -> Result<LoadedPatterns, Error> {
        patterns::load(self)
    }
}

/// The bytes to search.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrafficSpec {
    /// A capture, any other file, a folder, `synthetic:http,size=16MB,density=0.002,seed=1` or
    /// `synthetic:random,size=1GB`.
    pub source: String,
    /// What tables and charts call the traffic.
    pub name: Option<String>,
    /// Unless given: `packets` for captures, `raw` for anything else.
    pub view: Option<View>,
    /// Cut the data off at this size.
    #[serde(deserialize_with = "optional_size")]
    #[schemars(with = "Option<Size>")]
    pub max_bytes: Option<u64>,
    /// Repeat shorter data up to exactly this size.
    #[serde(deserialize_with = "optional_size")]
    #[schemars(with = "Option<Size>")]
    pub min_bytes: Option<u64>,
    /// Cut the bytes of the view into packets of this size, each matched by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packet_bytes: Option<usize>,
    /// The columns that the `records` view takes, by name or by number from 1. Default: all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
}

impl TrafficSpec {
    /// The traffic of `source`, with default settings.
    pub fn new(source: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            ..Self::default()
        }
    }

    /// A short name for tables and charts. That of generated traffic contains "synthetic".
    pub fn name(&self) -> String {
        display_name(&self.source, self.name.as_deref())
    }

    /// Whether the source is a generator.
    pub fn is_synthetic(&self) -> bool {
        synthetic::is_generator(&self.source)
    }

    /// The generator's kind, such as `http`, if the source is one.
    pub fn generator(&self) -> Option<String> {
        (self.is_synthetic()).then(|| synthetic::Keys::split(&self.source).kind)
    }

    /// Whether the bytes depend on the patterns given to [`open`](Self::open).
    pub fn needs_patterns(&self) -> bool {
        synthetic::plants_patterns(&self.source)
    }

    /// Starts a pass over the traffic. Traffic with no bytes in its view is an error.
    pub fn open(&self, patterns: &PatternSet) -> Result<TrafficReader, Error> {
        TrafficReader::open(self, patterns)
    }

    /// Reads the whole source, uncut and unrepeated, and counts what it holds, even if nothing.
    pub fn inspect(&self, patterns: &PatternSet) -> Result<TrafficSummary, Error> {
        traffic::inspect(self, patterns)
    }

    /// Hands `visit` the time of each packet of the `packets` view since the first, until it returns false.
    /// The source is read once, however far `min_bytes` repeats it.
    pub fn each_time(&self, visit: &mut dyn FnMut(Duration) -> bool) -> Result<(), Error> {
        traffic::each_time(self, visit)
    }

    /// Whether the source is a capture, a folder that holds one, or a generator of traffic.
    pub fn has_packets(&self) -> Result<bool, Error> {
        traffic::has_packets(&self.source)
    }
}

fn display_name(source: &str, given: Option<&str>) -> String {
    let name = match (given, synthetic::is_generator(source)) {
        (Some(name), true) if !name.contains("synthetic") => format!("synthetic-{name}"),
        (Some(name), _) => name.into(),
        (None, true) => synthetic::name(source),
        (None, false) => file_name(Path::new(source)),
    };
    wattmatch_core::plain_name(&name)
}

fn file_name(path: &Path) -> String {
    let Some(name) = path.file_name() else {
        let folder = path.canonicalize().unwrap_or_else(|_| path.into());
        let name = folder.file_name().unwrap_or(folder.as_os_str());
        return name.to_string_lossy().into();
    };
    let name = name.to_string_lossy();
    if path.is_dir() {
        return name.into();
    }
    let mut stem = &*name;
    // What follows the dot in "suricata-5.0" or "LLS_DDOS_1.0-inside" is no extension.
    while let Some((before, extension)) = stem.rsplit_once('.')
        && !before.is_empty()
        && extension.starts_with(|c: char| c.is_ascii_alphabetic())
        && extension.chars().all(|c| c.is_ascii_alphanumeric())
    {
        stem = before;
        if !input::PACKED_ENDINGS.contains(&extension) {
            break;
        }
    }
    stem.into()
}
