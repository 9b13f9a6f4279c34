//! The sieve engines on expressions with literals, gaps and long repeats, where their automata sleep and wake.

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use wattmatch_datasets::{Expression, PatternSet};

use crate::expressions::set;
use crate::sieve_gpu::sieve;
use crate::support::{Input, Subject, every, metric};

const WORDS: [&str; 7] = [
    "qzxj",
    "zxjw",
    "Kvq",
    "jqzxjq",
    "wv",
    "xkcdqzxjwKvqxkcdqzxjwKvqxkcd",
    "é",
];
const BETWEEN: [&str; 8] = ["", "", " ", "\n", "&", "7", "  ", "-\n"];

fn sequence(rng: &mut ChaCha8Rng, depth: u32) -> String {
    let others = [
        ".*",
        ".+",
        "[^&]*",
        r"[^\n&]+",
        r"\s*",
        r"\w+",
        ".",
        "[ &]",
        r"\b",
        r"\B",
        r"\d?",
        ".{2,5}",
        r"[^\n]{70}",
        ".{0,66}",
        r"(\s|7|é)",
    ];
    let part = |rng: &mut ChaCha8Rng| match rng.random_range(0..10) {
        0..5 => WORDS.choose(rng).unwrap().to_string(),
        5..7 if depth > 0 => {
            let repeat = *["", "", "", "?", "*", "+", "{2}", "{0,2}"]
                .choose(rng)
                .unwrap();
            format!(
                "({}|{}){repeat}",
                sequence(rng, depth - 1),
                sequence(rng, depth - 1)
            )
        }
        _ => others.choose(rng).unwrap().to_string(),
    };
    (0..rng.random_range(1..5)).map(|_| part(rng)).collect()
}

fn example(seed: u64, text_bytes: usize) -> (PatternSet, Vec<u8>) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let expressions = (0..).filter_map(|id| {
        let start = ["", "", "", "^", "(^|&)"].choose(rng).unwrap();
        let end = ["", "", "", "", "$", r"\z", "(&|$)"].choose(rng).unwrap();
        let body = format!(
            "{start}{}{}{end}",
            sequence(rng, 2),
            WORDS.choose(rng).unwrap()
        );
        let body = if rng.random() {
            body
        } else {
            format!(
                "{start}{}{}{end}",
                WORDS.choose(rng).unwrap(),
                sequence(rng, 2)
            )
        };
        let flags = ["", "i", "s", "m", "smi"].choose(rng).unwrap();
        Expression::new(id, body.as_bytes(), flags.as_bytes()).ok()
    });
    let patterns = PatternSet::of_expressions(expressions.take(8).collect());
    let mut text = Vec::new();
    while text.len() < text_bytes {
        let word = WORDS.choose(rng).unwrap().to_string();
        text.extend(
            if rng.random_ratio(1, 9) {
                word.to_uppercase()
            } else {
                word
            }
            .bytes(),
        );
        text.extend(BETWEEN.choose(rng).unwrap().bytes());
        // Long enough for the automata to fall asleep.
        if rng.random_ratio(1, 12) {
            text.extend(vec![*b"_ ".choose(rng).unwrap(); rng.random_range(20..150)]);
        }
    }
    (patterns, text)
}

fn describe(seed: u64, patterns: &PatternSet) -> String {
    let all = patterns.expressions().iter();
    let listed = Vec::from_iter(all.map(|e| format!("{} {e}", e.id())));
    format!("seed {seed}: {listed:#?}")
}

fn check_all_ways(
    subject: &Subject,
    what: &str,
    patterns: &PatternSet,
    text: &[u8],
    piece: usize,
) -> usize {
    let inputs = [
        Input::stream(patterns, text, every(piece, text.len())),
        Input::packets(patterns, text, every(piece, text.len()), 50),
        Input::stream(patterns, text, every(text.len() / 2 + 1, text.len())),
        Input::packets(patterns, text, every(text.len() / 3 + 1, text.len()), 3),
        Input::loaded(patterns, text),
    ];
    subject.check(what, patterns, &inputs);
    inputs.iter().map(|input| input.expected.len()).sum()
}

#[test]
fn random_expressions_with_triggers_are_exact() {
    let subject = Subject::named("sieve-cpu");
    let mut matches = 0;
    for seed in 0..60 {
        let (patterns, text) = example(seed, 1500);
        let piece = [1, 7, 60, 200][seed as usize % 4];
        matches += check_all_ways(
            &subject,
            &describe(seed, &patterns),
            &patterns,
            &text,
            piece,
        );
    }
    assert!(matches > 10_000, "{matches}");
}

#[test]
fn pieces_of_a_stream_are_exact_on_random_expressions() {
    let Some(subject) = sieve() else { return };
    let mut matches = 0;
    for seed in 0..60 {
        let (patterns, text) = example(seed, 6000);
        let inputs = [
            Input::stream(&patterns, &text, every(2500, text.len())),
            Input::loaded(&patterns, &text),
        ];
        let chunk = ["150B", "700B", "4kB"][seed as usize % 3];
        let subject = subject.with(&format!("chunk_mb={chunk}"));
        subject.check(&describe(seed, &patterns), &patterns, &inputs);
        matches += inputs[0].expected.len();
    }
    assert!(matches > 10_000, "{matches}");
}

#[test]
fn a_path_through_many_pieces_gives_each_match_once() {
    let Some(subject) = sieve() else { return };
    let patterns = set(&[
        ("qzxj.*Kvqw", "s"),
        ("qzxj[^#]*Kvqw", ""),
        ("(qzxj(..)*|wv)Kvqw", "s"),
        // Before the last newline, one way to match needs the stream to stop, and one does not.
        ("(qzxj[^#]*Kvqw|wvKvqw$)", ""),
        ("qzxj.*Kvqw$", "s"),
    ]);
    let filler = |times| "Kvqw and wvKvqw\n".repeat(times);
    let text = [filler(900), filler(9000), filler(700), filler(5000)];
    let text = format!("{}qzxj{}#{}qzxj-{}", text[0], text[1], text[2], text[3]);
    let inputs = [
        Input::whole(&patterns, text.as_bytes()),
        Input::loaded(&patterns, text.as_bytes()),
    ];
    assert!(inputs[0].expected.len() > 100_000);
    for chunk in ["20kB", "100kB"] {
        let subject = subject.with(&format!("chunk_mb={chunk}"));
        subject.check("long paths", &patterns, &inputs);
    }
}

#[test]
fn blocks_lanes_and_threads_are_exact_on_every_path() {
    let mut paths = Subject::named("sieve-cpu").code_paths();
    paths.retain(|path| path.config.text("gather").unwrap() == "auto");
    for (seed, path) in (1000..).zip(paths) {
        let (patterns, text) = example(seed, 140_000);
        // These have no trigger; the first is one class, and the third outlasts a lane.
        let plain = set(&[
            ("[ &]", ""),
            ("[a-z]{9}", ""),
            (r"^[^#]*\d\W$", "m"),
            (r"\w\W\W\z", ""),
        ]);
        let others = plain
            .expressions()
            .iter()
            .map(|e| Expression::new(900 + e.id(), e.text(), b"").unwrap());
        let patterns = PatternSet::of_expressions(
            patterns
                .expressions()
                .iter()
                .cloned()
                .chain(others)
                .collect(),
        );
        let path = path.with(&format!("threads={}", 1 + seed % 2));
        assert!(
            check_all_ways(
                &path,
                &format!("seed {seed}"),
                &patterns,
                &text,
                1024 + seed as usize % 2
            ) > 10_000
        );
    }
}

/// The automata's steps for each byte of `text`, in one loaded pass.
fn steps(expressions: &[(&str, &str)], text: &[u8]) -> f64 {
    let patterns = set(expressions);
    let mut matcher = Subject::named("sieve-cpu").try_compile(&patterns).unwrap();
    let input = Input::loaded(&patterns, text);
    assert_eq!(input.feed(matcher.as_mut()).unwrap(), input.expected);
    assert_eq!(metric(matcher.as_mut(), text, "plain_dfas"), 0.0);
    metric(matcher.as_mut(), text, "steps_per_byte")
}

#[test]
fn an_automaton_sleeps_through_a_gap_and_never_sees_a_byte_twice() {
    let quiet = [b"<object".as_slice(), &[b' '; 50_000], b"classid"].concat();
    assert!(
        steps(
            &[("<object.*classid", "s"), ("<(embed|object.*class)id", "s")],
            &quiet
        ) < 0.01
    );
    // The last literal is far rarer than the first, but no newline limits the way back from it.
    let line = [b"Jjp".as_slice(), &[b' '; 50_000], b"Qd1YFZl1Ajv"].concat();
    assert!(steps(&[("Jjp.*Qd1YFZl1Ajv", "")], &line) < 0.01);
    // Every hit could reach back to the start.
    let hostile = b"xqzj-wvk".repeat(5000);
    for expression in [r"=[a-z\-]*xqzj-wvk!", "(xqzj-wvk)+xqzj-wvkx", "=.*xqzj-wvk"] {
        assert!(steps(&[(expression, "s")], &hostile) <= 1.0, "{expression}");
    }
}
