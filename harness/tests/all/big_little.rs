//! A mock ODROID-XU3 on which cpu0 is a little core, and each core adds its watts while the program keeps it busy.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use wattmatch_power::mock::Xu3;

/// The watts of the idle board, and those that a busy core of each kind adds.
#[derive(Clone, Copy)]
pub struct Board {
    pub idle_w: f64,
    pub big_w: f64,
    pub little_w: f64,
}

/// Adds the cores on which a thread of a process under `parent` runs or waits to.
fn busy_cores(parent: &str, cores: &mut Vec<usize>) {
    let children = std::fs::read_to_string(format!("/proc/{parent}/task/{parent}/children"))
        .unwrap_or_default();
    for child in children.split_whitespace() {
        for thread in std::fs::read_dir(format!("/proc/{child}/task"))
            .into_iter()
            .flatten()
            .flatten()
        {
            let stat = std::fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
            let running = stat
                .rsplit_once(") R ")
                .and_then(|(_, rest)| rest.split(' ').nth(35)?.parse().ok());
            cores.extend(running.filter(|core| !cores.contains(core)));
        }
        busy_cores(child, cores);
    }
}

impl Board {
    /// Runs wattmatch with its sensors under `root`, and says whether it succeeded.
    pub fn run(self, root: &Path, wattmatch: &mut Command) -> bool {
        let parent = Arc::new(AtomicU32::new(0));
        let watched = Arc::clone(&parent);
        let (mut cores, mut looked) = (Vec::new(), 0.0);
        let _board = Xu3::with_period(root, 0.04, move |time| {
            // Looking takes time from the cores that are measured.
            if time > looked + 0.004 {
                looked = time;
                cores.clear();
                busy_cores(&watched.load(Ordering::Relaxed).to_string(), &mut cores);
            }
            let little = f64::from(cores.contains(&0));
            let big = cores.len() as f64 - little;
            let share = self.idle_w / 4.0;
            [
                share + big * self.big_w,
                share + little * self.little_w,
                share,
                share,
            ]
        });
        let mut child = wattmatch
            .args(["--no-step-test", "--sysfs-root"])
            .arg(root)
            .spawn()
            .unwrap();
        parent.store(child.id(), Ordering::Relaxed);
        child.wait().unwrap().success()
    }
}
