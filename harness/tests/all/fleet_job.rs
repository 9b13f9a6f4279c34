//! The script that runs a fleet's part on a host, with a stand-in for the program.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use wattmatch_testing::has_program;

use crate::servers::wait_until;
use crate::support::{Lab, text};

/// It works until there is a file `go`, or for a minute.
const PROGRAM: &str = r#"#!/bin/sh
echo "$*" >arguments
for out; do :; done
mkdir -p "$out"
trap 'echo stopped >>"$out/log"; exit 130' TERM
echo started >>"$out/log"
for _ in $(seq 600); do [ -e go ] || sleep 0.1; done
echo ended >>"$out/log"
echo '"finished": true' >"$out/run.json"
"#;

fn host() -> Lab {
    let lab = Lab::new();
    lab.write("job.sh", text("harness/src/fleet/job.sh"));
    lab.write("program", PROGRAM);
    std::fs::set_permissions(lab.path("program"), PermissionsExt::from_mode(0o755)).unwrap();
    lab
}

/// In a process group of its own, as GNU parallel starts it.
fn start(lab: &Lab, silence_s: u32) -> Child {
    let job = lab
        .command_of("sh", &format!("job.sh {silence_s} shard-2 8"))
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    writeln!(job.stdin.as_ref().unwrap(), "board ./program").unwrap();
    job
}

/// Whether it succeeded. Unlike `wait`, this leaves its input open.
fn end(mut job: Child) -> bool {
    let _input = job.stdin.take();
    job.wait().unwrap().success()
}

fn log(lab: &Lab) -> String {
    std::fs::read_to_string(lab.path("work/board/shard-2/log")).unwrap_or_default()
}

#[test]
fn a_shard_ends_when_its_connection_falls_silent_or_closes() {
    if !has_program("perl") {
        return;
    }
    for closes in [false, true] {
        let lab = host();
        let mut job = start(&lab, if closes { 600 } else { 3 });
        wait_until("the start", || {
            writeln!(job.stdin.as_ref().unwrap()).unwrap();
            log(&lab) == "started\n"
        });
        job.stdin.take_if(|_| closes);
        assert!(!end(job));
        wait_until("the end", || log(&lab).lines().count() == 2);
        assert_eq!(log(&lab), "started\nstopped\n");
        assert!(!lab.path("done/shard-2").exists());
    }
}

#[test]
fn a_shard_that_is_sent_again_waits_for_its_first_try() {
    if !has_program("perl") {
        return;
    }
    let lab = host();
    let first = start(&lab, 600);
    wait_until("the start", || log(&lab) == "started\n");
    let second = start(&lab, 600);
    // Its shell opens the lock file just before it waits.
    let lock = PathBuf::from(format!("/proc/{}/fd/9", second.id()));
    wait_until("the second try", || {
        lock.exists() || log(&lab) != "started\n"
    });
    // This gives a second try that does not wait the time to show it.
    std::thread::sleep(Duration::from_millis(300));
    lab.write("go", "");
    assert!(end(first) && end(second));
    assert_eq!(
        lab.read("done/shard-2/log"),
        "started\nended\nstarted\nended\n"
    );
    assert_eq!(
        lab.read("arguments"),
        "run send/experiment.toml --shard 2/8 --machine board --no-report --out work/board/shard-2\n"
    );
}
