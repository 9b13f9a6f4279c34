//! `wattmatch compare`

use crate::report::invented;
use crate::support::{Lab, number};

const STEADY: &[f64] = &[99.0, 100.0, 101.0];

fn lab(b: &[(&str, &[f64])]) -> Lab {
    let lab = Lab::new();
    invented(
        &lab,
        "a",
        "xu3",
        &[("dfc-cpu,,ok", STEADY), ("dfc-gpu,64,ok", STEADY)],
    );
    invented(&lab, "b", "xu4", b);
    lab
}

#[test]
fn two_boards_are_joined_by_trial() {
    let lab = lab(&[
        ("dfc-gpu,128,ok", STEADY),
        ("dfc-gpu,64,ok", &[49.0, 50.0, 51.0]),
        ("dfc-cpu,,ok", STEADY),
    ]);
    let printed = lab.ok("compare a b --format svg").stdout;
    for words in [
        "xu3 in A, xu4 in B",
        "Only B has a result for dfc-gpu (workgroup=128)",
    ] {
        assert!(printed.contains(words), "{printed}");
    }
    let rows = lab.rows("b/compare/tables/compare.csv");
    let found: Vec<_> = rows
        .iter()
        .map(|row| (&*row["engine"], number(row, "Time B/A"), &*row["B is"]))
        .collect();
    assert_eq!(
        found,
        [("dfc-cpu", 1.0, "within noise"), ("dfc-gpu", 0.5, "faster")]
    );
    assert!(
        lab.read("b/compare/plots/compare-time.svg")
            .contains("dfc-gpu")
    );
}

#[test]
fn the_gate_fails_only_past_the_limit_and_beyond_noise() {
    let lab = lab(&[
        ("dfc-cpu,,ok", &[90.0, 150.0, 210.0]),
        ("dfc-gpu,64,ok", &[109.0, 110.0, 111.0]),
    ]);
    lab.fails(
        "compare a b --format svg --fail-slower 5",
        1,
        &["dfc-gpu", "1.10"],
    );
    lab.ok("compare a b --format svg --fail-slower 15%");
    lab.ok("compare b a --format svg --fail-slower 0 --out elsewhere");
    assert!(lab.path("elsewhere/compare.html").exists());
    lab.fails("compare a b --fail-slower nan", 2, &["percentage"]);
}

#[test]
fn the_gate_fails_if_a_trial_stopped_working() {
    let lab = lab(&[("dfc-cpu,,ok", STEADY), ("dfc-gpu,64,wrong", &[1.0])]);
    lab.fails(
        "compare a b --format svg --fail-slower 50",
        1,
        &["dfc-gpu", "wrong"],
    );
}

#[test]
fn runs_with_nothing_in_common_are_refused() {
    lab(&[("pfac,,ok", STEADY)]).fails(
        "compare a b",
        1,
        &["no trial has a result in both", "pfac"],
    );
}

#[test]
fn an_unfinished_run_or_a_trial_cut_short_passes_no_gate() {
    let lab = lab(&[("dfc-cpu,,ok", STEADY), ("dfc-cpu,,crashed", &[1.0])]);
    lab.fails(
        "compare b a --format svg --fail-slower 50",
        1,
        &["crashed after sample 3"],
    );
    let mut manifest = lab.json("a/run.json");
    manifest["finished"] = false.into();
    lab.write("a/run.json", manifest.to_string());
    lab.fails(
        "compare a a --format svg --fail-slower 50",
        1,
        &["unfinished"],
    );
}
