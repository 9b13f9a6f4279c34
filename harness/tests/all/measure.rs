//! `wattmatch measure`

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use wattmatch_power::mock::Xu3;

use crate::energy::worker_is_busy;
use crate::support::Lab;

fn last_line(stdout: &str) -> Value {
    serde_json::from_str(stdout.lines().last().unwrap()).unwrap()
}

fn without_sensors() -> Lab {
    let lab = Lab::new();
    lab.write("sys/nothing", "");
    lab
}

#[test]
fn without_a_sensor_there_is_time_and_no_energy() {
    let lab = without_sensors();
    let outcome =
        lab.run("measure --json --sysfs-root sys -- sh -c 'sleep 0.2; printf unended; exit 7'");
    assert_eq!(outcome.code, Some(7));
    assert!(outcome.stdout.starts_with("unended\n"));
    let report = last_line(&outcome.stdout);
    assert!(report["seconds"].as_f64().unwrap() >= 0.2);
    assert_eq!(
        (&report["energy_j"], &report["rails"]),
        (&Value::Null, &json!({}))
    );
    let text = lab
        .ok("measure --sysfs-root sys echo '$HOME' --json")
        .stdout;
    assert!(
        text.starts_with("$HOME --json\n") && text.contains("no power sensor"),
        "{text}"
    );
}

#[test]
fn failures_get_the_status_that_a_shell_gives() {
    let lab = without_sensors();
    lab.fails("measure --sysfs-root sys -- sh -c 'kill -9 $$'", 137, &[]);
    lab.fails(
        "measure --sysfs-root sys -- ./missing",
        127,
        &["cannot run ./missing"],
    );
    lab.fails(
        "measure --sysfs-root sys -- sys/nothing",
        126,
        &["cannot run"],
    );
    lab.fails("measure --json", 2, &["COMMAND"]);
    lab.fails("measure --pause NaN -- true", 2, &["0 to 3600"]);
    lab.fails(
        "measure --sysfs-root sys --meter command:false -- touch ran",
        1,
        &["meter false"],
    );
    assert!(!lab.path("ran").exists());
}

#[test]
fn pauses_give_a_short_command_its_energy_though_the_chips_clock_is_off() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    // The a15 draws 4 W for the step test's worker, and while the command holds its flag up.
    let (parent, joules) = (Arc::new(AtomicU32::new(0)), Arc::new(Mutex::new(0.0)));
    let (watched, drawn, flag) = (Arc::clone(&parent), Arc::clone(&joules), lab.path("busy"));
    let mut last = wattmatch_power::now();
    let _board = Xu3::with_clocks(&lab.path("sys"), 0.2, 0.21, move |time| {
        let is_testing =
            matches!(watched.load(Ordering::Relaxed), pid @ 1.. if worker_is_busy(pid));
        let extra = if is_testing || flag.exists() {
            3.0
        } else {
            0.0
        };
        *drawn.lock().unwrap() += extra * (time - std::mem::replace(&mut last, time));
        [1.0 + extra, 0.25, 0.5, 0.25]
    });
    let measure = |flags| {
        let command = "sh -c ': > busy; sleep 0.1; rm busy'";
        *joules.lock().unwrap() = 0.0;
        lab.ok(&format!(
            "measure --json --sysfs-root sys {flags} -- {command}"
        ))
        .json()
    };
    let reason = measure("--no-step-test")["energy_reason"].to_string();
    assert!(
        reason.contains("no step test") || reason.contains("gap"),
        "{reason}"
    );

    // A test machine that is starved garbles the bursts, or a reading; then there is no figure.
    let mut found = (0..3).flat_map(|_| {
        let _ = std::fs::remove_dir_all(lab.path(".state/wattmatch/step-tests"));
        let mut first = lab
            .command("measure --sysfs-root sys -- true")
            .spawn()
            .unwrap();
        parent.store(first.id(), Ordering::Relaxed);
        assert!(first.wait().unwrap().success());
        parent.store(0, Ordering::Relaxed);
        (0..4).map(|_| (measure(""), *joules.lock().unwrap()))
    });
    let (report, extra) = found
        .find(|(report, _)| !report["energy_j"].is_null())
        .unwrap();
    let seconds = report["seconds"].as_f64().unwrap();
    let error = report["energy_j"].as_f64().unwrap() / (2.0 * seconds + extra) - 1.0;
    println!("a burst of {seconds:.3} s: {:+.2} %", 100.0 * error);
    assert!(error.abs() < 0.02, "{report}");
    assert!(
        (report["rails"]["gpu"].as_f64().unwrap() / seconds - 0.5).abs() < 0.01,
        "{report}"
    );
    assert_eq!(report["sysfs_root"], "sys");

    let report = measure("--pause 0");
    assert_eq!(report["energy_j"], Value::Null);
    assert!(
        report["energy_reason"]
            .as_str()
            .unwrap()
            .contains("too short")
    );
}

#[test]
fn a_signal_ends_the_command_and_puts_the_sensors_back() {
    let lab = Lab::new();
    let _board = Xu3::with_period(&lab.path("sys"), 0.06, |_| [1.0; 4]);
    let mut command = lab.command(
        "measure --json --no-step-test --sysfs-root sys -- sh -c 'echo started; exec sleep 60'",
    );
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let (mut output, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    output.read_line(&mut text).unwrap();
    let switch = || lab.read("sys/bus/i2c/drivers/INA231/3-0040/enable");
    assert_eq!(switch(), "1\n");
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    output.read_to_string(&mut text).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(143));
    assert_eq!(last_line(&text)["exit_status"], 143);
    assert_eq!(switch(), "0\n");
}
