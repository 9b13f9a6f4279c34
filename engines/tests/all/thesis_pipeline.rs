//! The slots of `dfc-gpu` with `pipeline=thesis`: what fits in them, and what happens to the rest.

use wattmatch_datasets::{PatternSet, Segment};

use crate::support::{Input, Subject, every, pattern_set};

fn slots() -> Option<Subject> {
    let mut all = Subject::on_device();
    let subject = all.find(|subject| subject.engine.info().name == "dfc-gpu")?;
    Some(subject.with("pipeline=thesis"))
}

/// The share of `text` that the host matches again, in a pass whose answer is right.
fn overflow_share(subject: &Subject, patterns: &PatternSet, text: &[u8]) -> f64 {
    let mut matcher = subject.try_compile(patterns).unwrap();
    let input = Input::whole(patterns, text);
    assert!(
        input.feed(matcher.as_mut()).unwrap() == input.expected,
        "{subject}"
    );
    let metrics = matcher.metrics(Segment {
        bytes: text,
        base: 0,
        packet_ends: None,
    });
    let found = metrics
        .iter()
        .find(|(metric, _)| metric.name == "overflow_share");
    found.unwrap().1
}

#[test]
fn two_matches_at_each_position_fit_and_three_are_matched_again() {
    let Some(subject) = slots() else { return };
    let patterns = pattern_set([
        ("a", false),
        ("a", true),
        ("b", false),
        ("b", true),
        ("bb", false),
    ]);
    for granularity in [1, 8, 40] {
        let subject = subject.with(&format!("granularity={granularity}"));
        for unit in ["a", "a-", "aa-", "a--a"] {
            let text = unit.repeat(120);
            assert_eq!(overflow_share(&subject, &patterns, text.as_bytes()), 0.0);
        }
        let text = "b".repeat(201) + &"-".repeat(199);
        assert_eq!(overflow_share(&subject, &patterns, text.as_bytes()), 0.5);
    }
}

#[test]
fn slots_that_overflow_keep_to_packets_and_segments() {
    let Some(subject) = slots() else { return };
    let patterns = pattern_set((1..=9).map(|len| (vec![b'a'; len], false)));
    let text = [b'a'; 500];
    let inputs = [
        Input::stream(&patterns, &text, every(47, text.len())),
        Input::packets(&patterns, &text, every(11, text.len()), 7),
    ];
    for granularity in [1, 13, 40] {
        let subject = subject.with(&format!("granularity={granularity} chunk_mb=61B"));
        subject.check("overflow", &patterns, &inputs);
    }
}

#[test]
fn ids_and_distances_on_both_sides_of_16_bits_are_exact() {
    let Some(subject) = slots() else { return };
    let name = |id: usize| format!("<{id}>");
    for (count, granularity) in [
        (32_747, 40),
        (32_748, 40),
        (70_000, 1),
        (2, 32_767),
        (2, 70_000),
    ] {
        let patterns = pattern_set((0..count).map(|id| (name(id), false)));
        let gap = "-".repeat(granularity - 1);
        let text = format!("{gap}{0}-{0}{1}", name(count - 1), name(0));
        let subject = subject.with(&format!("granularity={granularity}"));
        assert_eq!(overflow_share(&subject, &patterns, text.as_bytes()), 0.0);
    }
}
