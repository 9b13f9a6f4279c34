//! Regular expressions: every engine that takes them, and the reference against one another.

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use wattmatch_datasets::{Expression, Language, PatternSet, PatternSpec, Segment};
use wattmatch_engines::matching::{Matcher, Sink, check_language, reference};
use wattmatch_testing::data;

use crate::real_data::{answer, traffic};
use crate::support::{Input, Subject, check, check_reference, every};

pub fn set(expressions: &[(&str, &str)]) -> PatternSet {
    let read = |(id, (body, flags)): (u32, &(&str, &str))| {
        Expression::new(id, body.as_bytes(), flags.as_bytes())
            .unwrap_or_else(|e| panic!("{body}: {e}"))
    };
    PatternSet::of_expressions((0..).zip(expressions).map(read).collect())
}

/// The engines, with pieces and batches that put seams everywhere.
fn subjects() -> Vec<Subject> {
    let settings = [
        "",
        "bucket_bytes=3 chunk_mb=17B max_states=20",
        "chunk_mb=48B",
        "layout=buckets bucket_bytes=5 overlap=false",
    ];
    let each = |subject: Subject| settings.map(|setting| subject.with(setting));
    let mut all: Vec<_> = Subject::of(Language::Expressions)
        .into_iter()
        .flat_map(each)
        .collect();
    all.dedup_by(|a, b| a.to_string() == b.to_string());
    let threaded = Subject::of(Language::Expressions)
        .into_iter()
        .filter(|s| s.device.is_none());
    all.extend(threaded.map(|cpu| cpu.with("threads=3 max_states=2")));
    all
}

#[test]
fn each_construct_ends_where_pcre_says() {
    let cases: &[(&str, &str, &[u8], &[u64])] = &[
        ("ab+", "", b"abbbab", &[2, 3, 4, 6]),
        ("a.*?c", "", b"acc\nac", &[2, 3, 6]),
        ("a.c", "s", b"a\nc", &[3]),
        ("^a", "", b"aa\na", &[1]),
        ("^a", "m", b"aa\na", &[1, 4]),
        ("a$", "", b"a\naa\n", &[4]),
        ("a$", "", b"a\n\n", &[]),
        ("a$", "E", b"a\n", &[]),
        ("a$", "m", b"a\naa", &[1, 4]),
        (r"a(\n|$)", "", b"a\n", &[1, 2]),
        (r"a\z", "", b"a\na", &[3]),
        (r"\bab\b", "", b"ab abc ab", &[2, 9]),
        (r"a\B", "", b"aa a", &[1]),
        ("b|c", "A", b"bc", &[1]),
        ("a(?-i)b", "iU", b"AbAB", &[2]),
        ("(?i:a)b", "", b"AbAB", &[2]),
        ("[^a]", "i", b"aAb", &[3]),
        (r"[]a[&&\-]", "", b"]a[&-b", &[1, 2, 3, 4, 5]),
        (r"[\w-]x", "", b"-x", &[2]),
        ("[[:digit:]x-]", "", b"1x-:", &[1, 2, 3]),
        ("a{2}|b{,1}|{x", "", b"aaa b{,1} {x", &[2, 3, 9, 12]),
        (r"\xA\x414\0\e\cA\101", "", b"\nA4\0\x1b\x01A", &[7]),
        (r"\xFF\h\v\<", "", b"\xFF\xA0\x85<", &[4]),
        (r"\Qa.|\E+b", "", b"a.||b", &[5]),
        (r"a b\  #c", "x", b"ab ", &[3]),
        ("(?P<name>a)(?#no)b", "", b"ab", &[2]),
    ];
    let subjects = subjects();
    for &(body, flags, text, ends) in cases {
        let (patterns, what) = (set(&[(body, flags)]), format!("/{body}/{flags}"));
        let inputs = [
            Input::whole(&patterns, text),
            Input::stream(&patterns, text, every(1, text.len())),
        ];
        assert_eq!(
            Vec::from_iter(inputs[0].expected.iter().map(|m| m.end)),
            ends,
            "{what}"
        );
        check_reference(&what, &patterns, &inputs);
        subjects
            .iter()
            .for_each(|subject| subject.check(&what, &patterns, &inputs));
    }
}

fn random_expression(rng: &mut ChaCha8Rng, depth: u32) -> String {
    let mut text = String::new();
    for _ in 0..rng.random_range(1..4) {
        match depth > 0 && rng.random_ratio(1, 4) {
            true => {
                text += &format!(
                    "({}|{})",
                    random_expression(rng, depth - 1),
                    random_expression(rng, depth - 1)
                )
            }
            false => {
                text += ["a", "b", "A", " ", r"\n", ".", "[ab]", "[^a]", r"\s"]
                    .choose(rng)
                    .unwrap()
            }
        }
        text += ["", "", "", "*", "+", "?", "{2}", "{1,3}"]
            .choose(rng)
            .unwrap();
    }
    text
}

/// A few expressions, and a text as a stream past 4 GB and as packets.
fn example(seed: u64, count: usize, text_bytes: usize) -> (PatternSet, [Input; 2]) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let expressions = (0..).step_by(3).filter_map(|id| {
        let start = ["", "", "", "^", r"\b"].choose(rng).unwrap();
        let end = ["", "", "", "$", r"\b"].choose(rng).unwrap();
        let body = format!("{start}{}b{end}", random_expression(rng, 1));
        Expression::new(
            id,
            body.as_bytes(),
            ["", "i", "s", "m", "smi"].choose(rng).unwrap().as_bytes(),
        )
        .ok()
        .filter(|expression| expression.dfa().is_ok())
    });
    let mut expressions: Vec<_> = expressions.take(count).collect();
    // One that never forgets, so that guessed states are wrong.
    expressions.push(Expression::new(1, b"Z.*ab", b"s").unwrap());
    let patterns = PatternSet::of_expressions(expressions);
    let mut text: Vec<u8> = (0..text_bytes)
        .map(|_| *b"aabbA \n".choose(rng).unwrap())
        .collect();
    text[text_bytes / 4] = b'Z';
    let stream = Input::stream(
        &patterns,
        &text,
        every(rng.random_range(1..text_bytes), text_bytes),
    );
    let packets = Input::packets(
        &patterns,
        &text,
        every(rng.random_range(1..40), text_bytes),
        9,
    );
    (patterns, [stream.starting_at((1 << 32) - 100), packets])
}

#[test]
fn random_expressions_agree_everywhere() {
    let subjects = subjects();
    for seed in 0..25 {
        let (patterns, inputs) = example(seed, 6, 600);
        check_reference(&format!("seed {seed}"), &patterns, &inputs);
        for subject in &subjects {
            let matcher = subject.try_compile(&patterns).unwrap();
            check(&format!("{subject}: seed {seed}"), matcher, &inputs);
        }
    }
}

/// A matcher that is told that one segment is all there is may still cut it up, as may one that is given a long packet.
#[test]
fn a_whole_stream_and_long_packets_end_where_they_end() {
    for seed in 0..6 {
        let (patterns, _) = example(seed, 8, 40);
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let text = Vec::from_iter((0..409).map(|_| *b"aabbA \n".choose(rng).unwrap()));
        for subject in subjects() {
            // Three chunks of 17 bytes leave one byte of the stream over, and two of the first packet.
            let packets = Input::packets(&patterns, &text, vec![104, 110, 409], 3);
            let what = format!("seed {seed}");
            subject.check(&what, &patterns, &[packets]);
            subject.check(&what, &patterns, &[Input::loaded(&patterns, &text)]);
        }
    }
}

/// Sets that fit in every kind of memory, so that no variant is passed over.
pub fn run_every_kernel() {
    let (patterns, inputs) = example(1, 2, 120);
    for engine in Subject::of(Language::Expressions)
        .iter()
        .filter(|s| s.device.is_some())
    {
        for subject in engine
            .with("workgroup=4 bucket_bytes=23 chunk_mb=71B max_states=8")
            .code_paths()
        {
            check(
                &subject.to_string(),
                subject.try_compile(&patterns).unwrap(),
                &inputs,
            );
        }
    }
}

#[test]
fn every_kernel_is_exact() {
    run_every_kernel();
}

#[test]
fn engines_of_literals_refuse_expressions() {
    let patterns = set(&[("a", "")]);
    for Subject { engine, .. } in Subject::all() {
        let able = ["hyperscan", "sieve-cpu", "sieve-gpu", "dfa-cpu", "dfa-gpu"];
        let able = able.contains(&&*engine.info().name);
        assert_eq!(check_language(engine.as_ref(), &patterns).is_ok(), able);
    }
}

#[test]
fn the_published_sets_give_what_hyperscan_gives() {
    let Some(data) = data() else { return };
    let load = |name| {
        PatternSpec::new(data.join("automata").join(name).display().to_string())
            .load()
            .unwrap()
    };
    let subjects = Subject::of(Language::Expressions);

    let (patterns, input) = (
        load("poweren.regex").set,
        std::fs::read(data.join("automata/poweren.input")).unwrap(),
    );
    let in_one_piece = |mut matcher: Box<dyn Matcher>, bytes: &[u8]| {
        let (segment, mut sink) = (
            Segment {
                bytes,
                base: 0,
                packet_ends: None,
            },
            Sink::new(),
        );
        matcher.load(segment, true).unwrap();
        matcher.scan(segment, &mut sink).unwrap();
        matcher.finish(&mut sink).unwrap();
        sink.answer()
    };
    let expected = answer(reference(&patterns), &input);
    assert_eq!((expected.matches, expected.end_sum), (3132, 1_606_221_619));
    for subject in &subjects {
        assert_eq!(
            in_one_piece(subject.try_compile(&patterns).unwrap(), &input),
            expected,
            "{subject}"
        );
    }

    // Every eighth expression on a tenth of the traffic; all of both take minutes.
    let source = data.join("automata/snort.regex").display().to_string();
    let patterns = PatternSpec {
        max_count: Some(250),
        common_subset: true,
        ..PatternSpec::new(source)
    }
    .load()
    .unwrap()
    .set;
    let traffic = &traffic(&data)[..2_000_000];
    let expected = answer(reference(&patterns), traffic);
    assert!(expected.matches > 1000);
    for subject in &subjects {
        assert_eq!(
            in_one_piece(subject.try_compile(&patterns).unwrap(), traffic),
            expected,
            "{subject}"
        );
    }
}
