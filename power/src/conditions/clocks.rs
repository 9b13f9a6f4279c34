//! The clocks of the cores and of a GPU on the same chip.

use std::path::{Path, PathBuf};

use crate::{host, sysfs};

/// A core is at work if it was busy for this share of the time since the last poll.
pub(super) const AT_WORK: f32 = 0.25;
/// Up to this many clocks are all read. Of more, only those at work: a read wakes an x86 core.
const FEW: usize = 8;

/// One core at one poll.
#[derive(Clone, Copy, Debug)]
pub(super) struct CoreClock {
    pub core: usize,
    pub mhz: f32,
    /// The share of the time since the last poll.
    pub busy: f32,
}

#[derive(Debug)]
pub(super) struct CpuClocks {
    /// Each file, which holds kHz, with the cores that share the clock.
    pub files: Vec<(PathBuf, Vec<usize>)>,
    /// Each core's busy and total ticks at the last poll, by its number.
    ticks: Vec<(f64, f64)>,
}

impl CpuClocks {
    pub(super) fn find(root: &Path) -> Self {
        let mut files: Vec<(PathBuf, Vec<usize>)> = Vec::new();
        for (number, folder) in host::cores(root) {
            let file = sysfs::resolved(&folder.join("cpufreq/scaling_cur_freq"));
            match files.iter_mut().find(|(known, _)| *known == file) {
                Some((_, cores)) => cores.push(number),
                None if file.exists() => files.push((file, vec![number])),
                None => {}
            }
        }
        Self {
            files,
            ticks: Vec::new(),
        }
    }

    /// `stat` is the text of `/proc/stat`.
    pub(super) fn read(&mut self, stat: &str) -> Vec<CoreClock> {
        let before = std::mem::replace(&mut self.ticks, ticks(stat));
        let busy = |core: usize| match (before.get(core), self.ticks.get(core)) {
            (Some(then), Some(now)) if now.1 > then.1 => {
                ((now.0 - then.0) / (now.1 - then.1)) as f32
            }
            _ => 0.0,
        };
        let mut clocks = Vec::new();
        for (file, cores) in &self.files {
            if (self.files.len() <= FEW || cores.iter().any(|&core| busy(core) >= AT_WORK))
                && let Ok(khz) = sysfs::number(file)
            {
                let mhz = (khz / 1000.0) as f32;
                clocks.extend(cores.iter().map(|&core| CoreClock {
                    core,
                    mhz,
                    busy: busy(core),
                }));
            }
        }
        clocks
    }
}

/// From lines such as `cpu3 user nice system idle iowait irq softirq steal`.
fn ticks(stat: &str) -> Vec<(f64, f64)> {
    let mut ticks = Vec::new();
    for line in stat.lines() {
        let mut words = line.split_whitespace();
        let core = words
            .next()
            .and_then(|name| name.strip_prefix("cpu")?.parse::<usize>().ok());
        let counts = Vec::from_iter(words.take(8).flat_map(str::parse::<f64>));
        if let (Some(core), [_, _, _, idle, iowait, ..]) = (core, &counts[..]) {
            let total: f64 = counts.iter().sum();
            ticks.resize(ticks.len().max(core + 1), (0.0, 0.0));
            ticks[core] = (total - idle - iowait, total);
        }
    }
    ticks
}

/// The file, and its unit in MHz.
pub(crate) fn gpu_clock(root: &Path) -> Option<(PathBuf, f64)> {
    let is_gpu = |folder: &PathBuf| {
        // On 4.14 the entry is `devfreq0`, and only the device above it has a telling name.
        let device = sysfs::resolved(folder);
        let names = ["mali", "gpu", "gm20b", "gp10b", "gv11b", "ga10b"];
        let fits = |name: &str| {
            name == "gpu-gpc-0"
                || name
                    .split_once('.')
                    .is_some_and(|(_, kind)| names.contains(&kind))
        };
        device.ancestors().take(3).map(sysfs::file_name).any(fits)
    };
    let mali = root.join("devices/platform/11800000.mali/devfreq/devfreq0");
    (sysfs::entries(&root.join("class/devfreq"), "").into_iter())
        .filter(is_gpu)
        .chain([mali])
        .map(|folder| (folder.join("cur_freq"), 1e-6))
        .chain([(root.join("devices/11800000.mali/clock"), 1.0)])
        .find(|(path, _)| path.exists())
}
