//! Step tests, kept for each machine and sensor.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::StepTest;
use crate::sensors::Description;
use crate::state::{self, FolderLock};
use crate::sysfs;

#[derive(Debug)]
pub(crate) struct Memory {
    folders: Vec<PathBuf>,
    /// Machines may share a home folder, and another kernel may have another driver.
    machine: String,
}

impl Memory {
    pub(crate) fn new(state_dir: Option<&Path>, root: &Path) -> Self {
        let system = rustix::system::uname();
        let id = sysfs::read(Path::new("/etc/machine-id")).unwrap_or_default();
        Self {
            folders: state::folders(state_dir, "step-tests"),
            machine: format!(
                "{:?} {:?} {id} {:?}",
                system.nodename(),
                system.release(),
                sysfs::resolved(root)
            ),
        }
    }

    fn file(&self, sensor: &Description) -> String {
        let Description {
            name,
            variant,
            timing,
            ..
        } = sensor;
        // The periods that are observed differ a little from one start to the next.
        let speed = match timing.gapless {
            true => timing.period,
            false => (timing.delay / 0.1).log2().round() + 0.0,
        };
        let key = format!(
            "{} {name} {variant} {} {speed}",
            self.machine,
            sensor.rails.len()
        );
        state::name(key.as_bytes()) + ".json"
    }

    /// A test that cannot be read is simply made again.
    pub(crate) fn recall(&self, sensor: &Description) -> Option<StepTest> {
        self.folders.iter().find_map(|folder| {
            let _lock = FolderLock::wait(folder).ok()?;
            serde_json::from_slice(&fs::read(folder.join(self.file(sensor))).ok()?).ok()
        })
    }

    pub(crate) fn keep(&self, sensor: &Description, test: &StepTest) -> Result<(), String> {
        let write = |folder: &PathBuf| -> io::Result<()> {
            state::create(folder)?;
            let _lock = FolderLock::wait(folder)?;
            fs::write(
                folder.join(self.file(sensor)),
                serde_json::to_vec_pretty(test)?,
            )
        };
        let first = &self.folders[0];
        let kept = self.folders[1..]
            .iter()
            .fold(write(first), |kept, folder| kept.or_else(|_| write(folder)));
        kept.map_err(|error| format!(
            "the step test cannot be kept in {}: {error}; set XDG_STATE_HOME to a folder of your own",
            first.display()
        ))
    }
}
