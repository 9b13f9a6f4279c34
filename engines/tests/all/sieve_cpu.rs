//! The plans that `sieve-cpu` makes for literals, each on every path.

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use crate::support::{Input, Subject, every, metric, pattern_set};

fn paths() -> Vec<Subject> {
    let mut all = Subject::named("sieve-cpu").code_paths();
    all.retain(|path| path.config.text("gather").unwrap() != "auto");
    all
}

#[test]
fn long_patterns_are_found_at_every_offset_by_a_stride_that_suits_them() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for (shortest, stride, key_bytes) in [
        (6, 1, 4),
        (7, 4, 4),
        (8, 4, 5),
        (9, 4, 6),
        (10, 4, 7),
        (12, 4, 8),
        (13, 8, 6),
        (15, 8, 8),
    ] {
        let mut word =
            |len| Vec::from_iter((0..len).map(|_| *b"abAB@`\0 xyz\xFF".choose(rng).unwrap()));
        // Too many are of the shortest length to be given a tier of their own.
        let mut words = Vec::from_iter((0..900).map(|n| word(shortest + n % 2 * (n % 40))));
        words.extend([b"qq".to_vec(), b"q".to_vec()]);
        let patterns = pattern_set(words.iter().map(|word| (word, word[0] % 2 == 0)));
        let mut text = Vec::new();
        for (place, word) in words.iter().cycle().take(1000).enumerate() {
            text.extend(
                word.iter()
                    .map(|&byte| byte ^ if rng.random_ratio(1, 30) { 0x20 } else { 0 }),
            );
            text.extend(&b"......."[..place % 7]);
        }
        // The last match ends with the text.
        text.extend(&words[0]);
        let inputs = [
            Input::whole(&patterns, &text),
            Input::stream(&patterns, &text, every(4099, text.len())),
            Input::packets(&patterns, &text, every(61, text.len()), 99),
        ];
        assert!(text.len() > 8192 && inputs[2].expected.len() > 100);
        for path in paths() {
            path.check(&format!("from {shortest} bytes"), &patterns, &inputs);
            let mut matcher = path.try_compile(&patterns).unwrap();
            let plan =
                ["filter_stride", "key_bytes"].map(|name| metric(matcher.as_mut(), &text, name));
            assert_eq!(plan, [stride, key_bytes].map(f64::from), "{path}");
        }
    }
}

#[test]
fn a_few_short_patterns_do_not_cost_the_others_their_stride() {
    let long = (0..500).map(|n| format!("www.site-{n}.example.org"));
    let patterns = pattern_set(
        long.chain(["x-qz".into(), "%00%zz".into()])
            .map(|name| (name, true)),
    );
    let text = "www.site-77.example.org%00%ZZ x-qz,".repeat(300);
    let inputs = [Input::whole(&patterns, text.as_bytes())];
    assert_eq!(inputs[0].expected.len(), 900);
    for path in paths() {
        path.check("mixed lengths", &patterns, &inputs);
        let mut matcher = path.try_compile(&patterns).unwrap();
        // With no vectors, a second pass for the short ones would cost more than the stride saves.
        let stride = if path.config.text("simd").unwrap() == "portable" {
            1.0
        } else {
            8.0
        };
        assert_eq!(
            metric(matcher.as_mut(), b"x", "filter_stride"),
            stride,
            "{path}"
        );
    }
}

#[test]
fn the_fallback_takes_over_from_a_stride_with_no_match_lost_or_doubled() {
    for shortest in [10, 15] {
        let runs = (shortest..shortest + 300).map(|len| (vec![b'a'; len], false));
        // With few distinct keys, a filter in registers would be chosen.
        let others = (0..450).map(|n| (format!("{n:y<shortest$}").into_bytes(), false));
        let patterns = pattern_set(
            runs.chain(others)
                .chain([(b"zzzzzzzzzzzzzzzzz".to_vec(), false)]),
        );
        // Matches of the last pattern lie across both ends of what the fallback takes.
        let text = [vec![b'z'; 4200], vec![b'a'; 1500], vec![b'z'; 15_500]].concat();
        let inputs = [Input::whole(&patterns, &text)];
        for path in paths() {
            path.check("a run of one byte", &patterns, &inputs);
            let mut matcher = path.try_compile(&patterns).unwrap();
            assert!(metric(matcher.as_mut(), &text, "filter_stride") > 1.0);
            assert!(
                metric(matcher.as_mut(), &text, "fallback_rate") > 0.0,
                "{path}"
            );
        }
    }
}
