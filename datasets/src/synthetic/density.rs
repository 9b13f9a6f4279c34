//! Finds how many patterns to plant for a chosen number of matches per byte.
//!
//! Planting at the density itself would overshoot: the background matches too, and one pattern
//! may contain others. So matches are counted in two samples, one plain and one planted, and the
//! rate is read off the line through them.

use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::Generator;
use super::http::Http;
use crate::{Pattern, PatternSet};

/// The background's matches are few and come in bursts, so its sample is the larger.
const PLAIN_SAMPLE_BYTES: usize = 4_000_000;
const PLANTED_SAMPLE_BYTES: usize = 1_000_000;
/// The share of the bytes that patterns take in the planted sample, and at most in any traffic.
const SAMPLE_SHARE: f64 = 0.25;
const MAX_SHARE: f64 = 0.9;
/// Up to this many bytes of patterns, a DFA saves more time than it takes to build.
const DFA_BYTES: usize = 10_000;

/// The generator, and a warning if the background alone has more matches than were asked for.
pub(super) fn calibrate(
    set: &PatternSet,
    density: f64,
    seed: u64,
) -> Result<(Http, Option<String>), String> {
    let plain = Http::new(seed);
    if density == 0.0 {
        return Ok((plain, None));
    }
    if set.language() != crate::Language::Literals {
        let warning = "only literals can be planted, so `density` has no effect";
        return Ok((plain, Some(warning.into())));
    }
    if set.patterns().is_empty() {
        return Err("there are no patterns to plant; give some, or set density=0".into());
    }
    let patterns: Arc<[Pattern]> = set.patterns().into();
    let total_bytes: usize = patterns.iter().map(|pattern| pattern.bytes().len()).sum();
    let counter = Counter::new(&patterns, total_bytes)?;
    let background = counter.density(plain.clone(), PLAIN_SAMPLE_BYTES);
    if background > density {
        let warning = format!(
            "the background alone gives about {background:.6} matches per byte with these \
             patterns, so none were planted; raise density, or leave out the shortest patterns"
        );
        return Ok((plain, Some(warning)));
    }
    let full_rate = patterns.len() as f64 / total_bytes as f64;
    let planted = |share: f64| Http::new(seed).planting(patterns.clone(), share * full_rate, seed);
    let slope =
        (counter.density(planted(SAMPLE_SHARE), PLANTED_SAMPLE_BYTES) - background) / SAMPLE_SHARE;
    let highest = background + slope.max(0.0) * MAX_SHARE;
    if density >= highest {
        return Err(format!(
            "these patterns leave room for about {highest:.6} matches per byte; lower density"
        ));
    }
    Ok((planted((density - background) / slope), None))
}

struct Counter {
    /// For the patterns that heed case, and for those that do not.
    automata: [AhoCorasick; 2],
}

impl Counter {
    fn new(patterns: &[Pattern], total_bytes: usize) -> Result<Self, String> {
        let kind = match total_bytes {
            ..=DFA_BYTES => AhoCorasickKind::DFA,
            _ => AhoCorasickKind::ContiguousNFA,
        };
        let build = |nocase| {
            let chosen = patterns.iter().filter(|pattern| pattern.nocase() == nocase);
            AhoCorasick::builder()
                .kind(Some(kind))
                .ascii_case_insensitive(nocase)
                .prefilter(false)
                .build(chosen.map(Pattern::bytes))
                .map_err(|error| format!("too many patterns to plant ({error}); set density=0"))
        };
        let automata = [build(false)?, build(true)?];
        Ok(Self { automata })
    }

    fn density(&self, mut traffic: Http, sample_bytes: usize) -> f64 {
        let (mut bytes, mut matches) = (0, 0u64);
        let mut packet = Vec::new();
        while bytes < sample_bytes {
            traffic.next_packet(&mut packet);
            bytes += packet.len();
            for automaton in &self.automata {
                matches += automaton.find_overlapping_iter(&packet).count() as u64;
            }
        }
        matches as f64 / bytes as f64
    }
}
