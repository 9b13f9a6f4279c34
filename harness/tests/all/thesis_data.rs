//! The data of `run thesis`: its offer to fetch, and what it takes from the rules.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use wattmatch_testing::{data, has_program};

use crate::support::{Lab, eventually, has_opencl};

const RUN: &str = "run thesis --only figure-5.1 --scale 0.00001 --no-energy --no-report";
/// With these, only the capture is missing.
const PATTERNS: &str = "--patterns synthetic:rules,count=1 --patterns synthetic:rules,count=2 --patterns synthetic:rules,count=3";

/// A mirror on loopback that answers one request, and then gives its first line.
fn mirror() -> (String, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let flag = format!("--mirror http://{}", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let mut accepted = None;
        eventually("a request", || {
            accepted = listener.accept().ok();
            accepted.is_some()
        });
        let (mut stream, _) = accepted.unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(30)))
            .unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let request = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let answer = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nGET /";
        stream.write_all(answer.as_bytes()).unwrap();
        request[0].clone()
    });
    (flag, server)
}

fn traffic_of(lab: &Lab, run: &str) -> serde_json::Value {
    lab.json(&format!("{run}/run.json"))["experiment"]["thesis"]["traffic"][0].clone()
}

#[test]
fn with_no_terminal_it_says_what_is_missing_and_goes_on() {
    let lab = Lab::new();
    let said = lab.ok(&format!("{RUN} --out r")).stderr;
    let command = "dataset fetch snort2-community-pinned darpa-2000-inside et-2015\n";
    assert!(said.contains(command) && !said.contains("[y/N]"), "{said}");
    assert_eq!(traffic_of(&lab, "r"), "synthetic darpa");
    lab.fails("run --fetch", 2, &["run thesis"]);
}

#[test]
fn the_flag_fetches_what_is_missing_once() {
    let lab = Lab::new();
    let (mirror, server) = mirror();
    lab.ok(&format!("{RUN} {PATTERNS} --fetch {mirror} --out r"));
    assert!(
        server
            .join()
            .unwrap()
            .starts_with("GET /darpa-2000-inside/")
    );
    assert_eq!(traffic_of(&lab, "r"), "darpa");
    let again = lab.ok(&format!("{RUN} {PATTERNS} --fetch {mirror} --out r"));
    assert!(!again.stderr.contains("not been fetched"));
}

#[test]
fn a_terminal_is_asked_unless_the_run_is_in_its_background() {
    if !has_program("script") {
        return;
    }
    let lab = Lab::new();
    let (mirror, server) = mirror();
    let on_a_terminal = |out: &str, typed: &str, ending: &str| {
        let program = env!("CARGO_BIN_EXE_wattmatch");
        let line = format!("set -m; {program:?} {RUN} {PATTERNS} {mirror} --out {out} {ending}");
        let mut script = lab.command_of("timeout", "120 script /dev/null --quiet --command");
        script.arg(line).env("SHELL", "/bin/bash");
        let mut child = script
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(typed.as_bytes())
            .unwrap();
        let shown = child.wait_with_output().unwrap().stdout;
        let was_asked = String::from_utf8_lossy(&shown).contains("[y/N]");
        (was_asked, traffic_of(&lab, out))
    };
    assert_eq!(
        on_a_terminal("a", "y\n", "& wait"),
        (false, "synthetic darpa".into())
    );
    assert_eq!(
        on_a_terminal("b", "\n", ""),
        (true, "synthetic darpa".into())
    );
    assert_eq!(on_a_terminal("c", "y\n", ""), (true, "darpa".into()));
    server.join().unwrap();
}

#[test]
fn the_offered_rules_come_near_the_thesis_s_counts() {
    let Some(data) = data().filter(|_| has_opencl()) else {
        return;
    };
    let lab = Lab::new();
    for (set, file) in [
        ("snort2-community-pinned", "snort2-community.rules"),
        ("et-2015", "et-2015.tar.gz"),
    ] {
        let rules = std::fs::read(data.join("rules").join(file)).unwrap();
        lab.write(&format!(".cache/wattmatch/datasets/{set}/{file}"), rules);
    }
    let run = RUN.replace("figure-5.1", "figure-5.1,figure-5.5");
    lab.ok(&format!("{run} --repeats 1 --min-time 0 --out r"));
    let manifest = lab.json("r/run.json");
    let sets = manifest["data_sets"].as_array().unwrap().iter();
    let counts = sets
        .filter(|set| set["role"] == "patterns")
        .map(|set| format!("{} {}", set["count"], set["name"].as_str().unwrap()));
    assert_eq!(
        Vec::from_iter(counts),
        [
            "2500 Snort HTTP",
            "9500 emergingthreats.net HTTP",
            "18907 All emergingthreats.net"
        ]
    );
}
