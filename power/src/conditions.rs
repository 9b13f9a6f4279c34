//! Temperature, clocks and throttling over time.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use crate::host::{self, Host};
use crate::sysfs;

/// The state of the machine over an interval. What is not known is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    /// The highest temperature of the processor or the card.
    pub temperature_c: Option<f64>,
    /// The mean clock of the cores asked for. `None` if no poll fell inside the interval.
    pub cpu_mhz: Option<f64>,
    /// The mean clock of the GPU, likewise.
    pub gpu_mhz: Option<f64>,
    /// Whether heat or a power limit held a clock down.
    pub throttled: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct GpuState {
    pub mhz: Option<f64>,
    pub temperature_c: Option<f64>,
    pub throttled: Option<bool>,
}

#[derive(Debug)]
pub(crate) struct Snapshot {
    time: f64,
    temperature_c: Option<f64>,
    /// For each of [`ConditionFiles::clocks`].
    cpu_mhz: Vec<Option<f32>>,
    gpu_mhz: Option<f64>,
    throttled: Option<bool>,
}

#[derive(Debug)]
struct CpuClock {
    /// It holds kHz.
    file: PathBuf,
    /// The cores that share the clock.
    cores: Vec<usize>,
}

/// The files that are polled for [`Conditions`].
#[derive(Debug)]
pub(crate) struct ConditionFiles {
    host: Host,
    clocks: Vec<CpuClock>,
    /// A file, and its unit in MHz.
    gpu_clock: Option<(PathBuf, f64)>,
    /// The states of the cooling devices that lower a clock; fans do not count.
    coolers: Vec<PathBuf>,
    /// Intel's counts of thermal events, with their last values.
    event_counts: Vec<(PathBuf, f64)>,
    /// Without either of those: the clocks' ceilings, with the highest values seen.
    ceilings: Vec<(PathBuf, f64)>,
}

impl ConditionFiles {
    pub(crate) fn find(root: &Path, host: Host) -> Self {
        let with_value = |path: PathBuf| sysfs::number(&path).ok().map(|value| (path, value));
        let mut clocks: Vec<CpuClock> = Vec::new();
        let (mut event_counts, mut packages) = (Vec::new(), Vec::new());
        for (number, folder) in host::cores(root) {
            let file = sysfs::resolved(&folder.join("cpufreq/scaling_cur_freq"));
            let cores = vec![number];
            match clocks.iter_mut().find(|clock| clock.file == file) {
                Some(clock) => clock.cores.push(number),
                None if file.exists() => clocks.push(CpuClock { file, cores }),
                None => {}
            }
            let package = sysfs::read(&folder.join("topology/physical_package_id")).ok();
            if !packages.contains(&package) {
                packages.push(package);
                let path = folder.join("thermal_throttle/package_throttle_count");
                event_counts.extend(with_value(path));
            }
        }
        let coolers = coolers(root);
        let ceilings = (clocks.iter())
            .filter(|_| coolers.is_empty() && host.cool_to_c.is_some())
            .filter_map(|clock| with_value(clock.file.with_file_name("scaling_max_freq")))
            .collect();
        Self {
            host,
            clocks,
            gpu_clock: gpu_clock(root),
            coolers,
            event_counts,
            ceilings,
        }
    }

    /// An empty history for this machine's snapshots.
    pub(crate) fn history(&self) -> History {
        History {
            // A machine with hundreds of clocks is polled less often.
            interval: (self.clocks.len() as f64 / 64.0).max(0.25),
            cores: self
                .clocks
                .iter()
                .map(|clock| clock.cores.clone())
                .collect(),
            snapshots: VecDeque::new(),
        }
    }

    pub(crate) fn read(&mut self, time: f64, cards: &[GpuState]) -> Snapshot {
        let read = |path: &PathBuf| sysfs::number(path).ok();
        let mut signs: Vec<_> = cards.iter().filter_map(|card| card.throttled).collect();
        let cooling_states = self.coolers.iter().filter_map(read);
        signs.extend(cooling_states.map(|state| state > 0.0));
        for (path, last) in &mut self.event_counts {
            signs.extend(read(path).map(|count| count > std::mem::replace(last, count)));
        }
        for (path, highest) in &mut self.ceilings {
            if let Some(ceiling) = read(path) {
                *highest = highest.max(ceiling);
                signs.push(ceiling < *highest);
            }
        }
        let on_chip =
            || (self.gpu_clock.as_ref()).and_then(|(path, unit)| Some(read(path)? * unit));
        Snapshot {
            time,
            temperature_c: (cards.iter().filter_map(|card| card.temperature_c))
                .chain(self.host.temperature_c())
                .reduce(f64::max),
            cpu_mhz: (self.clocks.iter())
                .map(|clock| Some((read(&clock.file)? / 1000.0) as f32))
                .collect(),
            gpu_mhz: (cards.iter().filter_map(|card| card.mhz).reduce(f64::max)).or_else(on_chip),
            throttled: signs.into_iter().reduce(|a, b| a || b),
        }
    }
}

/// The state files of the cooling devices that lower a clock.
pub(crate) fn coolers(root: &Path) -> Vec<PathBuf> {
    let slows = |kind: String| kind.contains("cpufreq") || kind.contains("devfreq");
    let devices = sysfs::entries(&root.join("class/thermal"), "cooling_device");
    (devices.iter())
        .filter(|folder| sysfs::read(&folder.join("type")).is_ok_and(slows))
        .map(|folder| folder.join("cur_state"))
        .collect()
}

fn gpu_clock(root: &Path) -> Option<(PathBuf, f64)> {
    let is_gpu = |folder: &PathBuf| {
        // On 4.14 the entry is `devfreq0`, and only the device above it has a telling name.
        let device = sysfs::resolved(folder);
        let names = ["mali", "gpu", "gm20b", "gp10b", "gv11b", "ga10b"];
        (device.ancestors().take(3).map(sysfs::file_name))
            .filter_map(|name| name.split_once('.'))
            .any(|(_, kind)| names.contains(&kind))
    };
    let mali = root.join("devices/platform/11800000.mali/devfreq/devfreq0");
    (sysfs::entries(&root.join("class/devfreq"), "").into_iter())
        .filter(is_gpu)
        .chain([mali])
        .map(|folder| (folder.join("cur_freq"), 1e-6))
        .chain([(root.join("devices/11800000.mali/clock"), 1.0)])
        .find(|(path, _)| path.exists())
}

#[derive(Debug)]
pub(crate) struct History {
    /// Seconds between snapshots.
    pub interval: f64,
    cores: Vec<Vec<usize>>,
    snapshots: VecDeque<Snapshot>,
}

impl History {
    pub(crate) fn push(&mut self, snapshot: Snapshot) {
        self.snapshots.push_back(snapshot);
    }

    pub(crate) fn forget_before(&mut self, time: f64) {
        self.snapshots.drain(..self.count_before(time));
    }

    fn count_before(&self, time: f64) -> usize {
        self.snapshots.partition_point(|shot| shot.time < time)
    }

    pub(crate) fn conditions(&self, start: f64, end: f64, cpus: &[usize]) -> Conditions {
        let between = |from: f64, to: f64| {
            let snapshots = self.snapshots.range(self.count_before(from)..);
            snapshots.take_while(move |shot| shot.time <= to)
        };
        let inside = between(start, end);
        // Heat changes slowly, so a poll nearby will do for it. A clock can change at once.
        let reach = inside.clone().next().map_or(2.0 * self.interval, |_| 0.0);
        let near = between(start - reach, end + reach);
        let asked = |core: &&usize| cpus.is_empty() || cpus.contains(core);
        // A clock counts once for each of its cores that was asked for.
        let clocks = (inside.clone())
            .flat_map(|shot| shot.cpu_mhz.iter().zip(&self.cores))
            .flat_map(|(mhz, cores)| {
                cores
                    .iter()
                    .filter(asked)
                    .filter_map(|_| mhz.map(f64::from))
            });
        Conditions {
            temperature_c: (near.clone().filter_map(|shot| shot.temperature_c)).reduce(f64::max),
            cpu_mhz: mean(clocks),
            gpu_mhz: mean(inside.filter_map(|shot| shot.gpu_mhz)),
            throttled: (near.filter_map(|shot| shot.throttled)).reduce(|a, b| a || b),
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
