//! A fleet of real ssh servers on loopback, with throwaway keys.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use wattmatch_testing::has_program;

use crate::servers::{Server, has_fleet_tools, wait_until};
use crate::support::Lab;

const EXPERIMENT: &str = r#"
patterns = "my $(rules); 'a'.patterns"
traffic = "day one"
engines = ["dfc-cpu", "aho-corasick"]
repeats = 2
min_time_s = 0.3
set = { threads = [1, 2, 3] }
"#;

/// Runs a fleet with `script` in place of the program `name`, and returns its error.
fn fail_with(lab: &Lab, name: &str, script: &str) -> String {
    let program = format!("bin/{name}");
    lab.write(&program, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(lab.path(&program), PermissionsExt::from_mode(0o755)).unwrap();
    lab.write("hosts", "ssh -p 2222 127.0.0.1\n");
    let path = format!(
        "{}:{}",
        lab.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let mut fleet = lab.command("fleet quick --hosts hosts --out run");
    let output = fleet.env("PATH", path).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
fn an_old_or_other_parallel_is_named_before_anything_starts() {
    for (version, reason) in [
        (
            "echo GNU parallel 20161222",
            "GNU parallel 20161222 is too old",
        ),
        ("echo invalid option >&2; exit 1", "is not GNU parallel"),
    ] {
        let lab = Lab::new();
        let said = fail_with(&lab, "parallel", version);
        assert!(said.contains(reason), "{said}");
        assert!(!lab.path("run").exists());
    }
}

#[test]
fn a_login_that_starts_with_ssh_keeps_our_options() {
    if !has_program("parallel") {
        return;
    }
    let lab = Lab::new();
    let calls = lab.path("calls");
    fail_with(&lab, "ssh", &format!("echo \"$*\" >>{calls:?}; exit 255"));
    let ours = "-o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=30";
    assert!(
        lab.read("calls")
            .starts_with(&format!("-p 2222 {ours} 127.0.0.1 "))
    );
}

#[test]
fn a_fleet_that_loses_a_host_and_is_interrupted_runs_what_one_machine_does() {
    let lab = Lab::new();
    if !has_fleet_tools() {
        return;
    }
    lab.write("my $(rules); 'a'.patterns", "GET\nabc\n");
    lab.write("day one/a b.bin", "GET /abc ".repeat(5000));
    lab.write("grid.toml", EXPERIMENT);
    let mut servers = Server::three(&lab);

    let fleet = format!(
        "fleet grid.toml --hosts hosts --remote-dir {}",
        lab.path("remote").display()
    );
    let start = |out: &str| {
        lab.command(&format!("{fleet} --out {out}"))
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut running = start("survived");
    wait_until("a shard start", || servers[2].runs("--shard"));
    servers.pop();
    assert!(running.wait().unwrap().success());

    let mut running = start("'all runs'");
    wait_until("a shard start", || servers[0].runs("--shard"));
    let returned = || {
        std::fs::read_dir(lab.path("all runs/.fleet/done"))
            .unwrap()
            .count()
    };
    wait_until("two shards return", || returned() >= 2);
    kill_process(Pid::from_child(&running), Signal::INT).unwrap();
    assert_eq!(running.wait().unwrap().code(), Some(130));
    assert!(returned() < 6);
    wait_until("the hosts stop", || {
        !servers.iter().any(|server| server.runs("--shard"))
    });
    assert!(
        lab.ok(&format!("{fleet} --out 'all runs'"))
            .stderr
            .contains("is left out")
    );

    lab.ok("run grid.toml --min-time 0 --out one");
    let samples = |run: &str| {
        let rows = lab.rows(&format!("{run}/samples.csv"));
        let mut keys = Vec::from_iter(rows.iter().map(|row| {
            ["trial_id", "repeat", "status", "patterns", "matches"]
                .map(|column| row[column].clone())
        }));
        keys.sort();
        (
            keys,
            BTreeSet::from_iter(rows.into_iter().map(|row| row["machine"].clone())).len(),
        )
    };
    assert_eq!(samples("survived"), (samples("one").0, 2));
    assert_eq!(samples("all runs"), samples("survived"));

    let missing = ["no result came from 127.0.0.1_"];
    lab.fails(
        &format!("{fleet} --mode compare --set threads=1 --repeats 1 --out each"),
        1,
        &missing,
    );
    assert_eq!((samples("each").0.len(), samples("each").1), (4, 2));
}
