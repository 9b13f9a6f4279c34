//! A user's program that changes between samples.

use wattmatch_testing::has_program;

use crate::support::{Lab, number};

const RUN: &str = "run e.toml --out r";

#[test]
fn an_edited_program_is_measured_anew_and_never_pooled() {
    if !has_program("python3") {
        return;
    }
    let lab = Lab::new();
    lab.write("ms", "1");
    lab.write_matcher("MS = int(open('ms').read())", "'--from=ms'");
    let shown = || {
        lab.ok(RUN);
        let summary = &lab.rows("r/summary.csv")[0];
        let is_slow = number(summary, "total_ms_median") >= 400.0;
        (
            lab.samples_on_disk("r"),
            number(summary, "samples"),
            is_slow,
        )
    };
    assert_eq!(shown(), (2, 2.0, false));
    assert_eq!(shown(), (2, 2.0, false));
    lab.ok("merge r --out before");
    lab.write("ms", "400");
    assert_eq!(shown(), (4, 2.0, true));
    assert!(
        lab.ok("merge before r --out both")
            .stderr
            .contains("Build of mine")
    );
    assert_eq!(lab.rows("both/summary.csv").len(), 2);
    // Undoing the edit brings the first rows back.
    lab.write("ms", "1");
    assert_eq!(shown(), (4, 2.0, false));
}

#[test]
fn an_edit_during_the_run_stops_it_and_a_log_does_not() {
    if !has_program("python3") {
        return;
    }
    let lab = Lab::new();
    lab.write("old.log", "from before");
    lab.write_matcher(
        "for name in sys.argv[1:]: open(name, 'a').write('x')",
        "'old.log', 'new.log'",
    );
    lab.ok(RUN);
    lab.ok(RUN);
    assert_eq!(lab.samples_on_disk("r"), 2);

    let edit = "if len(open('s/samples.csv').readlines()) == 2: open('table', 'w').write('new')";
    lab.write("table", "old");
    lab.write_matcher(edit, "'table'");
    lab.fails("run e.toml --out s", 1, &["table changed during the run"]);
    assert_eq!(lab.samples_on_disk("s"), 1);
}

#[test]
fn a_parameter_keeps_a_name_that_a_later_column_took() {
    if !has_program("python3") {
        return;
    }
    let lab = Lab::new();
    lab.write_matcher("", "");
    lab.write(
        "e.toml",
        lab.read("e.toml") + "parameters = { build = ['O2', 'O3'] }",
    );
    lab.ok(RUN);
    lab.ok(RUN);
    let rows = lab.rows("r/summary.csv");
    assert_eq!([&rows[0]["build"], &rows[1]["build"]], ["O2", "O3"]);
    assert!(lab.samples_on_disk("r") == 4 && rows[0]["wattmatch_build"].starts_with('b'));
}
