//! Changing the settings of sensors and clocks, and putting them back even after `kill -9`.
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
use crate::{nvml, sysfs};

/// The folder of notes.
#[derive(Clone, Debug)]
pub(crate) struct Ledger {
    /// The first that can be written is used.
    folders: Vec<PathBuf>,
}

/// A claim on a file of sysfs, or on a card's [setting](nvml::Setting). The last one to be dropped puts it back.
#[derive(Debug)]
pub(crate) struct Switch {
    path: PathBuf,
    ledger: Ledger,
    note: io::Result<File>,
}

/// Puts back the settings that a killed process left changed, and returns what could not be.
pub fn restore_settings() -> Vec<String> {
    Ledger::new(None).restore_unused()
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
                let mut notes = sysfs::entries(folder, "switch-");
                // A governor's tunables exist only while it is in use.
                notes.sort_by_cached_key(|note| {
                    !fs::read(note).is_ok_and(|text| parse(&text).0.ends_with("scaling_governor"))
                });
                // Older kernels refuse a floor above the ceiling, so one may have to wait for the other.
                notes.retain(|note| restore(note).is_err());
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
    let (switch, old) = parse(&content);
    if let Err(error) = write(switch, &old)
        && error.kind() != ErrorKind::NotFound
        && read(switch).ok().as_ref() != Some(&old)
    {
        return Err(format!(
            "an earlier run changed {} from {old}, and it cannot be put back: {error}; {}",
            switch.display(),
            remedy(&[switch])
        ));
    }
    fs::remove_file(note).map_err(|error| format!("cannot remove {}: {error}", note.display()))
}

/// A note holds the path, and then a zero byte and the old value unless that was 0.
fn parse(note: &[u8]) -> (&Path, String) {
    let mut fields = note.split(|&byte| byte == 0);
    let switch = Path::new(OsStr::from_bytes(fields.next().unwrap_or_default()));
    (
        switch,
        String::from_utf8_lossy(fields.next().unwrap_or(b"0")).into(),
    )
}

/// How to get the permission to change these.
pub(crate) fn remedy(switches: &[&Path]) -> String {
    if switches
        .iter()
        .any(|switch| nvml::Setting::at(switch).is_some())
    {
        return "NVML lets only root do that, so run the same command under `sudo -E`".into();
    }
    let words = Vec::from_iter(switches.iter().map(|switch| sysfs::quoted(switch)));
    format!("run `sudo chmod a+rw {}`", words.join(" "))
}

pub(crate) fn read(switch: &Path) -> io::Result<String> {
    nvml::Setting::at(switch).map_or_else(|| sysfs::read(switch), |setting| setting.read())
}

/// Fails as a change would for want of permission, and changes nothing.
pub(crate) fn try_out(switch: &Path) -> io::Result<()> {
    match nvml::Setting::at(switch) {
        Some(setting) => setting.write(&setting.read()?),
        None => OpenOptions::new().write(true).open(switch).map(drop),
    }
}

pub(crate) fn write(switch: &Path, value: &str) -> io::Result<()> {
    if let Some(setting) = nvml::Setting::at(switch) {
        return setting.write(value);
    }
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
        let is_first = self
            .note
            .as_ref()
            .is_ok_and(|note| note.metadata().is_ok_and(|about| about.len() == 0));
        self.remember(&old.to_string())?;
        write(&self.path, &value.to_string()).map_err(|error| {
            if is_first && let Ok(note) = &self.note {
                let _ = note.set_len(0);
            }
            format!(
                "cannot set {} to {value}: {error}; {}",
                self.path.display(),
                remedy(&[&self.path])
            )
        })?;
        Ok(true)
    }

    /// Notes the `present` value as the one to put back, and returns that one. A note that is there
    /// has the value from before any of us came, and stays.
    pub(crate) fn remember(&self, present: &str) -> Result<String, String> {
        let unnoted = |error: &io::Error| {
            format!(
                "{} stays at {present}, as the change cannot be noted in {}: {error}; \
                 set XDG_STATE_HOME to a folder of your own",
                self.path.display(),
                self.ledger.folders[0].display()
            )
        };
        let note = self.note.as_ref().map_err(unnoted)?;
        let noted = || {
            let mut content = vec![0; note.metadata()?.len() as usize];
            note.read_exact_at(&mut content, 0)?;
            if content.is_empty() {
                content = self.path.as_os_str().as_bytes().to_vec();
                if present != "0" {
                    content.extend(format!("\0{present}").bytes());
                }
                note.write_all_at(&content, 0)?;
            }
            Ok(parse(&content).1)
        };
        noted().map_err(|error| unnoted(&error))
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
