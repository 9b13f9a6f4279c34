//! Signs that heat or a power limit holds a clock down.

use std::path::{Path, PathBuf};

use crate::host::{self, Host};
use crate::{sysfs, vcgencmd};

/// A package is at its limit within this share of it, for this many polls in a row.
const AT_LIMIT: f64 = 0.03;
const POLLS_AT_LIMIT: u32 = 3;
/// The bits of a Raspberry Pi's `get_throttled` that tell of now: low voltage, a capped clock,
/// throttling, and the soft temperature limit.
const PI_NOW: u32 = 0xf;

#[derive(Debug)]
pub(super) struct Throttling {
    /// The states of the cooling devices that lower a clock; fans do not count.
    coolers: Vec<PathBuf>,
    /// Counts of thermal, power-limit and over-current events, with their last values.
    event_counts: Vec<(PathBuf, f64)>,
    /// On a board without cooling devices: the clocks' ceilings, with the highest values seen.
    ceilings: Vec<(PathBuf, f64)>,
    packages: Vec<Package>,
    /// A Raspberry Pi's firmware lowers clocks without the kernel knowing.
    asks_firmware: bool,
}

/// A RAPL zone that enforces a power limit. Kernels count such events only with a boot option.
#[derive(Debug)]
struct Package {
    folder: PathBuf,
    /// The time of the last poll, and the microjoules then.
    last: Option<(f64, f64)>,
    polls_at_limit: u32,
}

impl Package {
    fn is_held(&mut self, time: f64) -> Option<bool> {
        let read = |file| sysfs::number(&self.folder.join(file)).ok();
        let energy = read("energy_uj")?;
        let (then, before) = self.last.replace((time, energy))?;
        let microwatts = (energy - before) / (time - then);
        let limits = ["constraint_0_power_limit_uw", "constraint_1_power_limit_uw"];
        let is_at = |limit: f64| (microwatts - limit).abs() < AT_LIMIT * limit;
        self.polls_at_limit = match limits.into_iter().filter_map(read).any(is_at) {
            true => self.polls_at_limit + 1,
            false => 0,
        };
        Some(self.polls_at_limit >= POLLS_AT_LIMIT)
    }
}

impl Throttling {
    pub(super) fn find<'a>(
        root: &Path,
        host: &Host,
        clocks: impl Iterator<Item = &'a PathBuf>,
    ) -> Self {
        let with_value = |path: PathBuf| sysfs::number(&path).ok().map(|value| (path, value));
        let (mut counts, mut sockets) = (Vec::new(), Vec::new());
        for (_, folder) in host::cores(root) {
            let socket = sysfs::read(&folder.join("topology/physical_package_id")).ok();
            if !sockets.contains(&socket) {
                sockets.push(socket);
                let files = ["package_throttle_count", "package_power_limit_count"];
                counts.extend(files.map(|file| folder.join("thermal_throttle").join(file)));
            }
        }
        // A Jetson's `oc1_event_cnt` and so on.
        for chip in sysfs::entries(&root.join("class/hwmon"), "hwmon") {
            let files = sysfs::entries(&chip, "oc").into_iter();
            counts.extend(files.filter(|file| sysfs::file_name(file).ends_with("_event_cnt")));
        }
        let coolers = host::coolers(root);
        let ceilings = clocks
            .filter(|_| coolers.is_empty() && host.cool_to_c.is_some())
            .filter_map(|clock| with_value(clock.with_file_name("scaling_max_freq")))
            .collect();
        let is_limited = |zone: &PathBuf| {
            sysfs::read(&zone.join("name")).is_ok_and(|name| name.starts_with("package"))
                && sysfs::number(&zone.join("enabled")) == Ok(1.0)
        };
        let zones = sysfs::entries(&root.join("class/powercap"), "intel-rapl").into_iter();
        let package = |folder| Package {
            folder,
            last: None,
            polls_at_limit: 0,
        };
        Self {
            coolers,
            event_counts: counts.into_iter().filter_map(with_value).collect(),
            ceilings,
            packages: zones.filter(is_limited).map(package).collect(),
            asks_firmware: host::is_compatible(root, "raspberrypi,"),
        }
    }

    /// `None` if the machine gives no sign either way.
    pub(super) fn read(&mut self, time: f64) -> Option<bool> {
        let read = |path: &PathBuf| sysfs::number(path).ok();
        let mut signs = Vec::from_iter(
            self.coolers
                .iter()
                .filter_map(read)
                .map(|state| state > 0.0),
        );
        for (path, last) in &mut self.event_counts {
            signs.extend(read(path).map(|count| count > std::mem::replace(last, count)));
        }
        for (path, highest) in &mut self.ceilings {
            if let Some(ceiling) = read(path) {
                *highest = highest.max(ceiling);
                signs.push(ceiling < *highest);
            }
        }
        signs.extend(
            self.packages
                .iter_mut()
                .filter_map(|package| package.is_held(time)),
        );
        if self.asks_firmware {
            let answer = vcgencmd::ask("get_throttled").ok();
            let bits = |text: String| {
                u32::from_str_radix(text.trim().strip_prefix("throttled=0x")?, 16).ok()
            };
            let bits = answer.and_then(bits);
            self.asks_firmware = bits.is_some();
            signs.extend(bits.map(|bits| bits & PI_NOW != 0));
        }
        signs.into_iter().reduce(|a, b| a || b)
    }
}
