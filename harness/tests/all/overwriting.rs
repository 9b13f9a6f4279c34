//! No command replaces a file of the user's without `--force`.

use crate::report::invented;
use crate::support::{Lab, SMALL};

/// Edits a file that `command` wrote, and expects it to be kept and named until that is forced.
#[track_caller]
fn keeps_edits(lab: &Lab, command: &str, file: &str) {
    lab.ok(command);
    assert!(!lab.ok(command).stderr.contains("--force"));
    let written = lab.read(file);
    lab.write(file, "my edits");
    let said = lab.run(command).stderr;
    assert!(said.contains(file) && said.contains("--force"), "{said}");
    assert_eq!(lab.read(file), "my edits");
    lab.ok(&format!("{command} --force"));
    assert_eq!(lab.read(file), written);
}

#[test]
fn every_command_keeps_an_edited_file() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    invented(
        &lab,
        "a",
        "board",
        &[
            ("dfc-gpu,64,ok", &[2.0, 2.1]),
            ("dfc-gpu,128,ok", &[1.0, 1.1]),
        ],
    );
    let work = format!("{SMALL} --engine dfc-cpu --repeats 1");
    for (command, file) in [
        (&*format!("run {work} --out r"), "r/tables/method.tex"),
        (
            &format!("search {work} --set threads=1 --no-report --out s"),
            "s/best.toml",
        ),
        (
            "search --engine dfc-gpu --replay a --out replayed",
            "replayed/best.toml",
        ),
        ("report a --format svg", "a/summary.csv"),
        ("report a --format svg --name once", "a/plots/once.svg"),
        ("compare a a --format svg", "a/compare/compare.html"),
        ("merge a --out m", "m/samples.csv"),
        (
            "compile synthetic:exact,count=2 --to verilog --no-estimate --out x.v",
            "x_tb.v",
        ),
        ("manual share", "share/man/man1/wattmatch.1"),
    ] {
        keeps_edits(&lab, command, file);
    }
    let measured = lab.read("s/best.toml");
    lab.ok("search --engine dfc-gpu --replay a --out s");
    assert_eq!(lab.read("s/best.toml"), measured);
}

#[test]
fn a_report_writes_the_rest_and_compile_writes_nothing() {
    let lab = Lab::new();
    invented(&lab, "a", "board", &[("dfc-cpu,,ok", &[2.0])]);
    lab.write("a/summary.csv", "mine");
    lab.ok("report a --format svg");
    assert!(lab.read("a/summary.csv") == "mine" && lab.path("a/report.html").exists());
    lab.write("x_tb.v", "mine");
    lab.fails(
        "compile synthetic:exact,count=2 --to verilog --out x.v",
        2,
        &["x_tb.v"],
    );
    assert!(!lab.path("x.v").exists());
}

#[test]
fn a_merge_replaces_an_earlier_one_only_if_it_has_all_its_samples() {
    let lab = Lab::new();
    invented(&lab, "a", "xu3", &[("dfc-cpu,,ok", &[2.0])]);
    invented(&lab, "b", "xu4", &[("dfc-cpu,,ok", &[3.0])]);
    lab.ok("merge a --out all");
    lab.fails("merge b --out all", 1, &["none of these runs has (1)"]);
    assert_eq!(lab.rows("all/samples.csv")[0]["machine"], "xu3");
    lab.ok("merge b a --out all");
    lab.ok("merge b --out all --force");
    assert_eq!(lab.samples_on_disk("all"), 1);
}
