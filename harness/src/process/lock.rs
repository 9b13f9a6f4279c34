//! One measurement at a time on a machine.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, getppid};

use super::tree::Process;

/// The same for every user, whatever their `TMPDIR`. Nothing is ever written to it.
const USUAL_PATH: &str = "/tmp/.wattmatch.lock";

/// The right to load the machine. The system releases it if the process dies.
pub struct MachineLock {
    _file: Option<File>,
}

impl MachineLock {
    /// Waits for any other measurement to end, and says for which.
    pub fn wait() -> anyhow::Result<Self> {
        let given = std::env::var_os("WATTMATCH_LOCK").filter(|path| !path.is_empty());
        let path = given.map_or(USUAL_PATH.into(), PathBuf::from);
        Self::at(&path).with_context(|| {
            format!(
                "cannot lock {}; name another file in WATTMATCH_LOCK",
                path.display()
            )
        })
    }

    fn at(path: &Path) -> io::Result<Self> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => return Ok(Self { _file: Some(file) }),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {}
        }
        let holder = holder(&file);
        let mut ancestors = std::iter::successors(getppid(), |pid| Process::read(*pid)?.parent);
        // Under `wattmatch measure`, this run is itself what is being measured.
        if ancestors.any(|pid| Some(pid) == holder) {
            return Ok(Self { _file: None });
        }
        let whom = holder.map_or(
            "in a process that cannot be seen from here".into(),
            describe,
        );
        eprintln!("Waiting for another measurement on this machine, {whom}");
        file.lock()?;
        Ok(Self { _file: Some(file) })
    }
}

fn open(path: &Path) -> io::Result<File> {
    match File::create_new(path) {
        Ok(file) => file
            .set_permissions(Permissions::from_mode(0o644))
            .map(|()| file),
        // It may be another user's, and locking needs no more than the right to read.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
            Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
        }
        Err(error) => Err(error),
    }
}

/// From a line of `/proc/locks` such as `1: FLOCK ADVISORY WRITE 812 08:01:7864 0 EOF`.
fn holder(file: &File) -> Option<Pid> {
    let inode = format!(":{}", file.metadata().ok()?.ino());
    let locks = fs::read_to_string("/proc/locks").ok()?;
    locks
        .lines()
        .find_map(|line| match Vec::from_iter(line.split_whitespace())[..] {
            [_, "FLOCK", _, _, pid, file, ..] if file.ends_with(&inode) => {
                Pid::from_raw(pid.parse().ok().filter(|pid| *pid > 0)?)
            }
            _ => None,
        })
}

fn describe(pid: Pid) -> String {
    let words = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let words = wattmatch_core::plain_name(&String::from_utf8_lossy(&words));
    format!("process {pid}: {words:.300}")
}
