//! Temperature, clocks and throttling over time.

mod clocks;
mod throttling;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::sysfs;
pub(crate) use clocks::gpu_clock;
use clocks::{AT_WORK, CoreClock, CpuClocks};
use throttling::Throttling;

/// Seconds between snapshots.
const INTERVAL: f64 = 0.25;

/// The state of the machine over an interval. What is not known is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    /// The highest temperature of the processor or the card.
    pub temperature_c: Option<f64>,
    /// The mean clock of the cores asked for, and of those alone that were at work if any was.
    /// `None` if no poll fell inside the interval.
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
    cpus: Vec<CoreClock>,
    gpu_mhz: Option<f64>,
    throttled: Option<bool>,
}

impl Snapshot {
    pub(crate) fn of_card(time: f64, state: GpuState) -> Self {
        Self {
            time,
            temperature_c: state.temperature_c,
            cpus: Vec::new(),
            gpu_mhz: state.mhz,
            throttled: state.throttled,
        }
    }
}

/// The files that are polled for [`Conditions`].
#[derive(Debug)]
pub(crate) struct ConditionFiles {
    host: Host,
    clocks: CpuClocks,
    /// A file, and its unit in MHz.
    gpu_clock: Option<(PathBuf, f64)>,
    throttling: Throttling,
}

impl ConditionFiles {
    pub(crate) fn find(root: &Path, host: Host) -> Self {
        let clocks = CpuClocks::find(root);
        Self {
            throttling: Throttling::find(root, &host, clocks.files.iter().map(|(file, _)| file)),
            host,
            clocks,
            gpu_clock: clocks::gpu_clock(root),
        }
    }

    /// An empty history for this machine's snapshots.
    pub(crate) fn history(&self) -> History {
        History {
            // A machine with hundreds of clocks is polled less often.
            interval: (self.clocks.files.len() as f64 / 256.0).max(INTERVAL),
            snapshots: VecDeque::new(),
        }
    }

    pub(crate) fn read(&mut self, time: f64) -> Snapshot {
        let stat = (!self.clocks.files.is_empty()).then(|| std::fs::read_to_string("/proc/stat"));
        self.read_with(time, &stat.and_then(Result::ok).unwrap_or_default())
    }

    /// `stat` is the text of `/proc/stat`, which tells the cores that are at work.
    pub(crate) fn read_with(&mut self, time: f64, stat: &str) -> Snapshot {
        let gpu_clock = self.gpu_clock.as_ref();
        Snapshot {
            time,
            temperature_c: self.host.temperature_c(),
            gpu_mhz: gpu_clock.and_then(|(path, unit)| Some(sysfs::number(path).ok()? * unit)),
            throttled: self.throttling.read(time),
            cpus: self.clocks.read(stat),
        }
    }
}

#[derive(Debug)]
pub(crate) struct History {
    /// Seconds between snapshots.
    pub interval: f64,
    snapshots: VecDeque<Snapshot>,
}

impl History {
    pub(crate) fn push(&mut self, snapshot: Snapshot) {
        // They come from several threads, and some take long to read.
        self.snapshots
            .insert(self.count_before(snapshot.time), snapshot);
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
        let cores = (inside.clone().flat_map(|shot| &shot.cpus))
            .filter(|clock| cpus.is_empty() || cpus.contains(&clock.core));
        let at_work = cores.clone().filter(|clock| clock.busy >= AT_WORK);
        let mhz = |clock: &CoreClock| f64::from(clock.mhz);
        Conditions {
            temperature_c: (near.clone().filter_map(|shot| shot.temperature_c)).reduce(f64::max),
            cpu_mhz: mean(at_work.map(mhz)).or_else(|| mean(cores.map(mhz))),
            gpu_mhz: mean(inside.filter_map(|shot| shot.gpu_mhz)),
            throttled: (near.filter_map(|shot| shot.throttled)).reduce(|a, b| a || b),
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
