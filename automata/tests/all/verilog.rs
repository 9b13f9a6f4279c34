//! Circuits under Icarus Verilog.

use std::process::Command;

use wattmatch_automata::verilog;
use wattmatch_testing::has_program;

use crate::random::example;
use crate::support::reports;

#[test]
fn circuits_report_what_the_simulator_does() {
    if !has_program("iverilog") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        let output = Command::new(words[0])
            .args(&words[1..])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
        String::from_utf8(output.stdout).unwrap()
    };
    for seed in 0..60 {
        let (automaton, text) = example(seed, 400);
        let files = [
            ("a.v", verilog::module(&automaton).into()),
            ("b.v", verilog::test_bench(&automaton).into()),
            ("text", text.clone()),
        ];
        files.iter().for_each(|(name, bytes): &(_, Vec<u8>)| {
            std::fs::write(folder.path().join(name), bytes).unwrap()
        });
        run("iverilog -g2001 -Wall -o simulation a.v b.v");
        let expected = reports(&automaton, &text)
            .into_iter()
            .map(|(offset, id)| format!("{id}\t{}\n", offset + 1));
        assert_eq!(
            run("vvp -n simulation +input=text"),
            String::from_iter(expected),
            "seed {seed}"
        );
    }
}
