//! Runs the program in a folder of its own.

use std::any::Any;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{RwLock, TryLockError};
use std::time::Duration;

/// Flags for data that takes no time.
pub const SMALL: &str = "--patterns synthetic:rules,count=200 --traffic synthetic:http,size=300kB --retakes 0 --min-time 0";

pub type Row = HashMap<String, String>;

/// A working folder, with a cache and a state folder that no other test sees.
pub struct Lab {
    folder: tempfile::TempDir,
    program: PathBuf,
}

/// Has this test share the cores until its thread ends, or have them to itself. Its first call decides.
fn take_turn(is_alone: bool) {
    static CORES: RwLock<()> = RwLock::new(());
    thread_local!(static TURN: OnceCell<Box<dyn Any>> = const { OnceCell::new() });
    let wait = || -> Box<dyn Any> {
        if !is_alone {
            return Box::new(CORES.read());
        }
        // Waiting in `write` would hold up new tests, and leave cores idle until the slowest had ended.
        loop {
            match CORES.try_write() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(200)),
                turn => return Box::new(turn),
            }
        }
    };
    // A thread that a test starts has no name, and goes with that test.
    if std::thread::current().name().is_some() {
        TURN.with(|turn| {
            turn.get_or_init(wait);
        });
    }
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Lab {
    pub fn new() -> Self {
        Self::of(env!("CARGO_BIN_EXE_wattmatch"))
    }

    /// For a test whose mock follows the time that the program really takes. It waits for the other tests' labs to end.
    pub fn alone() -> Self {
        take_turn(true);
        Self::new()
    }

    pub fn of(program: impl Into<PathBuf>) -> Self {
        take_turn(false);
        Self {
            folder: tempfile::tempdir().unwrap(),
            program: program.into(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn rows(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_reader(self.read(name).as_bytes())
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }

    /// The program with `arguments`, which are split as a shell would split them.
    pub fn command(&self, arguments: &str) -> Command {
        self.command_of(&self.program, arguments)
    }

    pub fn command_of(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.folder.path())
            .env("XDG_CACHE_HOME", self.path(".cache"))
            .env("XDG_STATE_HOME", self.path(".state"))
            // Each lab is a machine of its own, so that tests do not wait for each other.
            .env("WATTMATCH_LOCK", self.path(".machine"))
            .env(
                "POCL_CACHE_DIR",
                Path::new(env!("CARGO_TARGET_TMPDIR")).join("pocl"),
            )
            .stdin(Stdio::null());
        command
    }

    /// The whole rows in a run that may be under way.
    pub fn samples_on_disk(&self, out: &str) -> usize {
        let text = std::fs::read_to_string(self.path(out).join("samples.csv")).unwrap_or_default();
        text.matches('\n').count().saturating_sub(1)
    }

    pub fn wait_for_samples(&self, out: &str, count: usize) {
        for _ in 0..30_000 {
            if self.samples_on_disk(out) >= count {
                return;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        panic!("{out} never had {count} samples");
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into();
        Outcome {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Outcome {
        let outcome = self.run(arguments);
        assert_eq!(
            outcome.code,
            Some(0),
            "wattmatch {arguments}\n{}",
            outcome.stderr
        );
        outcome
    }

    /// Expects the exit status `code`, and a message that holds all of `words`.
    #[track_caller]
    pub fn fails(&self, arguments: &str, code: i32, words: &[&str]) {
        let Outcome {
            code: got, stderr, ..
        } = self.run(arguments);
        assert_eq!(got, Some(code), "wattmatch {arguments}\n{stderr}");
        assert!(
            words.iter().all(|word| stderr.contains(word)),
            "wattmatch {arguments}: no {words:?} in\n{stderr}"
        );
    }
}

impl Outcome {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column]
        .parse()
        .unwrap_or_else(|_| panic!("no number in {column} of {row:?}"))
}

/// The top of the repository.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A file of the repository.
pub fn text(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

/// The README and the pages of the docs.
pub fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = std::fs::read_dir(root().join("docs")).unwrap();
    docs.map(|page| page.unwrap().path())
        .filter(|page| page.extension().is_some_and(|end| end == "md"))
        .chain([root().join("README.md")])
}

pub fn has_opencl() -> bool {
    wattmatch_testing::has("an OpenCL device", || {
        wattmatch_engines::devices().is_ok_and(|devices| !devices.is_empty())
    })
}

/// A matcher that finds nothing. It runs `PRELUDE` first, and its pass takes `MS` milliseconds.
const MATCHER: &str = r#"
import os, subprocess, sys, time
MS = 1
PRELUDE
def ok(): print("ok", flush=True)
ok()
requests = sys.stdin.buffer
for line in requests:
    words = line.split()
    if words[0] == b"patterns":
        for _ in range(int(words[1])): requests.read(int(requests.readline().split()[0]))
    elif words[0] == b"load": requests.read(int(words[1]) + 4 * int(words[2]))
    else: time.sleep(MS / 1e3)
    ok()
"#;

impl Lab {
    /// Writes `e.toml`, whose engine `mine` is such a matcher, with `arguments` in TOML after `m.py`.
    pub fn write_matcher(&self, prelude: &str, arguments: &str) {
        self.write("m.py", MATCHER.replace("PRELUDE", prelude));
        self.write("p.txt", "needle\n");
        self.write("t.bin", [0; 1000]);
        let head =
            "patterns = 'p.txt'\ntraffic = 't.bin'\nrepeats = 2\nretakes = 0\nmin_time_s = 0";
        let own = format!("[[own]]\nname = 'mine'\ncommand = ['python3', 'm.py', {arguments}]");
        self.write("e.toml", format!("{head}\n{own}\n"));
    }
}

/// Waits up to half a minute for something that another process does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("never: {what}");
}

/// The ids of a process's children, their children, and so on.
pub fn descendants(pid: u32) -> Vec<u32> {
    let children = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
    let children = Vec::from_iter(
        children
            .unwrap_or_default()
            .split_whitespace()
            .flat_map(str::parse),
    );
    children
        .into_iter()
        .flat_map(|child| [vec![child], descendants(child)].concat())
        .collect()
}

/// The letter of a process's state, such as `R` for running.
pub fn state(pid: u32) -> Option<char> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.chars().next()
}
