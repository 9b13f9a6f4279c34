//! Engines in many configurations, ways to feed them, and the naive matcher that judges them.

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, LazyLock};

use wattmatch_datasets::{Language, Pattern, PatternSet, Segment};
use wattmatch_engines::matching::{Engine, Match, Matcher, Sink, engines, reference};
use wattmatch_engines::{Config, DeviceInfo, EngineError, Kind, choose_device, devices};
use wattmatch_testing::{has, skip};

/// Values beyond the candidates, which put seams in odd places.
const AWKWARD: [(&str, &[&str]); 6] = [
    ("bucket_bytes", &["7"]),
    ("max_states", &["40"]),
    ("granularity", &["3", "13", "150"]),
    ("workgroup", &["3"]),
    ("chunk_mb", &["61B"]),
    ("threads", &["3"]),
];

pub fn device() -> Option<&'static DeviceInfo> {
    static DEVICE: LazyLock<Option<DeviceInfo>> =
        LazyLock::new(|| devices().and_then(|all| choose_device(&all, None)).ok());
    // A build without OpenCL is not missing anything.
    let found = cfg!(feature = "opencl") && has("an OpenCL device", || DEVICE.is_some());
    found.then(|| DEVICE.as_ref())?
}

fn is_rusticl() -> bool {
    device().is_some_and(|device| device.platform == "rusticl")
}

/// An engine in one configuration.
#[derive(Clone)]
pub struct Subject {
    pub engine: Arc<dyn Engine>,
    pub config: Config,
    pub device: Option<DeviceInfo>,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.engine.info().name, self.config)
    }
}

impl Subject {
    /// Every engine of literals that this machine can run, at its defaults.
    pub fn all() -> Vec<Self> {
        Self::of(Language::Literals)
    }

    pub fn of(language: Language) -> Vec<Self> {
        let subject = |engine: Box<dyn Engine>| {
            let info = engine.info();
            let device = match info.uses_device {
                true => Some(device()?.clone()),
                false => None,
            };
            let config = info.defaults();
            let set_up = || engine.setup(&config, device.as_ref());
            if info.name == "hyperscan" && !has("Hyperscan", || set_up().is_ok()) {
                return None;
            }
            if let Err(EngineError::Unsupported(reason)) = set_up() {
                skip(&format!("cannot set up {}: {reason}", info.name));
                return None;
            }
            let engine = engine.into();
            Some(Self {
                engine,
                config,
                device,
            })
        };
        let able = engines()
            .into_iter()
            .filter(|e| e.languages().contains(&language));
        able.filter_map(subject).collect()
    }

    /// An engine that needs no device and no library.
    pub fn named(name: &str) -> Self {
        let engine = engines()
            .into_iter()
            .find(|engine| engine.info().name == name)
            .unwrap();
        let config = engine.info().defaults();
        Self {
            engine: engine.into(),
            config,
            device: None,
        }
    }

    pub fn on_device() -> impl Iterator<Item = Self> {
        Self::all().into_iter().filter(|s| s.device.is_some())
    }

    /// Sets those of `settings`, such as `a=1 b=2`, that the engine has.
    pub fn with(&self, settings: &str) -> Self {
        let mut this = self.clone();
        for (name, text) in settings.split(' ').filter_map(|s| s.split_once('=')) {
            if let Some(parameter) = self
                .engine
                .info()
                .parameters
                .iter()
                .find(|p| p.name == name)
            {
                this.config.set(name, parameter.parse(text).unwrap());
            }
        }
        this
    }

    /// Itself, and the same with the thesis's pipeline if it has one.
    pub fn pipelines(self) -> Vec<Self> {
        let mut both = vec![self.with("pipeline=thesis"), self];
        both.dedup_by(|a, b| a.config == b.config);
        both
    }

    /// The settings to test, such as `a=1`, for each parameter.
    pub fn settings(&self) -> Vec<Vec<String>> {
        let settings = self.engine.info().parameters.into_iter().map(|parameter| {
            let mut values: Vec<_> = parameter.candidates.iter().map(|v| v.to_string()).collect();
            let awkward = AWKWARD.iter().filter(|(name, _)| *name == parameter.name);
            values.extend(awkward.flat_map(|(_, v)| *v).map(|v| v.to_string()));
            values
                .iter()
                .map(|v| format!("{}={v}", parameter.name))
                .collect()
        });
        settings.collect()
    }

    /// Every combination of the parameters that are not numbers, and so select code. Where those
    /// are very many, some of them, in which each value of one meets each value of another.
    pub fn code_paths(&self) -> Vec<Self> {
        let mut all = vec![self.clone()];
        for parameter in self.engine.info().parameters {
            let values = match parameter.kind {
                Kind::Bool => vec!["false".into(), "true".into()],
                // No processor has every instruction set; the candidates are those of this one.
                _ if parameter.name == "simd" => {
                    parameter.candidates.iter().map(|v| v.to_string()).collect()
                }
                Kind::Choice(choices) => choices,
                _ => continue,
            };
            let set = |s: &Self, value| s.with(&format!("{}={value}", parameter.name));
            all = all
                .iter()
                .flat_map(|s| values.iter().map(|v| set(s, v)))
                .collect();
        }
        if all.len() > 50 {
            let mut met = HashSet::new();
            let mut kept = Vec::new();
            loop {
                let new = |s: &Self| s.pairs().filter(|pair| !met.contains(pair)).count();
                let Some(best) = all.iter().filter(|s| new(s) > 0).max_by_key(|s| new(s)) else {
                    return kept;
                };
                met.extend(best.pairs());
                kept.push(best.clone());
            }
        }
        all
    }

    fn pairs(&self) -> impl Iterator<Item = String> {
        let settings = || {
            self.config
                .iter()
                .map(|(name, value)| format!("{name}={value} "))
        };
        settings().flat_map(move |a| settings().map(move |b| a.clone() + &b))
    }

    /// Each value of each parameter by itself, and each way to move small chunks.
    pub fn variations(&self) -> Vec<Self> {
        let mut settings = self.settings().concat();
        let transfers = [
            "map_memory=true",
            "overlap=true",
            "map_memory=true overlap=true",
        ];
        settings.extend(transfers.map(|s| format!("{s} chunk_mb=61B granularity=13")));
        settings.extend(["8", "13", "150"].map(|n| format!("vectorized=true granularity={n}")));
        // Other sizes of work-group would each need a kernel built, and change nothing of a slot.
        let sized = |setting: &&String| !setting.starts_with("workgroup=");
        let of_thesis = settings
            .iter()
            .filter(sized)
            .map(|s| format!("{s} pipeline=thesis"));
        settings.extend(Vec::from_iter(of_thesis));
        let mut all = vec![self.clone()];
        for subject in settings.iter().map(|setting| self.with(setting)) {
            if all.iter().all(|other| other.config != subject.config) {
                all.push(subject);
            }
        }
        all
    }

    pub fn try_compile(&self, patterns: &PatternSet) -> Result<Box<dyn Matcher>, EngineError> {
        let compiler = self.engine.setup(&self.config, self.device.as_ref())?;
        compiler.compile(patterns)
    }

    /// Checks the engine on each of `inputs` in turn, with one matcher.
    pub fn check(&self, what: &str, patterns: &PatternSet, inputs: &[Input]) {
        let context = format!("{self}: {what}");
        match self.try_compile(patterns) {
            Ok(matcher) => check(&context, matcher, inputs),
            // The tests of the DFA engines give these memories sets that fit.
            Err(EngineError::Unsupported(reason)) if reason.contains("does not fit in") => {}
            // rusticl 22.3 says that the filters take twice their size, which is more than it has.
            Err(EngineError::Unsupported(reason))
                if reason.contains("needs 49152 bytes of local memory") && is_rusticl() => {}
            Err(error) => panic!("{context}: {error}"),
        }
    }
}

/// One of the metrics that `matcher` gives on `bytes`.
pub fn metric(matcher: &mut dyn Matcher, bytes: &[u8], name: &str) -> f64 {
    let segment = Segment {
        bytes,
        base: 0,
        packet_ends: None,
    };
    let mut metrics = matcher.metrics(segment).into_iter();
    metrics.find(|(metric, _)| metric.name == name).unwrap().1
}

pub fn check_reference(what: &str, patterns: &PatternSet, inputs: &[Input]) {
    check(&format!("reference: {what}"), reference(patterns), inputs);
}

pub fn check(context: &str, mut matcher: Box<dyn Matcher>, inputs: &[Input]) {
    for (pass, input) in inputs.iter().enumerate() {
        let found = input.feed(matcher.as_mut());
        let found = found.unwrap_or_else(|error| panic!("{context}, pass {pass}: {error}"));
        let same = found
            .iter()
            .zip(&input.expected)
            .take_while(|(a, b)| a == b)
            .count();
        let (found, expected) = (found.get(same), input.expected.get(same));
        assert_eq!(
            found, expected,
            "{context}, pass {pass}: match {same} is wrong"
        );
    }
}

/// A text, how it is cut up, and its matches.
pub struct Input {
    text: Vec<u8>,
    base: u64,
    /// Whether the matcher is told that its one segment is all there is.
    is_loaded: bool,
    segment_ends: Vec<usize>,
    packet_ends: Option<Vec<usize>>,
    pub expected: Vec<Match>,
}

/// The offsets at which `len` bytes are cut into pieces of `size`.
pub fn every(size: usize, len: usize) -> Vec<usize> {
    (size..len).step_by(size).chain([len]).collect()
}

impl Input {
    pub fn whole(patterns: &PatternSet, text: &[u8]) -> Self {
        Self::stream(patterns, text, vec![text.len()])
    }

    pub fn loaded(patterns: &PatternSet, text: &[u8]) -> Self {
        Self {
            is_loaded: true,
            ..Self::whole(patterns, text)
        }
    }

    pub fn stream(patterns: &PatternSet, text: &[u8], segment_ends: Vec<usize>) -> Self {
        Self {
            text: text.into(),
            base: 0,
            is_loaded: false,
            segment_ends,
            packet_ends: None,
            expected: naive(patterns, text, 0),
        }
    }

    /// Each segment holds `per_segment` packets.
    pub fn packets(
        patterns: &PatternSet,
        text: &[u8],
        ends: Vec<usize>,
        per_segment: usize,
    ) -> Self {
        let packets = [0].iter().chain(&ends).zip(&ends);
        let expected = packets.flat_map(|(&start, &end)| naive(patterns, &text[start..end], start));
        Self {
            text: text.into(),
            base: 0,
            is_loaded: false,
            expected: expected.collect(),
            segment_ends: ends.chunks(per_segment).map(|c| c[c.len() - 1]).collect(),
            packet_ends: Some(ends),
        }
    }

    pub fn starting_at(mut self, base: u64) -> Self {
        self.base = base;
        self.expected.iter_mut().for_each(|found| found.end += base);
        self
    }

    /// Makes a pass. All segments share one buffer, so a matcher cannot rely on an earlier one.
    pub fn feed(&self, matcher: &mut dyn Matcher) -> Result<Vec<Match>, EngineError> {
        let size = self.text.len();
        let mut buffer = matcher
            .allocate(size)?
            .unwrap_or_else(|| Box::new(vec![0; size]));
        let mut sink = Sink::listing();
        for (&start, &end) in [0].iter().chain(&self.segment_ends).zip(&self.segment_ends) {
            let packet_ends: Option<Vec<u32>> = self.packet_ends.as_ref().map(|ends| {
                let own = ends.iter().filter(|&&e| start < e && e <= end);
                own.map(|e| (e - start) as u32).collect()
            });
            buffer[..end - start].copy_from_slice(&self.text[start..end]);
            let segment = Segment {
                bytes: &buffer[..end - start],
                base: self.base + start as u64,
                packet_ends: packet_ends.as_deref(),
            };
            if self.is_loaded {
                matcher.load(segment, true)?;
            }
            matcher.scan(segment, &mut sink)?;
        }
        matcher.finish(&mut sink)?;
        Ok(sink.take_matches())
    }
}

/// For other languages than literals it takes the reference's word, on the text in one piece.
fn naive(patterns: &PatternSet, text: &[u8], base: usize) -> Vec<Match> {
    if patterns.language() != Language::Literals {
        let (mut matcher, mut sink) = (reference(patterns), Sink::listing());
        let segment = Segment {
            bytes: text,
            base: base as u64,
            packet_ends: None,
        };
        matcher.scan(segment, &mut sink).unwrap();
        matcher.finish(&mut sink).unwrap();
        return sink.take_matches();
    }
    let mut found = Vec::new();
    for end in 1..=text.len() {
        for (id, pattern) in (0..).zip(patterns.patterns()) {
            let bytes = pattern.bytes();
            let window = &text[end.saturating_sub(bytes.len())..end];
            if window == bytes || pattern.nocase() && window.eq_ignore_ascii_case(bytes) {
                let end = (base + end) as u64;
                found.push(Match { id, end });
            }
        }
    }
    found
}

pub fn pattern_set<B: AsRef<[u8]>>(patterns: impl IntoIterator<Item = (B, bool)>) -> PatternSet {
    let pattern = |(bytes, nocase): (B, bool)| Pattern::new(bytes.as_ref(), nocase).unwrap();
    patterns.into_iter().map(pattern).collect()
}
