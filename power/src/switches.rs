//! Switching sensors on, and putting them back even after `kill -9`.
//!
//! Each switch has a note in the state folder. Every live user holds a shared lock on it, and
//! whoever turns the switch on first writes the switch's path into it. A note that nobody locks
//! is left over: its switch goes back off. The kernel drops a dead process's locks, so an orderly
//! exit and the start after a crash run the same code.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::sysfs;

/// The folder of notes.
#[derive(Clone, Debug)]
pub(crate) struct Ledger {
    /// The first that can be written is used.
    folders: Vec<PathBuf>,
}

/// A claim on an `enable` file. The last one to be dropped puts the file back.
#[derive(Debug)]
pub(crate) struct Switch {
    path: PathBuf,
    ledger: Ledger,
    note: io::Result<File>,
}

/// Keeps other processes out of a folder of notes.
struct FolderLock(File);

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough while a child that another thread forked still shares the file.
        let _ = self.0.unlock();
    }
}

impl FolderLock {
    fn wait(folder: &Path) -> io::Result<Self> {
        let file = File::open(folder)?;
        if file.metadata()?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("the folder belongs to another user"));
        }
        file.lock()?;
        Ok(Self(file))
    }
}

impl Ledger {
    pub(crate) fn new(state_dir: Option<&Path>) -> Self {
        let absolute = |name| Some(PathBuf::from(std::env::var_os(name)?)).filter(|p| p.has_root());
        let folders = match state_dir {
            Some(folder) => vec![folder.join("switches")],
            None => {
                let user = rustix::process::geteuid().as_raw();
                absolute("XDG_STATE_HOME")
                    .or_else(|| Some(absolute("HOME")?.join(".local/state")))
                    .map(|state| state.join("wattmatch/switches"))
                    .into_iter()
                    .chain([std::env::temp_dir().join(format!("wattmatch-switches-{user}"))])
                    .collect()
            }
        };
        Self { folders }
    }

    /// Puts back every switch that no live process uses, and returns what could not be.
    pub(crate) fn restore_unused(&self) -> Vec<String> {
        let mut problems = Vec::new();
        for folder in &self.folders {
            if let Ok(_lock) = FolderLock::wait(folder) {
                let notes = sysfs::entries(folder, "switch-");
                problems.extend(notes.iter().filter_map(|note| restore(note).err()));
            }
        }
        problems
    }

    /// Registers this process as a user of the switch, without changing it.
    pub(crate) fn claim(&self, path: &Path) -> Switch {
        let path = sysfs::resolved(path);
        let mut note = Err(ErrorKind::NotFound.into());
        for folder in &self.folders {
            note = note.or_else(|_| open_note(folder, &path));
        }
        Switch {
            path,
            ledger: self.clone(),
            note,
        }
    }
}

fn open_note(folder: &Path, switch: &Path) -> io::Result<File> {
    // FNV-1a, since the name must be the same in every release.
    let hash = (switch.as_os_str().as_bytes().iter()).fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let _lock = FolderLock::wait(folder)?;
    let note = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(folder.join(format!("switch-{hash:016x}")))?;
    note.lock_shared()?;
    Ok(note)
}

fn restore(note: &Path) -> Result<(), String> {
    let Some(_unused) = File::open(note).ok().filter(|file| file.try_lock().is_ok()) else {
        return Ok(());
    };
    let content = fs::read(note).map_err(|error| sysfs::unreadable(note, &error))?;
    let switch = Path::new(OsStr::from_bytes(&content));
    if switch.ends_with("enable")
        && let Err(error) = set(switch, b"0\n")
        && error.kind() != ErrorKind::NotFound
    {
        return Err(format!(
            "an earlier run left {} on, and it cannot be put back: {error}; run `sudo chmod a+rw {}`",
            switch.display(),
            sysfs::quoted(switch)
        ));
    }
    fs::remove_file(note).map_err(|error| format!("cannot remove {}: {error}", note.display()))
}

fn set(switch: &Path, value: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).truncate(true).open(switch)?;
    file.write_all(value)
}

impl Switch {
    /// Turns the switch on, and says whether it was off.
    pub(crate) fn turn_on(&self) -> Result<bool, String> {
        if sysfs::number(&self.path)? != 0.0 {
            return Ok(false);
        }
        let shown = self.path.display();
        let unnoted = |error: &io::Error| {
            format!(
                "{shown} stays off, as the change cannot be noted in {}: {error}; \
                 set XDG_STATE_HOME to a folder of your own",
                self.ledger.folders[0].display()
            )
        };
        let note = self.note.as_ref().map_err(unnoted)?;
        note.write_all_at(self.path.as_os_str().as_bytes(), 0)
            .map_err(|error| unnoted(&error))?;
        set(&self.path, b"1\n").map_err(|error| {
            let _ = note.set_len(0);
            let word = sysfs::quoted(&self.path);
            format!("cannot switch {shown} on: {error}; run `sudo chmod a+rw {word}`")
        })?;
        Ok(true)
    }
}

impl Drop for Switch {
    fn drop(&mut self) {
        if let Ok(note) = &self.note {
            let _ = note.unlock();
            // A failure keeps its note, and the next start reports it.
            self.ledger.restore_unused();
        }
    }
}
