//! The XU3's cpufreq policies and its GPU's devfreq folder, with the steps of `exynos5420.dtsi`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::sysfs;

const GPU_MHZ: [u64; 7] = [177, 266, 350, 420, 480, 543, 600];

/// Cores, or the GPU, that share a clock.
pub(super) struct Domain {
    folder: PathBuf,
    /// cpufreq's files start with `scaling_`.
    prefix: &'static str,
    /// In the files' unit, rising.
    steps: Vec<u64>,
    clock: u64,
}

impl Domain {
    fn create(folder: PathBuf, prefix: &'static str, steps: Vec<u64>) -> io::Result<Self> {
        let (least, clock) = (steps[0], steps[steps.len() - 1]);
        fs::create_dir_all(&folder)?;
        for (file, text) in [
            ("governor", "performance".into()),
            ("available_governors", "powersave performance".into()),
            (
                "available_frequencies",
                Vec::from_iter(steps.iter().map(u64::to_string)).join(" "),
            ),
            ("min_freq", least.to_string()),
            ("max_freq", clock.to_string()),
            ("cur_freq", clock.to_string()),
        ] {
            fs::write(folder.join(format!("{prefix}{file}")), text + "\n")?;
        }
        Ok(Self {
            folder,
            prefix,
            steps,
            clock,
        })
    }

    /// Takes the governor's end of the limits, of which the ceiling wins.
    pub(super) fn govern(&mut self) {
        let file = |name: &str| self.folder.join(format!("{}{name}", self.prefix));
        // Unlike sysfs, a plain file is empty for a moment while it is written.
        let (Ok(floor), Ok(ceiling)) = (
            sysfs::number(&file("min_freq")),
            sysfs::number(&file("max_freq")),
        ) else {
            return;
        };
        let wanted = match sysfs::read(&file("governor")).as_deref() {
            Ok("powersave") => floor.min(ceiling),
            _ => ceiling,
        };
        let clock = *self
            .steps
            .iter()
            .rfind(|step| **step as f64 <= wanted)
            .unwrap_or(&self.steps[0]);
        if clock != self.clock && fs::write(file("draft"), format!("{clock}\n")).is_ok() {
            let _ = fs::rename(file("draft"), file("cur_freq"));
            self.clock = clock;
        }
    }
}

pub(super) fn build(root: &Path) -> io::Result<Vec<Domain>> {
    let cpus = root.join("devices/system/cpu");
    let mut domains = Vec::new();
    for (first, most_mhz) in [(0, 1400), (4, 2000)] {
        let policy = format!("cpufreq/policy{first}");
        let steps = Vec::from_iter((200..=most_mhz).step_by(100).map(|mhz| mhz * 1000));
        domains.push(Domain::create(cpus.join(&policy), "scaling_", steps)?);
        fs::write(cpus.join(&policy).join("cpuinfo_min_freq"), "200000\n")?;
        fs::write(
            cpus.join(&policy).join("cpuinfo_max_freq"),
            format!("{most_mhz}000\n"),
        )?;
        for core in first..first + 4 {
            let link = cpus.join(format!("cpu{core}/cpufreq"));
            fs::create_dir_all(cpus.join(format!("cpu{core}")))?;
            if !link.exists() {
                std::os::unix::fs::symlink(format!("../{policy}"), link)?;
            }
        }
    }
    let steps = GPU_MHZ.map(|mhz| mhz * 1_000_000).into();
    domains.push(Domain::create(
        root.join("class/devfreq/11800000.mali"),
        "",
        steps,
    )?);
    Ok(domains)
}
