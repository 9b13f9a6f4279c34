//! The paths of `sieve-gpu` that the shared tests are too small to reach.

use wattmatch_datasets::{Pattern, PatternSet, Segment};
use wattmatch_engines::bandwidth;
use wattmatch_engines::matching::{Answer, Matcher, Sink, reference};

use crate::expressions::set;
use crate::random::example;
use crate::support::{Input, Subject, device, every, pattern_set};

pub fn sieve() -> Option<Subject> {
    Subject::on_device().find(|subject| subject.engine.info().name == "sieve-gpu")
}

fn answer(matcher: &mut dyn Matcher, bytes: &[u8]) -> Answer {
    let mut sink = Sink::new();
    let segment = Segment {
        bytes,
        base: 0,
        packet_ends: None,
    };
    matcher.scan(segment, &mut sink).unwrap();
    sink.answer()
}

fn check(subject: &Subject, patterns: &PatternSet, text: &[u8]) {
    let expected = answer(reference(patterns).as_mut(), text);
    assert!(expected.matches > 200_000);
    let found = answer(subject.try_compile(patterns).unwrap().as_mut(), text);
    assert_eq!(found, expected, "{subject}");
}

#[test]
fn long_lists_are_exact_at_one_word_a_match_and_at_two() {
    let Some(subject) = sieve() else { return };
    let text = String::from_iter((0..40_000u32).map(|n| (n * 7919).to_string()));
    let numbers = (0..5000).map(|n| (n.to_string(), false));
    check(&subject, &pattern_set(numbers.clone()), text.as_bytes());
    // Its end is so far from its anchor that no room is left for 5,000 ids.
    let long = (format!("qzjx{}", "1".repeat(65_000)), false);
    let text = text + &long.0;
    check(
        &subject,
        &pattern_set(numbers.chain([long])),
        text.as_bytes(),
    );
}

#[test]
fn one_byte_patterns_are_exact_however_many_there_are() {
    let Some(subject) = sieve() else { return };
    let letters = (b'a'..=b'z').map(|byte| (byte, true));
    let all = Vec::from_iter(letters.chain((0..=255).rev().map(|byte| (byte, false))));
    // Every byte, and then stretches with two matches at each offset, and with the last of a run's.
    let mut text = Vec::from_iter((0..20_000u32).map(|n| (n * n / 7) as u8));
    text.extend([[b'e'; 9000], [0xFF; 9000]].concat());
    for count in [1, 27, 127, all.len()] {
        let singles = all[..count]
            .iter()
            .map(|&(byte, nocase)| Pattern::new([byte], nocase));
        let patterns =
            PatternSet::from_iter(singles.chain([Pattern::new(*b"ee", false)]).flatten());
        let inputs = [
            Input::stream(&patterns, &text, every(17_001, text.len())),
            Input::packets(&patterns, &text, every(333, text.len()), 100),
        ];
        for setting in ["", "chunk_mb=4099B workgroup=64", "workgroup=7"] {
            subject.with(setting).check("singles", &patterns, &inputs);
        }
    }
}

#[test]
fn shared_memory_is_read_in_place_from_any_offset() {
    let Some(mut subject) = sieve() else { return };
    subject.device.as_mut().unwrap().unified_memory = true;
    let (patterns, _) = example(5, 100);
    let mut text = Vec::from_iter(patterns.patterns().iter().flat_map(|p| p.bytes()).copied());
    text = text.repeat(3000 / text.len() + 1);
    let mut matcher = subject
        .with("chunk_mb=999B")
        .try_compile(&patterns)
        .unwrap();
    let mut memory = matcher.allocate(text.len()).unwrap().unwrap();
    for skip in [0, 1, 31, 33] {
        memory.copy_from_slice(&text);
        let expected = answer(reference(&patterns).as_mut(), &text[skip..]);
        assert_eq!(answer(matcher.as_mut(), &memory[skip..]), expected);
        let times = matcher.finish(&mut Sink::new()).unwrap();
        assert!(times.write.unwrap().is_zero() && expected.matches > 0);
        text.rotate_left(7);
    }
}

#[test]
fn it_says_how_much_it_reads_in_place_and_never_copies_unasked() {
    let Some(mut subject) = sieve() else { return };
    let device = subject.device.as_mut().unwrap();
    device.unified_memory = true;
    device.limits.allocation_bytes = 1 << 20;
    device.limits.global_bytes = 2 << 20;
    let patterns = pattern_set([("ab", false)]);
    let compile = |settings| subject.with(settings).try_compile(&patterns).unwrap();
    assert_eq!(
        compile("chunk_mb=0.1 map_memory=false").in_place_bytes(),
        None
    );
    let mut matcher = compile("chunk_mb=0.1");
    let most = matcher.in_place_bytes().unwrap();
    let first = matcher.allocate(most).unwrap().unwrap();
    assert!(first.len() > 1_000_000);
    let refusal = matcher.allocate(most).err().unwrap().to_string();
    assert!(refusal.contains("map_memory=false"), "{refusal}");
}

#[test]
fn packets_of_every_size_keep_their_matches_apart() {
    let Some(subject) = sieve() else { return };
    let patterns = pattern_set([("aa", false), ("aaaaa", true)]);
    let sizes = [1, 1023, 1024, 5000, 1, 2, 3, 1018, 2048, 7];
    let ends = sizes.iter().scan(0, |end, size| {
        *end += size;
        Some(*end)
    });
    let text = vec![b'a'; sizes.iter().sum()];
    let input = [Input::packets(&patterns, &text, ends.collect(), 100)];
    for setting in ["map_memory=false", "chunk_mb=3kB"] {
        subject.with(setting).check("packets", &patterns, &input);
    }
}

#[test]
fn bandwidth_is_measured_within_the_devices_limits() {
    let Some(mut device) = device().cloned() else {
        return;
    };
    device.limits.allocation_bytes = 1 << 20;
    for unified in [true, false] {
        device.unified_memory = unified;
        let found = bandwidth(&device).unwrap();
        for speed in [
            found.host_to_device_gb_s,
            found.device_to_host_gb_s,
            found.on_device_gb_s,
        ] {
            assert!(speed > 0.0 && speed.is_finite(), "{found:?}");
        }
    }
}

#[test]
fn triggers_whose_hits_do_not_fit_are_sought_in_smaller_windows() {
    let Some(subject) = sieve() else { return };
    let mut subject = subject.with("chunk_mb=60000B");
    // Room for 8,192 hits, where every eighth byte has one or two.
    subject.device.as_mut().unwrap().limits.allocation_bytes = 1 << 16;
    let patterns = set(&[(r"needle\d+x", ""), (r"eedle[1-3]", ""), (r"e7x.*le9", "s")]);
    let text = String::from_iter((0..25_000).map(|n| format!("needle{}x", n * n % 10)));
    let text = text.as_bytes();
    let inputs = [
        Input::whole(&patterns, text),
        Input::packets(&patterns, text, every(1461, text.len()), 1000),
        Input::packets(&patterns, text, every(90_001, text.len()), 1000),
    ];
    assert!(inputs[0].expected.len() > 25_000);
    for input in inputs {
        subject.check("many hits", &patterns, &[input]);
    }
}
