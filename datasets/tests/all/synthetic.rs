use std::collections::HashSet;

use sha2::{Digest, Sha256};
use wattmatch_datasets::{PatternSet, PatternSpec, TrafficSpec, View};
use wattmatch_testing::data;

use crate::support::{Folder, assert_mentions, matches, read_all};

fn load(source: &str) -> PatternSet {
    PatternSpec::new(source).load().unwrap().set
}

/// Published figures name a seed, so its data may never change.
#[test]
fn a_seed_gives_the_same_data_for_good() {
    let patterns = load("synthetic:rules");
    let hash = |source| {
        format!(
            "{:x}",
            Sha256::digest(read_all(&TrafficSpec::new(source), &patterns))
        )
    };
    let hashes = [
        patterns.sha256(),
        hash("synthetic:http,size=1MB"),
        hash("synthetic:random,size=1MB"),
    ];
    assert_eq!(
        hashes.each_ref().map(|hash| &hash[..16]),
        ["12f00836ee831128", "c5b257f52ce89f18", "60ce17872032cd0b"]
    );
    assert_ne!(load("synthetic:rules,seed=2"), patterns);
    assert_ne!(hash("synthetic:http,size=1MB,seed=2"), hashes[1]);
    assert_ne!(hash("synthetic:random,size=1MB,seed=2"), hashes[2]);
}

#[test]
fn views_and_buffer_sizes_do_not_change_the_bytes() {
    let patterns = load("synthetic:rules,count=50");
    let mut spec = TrafficSpec::new("synthetic:http,size=100001");
    let expected = read_all(&spec, &patterns);
    assert_eq!(expected.len(), 100_001);
    for (view, size) in [(View::Raw, 1), (View::Payload, 777), (View::Packets, 2000)] {
        spec.view = Some(view);
        let mut reader = spec.open(&patterns).unwrap();
        let (mut buffer, mut bytes) = (vec![0; size], Vec::new());
        while let Some(filled) = reader.read(&mut buffer).unwrap() {
            bytes.extend_from_slice(&buffer[..filled.len]);
        }
        assert!(bytes == expected, "{view}");
    }
}

#[test]
fn rules_have_the_count_lengths_and_prefixes_of_real_ones() {
    let set = load("synthetic:rules,count=7000,max_length=100");
    let mut lengths: Vec<_> = set
        .patterns()
        .iter()
        .map(|pattern| pattern.bytes().len())
        .collect();
    lengths.sort();
    assert_eq!((lengths.len(), lengths[0], lengths[6999]), (7000, 2, 100));
    assert!((14..=18).contains(&lengths[3500]));
    let prefixes: HashSet<_> = set
        .patterns()
        .iter()
        .map(|pattern| &pattern.bytes()[..2])
        .collect();
    assert!((700..2800).contains(&prefixes.len()), "{}", prefixes.len());
    let nocase = set.patterns().iter().filter(|pattern| pattern.nocase());
    assert!((2800..4200).contains(&nocase.count()));
}

#[track_caller]
fn assert_density(patterns: &PatternSet, density: f64) {
    let spec = TrafficSpec::new(format!("synthetic:http,size=8MB,density={density}"));
    assert!(spec.needs_patterns());
    let obtained = matches(patterns, &read_all(&spec, patterns)).0 as f64 / 8e6;
    assert!(
        (obtained / density - 1.0).abs() < 0.05,
        "{obtained} for {density}"
    );
}

#[test]
fn the_chosen_density_is_obtained_within_5_percent() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let patterns = load("synthetic:rules");
    for density in [0.0005, 0.002, 0.04] {
        assert_density(&patterns, density);
    }
    // Patterns that occur in the background, contain one another, or outgrow a packet.
    let folder = Folder::new();
    assert_density(
        &load(&folder.save("a", "cookie\tnocase\nxyzzy\nyzz\nzzy")),
        0.01,
    );
    assert_density(
        &load(&folder.save("b", format!("a{}", "z".repeat(3000)))),
        0.0001,
    );
}

#[test]
fn the_chosen_density_is_obtained_with_real_rules() {
    let Some(data) = data() else { return };
    let patterns = load(
        &data
            .join("patterns/snort-http.patterns")
            .display()
            .to_string(),
    );
    assert_density(&patterns, 0.002);
    assert_density(&patterns, 0.02);
}

#[test]
fn a_density_out_of_reach_is_reported() {
    let open = |source, patterns| TrafficSpec::new(source).open(patterns);
    let (common, rules) = (
        load(&Folder::new().save("list", "e")),
        load("synthetic:rules"),
    );
    assert_mentions(
        &open("synthetic:http", &common).unwrap().warnings()[0],
        "background alone",
    );
    assert_mentions(
        open("synthetic:http,density=0.5", &rules).unwrap_err(),
        "lower density",
    );
}

#[test]
fn bad_settings_are_named() {
    for (source, part) in [
        ("synthetic:htp", "did you mean `http`?"),
        ("synthetic:http,densty=1", "did you mean `density`?"),
        ("synthetic:http,density=NaN", "from 0 to 1"),
        ("synthetic:http", "no patterns to plant"),
        ("synthetic:random,size=0", "at least 1 byte"),
        ("synthetic:rules", "makes patterns"),
    ] {
        assert_mentions(
            TrafficSpec::new(source)
                .open(&PatternSet::default())
                .unwrap_err(),
            part,
        );
    }
    for (source, part) in [
        ("synthetic:rules,count=2000001", "from 1 to 2000000"),
        ("synthetic:rules,max_length=1", "raise max_length"),
        ("synthetic:random", "makes traffic"),
    ] {
        assert_mentions(PatternSpec::new(source).load().unwrap_err(), part);
    }
}
