//! Seeded random patterns, texts, cuts and configurations, against the naive matcher.

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use wattmatch_datasets::PatternSet;

use crate::support::{Input, Subject, check_reference, pattern_set};

/// Letters, pairs that differ only in the bit of case, and the extremes.
const ALPHABET: &[u8] = b"aAbB\0 zZ@`[{\xFF\xDF";

/// Patterns that share pieces, and a text made of them, as a stream and as packets.
pub fn example(seed: u64, text_bytes: usize) -> (PatternSet, [Input; 2]) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let alphabet = &ALPHABET[..rng.random_range(2..=ALPHABET.len())];
    let mut words: Vec<Vec<u8>> = Vec::new();
    for _ in 0..*[1, 5, 40, 200].choose(&mut rng).unwrap() {
        let mut word = words.choose(&mut rng).cloned().unwrap_or_default();
        word.truncate(rng.random_range(0..=word.len()));
        let most = *[1, 2, 5, 30].choose(&mut rng).unwrap();
        word.extend((0..rng.random_range(1..=most)).map(|_| alphabet.choose(&mut rng).unwrap()));
        words.push(word);
    }
    let patterns = pattern_set(words.iter().map(|word| (word, rng.random())));
    let mut text = Vec::new();
    while text.len() < text_bytes {
        for &byte in words.choose(&mut rng).unwrap() {
            text.push(if rng.random_ratio(1, 20) {
                byte ^ 0x20
            } else {
                byte
            });
        }
    }
    let mut cuts = |count| {
        let mut ends: Vec<_> = (0..count)
            .map(|_| rng.random_range(1..text.len()))
            .collect();
        // Some pieces are a single byte.
        ends.extend([ends[0] + 1, text.len()]);
        ends.sort_unstable();
        ends.dedup();
        ends
    };
    let stream = Input::stream(&patterns, &text, cuts(4));
    let packets = Input::packets(&patterns, &text, cuts(30), 12);
    (patterns, [stream, packets])
}

fn check(subject: &Subject, seed: u64) {
    let (patterns, inputs) = example(seed, 1000);
    subject.check(&format!("seed {seed}"), &patterns, &inputs);
}

#[test]
fn the_reference_is_exact() {
    for seed in 0..200 {
        let (patterns, inputs) = example(seed, 1000);
        check_reference(&format!("seed {seed}"), &patterns, &inputs);
    }
}

#[test]
fn the_reference_is_exact_far_from_its_root() {
    // More states than get a full row, over so few bytes that the text goes deep and fails often.
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut word = |len| -> Vec<u8> { (0..len).map(|_| b'a' + rng.random_range(0..2)).collect() };
    let patterns = pattern_set((0..4000).map(|n| (word(12 + n % 9), false)));
    let input = Input::whole(&patterns, &word(4000));
    assert!(input.expected.len() > 500);
    check_reference("a deep trie", &patterns, &[input]);
}

#[test]
fn long_runs_of_one_byte_are_exact() {
    for seed in 0..6 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut word = || -> Vec<u8> {
            let len = rng.random_range(1..200);
            (0..len)
                .map(|_| u8::from(rng.random_ratio(1, 16)) * b'b')
                .collect()
        };
        let words: Vec<_> = (0..40).map(|_| word()).collect();
        let patterns = pattern_set(words.iter().map(|word| (word, word.len() % 2 == 0)));
        let input = [Input::whole(&patterns, &words.concat())];
        for subject in Subject::all() {
            subject.check(&format!("runs, seed {seed}"), &patterns, &input);
        }
    }
}

#[test]
fn every_value_of_every_parameter_is_exact() {
    let subjects = Subject::all();
    let variations = subjects.iter().flat_map(Subject::variations);
    for (number, subject) in (0..).zip(variations) {
        let rounds = if subject.device.is_some() { 3 } else { 25 };
        (0..rounds).for_each(|round| check(&subject, 100 * number + round));
    }
}

#[test]
fn every_code_path_is_exact_with_random_numbers() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for subject in Subject::all().iter().flat_map(Subject::code_paths) {
        // PoCL compiles a kernel again for each size of work-group, which takes seconds.
        let varied = ["granularity=", "chunk_mb=", "threads="];
        let mut settings = subject.settings();
        settings.retain(|values| varied.iter().any(|name| values[0].starts_with(name)));
        for _ in 0..3 {
            let chosen = settings
                .iter()
                .map(|s| s.choose(&mut rng).unwrap().as_str());
            let subject = subject.with(&chosen.collect::<Vec<_>>().join(" "));
            check(&subject, rng.random());
        }
    }
}
