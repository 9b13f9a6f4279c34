//! Programs and kernels that users bring, with the examples that the manual walks through.

use std::path::Path;

use wattmatch_testing::has_program;

use crate::support::{Lab, SMALL, has_opencl};

/// A lab with a copy of one example, in a folder whose name a shell would mangle.
fn with_example(name: &str) -> Lab {
    let lab = Lab::new();
    let example = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../examples")
        .join(name);
    for file in std::fs::read_dir(example).unwrap().flatten() {
        let name = format!("my $own/{}", file.file_name().display());
        if let Ok(bytes) = std::fs::read(file.path()) {
            lab.write(&name, bytes);
        }
    }
    lab
}

/// Runs the example as a stream, as packets, and in pieces, and expects `trials` of `engine`.
fn sweep(lab: &Lab, engine: &str, trials: usize) {
    for (out, flags) in [("a", ""), ("b", "--view packets")] {
        lab.ok(&format!(
            "run 'my $own/experiment.toml' --repeats 1 --min-time 0 --out {out} {flags}"
        ));
        let rows = lab.rows(&format!("{out}/summary.csv"));
        assert_eq!(
            rows.iter().filter(|row| row["engine"] == engine).count(),
            trials
        );
        assert!(
            lab.read(&format!("{out}/plots/throughput.svg"))
                .contains(engine)
        );
    }
}

#[test]
fn the_python_example_is_swept_and_matches_across_segments() {
    if !has_program("python3") {
        return;
    }
    let lab = with_example("python");
    sweep(&lab, "python-find", 2);
    assert_eq!(
        lab.rows("a/samples.csv")
            .iter()
            .filter(|row| row["peak_memory_mb"].is_empty())
            .count(),
        2
    );

    lab.write("ab.patterns", "abababa\nb\n");
    lab.write("ab.bin", "ab".repeat(1_100_000));
    lab.ok("run 'my $own/experiment.toml' --engine python-find --set batch=1024 --patterns ab.patterns \
            --traffic ab.bin --memory-limit 2MB --repeats 1 --warmup 0 --min-time 0 --out c");
    assert_eq!(lab.rows("c/summary.csv")[0]["matches"], "2199997");
}

#[test]
fn the_c_example_is_swept_searched_and_its_winner_runs_from_anywhere() {
    if !has_program("cc") {
        return;
    }
    let lab = with_example("c");
    let built = lab
        .command_of(
            "cc",
            "-O2 -Wall -Werror -o 'my $own/matcher' 'my $own/matcher.c'",
        )
        .status();
    assert!(built.unwrap().success());
    sweep(&lab, "c-hash", 3);
    lab.ok("search 'my $own/experiment.toml' --engine c-hash --repeats 1 --min-time 0 --out s");
    lab.ok("run s/best.toml --repeats 1 --min-time 0 --set bits=30 --out c");
    let row = &lab.rows("c/samples.csv")[0];
    assert_eq!(
        (&*row["status"], &*row["reason"]),
        ("unsupported", "bits must be from 1 to 24")
    );
}

#[test]
fn the_kernel_example_is_swept_and_its_errors_have_lines() {
    if !has_opencl() {
        return;
    }
    let lab = with_example("opencl");
    sweep(&lab, "pair-filter", 4);
    lab.write(
        "my $own/matcher.cl",
        "// one\n// two\nkernel void match() { nonsense; }\n",
    );
    let run = "run 'my $own/experiment.toml' --engine pair-filter --repeats 1";
    lab.fails(&format!("{run} --out c"), 1, &["matcher.cl:3:", "nonsense"]);
    lab.fails(
        &format!("{run} --min-time 0 --out a"),
        1,
        &["measured anew", "nonsense"],
    );
}

#[test]
fn a_program_that_misbehaves_gets_the_matching_status() {
    if !has_program("python3") {
        return;
    }
    let lab = with_example("python");
    let good = lab.read("my $own/matcher.py");
    let call = r#"search(patterns, text, ends, int(parameters["batch"]))"#;
    assert!(good.contains(call));
    let hang = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(100)";
    let cases = [
        ("lies", "pass", "wrong", "gave 0 matches"),
        ("hangs", hang, "timeout", "no result within"),
        ("crashes", "1 / 0", "crashed", "ZeroDivisionError"),
        ("babbles", "reply('hello')", "crashed", "printed \"hello\""),
        (
            "boasts",
            "reply('matches 99999999999'); sys.exit()",
            "crashed",
            "before it had answered",
        ),
    ];
    let mut experiment = "[[own]]\nname = 'absent'\ncommand = ['./no; such']\n".to_owned();
    for (name, code, ..) in cases {
        lab.write(&format!("{name}.py"), good.replace(call, code));
        experiment += &format!("[[own]]\nname = '{name}'\ncommand = ['python3', '{name}.py']\n");
    }
    lab.write("bad.toml", experiment);
    lab.fails(
        &format!("run bad.toml {SMALL} --repeats 1 --timeout 8 --out run"),
        1,
        &[],
    );
    let rows = lab.rows("run/samples.csv");
    for (name, _, status, reason) in
        cases
            .into_iter()
            .chain([("absent", "", "crashed", "cannot start")])
    {
        let row = rows.iter().find(|row| row["engine"] == name).unwrap();
        assert!(
            row["status"] == status && row["reason"].contains(reason),
            "{row:?}"
        );
    }
    let state = std::fs::read_to_string(format!("/proc/{}/stat", lab.read("pid")));
    assert!(
        state.as_ref().map_or(true, |state| state.contains(") Z ")),
        "{state:?}"
    );
}

#[test]
fn a_bad_entry_is_named_with_its_line() {
    let lab = Lab::new();
    for (entry, line, words) in [
        ("name = 'pfac'\ncommand = ['x']", 2, "already an engine"),
        ("name = 'x'", 2, "either `command"),
        ("name = 'x'\nkernel = 'none.cl'", 3, "no such file"),
        (
            "name = 'x'\ncommand = ['x']\nparameters = { status = 1 }",
            4,
            "already a column",
        ),
        (
            "name = 'x'\ncommand = ['x']\nparameters = { a = \"1\\n#define b\" }",
            4,
            "on one line",
        ),
        (
            "name = 'x'\ncommand = ['x']\nparameters = { a = ['on', 'ON'] }",
            4,
            "only in case",
        ),
    ] {
        lab.write("e.toml", format!("[[own]]\n{entry}"));
        lab.fails("run e.toml", 2, &[&format!("e.toml:{line}: "), words]);
    }
}

#[test]
fn a_matcher_reports_metrics_can_be_scanned_and_has_its_slips_named() {
    if !wattmatch_testing::has_program("python3") {
        return;
    }
    let lab = Lab::new();
    lab.write_matcher("import struct\nprint('metric table_bytes 4096')", "");
    let reply = "sys.stdout.buffer.write(b'matches 2\\n' + struct.pack('=4I', 0, 6, 0, int(sys.argv[1][4:])))";
    lab.write(
        "m.py",
        lab.read("m.py").replace("time.sleep(MS / 1e3)", reply),
    );
    lab.write(
        "t.bin",
        [b"needle", &[0; 200_000][..], b"needle", &[0; 100_000]].concat(),
    );
    let more = "parameters = { end = [200012, 200011] }\nmetrics = [{ name = 'table_bytes', unit = 'B', direction = 'lower' }]\n";
    lab.write("e.toml", lab.read("e.toml") + more);
    assert_eq!(
        lab.run("run e.toml --repeats 1 --no-report --out r").code,
        Some(1)
    );
    let mut rows = lab.rows("r/samples.csv");
    rows.sort_by_key(|row| row["end"].clone());
    assert_eq!(
        [&rows[1]["status"], &rows[1]["table_bytes"]],
        ["ok", "4096"]
    );
    let named = "the first that it misses: id 0 ending at 200012; the first that it adds: id 0 ending at 200011";
    assert!(rows[0]["reason"].ends_with(named), "{}", rows[0]["reason"]);
    lab.write("short.bin", "needle needle");
    assert_eq!(
        lab.ok("scan e.toml --engine mine --traffic short.bin --set end=200011")
            .stdout,
        "0\t6\n0\t200011\n"
    );
    assert_eq!(
        lab.ok("scan e.toml --engine mine --json").json()["matches"],
        2
    );
}
