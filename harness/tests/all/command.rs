//! Whole programs over a grid.

use std::fs;
use std::os::unix::fs::FileExt;

use wattmatch_power::mock::Xu3;
use wattmatch_testing::{has_program, has_time};

use crate::support::{Lab, Row, number, root, state};

const QUICK: &str = "--retakes 0 --min-time 0 --no-report";

/// Runs programs whose entries are these, each once after a warm-up, and returns the rows by program.
fn run(lab: &Lab, flags: &str, entries: &[&str]) -> std::collections::HashMap<String, Row> {
    let entries = String::from_iter(entries.iter().map(|entry| format!("[[own]]\n{entry}\n")));
    lab.write("e.toml", format!("job = 'command'\nrepeats = 1\n{entries}"));
    let _ = fs::remove_dir_all(lab.path("r"));
    let out = lab.run(&format!("run e.toml {QUICK} {flags} --out r"));
    assert!(lab.path("r/samples.csv").exists(), "{}", out.stderr);
    lab.rows("r/samples.csv")
        .into_iter()
        .map(|row| (row["engine"].clone(), row))
        .collect()
}

#[track_caller]
fn assert_ends(row: &Row, status: &str, words: &str) {
    assert!(
        row["status"] == status && row["reason"].contains(words),
        "{}: {}",
        row["status"],
        row["reason"]
    );
}

#[test]
fn a_command_line_becomes_a_run_that_grows_and_can_be_searched() {
    let lab = Lab::new();
    lab.write("my data", "12345");
    let script = r#"'test "$1" = "a b;{""x}" && test -d "$2" && test ! -e "$2/used" && touch "$2/used" && sleep $0 && cat "$3"'"#;
    let measure = |values: &str| {
        format!(
            "measure --retakes 0 --min-time 0 --repeats 2 --set wait.for-s={values} --set 'x=a b;{{x}}' --set cpus=all --traffic 'my data' --expect 12345 --same-output --out r -- sh -c {script} '{{wait.for-s}}' '{{x}}' '{{scratch}}' '{{traffic}}'"
        )
    };
    let out = lab.ok(&measure("0.2,0.01"));
    assert!(out.stdout.contains(r#"Checked of sh: the exit status is 0; the output has "12345"; the same output as at its default"#), "{}", out.stdout);
    lab.ok(&measure("0.2,0.01,0.02"));
    let rows = lab.rows("r/samples.csv");
    assert_eq!(rows.len(), 6);
    for row in &rows {
        assert!(
            number(row, "total_ms") >= number(row, "wait.for-s") * 1e3 && row["bytes"] == "5",
            "{row:?}"
        );
    }
    assert!(lab.path("r/plots/time-by-wait-for-s.svg").exists());
    let method = lab.read("r/tables/method.tex");
    assert!(method.contains("one run of a program") && !method.contains("checks the answer"));
    let found = lab.ok(&format!(
        "search r/experiment.toml {QUICK} --repeats 1 --set wait.for-s=0.2,0.01 --out s --json"
    ));
    assert_eq!(found.json()["best"]["wait.for-s"], 0.01);
    lab.ok(&format!("run s/best.toml {QUICK} --repeats 1"));
}

#[test]
fn slips_are_refused_before_anything_is_measured() {
    let lab = Lab::new();
    lab.fails(
        "measure --set threads=1,2 -- echo '{thread}'",
        2,
        &["`threads` would have no effect"],
    );
    lab.fails("measure --warmup 3 -- true", 2, &["--repeats"]);
    lab.fails("measure --repeats 1 -- cat '{traffic}'", 1, &["--traffic"]);
    lab.fails(
        "measure --repeats 1 --traffic synthetic:http -- cat '{traffic}'",
        1,
        &["dataset export"],
    );
    for (entry, words) in [
        (
            "job = 'command'\n[[own]]\nname = 'a'\ncommand = ['true']\nsame_output_as = 'b'",
            "e.toml:5: unknown program `b`",
        ),
        (
            "job = 'command'\n[[own]]\nname = 'a'\ncommand = ['true']\nmetrics = [{ name = 'total_ms', regex = '.' }]",
            "already a column",
        ),
        (
            "[[own]]\nname = 'a'\ncommand = ['true']\nexpect = 'x'",
            "job = \"command\"",
        ),
    ] {
        lab.write("e.toml", entry);
        lab.fails("run e.toml", 2, &[words]);
    }
}

#[test]
fn checks_metrics_and_the_commands_around_a_pass() {
    let lab = Lab::new();
    lab.write("old.json", "{\"n\": 1}");
    let file = fs::File::options()
        .write(true)
        .open(lab.path("old.json"))
        .unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let log = |word| format!("['sh', '-c', 'echo {word} >>log; sleep 0.1']");
    let hooks = ["before_trial", "before_pass", "after_pass", "after_trial"]
        .map(|key| format!("{key} = {}", log(key)))
        .join("\n");
    let rows = run(
        &lab,
        "",
        &[
            "name = 'dd'\ncommand = ['echo', 'n=7']\nmetrics = [{ name = 'n', regex = 'n=(\\d+)', unit = 'rows' }]",
            "name = 'same'\ncommand = ['sh', '-c', 'echo n=$N; echo \"{\\\"n\\\": 7}\" >{scratch}/out; exit 1']\nenv = { N = '{k}' }\nparameters = { k = 7 }\nexit_status = [0, 1]\nsame_output_as = 'dd'\n\
         metrics = [{ name = 'n', file = '{scratch}/out', json = '$.n', unit = 'rows', same_as = 'dd' }]",
            "name = 'other'\ncommand = ['echo', 'n=8']\nsame_output_as = 'dd'",
            "name = 'fewer'\ncommand = ['sh', '-c', 'echo 6 >&2']\nmetrics = [{ name = 'n', from = 'stderr', regex = '\\d', unit = 'rows', same_as = 'dd' }]",
            "name = 'longer'\ncommand = ['echo', '123']\nexpect = 12",
            "name = 'stale'\ncommand = ['true']\nmetrics = [{ name = 'm', file = 'old.json', json = 'n' }]",
            &format!("name = 'hooked'\ncommand = ['sh', '-c', 'echo pass >>log']\n{hooks}"),
        ],
    );
    assert_eq!(
        ["dd", "same"].map(|name| [&*rows[name]["reason"], &*rows[name]["n"]]),
        [["", "7"]; 2]
    );
    assert_ends(&rows["other"], "wrong", "not that of dd");
    assert_ends(&rows["fewer"], "wrong", "its n is 6, where dd has 7");
    assert_ends(&rows["longer"], "wrong", "lacks the line \"12\": 123");
    assert_ends(&rows["stale"], "crashed", "did not write it");
    let pass = "before_pass\npass\nafter_pass\n";
    assert_eq!(
        lab.read("log"),
        format!("before_trial\n{pass}{pass}after_trial\n")
    );
    let phases = lab.rows("r/phases.csv");
    let window = phases
        .iter()
        .find(|row| row["trial_id"] == rows["hooked"]["trial_id"] && row["phase"] == "match")
        .unwrap();
    assert!(
        number(&rows["hooked"], "total_ms") + 200.0
            <= (number(window, "end_s") - number(window, "start_s")) * 1e3
    );
}

#[test]
fn a_program_that_misbehaves_costs_one_row() {
    if !has_time() {
        return;
    }
    let lab = Lab::new();
    let shell = |name, line| format!("name = '{name}'\ncommand = ['sh', '-c', '{line}']");
    // Apart from the others, which a busy machine may keep from ending that soon.
    let endless = run(
        &Lab::new(),
        "--timeout 3",
        &[
            &shell("hangs", "echo stuck at step 3 >&2; sleep 60"),
            &(shell("floods", "echo flooding >&2; yes") + "\nexpect = 'y'"),
        ],
    );
    assert_ends(&endless["hangs"], "timeout", "stuck at step 3");
    assert_ends(&endless["floods"], "timeout", "flooding");
    let rows = run(
        &lab,
        "",
        &[
            &shell("fails", "seq 100000 >&2; echo no such table >&2; exit 3"),
            &shell("dies", "kill -SEGV $$"),
            &(shell("talks", "seq 5000000") + "\nexpect = 5000000"),
            &shell("leaves", "sleep 60 & echo $! >child"),
            "name = 'missing'\ncommand = ['./none']",
        ],
    );
    assert_ends(&rows["fails"], "crashed", "100000 no such table");
    assert_ends(&rows["dies"], "crashed", "SIGSEGV");
    assert_ends(&rows["talks"], "ok", "");
    assert_ends(&rows["missing"], "crashed", "cannot run `./none`");
    assert_eq!(
        [&rows["leaves"]["status"], &rows["leaves"]["left_running"]],
        ["ok", "1"]
    );
    assert_eq!(state(lab.read("child").trim().parse().unwrap()), None);
}

#[test]
fn an_input_that_a_program_changes_stops_the_run() {
    let lab = Lab::new();
    lab.write("in/a", "1");
    lab.fails(
        &format!("measure {QUICK} --repeats 2 --traffic in -- touch '{{traffic}}/b'"),
        1,
        &["changed during the run"],
    );
}

#[test]
fn start_up_time_and_memory_are_those_of_the_whole_tree() {
    if !has_time() || !has_program("python3") {
        return;
    }
    let lab = Lab::new();
    // Python holds its line back unless it writes to a terminal.
    lab.write("w.py", "import time\nheld = b'x' * 60_000_000\ntime.sleep(0.5)\nprint('now ready')\nend = time.process_time() + 0.2\nwhile time.process_time() < end: pass\n");
    let rows = run(
        &lab,
        "",
        &[
            "name = 'marked'\ncommand = ['python3', 'w.py']\nstarts_at = 'ready'",
            "name = 'pair'\ncommand = ['sh', '-c', 'python3 w.py & python3 w.py; wait']",
            "name = 'tiny'\ncommand = ['true']",
            "name = 'mute'\ncommand = ['true']\nstarts_at = 'ready'",
        ],
    );
    let [marked, pair] = [&rows["marked"], &rows["pair"]];
    assert!(
        number(marked, "start_up_ms") >= 500.0 && number(marked, "total_ms") >= 100.0,
        "{marked:?}"
    );
    let phases = Vec::from_iter(
        lab.rows("r/phases.csv")
            .into_iter()
            .filter(|row| row["trial_id"] == marked["trial_id"]),
    );
    assert_eq!(
        Vec::from_iter(phases.iter().map(|row| &row["phase"])),
        ["warm-up", "start-up", "match"]
    );
    assert_eq!(phases[1]["end_s"], phases[2]["start_s"]);
    assert!(
        (60.0..110.0).contains(&number(marked, "peak_memory_mb"))
            && number(pair, "peak_memory_mb") > 120.0,
        "{pair:?}"
    );
    assert!(number(pair, "user_ms") + number(pair, "system_ms") >= 400.0);
    assert!(
        number(&rows["tiny"], "peak_memory_mb") < 8.0,
        "{:?}",
        rows["tiny"]
    );
    assert_ends(&rows["mute"], "crashed", "did not print");
}

/// Adds 10 ms to a meter, and takes as long.
const WORK: &str = r#"
#include <fcntl.h>
#include <unistd.h>
int main(void) {
    double busy_s;
    int meter = open("busy", O_RDWR);
    usleep(10000);
    if (pread(meter, &busy_s, 8, 0) != 8) return 1;
    busy_s += 0.01;
    return pwrite(meter, &busy_s, 8, 0) != 8;
}
"#;

#[test]
fn a_command_of_ten_milliseconds_is_within_two_percent_and_a_hook_adds_nothing() {
    if !has_time() || !has_program("cc") {
        return;
    }
    let lab = Lab::new();
    lab.write("work.c", WORK);
    assert!(
        lab.command_of("cc", "-O2 -o work work.c")
            .status()
            .unwrap()
            .success()
    );
    lab.write("busy", [0; 8]);
    let meter = fs::File::open(lab.path("busy")).unwrap();
    let mut before = (0.0, 0.0);
    // 1.5 W at rest, and 2 W more for each second of work.
    let _board = Xu3::start(&lab.path("sys"), move |time| {
        let mut bytes = [0; 8];
        meter.read_exact_at(&mut bytes, 0).unwrap();
        let (then, busy_then) = std::mem::replace(&mut before, (time, f64::from_ne_bytes(bytes)));
        [
            1.2 + 2.0 * (before.1 - busy_then) / (time - then),
            0.1,
            0.1,
            0.1,
        ]
    });
    let entries = [
        "name = 'alone'\ncommand = ['./work']",
        "name = 'hooked'\ncommand = ['sleep', '0.01']\nbefore_pass = ['./work']",
    ];
    // A sampler that a loaded test machine starves gives no figure, which is right too.
    let mut tries = (0..4).map(|_| run(&lab, "--sysfs-root sys --no-step-test", &entries));
    let rows = tries
        .find(|rows| !rows["alone"]["energy_j"].is_empty())
        .unwrap();
    let alone = &rows["alone"];
    let error =
        number(alone, "energy_j") / (1.5 * number(alone, "total_ms") / 1e3 + 2.0 * 0.01) - 1.0;
    eprintln!("the error is {error:.4}");
    assert!(
        error.abs() < 0.02 && number(alone, "passes") > 50.0,
        "{error}: {alone:?}"
    );
    let hooked = &rows["hooked"];
    assert_eq!(hooked["passes"], "1");
    assert!(
        hooked["energy_reason"].contains("stands alone")
            || (number(hooked, "power_w") / 1.5 - 1.0).abs() < 0.02,
        "{hooked:?}"
    );
}

fn example(lab: &Lab, name: &str, flags: &str) -> Vec<Row> {
    let file = root().join("examples").join(name).join("experiment.toml");
    lab.ok(&format!(
        "run {file:?} {flags} --repeats 1 --retakes 0 --min-time 0 --out r"
    ));
    lab.rows("r/samples.csv")
}

#[test]
fn the_example_of_grep_and_ripgrep_counts_the_same_lines() {
    if !has_program("grep") || !has_program("rg") {
        return;
    }
    let lab = Lab::new();
    lab.write("words", "needle\npin\n");
    lab.write("text", "hay\na needle\nspinning\n".repeat(50));
    let rows = example(&lab, "grep", "--patterns words --traffic text");
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row["lines"])),
        ["100"; 3]
    );
    assert!(
        lab.read("r/report.html")
            .contains("the same output as grep")
    );
}

#[test]
fn the_example_of_suricata_raises_the_same_alerts_every_way() {
    if !has_time() || !has_program("suricata") {
        return;
    }
    let lab = Lab::new();
    lab.write(
        "my.rules",
        "alert udp any any -> any 80 (content:\"GET /\"; sid:1;)\n",
    );
    let mut capture = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, 101]
        .map(u32::to_le_bytes)
        .concat();
    for (port, payload) in (1..=2000_u16).zip([b"GET /", b"PUT /"].into_iter().cycle()) {
        capture.extend([1, 0, 33, 33].map(u32::to_le_bytes).concat());
        capture.extend(
            [
                b"\x45\0\0\x21\0\0\0\0\x40\x11\0\0\x0a\0\0\x01\x0a\0\0\x02",
                &port.to_be_bytes()[..],
                b"\0\x50\0\x0d\0\0",
                payload,
            ]
            .concat(),
        );
    }
    lab.write("day.pcap", capture);
    let rows = example(&lab, "suricata", "--patterns my.rules --traffic day.pcap");
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| [&row["alerts"], &row["packets"]])),
        [["1000", "2000"]; 6]
    );
}

#[test]
fn the_command_that_is_offered_to_resume_does_so() {
    let lab = Lab::new();
    let said = lab
        .ok("measure --repeats 2 --min-time 0 --retakes 0 --no-report --expect a -- echo a")
        .stderr;
    let line = said
        .lines()
        .find(|line| line.contains("To resume: "))
        .unwrap();
    let (folder, again) = line.split_once(". To resume: ").unwrap();
    let samples = format!("{}/samples.csv", folder.trim_start_matches("Writing to "));
    let before = lab.read(&samples);
    lab.ok(&again[again.find(" measure ").unwrap()..]);
    assert_eq!(lab.read(&samples), before);
    assert_eq!(std::fs::read_dir(lab.path("runs")).unwrap().count(), 1);
}
