//! Sizes at which a buffer fills or a counter wraps.

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use wattmatch_datasets::{Pattern, Segment};
use wattmatch_engines::EngineError;

use crate::random::example;
use crate::support::{Input, Subject, check, check_reference, every, pattern_set};

fn subjects() -> Vec<Subject> {
    let tuned = "map_memory=true overlap=true granularity=40 chunk_mb=9kB threads=3";
    let pair = |subject: Subject| [subject.with(tuned), subject];
    let all = Subject::all().into_iter();
    all.flat_map(Subject::pipelines).flat_map(pair).collect()
}

#[test]
fn offsets_past_4_gb_are_right() {
    let (patterns, inputs) = example(7, 2000);
    let inputs = inputs.map(|input| input.starting_at((1 << 32) - 1000));
    assert!(inputs[0].expected.iter().any(|found| found.end > 1 << 32));
    check_reference("4 GB", &patterns, &inputs);
    for subject in subjects() {
        subject.check("4 GB", &patterns, &inputs);
    }
}

#[test]
fn a_dozen_matches_for_each_byte_all_arrive() {
    let patterns = pattern_set((1..=12).map(|len| (vec![b'a'; len], len % 2 == 0)));
    // The matches start late, so that the list overflows after it was first used.
    let text = [[b'b'; 25_000], [b'a'; 25_000]].concat();
    let inputs = [(); 2].map(|()| Input::whole(&patterns, &text));
    check_reference("dense", &patterns, &inputs);
    for mut subject in subjects() {
        subject.check("a list that grows", &patterns, &inputs);
        if let Some(device) = &mut subject.device {
            device.limits.allocation_bytes = 125_000;
            let subject = subject.with("chunk_mb=15kB");
            subject.check("a list that cannot grow", &patterns, &inputs);
        }
    }
}

#[test]
fn the_longest_patterns_match_across_many_segments() {
    let mut long = vec![0; Pattern::MAX_BYTES];
    ChaCha8Rng::seed_from_u64(3).fill(&mut long[..]);
    let mut near_miss = long.clone();
    near_miss[Pattern::MAX_BYTES - 1] ^= 1;
    let patterns = pattern_set([(&long[..], false), (&long, true), (&long[..5], false)]);
    let text = [&b"x"[..], &long, &near_miss, &long.to_ascii_uppercase()].concat();
    let inputs = [
        Input::whole(&patterns, &text),
        Input::stream(&patterns, &text, every(20_000, text.len())),
    ];
    assert_eq!(inputs[0].expected.iter().filter(|m| m.id < 2).count(), 3);
    check_reference("65,535 bytes", &patterns, &inputs);
    for subject in subjects() {
        match subject.try_compile(&patterns) {
            // A library may have a lower limit of its own.
            Err(EngineError::Unsupported(_)) if subject.engine.info().name == "hyperscan" => {}
            compiled => check(&subject.to_string(), compiled.unwrap(), &inputs),
        }
    }
}

#[test]
fn empty_segments_change_nothing() {
    let patterns = pattern_set([("abcd", false)]);
    let input = [Input::stream(
        &patterns,
        b"abcdabcd",
        vec![0, 2, 2, 7, 8, 8],
    )];
    for subject in subjects() {
        subject.check("empty segments", &patterns, &input);
    }
}

#[test]
fn metrics_are_those_declared_and_tables_fit_the_estimate() {
    let patterns = pattern_set((0..5000).map(|n| (format!("/{}.php?{n}", n * 7919), n % 2 == 0)));
    let bytes = b"GET /7919.php?1";
    let segment = Segment {
        bytes,
        base: 0,
        packet_ends: None,
    };
    for subject in Subject::all() {
        let metrics = subject.try_compile(&patterns).unwrap().metrics(segment);
        let names: Vec<_> = metrics.iter().map(|(name, _)| name.clone()).collect();
        let mut declared = subject.engine.info().metrics;
        // These come from the times of a pass.
        declared.retain(|metric| !metric.name.ends_with("_s") && !metric.name.ends_with("_ms"));
        // These need a pass, or regular expressions.
        let others = ["overflow_share", "triggers", "steps_per_byte", "plain_dfas"];
        declared.retain(|metric| !others.contains(&&*metric.name));
        assert_eq!(names, declared, "{subject}");
        let needed = subject.engine.memory_needed(&subject.config, &patterns) as f64;
        for (metric, value) in metrics {
            let name = &*metric.name;
            match name {
                "table_bytes" => assert!(50_000.0 < value && value < needed, "{subject}: {value}"),
                "filter1_hit_rate" => assert_eq!(value, 0.0),
                "filter2_hit_rate" | "filter3_hit_rate" => assert_eq!(value, 1.0 / 15.0),
                "bloom_hit_rate" => assert_eq!(value, 1.0 / 15.0),
                // Only the one pattern in the text, and few false alarms.
                "patterns_fed_forward" => assert!((1.0..5.0).contains(&value), "{value}"),
                // `/0.php?0` has just the window's eight bytes.
                "short_patterns" => assert_eq!(value, 0.0),
                _ => {}
            }
        }
    }
}
