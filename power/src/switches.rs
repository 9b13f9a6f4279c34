//! Changing sensors' settings, and putting them back even after `kill -9`.
//!
//! Each switch has a note in the state folder. Every live user holds a shared lock on it, and
//! whoever changes the switch first writes its path and its old value into it. A note that nobody
//! locks is left over: its switch is put back. The kernel drops a dead process's locks, so an
//! orderly exit and the start after a crash run the same code.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::state::{self, FolderLock};
use crate::sysfs;

/// The folder of notes.
#[derive(Clone, Debug)]
pub(crate) struct Ledger {
    /// The first that can be written is used.
    folders: Vec<PathBuf>,
}

/// A claim on a file that holds a number. The last one to be dropped puts the file back.
#[derive(Debug)]
pub(crate) struct Switch {
    path: PathBuf,
    ledger: Ledger,
    note: io::Result<File>,
}

impl Ledger {
    pub(crate) fn new(state_dir: Option<&Path>) -> Self {
        Self {
            folders: state::folders(state_dir, "switches"),
        }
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
    let name = state::name(switch.as_os_str().as_bytes());
    state::create(folder)?;
    let _lock = FolderLock::wait(folder)?;
    let note = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(folder.join(format!("switch-{name}")))?;
    note.lock_shared()?;
    Ok(note)
}

fn restore(note: &Path) -> Result<(), String> {
    let Some(_unused) = File::open(note).ok().filter(|file| file.try_lock().is_ok()) else {
        return Ok(());
    };
    let content = fs::read(note).map_err(|error| sysfs::unreadable(note, &error))?;
    // The path, and then a zero byte and the old value unless that was 0.
    let mut fields = content.split(|&byte| byte == 0);
    let switch = Path::new(OsStr::from_bytes(fields.next().unwrap_or_default()));
    let old = String::from_utf8_lossy(fields.next().unwrap_or(b"0"));
    if let Err(error) = write(switch, &old)
        && error.kind() != ErrorKind::NotFound
    {
        return Err(format!(
            "an earlier run changed {} from {old}, and it cannot be put back: {error}; run `sudo chmod a+rw {}`",
            switch.display(),
            sysfs::quoted(switch)
        ));
    }
    fs::remove_file(note).map_err(|error| format!("cannot remove {}: {error}", note.display()))
}

fn write(switch: &Path, value: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).truncate(true).open(switch)?;
    file.write_all(format!("{value}\n").as_bytes())
}

impl Switch {
    /// Sets the switch to `value` unless its present one `will_do`, and says whether it did.
    pub(crate) fn set(&self, value: u32, will_do: impl Fn(f64) -> bool) -> Result<bool, String> {
        let old = sysfs::number(&self.path)?;
        if will_do(old) {
            return Ok(false);
        }
        let shown = self.path.display();
        let unnoted = |error: &io::Error| {
            format!(
                "{shown} stays at {old}, as the change cannot be noted in {}: {error}; \
                 set XDG_STATE_HOME to a folder of your own",
                self.ledger.folders[0].display()
            )
        };
        let note = self.note.as_ref().map_err(unnoted)?;
        // A note that is there has the value from before any of us came.
        let is_first = note.metadata().map_err(|error| unnoted(&error))?.len() == 0;
        if is_first {
            let mut content = self.path.as_os_str().as_bytes().to_vec();
            if old != 0.0 {
                content.extend(format!("\0{old}").bytes());
            }
            note.write_all_at(&content, 0)
                .map_err(|error| unnoted(&error))?;
        }
        write(&self.path, &value.to_string()).map_err(|error| {
            if is_first {
                let _ = note.set_len(0);
            }
            let word = sysfs::quoted(&self.path);
            format!("cannot set {shown} to {value}: {error}; run `sudo chmod a+rw {word}`")
        })?;
        Ok(true)
    }

    /// Turns the switch on, and says whether it was off.
    pub(crate) fn turn_on(&self) -> Result<bool, String> {
        self.set(1, |value| value != 0.0)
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
