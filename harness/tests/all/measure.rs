//! `wattmatch measure`

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use wattmatch_power::mock::Xu3;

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
fn pauses_give_a_short_command_its_energy() {
    let lab = Lab::new();
    let _board = Xu3::with_period(&lab.path("sys"), 0.12, |_| [2.0, 0.25, 0.5, 0.25]);
    let measure = |flags| {
        lab.ok(&format!(
            "measure --json --sysfs-root sys {flags} -- sleep 0.1"
        ))
        .json()
    };
    // A sampler that a busy machine starves gives no figure, and may try again.
    let report = (0..5)
        .map(|_| measure(""))
        .find(|r| !r["energy_j"].is_null())
        .unwrap();
    let watts = |joules: &Value| joules.as_f64().unwrap() / report["seconds"].as_f64().unwrap();
    assert!((watts(&report["energy_j"]) - 3.0).abs() < 0.01, "{report}");
    assert!(
        (watts(&report["rails"]["gpu"]) - 0.5).abs() < 0.01,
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
    let mut command =
        lab.command("measure --json --sysfs-root sys -- sh -c 'echo started; exec sleep 60'");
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
