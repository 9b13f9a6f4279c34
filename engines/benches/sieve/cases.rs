//! Patterns and traffic: those in `WATTMATCH_DATA` if it is set, and otherwise synthetic ones.

use std::path::PathBuf;
use std::sync::Arc;

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use wattmatch_datasets::{Pattern, PatternSet, PatternSpec, Segment, TrafficSpec, View};

use crate::Fallible;

const REAL_SETS: [&str; 4] = ["snort-http", "et-http", "et-long", "et-all"];

/// A stretch of traffic, and the ends of its packets if matches must keep within them.
type Traffic = (Vec<u8>, Option<Vec<u32>>);

pub struct Case {
    pub name: String,
    pub patterns: Arc<PatternSet>,
    unit: Arc<Traffic>,
    least_bytes: usize,
}

impl Case {
    pub fn len(&self) -> usize {
        self.least_bytes.next_multiple_of(self.unit.0.len())
    }

    /// Repeats the traffic through `memory`, and returns the ends of its packets.
    pub fn fill(&self, memory: &mut [u8]) -> Option<Vec<u32>> {
        let (bytes, ends) = &*self.unit;
        for copy in memory.chunks_mut(bytes.len()) {
            copy.copy_from_slice(bytes);
        }
        let (starts, ends) = (
            (0..memory.len() as u32).step_by(bytes.len()),
            ends.as_ref()?,
        );
        let shifted = starts.flat_map(|start| ends.iter().map(move |end| start + end));
        Some(shifted.collect())
    }

    pub fn traffic(&self) -> Traffic {
        let mut bytes = vec![0; self.len()];
        let ends = self.fill(&mut bytes);
        (bytes, ends)
    }
}

pub fn segment<'a>(bytes: &'a [u8], packet_ends: &'a Option<Vec<u32>>) -> Segment<'a> {
    Segment {
        bytes,
        base: 0,
        packet_ends: packet_ends.as_deref(),
    }
}

/// Traffic is repeated to `full_bytes`, or to `stress_bytes` where the reference is slow.
pub fn all(full_bytes: usize, stress_bytes: usize) -> Fallible<Vec<Case>> {
    let (sets, source) = match std::env::var_os("WATTMATCH_DATA").map(PathBuf::from) {
        Some(data) => {
            let path = |name: &str| data.join(name).display().to_string();
            let set = |name| (name, path(&format!("patterns/{name}.patterns")));
            (REAL_SETS.map(set).to_vec(), path("traffic"))
        }
        None => (
            vec![("synthetic", "synthetic:rules".into())],
            "synthetic:http,size=20MB".into(),
        ),
    };
    let load_set = |source: &str| PatternSpec::new(source).load().map(|l| Arc::new(l.set));
    let stream = |bytes| Arc::new((bytes, None));
    let (web, packets) = (load(&source, View::Payload)?, load(&source, View::Packets)?);
    let random = load("synthetic:random,size=32MB", View::Payload)?;
    let mut cases = Vec::new();
    let mut add = |name: String, patterns: &Arc<_>, unit: &Arc<_>, least_bytes| {
        cases.push(Case {
            name,
            patterns: Arc::clone(patterns),
            unit: Arc::clone(unit),
            least_bytes,
        });
    };
    for (index, (name, source)) in sets.iter().enumerate() {
        let set = load_set(source)?;
        for (kind, unit) in [("web", &web), ("random", &random), ("packets", &packets)] {
            add(format!("{name}/{kind}"), &set, unit, full_bytes);
        }
        let (run, misses) = (
            stream(vec![worst_byte(&set); 1000]),
            stream(near_misses(&set)),
        );
        add(format!("{name}/hostile-byte"), &set, &run, stress_bytes);
        add(
            format!("{name}/hostile-misses"),
            &set,
            &misses,
            stress_bytes,
        );
        for count in [1, 10, 100].into_iter().filter(|_| index == 0) {
            let step = set.patterns().len() / count;
            let few = set.patterns().iter().step_by(step).take(count).cloned();
            add(
                format!("size-{count}"),
                &Arc::new(few.collect()),
                &web,
                full_bytes,
            );
        }
    }
    let many = load_set("synthetic:rules,count=200000")?;
    add("size-200000".into(), &many, &web, stress_bytes);
    let periodic = Pattern::new([b'a'; 1000], false).into_iter().collect();
    let run = stream(vec![b'a'; 1000]);
    add(
        "periodic/hostile-byte".into(),
        &Arc::new(periodic),
        &run,
        stress_bytes,
    );
    Ok(cases)
}

fn load(source: &str, view: View) -> Fallible<Arc<Traffic>> {
    let mut spec = TrafficSpec::new(source);
    spec.view = Some(view);
    let mut reader = spec.open(&PatternSet::default())?;
    let (mut buffer, mut bytes, mut ends) = (vec![0; 4 << 20], Vec::new(), Vec::new());
    while let Some(filled) = reader.read(&mut buffer)? {
        let segment = filled.segment(&buffer);
        let own_ends = segment.packet_ends.unwrap_or_default();
        ends.extend(own_ends.iter().map(|end| bytes.len() as u32 + end));
        bytes.extend(segment.bytes);
    }
    Ok(Arc::new((bytes, (!ends.is_empty()).then_some(ends))))
}

/// The byte that most patterns consist of, or else that they repeat most.
fn worst_byte(set: &PatternSet) -> u8 {
    let mut counts = [(0, 0); 256];
    for bytes in set.patterns().iter().map(Pattern::bytes) {
        let is_run = |bytes: &[u8]| bytes.iter().all(|&byte| byte == bytes[0]);
        counts[usize::from(bytes[0])].0 += u32::from(is_run(bytes));
        for window in bytes.windows(4).filter(|window| is_run(window)) {
            counts[usize::from(window[0])].1 += 1;
        }
    }
    (0..=255)
        .max_by_key(|&byte| counts[usize::from(byte)])
        .unwrap_or(0)
}

/// Patterns end to end, each with its first or its last byte wrong.
fn near_misses(set: &PatternSet) -> Vec<u8> {
    let (mut rng, mut text) = (ChaCha8Rng::seed_from_u64(1), Vec::new());
    while text.len() < 4_000_000 {
        let bytes = set.patterns().choose(&mut rng).unwrap().bytes();
        let wrong = text.len() + if rng.random() { 0 } else { bytes.len() - 1 };
        text.extend(bytes);
        text[wrong] ^= 1;
    }
    text
}
