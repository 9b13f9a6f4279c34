//! Real ssh servers on loopback, with throwaway keys.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::Lab;

const SSHD: &str = "/usr/sbin/sshd";

pub fn has_fleet_tools() -> bool {
    [SSHD, "parallel", "rsync"]
        .into_iter()
        .all(wattmatch_testing::has_program)
}

pub struct Server {
    process: Child,
    port: u16,
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let came =
        (0..12_000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(10)), false).1);
    assert!(came, "never saw {what}");
}

impl Server {
    /// Starts them, and lists them in the lab's file `hosts`.
    pub fn three(lab: &Lab) -> Vec<Self> {
        // As root, sshd needs this folder, which its service would make.
        let _ = std::fs::create_dir("/run/sshd");
        assert!(
            lab.command_of("ssh-keygen", "-q -t ed25519 -N '' -f key")
                .status()
                .unwrap()
                .success()
        );
        let servers = Vec::from_iter((0..3).map(|_| Self::start(lab)));
        lab.write(
            "hosts",
            String::from_iter(servers.iter().map(|server| server.login(lab))),
        );
        servers
    }

    fn start(lab: &Lab) -> Self {
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let (key, public) = (lab.path("key"), lab.path("key.pub"));
        let options = format!(
            "-D -e -f /dev/null -p {port} -h {key:?} -o ListenAddress=127.0.0.1 -o PidFile=none -o StrictModes=no -o AuthorizedKeysFile={public:?} -o PasswordAuthentication=no -o 'SetEnv=HOME={:?} XDG_CACHE_HOME={:?} XDG_STATE_HOME={:?} WATTMATCH_LOCK={:?}'",
            // So that no shell reads the user's start-up files.
            lab.path(""),
            lab.path(".cache"),
            lab.path(".state"),
            lab.path(&format!(".machine-{port}"))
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
        // A cheaper key exchange than the default, since a fleet logs in many times.
        let options = "-F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR -o BatchMode=yes \
            -o KexAlgorithms=curve25519-sha256";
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

    /// Whether one of those has this argument.
    pub fn runs(&self, argument: &str) -> bool {
        let command =
            |id| std::fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
        self.processes()
            .into_iter()
            .any(|id| command(id).contains(&format!("\0{argument}\0")))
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
