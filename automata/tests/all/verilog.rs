//! Circuits under Icarus Verilog.

use std::path::Path;
use std::process::Command;

use wattmatch_automata::verilog::{self, queue};
use wattmatch_automata::{Automaton, rapid};
use wattmatch_testing::has_program;

use crate::random::example;
use crate::support::reports;

/// Runs a command in `folder`, and returns what it printed.
fn run(folder: &Path, line: &str) -> String {
    let words: Vec<_> = line.split(' ').collect();
    let output = Command::new(words[0])
        .args(&words[1..])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Builds `simulation` in `folder`, and returns what it should print for `text`.
fn build(
    folder: &Path,
    [module, bench]: [String; 2],
    flags: &str,
    automaton: &Automaton,
    text: &[u8],
) -> String {
    for (name, bytes) in [
        ("a.v", module.as_bytes()),
        ("b.v", bench.as_bytes()),
        ("text", text),
    ] {
        std::fs::write(folder.join(name), bytes).unwrap();
    }
    run(
        folder,
        &format!("iverilog -g2001 -Wall{flags} -o simulation a.v b.v"),
    );
    let lines = reports(automaton, text).into_iter();
    lines
        .map(|(offset, id)| format!("{id}\t{}\n", offset + 1))
        .collect()
}

#[test]
fn circuits_report_what_the_simulator_does() {
    if !has_program("iverilog") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..60 {
        let (automaton, text) = example(seed, 400);
        let files = [verilog::module(&automaton), verilog::test_bench(&automaton)];
        let expected = build(folder.path(), files, "", &automaton, &text);
        assert_eq!(
            run(folder.path(), "vvp -n simulation +input=text"),
            expected,
            "seed {seed}"
        );
    }
}

/// Checks the reports, and returns the count of clocks and of those on which the queue was full.
fn simulate_queue(folder: &Path, options: &str, expected: &str) -> [usize; 2] {
    let printed = run(
        folder,
        &format!("vvp -n simulation +input=text +clocks{options}"),
    );
    let (reports, counts) = printed.split_once('#').unwrap();
    assert_eq!(reports, expected, "{options}");
    let mut counts = counts.split(' ').filter_map(|word| word.parse().ok());
    [(); 2].map(|()| counts.next().unwrap())
}

#[test]
fn the_queue_hands_out_the_same_reports_full_or_not() {
    if !has_program("iverilog") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (mut were_full, mut never_full) = (0, 0);
    for seed in 0..40 {
        let (automaton, text) = example(seed, 400);
        let files = [queue::module(&automaton), queue::test_bench(&automaton)];
        let depth = format!(" -Pqueue_bench.DEPTH_BITS={}", [3, 4, 9][seed as usize % 3]);
        let expected = build(folder.path(), files, &depth, &automaton, &text);
        for options in ["", " +accept=9", " +offer=3 +accept=2"] {
            let [_, full] = simulate_queue(folder.path(), options, &expected);
            were_full += usize::from(full > 0);
            never_full += usize::from(full == 0 && !expected.is_empty());
        }
    }
    assert!(
        were_full > 20 && never_full > 20,
        "{were_full} and {never_full}"
    );
}

#[test]
fn the_queue_takes_a_byte_a_clock_or_its_stated_clocks_for_a_report() {
    if !has_program("iverilog") {
        return;
    }
    let program =
        "network (String letters) { some (char c : letters) whenever (c == input()) report; }";
    let arguments = serde_json::json!({ "letters": "abcdefghijklmnopqrst" });
    let automaton = rapid::compile(program, arguments.as_object().unwrap())
        .unwrap()
        .automaton;
    let folder = tempfile::tempdir().unwrap();
    let clocks_for = |text: &[u8]| {
        let files = [queue::module(&automaton), queue::test_bench(&automaton)];
        // A program starts after a byte 0xFF.
        let expected = build(
            folder.path(),
            files,
            "",
            &automaton,
            &[b"\xFF", text].concat(),
        );
        assert_eq!(expected.lines().count(), 2000);
        simulate_queue(folder.path(), "", &expected)[0]
    };
    let each = queue::clocks_per_report(&automaton);
    assert!(clocks_for(&b"atjh".repeat(500)).abs_diff(2000 * each) < 20);
    assert!(clocks_for(&b"a.......t.......".repeat(1000)).abs_diff(16_000) < 20);
}
