//! A fleet of real ssh servers on loopback, with throwaway keys.

use std::collections::BTreeSet;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use wattmatch_testing::has_program;

use crate::support::Lab;

const SSHD: &str = "/usr/sbin/sshd";
const EXPERIMENT: &str = r#"
patterns = "my $(rules); 'a'.patterns"
traffic = "day one"
engines = ["dfc-cpu", "aho-corasick"]
repeats = 2
min_time_s = 0.3
set = { threads = [1, 2, 3] }
"#;

struct Server {
    process: Child,
    port: u16,
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let came =
        (0..12_000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(10)), false).1);
    assert!(came, "never saw {what}");
}

impl Server {
    fn start(lab: &Lab) -> Self {
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let (key, public) = (lab.path("key"), lab.path("key.pub"));
        let options = format!(
            "-D -e -f /dev/null -p {port} -h {key:?} -o ListenAddress=127.0.0.1 -o PidFile=none -o StrictModes=no -o AuthorizedKeysFile={public:?} -o PasswordAuthentication=no -o SetEnv=XDG_CACHE_HOME={:?}",
            lab.path(".cache")
        );
        // `timeout` ends it even if this test is killed.
        let process = lab
            .command_of("timeout", &format!("600 {SSHD} {options}"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("sshd listen", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Self { process, port }
    }

    fn login(&self, lab: &Lab) -> String {
        let options = "-F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR -o BatchMode=yes";
        format!(
            "ssh -p {} -i {} {options} 127.0.0.1\n",
            self.port,
            lab.path("key").display()
        )
    }

    /// The server and all that it has started.
    fn processes(&self) -> Vec<i32> {
        let (mut all, mut done) = (vec![self.process.id() as i32], 0);
        while let Some(&id) = all.get(done) {
            let children = std::fs::read_to_string(format!("/proc/{id}/task/{id}/children"))
                .unwrap_or_default();
            all.extend(
                children
                    .split_whitespace()
                    .map(|child| child.parse::<i32>().unwrap()),
            );
            done += 1;
        }
        all
    }

    fn is_measuring(&self) -> bool {
        let command =
            |id| std::fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
        self.processes()
            .into_iter()
            .any(|id| command(id).contains("\0--shard\0"))
    }
}

/// As when a board loses power.
impl Drop for Server {
    fn drop(&mut self) {
        for id in self.processes().into_iter().filter_map(Pid::from_raw) {
            let _ = kill_process(id, Signal::KILL);
        }
        let _ = self.process.wait();
    }
}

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
    if ![SSHD, "parallel", "rsync"].into_iter().all(has_program) {
        return;
    }
    // As root, sshd needs this folder, which its service would make.
    let _ = std::fs::create_dir("/run/sshd");
    assert!(
        lab.command_of("ssh-keygen", "-q -t ed25519 -N '' -f key")
            .status()
            .unwrap()
            .success()
    );
    lab.write("my $(rules); 'a'.patterns", "GET\nabc\n");
    lab.write("day one/a b.bin", "GET /abc ".repeat(5000));
    lab.write("grid.toml", EXPERIMENT);
    let mut servers = Vec::from_iter((0..3).map(|_| Server::start(&lab)));
    lab.write(
        "hosts",
        String::from_iter(servers.iter().map(|server| server.login(&lab))),
    );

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
    wait_until("a shard start", || servers[2].is_measuring());
    servers.pop();
    assert!(running.wait().unwrap().success());

    let mut running = start("'all runs'");
    wait_until("a shard start", || servers[0].is_measuring());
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
        !servers.iter().any(Server::is_measuring)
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
