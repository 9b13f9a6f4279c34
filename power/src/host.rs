//! The machine: its board, cores, governors and temperature.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::sysfs;

/// The XU3 and its kin throttle from 70 °C, and idle near 50 °C.
const EXYNOS_COOL_C: f64 = 60.0;
/// Cores within this share of the fastest are alike; Intel's favoured cores differ by less.
const ALIKE: f64 = 0.85;

/// What sysfs says of the machine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Host {
    /// The board's model, where the firmware gives one.
    pub board: Option<String>,
    /// Groups of cores (such as `cpu4-7`) and other clocked devices, each with its governor.
    pub governors: Vec<(String, String)>,
    /// The same, each with the clocks that it is kept between, as in `200 to 2000 MHz`.
    pub clock_limits: Vec<(String, String)>,
    /// The fast cores that this process may use. Empty where all those it may use are alike.
    pub fast_cpus: Vec<usize>,
    /// The other cores that it may use. Empty whenever `fast_cpus` is.
    pub slow_cpus: Vec<usize>,
    /// A temperature to cool to between trials, on a board that is known to throttle.
    pub cool_to_c: Option<f64>,
    thermometers: Vec<PathBuf>,
}

impl Host {
    /// Looks under `sysfs_root`, or else `/sys`. What is not there is left empty.
    pub fn probe(sysfs_root: Option<&Path>) -> Self {
        Self::probe_cores(sysfs_root.unwrap_or(Path::new("/sys")), &allowed_cpus())
    }

    pub(crate) fn probe_cores(root: &Path, allowed: &[usize]) -> Self {
        let model = |file| sysfs::read(&root.join(file)).ok().filter(|m| !m.is_empty());
        let board =
            model("firmware/devicetree/base/model").or_else(|| model("class/dmi/id/product_name"));
        let exynos = ["odroid-xu", "odroid-hc", "exynos5422"]
            .iter()
            .any(|name| is_compatible(root, name))
            || root.join("bus/i2c/drivers/INA231").is_dir();
        let thermometers = thermometers(root);
        let (fast_cpus, slow_cpus) = fast_and_slow(root, allowed);
        Self {
            board,
            governors: governors(root),
            clock_limits: clock_limits(root),
            fast_cpus,
            slow_cpus,
            cool_to_c: (exynos && !thermometers.is_empty()).then_some(EXYNOS_COOL_C),
            thermometers,
        }
    }

    /// The temperature now of the hottest part of the processor.
    pub fn temperature_c(&self) -> Option<f64> {
        let texts = self.thermometers.iter().flat_map(|path| sysfs::read(path));
        // Linux 3.10 on the XU3 has lines such as `sensor0 : 55000` in one file.
        let hottest = |text: String| {
            (text.split([' ', '\t', '\n', ':']))
                .filter_map(|word| Some(word.parse::<f64>().ok()? / 1000.0))
                // A sensor that is off reads 0, or a sentinel far outside this range.
                .filter(|&celsius| celsius != 0.0 && (-40.0..150.0).contains(&celsius))
                .reduce(f64::max)
        };
        texts.filter_map(hottest).reduce(f64::max)
    }
}

/// Whether the device tree's `compatible` mentions `name`, in any case.
pub(crate) fn is_compatible(root: &Path, name: &str) -> bool {
    sysfs::read(&root.join("firmware/devicetree/base/compatible"))
        .is_ok_and(|list| list.to_lowercase().contains(name))
}

/// Every core's number and folder.
pub(crate) fn cores(root: &Path) -> Vec<(usize, PathBuf)> {
    (sysfs::entries(&root.join("devices/system/cpu"), "cpu").into_iter())
        .filter_map(|path| Some((sysfs::file_name(&path)[3..].parse().ok()?, path)))
        .collect()
}

fn thermometers(root: &Path) -> Vec<PathBuf> {
    let of_kind = |folders: Vec<PathBuf>, label: &str, kinds: &[&str], file: &str| -> Vec<_> {
        let fits = |name: String| kinds.iter().any(|kind| name.to_lowercase().contains(kind));
        (folders.iter())
            .filter(|folder| sysfs::read(&folder.join(label)).is_ok_and(fits))
            .map(|folder| folder.join(file))
            .collect()
    };
    let zones = sysfs::entries(&root.join("class/thermal"), "thermal_zone");
    let chips = sysfs::entries(&root.join("class/hwmon"), "hwmon");
    // Other zones are batteries, radios, or a Jetson's PMIC, which always reads 100 °C.
    let processors = ["cpu", "gpu", "soc", "x86_pkg", "exynos"];
    let mut choices = [
        vec![root.join("devices/10060000.tmu/temp")],
        of_kind(zones.clone(), "type", &processors, "temp"),
        of_kind(chips, "name", &["coretemp", "k10temp"], "temp1_input"),
        zones.iter().take(1).map(|zone| zone.join("temp")).collect(),
    ];
    for paths in &mut choices {
        paths.retain(|path| path.exists());
    }
    (choices.into_iter().find(|paths| !paths.is_empty())).unwrap_or_default()
}

/// A setting of each group of like cores, and of each other clocked device.
fn settings(
    root: &Path,
    of_core: impl Fn(&Path) -> Option<String>,
    of_device: impl Fn(&Path) -> Option<String>,
) -> Vec<(String, String)> {
    let cores: Vec<_> = (cores(root).into_iter())
        .filter_map(|(number, folder)| {
            let folder = folder.join("cpufreq");
            let top = sysfs::read(&folder.join("cpuinfo_max_freq")).ok();
            Some((number, of_core(&folder)?, top))
        })
        .collect();
    let groups = cores.chunk_by(|a, b| a.0 + 1 == b.0 && a.1 == b.1 && a.2 == b.2);
    let groups = groups.map(|group| match group {
        [(first, ..), .., (last, value, _)] => (format!("cpu{first}-{last}"), value.clone()),
        _ => (format!("cpu{}", group[0].0), group[0].1.clone()),
    });
    let devices = sysfs::entries(&root.join("class/devfreq"), "");
    let devices = (devices.iter())
        .filter_map(|folder| Some((sysfs::file_name(folder).to_owned(), of_device(folder)?)));
    groups.chain(devices).collect()
}

fn governors(root: &Path) -> Vec<(String, String)> {
    let read = |file| move |folder: &Path| sysfs::read(&folder.join(file)).ok();
    settings(root, read("scaling_governor"), read("governor"))
}

fn clock_limits(root: &Path) -> Vec<(String, String)> {
    // The kernel shows the limits in force, and a cooling device lowers them while it is active.
    let coolers = coolers(root);
    if coolers
        .iter()
        .any(|state| sysfs::number(state).is_ok_and(|state| state > 0.0))
    {
        return Vec::new();
    }
    let range = |files: [&'static str; 2], per_mhz: f64| {
        move |folder: &Path| {
            let [least, most] = files.map(|file| sysfs::number(&folder.join(file)).ok());
            let least = least.map_or("up".into(), |least| format!("{:.0}", least / per_mhz));
            Some(format!("{least} to {:.0} MHz", most? / per_mhz))
        }
    };
    // cpufreq counts kHz, and devfreq Hz.
    let of_core = range(["scaling_min_freq", "scaling_max_freq"], 1e3);
    let mut limits = settings(root, of_core, range(["min_freq", "max_freq"], 1e6));
    let switch = |file| sysfs::number(&root.join("devices/system/cpu").join(file)).ok();
    let boost = switch("cpufreq/boost").or_else(|| Some(1.0 - switch("intel_pstate/no_turbo")?));
    limits.extend(boost.map(|boost| {
        (
            "boost".into(),
            if boost > 0.0 { "on" } else { "off" }.into(),
        )
    }));
    limits
}

fn fast_and_slow(root: &Path, allowed: &[usize]) -> (Vec<usize>, Vec<usize>) {
    // A hybrid Intel processor names its two kinds, whose clocks may be close.
    let [performance, efficient] = ["cpu_core", "cpu_atom"].map(|kind| {
        let mut cpus = sysfs::cpu_list(&root.join("devices").join(kind).join("cpus"));
        cpus.retain(|cpu| allowed.contains(cpu));
        cpus
    });
    if !performance.is_empty() && !efficient.is_empty() {
        return (performance, efficient);
    }
    let mut cores = cores(root);
    cores.retain(|(number, _)| allowed.contains(number));
    for measure in ["cpu_capacity", "cpufreq/cpuinfo_max_freq"] {
        let speeds: Vec<_> = (cores.iter())
            .filter_map(|(number, dir)| Some((*number, sysfs::number(&dir.join(measure)).ok()?)))
            .collect();
        let top = speeds.iter().fold(0.0, |top, core| core.1.max(top));
        let those = |fast: bool| -> Vec<_> {
            let cores = speeds.iter().filter(|core| (core.1 >= ALIKE * top) == fast);
            cores.map(|core| core.0).collect()
        };
        if !those(false).is_empty() {
            return (those(true), those(false));
        }
    }
    Default::default()
}

/// The cores that this process may use, whatever [`pin_current_thread`] has done since.
pub fn allowed_cpus() -> Vec<usize> {
    static ALLOWED: OnceLock<Vec<usize>> = OnceLock::new();
    let ask = || match sched_getaffinity(Some(rustix::process::getpid())) {
        Ok(set) => (0..CpuSet::MAX_CPU).filter(|&i| set.is_set(i)).collect(),
        Err(_) => (0..std::thread::available_parallelism().map_or(1, usize::from)).collect(),
    };
    ALLOWED.get_or_init(ask).clone()
}

/// Confines the calling thread, and the threads that it starts from now on, to these cores.
///
/// # Errors
/// If none of the cores exists or may be used.
pub fn pin_current_thread(cpus: &[usize]) -> io::Result<()> {
    // Remembers the set before it is narrowed.
    allowed_cpus();
    let mut set = CpuSet::new();
    for &cpu in cpus.iter().filter(|&&cpu| cpu < CpuSet::MAX_CPU) {
        set.set(cpu);
    }
    Ok(sched_setaffinity(None, &set)?)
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
