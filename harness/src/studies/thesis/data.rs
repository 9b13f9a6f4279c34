//! The thesis's data sets: the user's files, else fetched ones, else synthetic stand-ins.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use wattmatch_datasets::{PatternSpec, Select, TrafficSpec, View, catalogue};

use super::chapter::{PATTERNS, RANDOM, TRAFFIC};
use crate::experiment::Experiment;
use crate::fault::usage;

const MAX_LENGTH: usize = 64;

const SNORT: &[&str] = &[
    "snort2-community",
    "snort2-community-pinned",
    "snort3-community",
    "snort3-community-pinned",
];
const ET: &[&str] = &["et-open-snort", "et-2015", "et-open-suricata"];

/// Where the catalogue keeps one of the pattern sets, and what to take from there.
struct Rules {
    places: &'static [&'static str],
    /// The one of those to fetch: a fixed copy, so that every board gets the same patterns.
    offered: &'static str,
    http_only: bool,
    /// Whether it takes the rules that are commented out, without which it has too few patterns.
    disabled: bool,
}

const RULES: [Rules; 3] = [
    Rules {
        places: SNORT,
        offered: "snort2-community-pinned",
        http_only: true,
        disabled: true,
    },
    Rules {
        places: ET,
        offered: "et-2015",
        http_only: true,
        disabled: false,
    },
    Rules {
        places: ET,
        offered: "et-2015",
        http_only: false,
        disabled: true,
    },
];

/// The one capture that can be downloaded. It stands for the first traffic set.
const OFFERED_CAPTURE: &str = "darpa-2000-inside";

/// For each capture: its short name, and where the catalogue keeps it.
const CAPTURES: [(&str, &[&str]); 3] = [
    (
        "darpa",
        &["darpa-2000", "darpa-2000-inside", "darpa-2000-dmz"],
    ),
    (
        "iscx-2",
        &[
            "iscx-2012/testbed-12jun.pcap",
            "iscx-2012/testbed-12jun.pcap.gz",
        ],
    ),
    (
        "iscx-6",
        &[
            "iscx-2012/testbed-16jun.pcap",
            "iscx-2012/testbed-16jun.pcap.gz",
        ],
    ),
];

/// What could be fetched for `pairs` of the thesis's sets, beside the sets that the user has named.
pub fn missing(
    pairs: &IndexSet<(usize, usize)>,
    patterns: &[String],
    traffic: &[String],
) -> anyhow::Result<Vec<&'static str>> {
    check_counts(patterns, traffic)?;
    let mut missing = IndexSet::new();
    for &(set, on) in pairs {
        if set >= patterns.len() && fetched(RULES[set].places).is_none() {
            missing.insert(RULES[set].offered);
        }
        if on == 0 && traffic.is_empty() && fetched(CAPTURES[0].1).is_none() {
            missing.insert(OFFERED_CAPTURE);
        }
    }
    Ok(missing.into_iter().collect())
}

/// The first of `places` in the catalogue's cache that holds anything.
fn fetched(places: &[&str]) -> Option<PathBuf> {
    let cache = catalogue::cache_folder().ok()?;
    let mut paths = places.iter().map(|place| cache.join(place));
    paths.find(|path| holds_data(path))
}

fn check_counts(patterns: &[String], traffic: &[String]) -> anyhow::Result<()> {
    for (flag, given, theirs) in [
        ("--patterns", patterns, &PATTERNS[..]),
        ("--traffic", traffic, &TRAFFIC[..RANDOM]),
    ] {
        if given.len() > theirs.len() {
            let names: Vec<&str> = theirs.iter().map(|(name, _)| *name).collect();
            return Err(usage(format!(
                "the thesis takes at most {} {flag}, which stand for {}",
                names.len(),
                names.join(", ")
            )));
        }
    }
    Ok(())
}

/// Gives `experiment` the thesis's three pattern sets and four traffic sets, the named ones first.
pub fn choose_data(
    experiment: &mut Experiment,
    patterns: &[String],
    traffic: &[String],
    scale: f64,
) -> anyhow::Result<()> {
    check_counts(patterns, traffic)?;
    let strict = experiment.patterns.iter().any(|spec| spec.strict);

    experiment.patterns.clear();
    for (set, (rules, (name, count))) in RULES.iter().zip(PATTERNS).enumerate() {
        let mut spec = match (patterns.get(set), fetched(rules.places)) {
            (Some(given), _) => PatternSpec::new(given),
            (None, Some(path)) => PatternSpec {
                name: Some(name.into()),
                disabled: rules.disabled,
                max_count: Some(count as usize),
                ..PatternSpec::new(path.to_string_lossy())
            },
            (None, None) => {
                let source = format!(
                    "synthetic:rules,count={count},max_length={MAX_LENGTH},seed={}",
                    set + 1
                );
                PatternSpec {
                    name: Some(format!("synthetic {name}")),
                    ..PatternSpec::new(source)
                }
            }
        };
        spec.select = Some(Select::All);
        spec.http_only = rules.http_only && !spec.is_synthetic();
        experiment.patterns.push(PatternSpec {
            max_length: Some(MAX_LENGTH),
            case_sensitive: true,
            strict,
            ..spec
        });
    }

    experiment.traffic.clear();
    for (set, (_, bytes)) in TRAFFIC.into_iter().enumerate() {
        let size = ((bytes as f64 * scale).round() as u64).max(1);
        let named = |name: &str, source: String| TrafficSpec {
            name: Some(name.into()),
            ..TrafficSpec::new(source)
        };
        let seed = set + 1;
        let spec = match (traffic.get(set), CAPTURES.get(set)) {
            (Some(given), _) => TrafficSpec::new(given),
            (None, Some((name, places))) => match fetched(places) {
                Some(path) => named(name, path.to_string_lossy().into()),
                None => named(
                    &format!("synthetic {name}"),
                    format!("synthetic:http,size={size},seed={seed}"),
                ),
            },
            (None, None) => named("synthetic random", format!("synthetic:random,size={size}")),
        };
        experiment.traffic.push(TrafficSpec {
            view: Some(View::Raw),
            max_bytes: Some(size),
            ..spec
        });
    }
    number_repeats(&mut experiment.patterns, |spec, number| {
        spec.name = Some(format!("{} ({number})", spec.name()));
    });
    number_repeats(&mut experiment.traffic, |spec, number| {
        spec.name = Some(format!("{} ({number})", spec.name()));
    });
    Ok(())
}

/// One source may stand for several sets, and an experiment drops exact repeats. So a repeat gets
/// the number of its place, and keeps that place.
fn number_repeats<T: PartialEq>(specs: &mut [T], rename: fn(&mut T, usize)) {
    for set in 1..specs.len() {
        if specs[..set].contains(&specs[set]) {
            rename(&mut specs[set], set + 1);
        }
    }
}

fn holds_data(path: &Path) -> bool {
    let visible = |entry: std::fs::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
    path.is_file() || std::fs::read_dir(path).is_ok_and(|entries| entries.flatten().any(visible))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_set_keeps_its_place_whichever_sources_repeat() {
        let sources = [
            ["a.rules", "synthetic:rules", "synthetic:rules,count=9"],
            ["a.pcap", "synthetic:http", "synthetic:random"],
        ];
        // At the smaller scale all traffic is cut to one size.
        for (choice, scale) in (0..27).flat_map(|choice| [(choice, 1.0), (choice, 1e-12)]) {
            let [patterns, traffic] =
                sources.map(|known| [1, 3, 9].map(|digit| known[choice / digit % 3].to_owned()));
            let mut experiment = Experiment::default();
            choose_data(&mut experiment, &patterns, &traffic, scale).unwrap();
            let inputs = experiment.inputs();
            assert_eq!(inputs.len(), 12, "{patterns:?} {traffic:?}");
            for (place, pair) in inputs[..9].iter().enumerate() {
                assert_eq!(pair.patterns.source, patterns[place % 3]);
                assert_eq!(pair.traffic.source, traffic[place / 3]);
            }
        }
    }
}
