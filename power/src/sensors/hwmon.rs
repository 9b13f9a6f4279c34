//! The kernel's hwmon class: the XU3's INA231 chips under the mainline driver, and any other chip
//! with power or energy files.

use std::path::{Path, PathBuf};

use super::files::{Counters, Gauge, Gauges, chip_timing};
use super::{Description, Domain, RailInfo, Search, hardkernel};
use crate::counter::{Cadence, Counter, MOST_WATTS};
use crate::trace::Timing;
use crate::{host, sysfs};

/// The mainline driver's default for an INA231.
const INA_PERIOD: f64 = 0.035;
/// For a file that did not move while it was watched.
const DEFAULT_CADENCE: Cadence = Cadence {
    period: 1.0,
    call: 0.001,
};
const GPU_DRIVERS: [&str; 5] = ["amdgpu", "radeon", "nouveau", "i915", "xe"];

struct Chip {
    folder: PathBuf,
    name: String,
    /// The name of the device's folder, such as `0-0040`. The `N` of `hwmonN` is not stable.
    device: String,
}

pub(super) fn find(search: &mut Search) {
    let mut chips: Vec<_> = (sysfs::entries(&search.root.join("class/hwmon"), "hwmon").into_iter())
        .filter_map(|folder| {
            let device = sysfs::resolved(&folder.join("device"));
            // A battery's power is that of charging as often as that of the machine.
            let is_supply = sysfs::resolved(&device.join("subsystem")).ends_with("power_supply");
            let name = sysfs::read(&folder.join("name")).ok();
            Some(Chip {
                name: name.filter(|_| !is_supply)?,
                device: sysfs::file_name(&device).into(),
                folder,
            })
        })
        .collect();
    if host::is_compatible(search.root, "hardkernel,odroid-xu3") {
        add_xu3(search, &mut chips);
    }
    for chip in &chips {
        add_power(search, chip);
        add_energy(search, chip);
    }
}

impl Chip {
    /// Seconds, from a file of milliseconds.
    fn interval(&self, file: &str) -> Option<f64> {
        let seconds = sysfs::number(&self.folder.join(file)).ok()? * 1e-3;
        (seconds > 0.0 && seconds <= 600.0).then_some(seconds)
    }

    /// Each channel of this kind that has such a file, as `power1`.
    fn channels(&self, kind: &str, suffix: &str) -> Vec<String> {
        (sysfs::entries(&self.folder, kind).iter())
            .filter_map(|path| sysfs::file_name(path).strip_suffix(suffix))
            .filter(|channel| channel[kind.len()..].parse::<u32>().is_ok())
            .map(String::from)
            .collect()
    }

    fn is_ina2xx(&self) -> bool {
        self.name.starts_with("ina2")
    }

    fn gauge(&self, file: &str, most_watts: f64) -> Result<Gauge, String> {
        // An INA2xx's power register has steps of up to 25 mW; millivolts times milliamperes is finer.
        let factors = ["in1_input", "curr1_input"].map(|file| self.folder.join(file));
        let files = if self.is_ina2xx() && factors.iter().all(|file| file.exists()) {
            factors.into()
        } else {
            vec![self.folder.join(file)]
        };
        Gauge {
            files,
            unit: 1e-6,
            most_watts,
        }
        .checked()
    }

    fn rail(&self, channel: &str) -> RailInfo {
        let label = match sysfs::read(&self.folder.join(format!("{channel}_label"))) {
            Ok(label) => label,
            Err(_) if self.is_ina2xx() && self.device != "device" => self.device.clone(),
            Err(_) => channel.into(),
        };
        RailInfo::new(format!("{}-{label}", self.name), true)
    }

    fn describe(&self, method: &str, timing: Timing, rails: Vec<RailInfo>) -> Description {
        let (domain, scope) = match GPU_DRIVERS.contains(&self.name.as_str()) {
            true => (Domain::Gpu, "a GPU, as its driver reports it"),
            false => (
                Domain::Part,
                "the only rail found; what it feeds is not known",
            ),
        };
        Description {
            name: format!("{} (hwmon)", self.name),
            method: method.into(),
            scope: scope.into(),
            domain,
            may_overlap: true,
            accuracy: super::USUAL_ACCURACY,
            timing,
            rails,
        }
    }
}

/// Takes the board's four chips out of `chips`. They have one name, so the address tells the rail.
fn add_xu3(search: &mut Search, chips: &mut Vec<Chip>) {
    let (mut rails, mut gauges, mut periods) = (Vec::new(), Vec::new(), Vec::new());
    for rail in &hardkernel::RAILS {
        let address = format!("-{}", rail.address);
        let fits = |chip: &Chip| chip.name == "ina231" && chip.device.ends_with(&address);
        let Some(chip) = chips.iter().position(fits).map(|index| chips.remove(index)) else {
            continue;
        };
        if let Some(gauge) = search.usable(chip.gauge("power1_input", rail.most_watts)) {
            periods.push(chip.interval("update_interval").unwrap_or(INA_PERIOD));
            rails.push(RailInfo::new(rail.name, true));
            gauges.push(gauge);
        }
    }
    let mut timing = chip_timing(periods.iter().copied().fold(0.0, f64::max));
    timing.gapless &= periods.iter().all(|&period| period == timing.period);
    let (domain, scope) = hardkernel::coverage(&rails);
    let description = Description {
        name: "INA231 (hwmon)".into(),
        method: "the chip's mean current times its voltage, integrated over time".into(),
        scope,
        domain,
        may_overlap: false,
        accuracy: super::USUAL_ACCURACY,
        timing,
        rails,
    };
    let spacing = timing.spacing;
    search.add(description, Gauges { gauges, spacing });
}

fn watch(file: &Path) -> Cadence {
    Cadence::observe(|| sysfs::number(file).ok()).unwrap_or(DEFAULT_CADENCE)
}

fn add_power(search: &mut Search, chip: &Chip) {
    let (mut channels, mut gauges) = (Vec::new(), Vec::new());
    for suffix in ["_average", "_input"] {
        for channel in chip.channels("power", suffix) {
            // Where a channel has both, its counter is the better source.
            let counter = channel.replace("power", "energy") + "_input";
            if channels.contains(&channel) || sysfs::number(&chip.folder.join(counter)).is_ok() {
                continue;
            }
            if let Some(gauge) = search.usable(chip.gauge(&(channel.clone() + suffix), MOST_WATTS))
            {
                channels.push(channel);
                gauges.push(gauge);
            }
        }
    }
    let Some(first) = gauges.first() else { return };
    let period = (chip.interval("update_interval"))
        .unwrap_or_else(|| watch(&first.files[first.files.len() - 1]).period);
    let averaged = (channels.iter())
        .filter_map(|channel| chip.interval(&format!("{channel}_average_interval")))
        .fold(0.0, f64::max);
    let mut timing = chip_timing(period);
    timing.delay += averaged;
    // Only of the INA2xx is it known that one mean follows another without a pause.
    timing.gapless &= chip.is_ina2xx();
    let rails = channels.iter().map(|channel| chip.rail(channel)).collect();
    let description = chip.describe("the driver's power, integrated over time", timing, rails);
    let spacing = timing.spacing;
    search.add(description, Gauges { gauges, spacing });
}

fn add_energy(search: &mut Search, chip: &Chip) {
    let (mut rails, mut files) = (Vec::new(), Vec::new());
    for channel in chip.channels("energy", "_input") {
        let file = chip.folder.join(format!("{channel}_input"));
        if search.usable(sysfs::number(&file)).is_some() {
            rails.push(chip.rail(&channel));
            files.push(file);
        }
    }
    let Some(first) = files.first() else { return };
    let mut cadence = watch(first);
    cadence.call *= files.len() as f64;
    let timing = cadence.timing(cadence.period, false);
    let description = chip.describe("the driver's energy counter", timing, rails);
    // These counters state no range, so a decrease cannot be taken for a wrap.
    let counter = |file| (file, Counter::new(cadence, None));
    let counters = files.into_iter().map(counter).collect();
    search.add(description, Counters(counters));
}
