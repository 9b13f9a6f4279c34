//! Energy on a mock ODROID-XU3.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use wattmatch_power::mock::Xu3;

use crate::support::{Lab, Row, SMALL, descendants, number, state};

/// Watts of the rails a15, a7, gpu and memory.
const IDLE: [f64; 4] = [1.16, 0.16, 0.14, 0.03];
const BUSY: [f64; 4] = [3.2, 0.2, 0.14, 0.21];

/// Whether a process under `parent` is running or waiting for a core.
pub fn worker_is_busy(parent: u32) -> bool {
    descendants(parent)
        .into_iter()
        .any(|pid| state(pid) == Some('R'))
}

/// Runs on a board whose power steps up whenever the worker works.
fn run_on_board(lab: &Lab, arguments: &str) -> Vec<Row> {
    let parent = Arc::new(AtomicU32::new(0));
    let watched = Arc::clone(&parent);
    let _board = Xu3::start(&lab.path("sys"), move |_| {
        if worker_is_busy(watched.load(Ordering::Relaxed)) {
            BUSY
        } else {
            IDLE
        }
    });
    let mut child = lab
        .command(&format!(
            "run {arguments} --no-step-test --sysfs-root sys --out r"
        ))
        .spawn()
        .unwrap();
    parent.store(child.id(), Ordering::Relaxed);
    assert!(child.wait().unwrap().success());
    lab.rows("r/samples.csv")
}

fn switches(lab: &Lab) -> Vec<String> {
    let devices = std::fs::read_dir(lab.path("sys/bus/i2c/drivers/INA231")).unwrap();
    devices
        .filter_map(|device| {
            Some(
                std::fs::read_to_string(device.unwrap().path().join("enable"))
                    .ok()?
                    .trim()
                    .into(),
            )
        })
        .collect()
}

#[test]
fn a_pass_far_shorter_than_an_update_is_within_two_percent() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    let rows = run_on_board(
        &lab,
        "--engine dfc-cpu --traffic synthetic:http,size=4MB --repeats 3 --retakes 0",
    );
    let (busy_w, idle_w) = (BUSY.iter().sum::<f64>(), IDLE.iter().sum::<f64>());
    // A sampler that a loaded test machine starves gives no figure, which is right too.
    let measured: Vec<&Row> = rows
        .iter()
        .filter(|row| !row["energy_j"].is_empty())
        .collect();
    assert!(!measured.is_empty(), "{rows:?}");
    let phases = lab.rows("r/phases.csv");
    for row in measured {
        let (joules, seconds) = (number(row, "energy_j"), number(row, "total_ms") / 1e3);
        let error = joules / (busy_w * seconds) - 1.0;
        println!("a pass of {:.1} ms: {:+.3} %", seconds * 1e3, error * 100.0);
        assert!(error.abs() < 0.02 && row["energy_coverage"] == "full");
        if !row["energy_above_idle_j"].is_empty() {
            assert!(
                (number(row, "energy_above_idle_j") / ((busy_w - idle_w) * seconds) - 1.0).abs()
                    < 0.04
            );
        }
        assert!((number(row, "edp_j_s") / (joules * seconds) - 1.0).abs() < 1e-4);
        assert!((number(row, "energy_nj_per_byte") / (joules / 4e-3) - 1.0).abs() < 1e-4);

        let of = |phase: &str| {
            phases
                .iter()
                .filter(|one| one["repeat"] == row["repeat"] && one["phase"] == phase)
                .collect::<Vec<_>>()
        };
        let by_rail: f64 = of("match")
            .iter()
            .map(|rail| number(rail, "energy_j") / number(rail, "passes"))
            .sum();
        assert!(of("match").len() == 4 && (by_rail / joules - 1.0).abs() < 0.02);
        assert!(
            number(of("match")[0], "end_s") - number(of("match")[0], "start_s") >= 10.0 * 0.263_808
        );
        assert!(
            of("setup")
                .iter()
                .all(|rail| rail["energy_j"].is_empty() && !rail["energy_reason"].is_empty())
        );
    }
    assert_eq!(switches(&lab), ["0"; 4]);
    assert!(lab.read("r/report.html").contains("not a real measurement"));
    assert!(
        lab.rows("r/power.csv")
            .iter()
            .all(|row| row["watts"].is_empty() || number(row, "watts") > 0.0)
    );
}

#[test]
fn pauses_give_short_phases_an_energy() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    // A sensor that shows no load at all can hide none, so its short phases need no chip's clock.
    let _board = Xu3::with_period(&lab.path("sys"), 0.1, |_| IDLE);
    lab.ok(&format!(
        "run {SMALL} --engine aho-corasick --repeats 2 --pause 0.1 --sysfs-root sys --out r"
    ));
    let phases = lab.rows("r/phases.csv");
    let compile: Vec<&Row> = phases
        .iter()
        .filter(|row| {
            row["phase"] == "compile" && row["rail"] == "a15" && !row["energy_j"].is_empty()
        })
        .collect();
    assert!(!compile.is_empty(), "{phases:?}");
    assert!(
        lab.json("r/run.json")["caveats"]
            .to_string()
            .contains("unresponsive-sensor")
    );
    // The pause that was asked for is too short for this sensor, and the one used is recorded.
    assert!(
        lab.json("r/run.json")["method"]["pause_s"]
            .as_f64()
            .unwrap()
            > 0.35
    );
    for row in compile {
        let truth = IDLE[0] * (number(row, "end_s") - number(row, "start_s"));
        assert!(
            (number(row, "energy_j") - truth).abs() < 0.02 * truth + 1e-5,
            "{row:?}"
        );
    }
    assert_eq!(
        phases
            .iter()
            .filter(|row| row["phase"] == "load" && row["rail"] == "a15")
            .count(),
        2
    );
}

#[test]
fn switches_that_a_killed_run_left_on_are_put_back_by_the_next() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    let _board = Xu3::with_period(&lab.path("sys"), 0.05, |_| IDLE);
    let run =
        format!("run {SMALL} --engine dfc-cpu --repeats 2 --no-step-test --sysfs-root sys --out r");
    let mut child = lab.command(&run).spawn().unwrap();
    lab.wait_for_samples("r", 1);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(switches(&lab), ["1"; 4]);
    lab.ok(&run);
    assert_eq!(switches(&lab), ["0"; 4]);

    let times = |file: &str, column: &str, rail: &str| {
        lab.rows(file)
            .iter()
            .filter(|row| row["rail"] == rail)
            .map(|row| number(row, column))
            .collect::<Vec<_>>()
    };
    assert!(
        times("r/power.csv", "time_s", "a15").is_sorted()
            && times("r/phases.csv", "start_s", "a15").is_sorted()
    );
}

#[test]
fn a_meter_in_an_experiment_file_is_the_total() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    let meter = "meters = [{ kind = 'command', argv = ['sh', '-c', 'for i in $(seq 3000); do echo 7.5; sleep 0.02; done'], period_s = 0.1 }]";
    lab.write(
        "e.toml",
        format!("engine = 'dfc-cpu'\nrepeats = 2\nstep_test = false\n{meter}"),
    );
    lab.ok(&format!("run e.toml {SMALL} --out r"));
    let rows = lab.rows("r/samples.csv");
    let watts: Vec<f64> = rows
        .iter()
        .filter(|row| !row["energy_j"].is_empty())
        .map(|row| number(row, "energy_j") / number(row, "total_ms") * 1e3)
        .collect();
    assert!(
        !watts.is_empty() && watts.iter().all(|watts| (watts - 7.5).abs() < 0.01),
        "{rows:?}"
    );
}

#[test]
fn the_reference_pass_is_in_no_phase_and_no_pause() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    lab.ok(
        "run --engine flow-tuned --traffic synthetic:flows,count=100,packets=1000 \
            --repeats 1 --retakes 0 --pause 0.3 --no-energy --no-report --out r",
    );
    let phases = lab.rows("r/phases.csv");
    let phase = |name: &str| phases.iter().find(|row| row["phase"] == name).unwrap();
    // The firewall's reference runs between these two, with a whole pause on either side of it.
    let between = number(phase("compile"), "start_s") - number(phase("load"), "end_s");
    assert!(between >= 0.6, "{between} s");
}

#[test]
fn energy_that_is_switched_off_is_empty_with_that_reason() {
    let lab = Lab::new();
    let outcome = lab.ok(&format!(
        "run --engine dfc-cpu {SMALL} --repeats 1 --no-energy --out r"
    ));
    assert_eq!(lab.rows("r/samples.csv")[0]["energy_j"], "");
    let said = outcome.stdout + &outcome.stderr;
    assert!(
        said.contains("No energy: the experiment switches it off."),
        "{said}"
    );
}

/// A meter that reads `watts`, an expression of Python in the number of `samples` taken so far.
fn with_meter(lab: &Lab, watts: &str) -> String {
    let samples =
        "len(open('r/samples.csv').readlines()) - 1 if os.path.exists('r/samples.csv') else 0";
    let script = format!(
        "import os, time\nwhile True:\n samples = {samples}\n print({watts}, flush=True)\n time.sleep(0.01)"
    );
    lab.write("meter.py", script);
    format!(
        "run {SMALL} --engine dfc-cpu --meter 'command,period_s=0.05:python3 meter.py' --repeats 3 --no-step-test --no-report --out r"
    )
}

#[test]
fn idle_power_is_measured_again_in_every_round() {
    if !wattmatch_testing::has_time() || !wattmatch_testing::has_program("python3") {
        return;
    }
    // The machine idles a watt higher in each round, and the work adds nothing.
    let lab = Lab::new();
    lab.ok(&with_meter(&lab, "5 + samples"));
    let mut rows = lab.rows("r/samples.csv");
    rows.retain(|row| !row["energy_above_idle_j"].is_empty());
    assert!(rows.iter().any(|row| row["repeat"] != "1"));
    for row in rows {
        assert!(
            number(&row, "energy_above_idle_j") < 0.01 * number(&row, "energy_j"),
            "{row:?}"
        );
    }
}

#[test]
fn a_lost_meter_fails_the_gate_until_the_next_run_makes_up_for_it() {
    if !wattmatch_testing::has_time() || !wattmatch_testing::has_program("python3") {
        return;
    }
    let lab = Lab::new();
    let stderr = lab
        .ok(&with_meter(&lab, "5 if samples < 2 else exit()"))
        .stderr;
    assert!(stderr.contains("lost the energy"), "{stderr}");
    lab.fails(
        "compare r r --fail-slower 5 --format svg",
        1,
        &["energy lost in"],
    );
    // A sampler that a loaded test machine starves can lose one more.
    for _ in 0..3 {
        lab.ok(&with_meter(&lab, "5"));
    }
    lab.ok("compare r r --fail-slower 5 --format svg");
}
