//! The INA3221 chips of NVIDIA's Jetson modules, under both of their drivers.

use std::path::{Path, PathBuf};

use super::files::{Gauge, Gauges, chip_timing};
use super::{Description, Domain, RailInfo, Search, Standing};
use crate::sysfs;
use crate::trace::Timing;

/// The rails that add up to each module's power. Its other rails lie inside these.
const TOTALS: [&[&str]; 6] = [
    // Nano.
    &["POM_5V_IN"],
    // TX1 and TX2, with the carrier board.
    &["VDD_IN", "VDD_MUX"],
    // Xavier NX, TX2 NX, Orin NX.
    &["VDD_IN"],
    // AGX Xavier.
    &["GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"],
    // AGX Orin.
    &["VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"],
    // AGX Thor, if its INA238 cannot be read.
    &["VDD_GPU", THOR_RAIL, "VIN_SYS_5V0"],
];
/// A rail that only a Thor has.
pub(super) const THOR_RAIL: &str = "VDD_CPU_SOC_MSS";
pub(super) const SCOPE: &str = "the Jetson module; not what is plugged into its board";

/// The quickest round of the chip: two conversions of 140 µs on each of three channels.
const QUICKEST_ROUND: f64 = 0.000_84;
/// The slowest: 8,244 µs each. A driver that states more has counted the samples in.
const SLOWEST_ROUND: f64 = 0.05;

struct Channel {
    name_file: PathBuf,
    gauge: Gauge,
    /// Holds milliseconds.
    period_file: PathBuf,
}

impl Channel {
    /// The time between updates, and the time constant of the chip's averaging. Each round moves
    /// the value by one `samples`th of its distance from the new reading: a first-order filter.
    fn period_and_filter(&self) -> (f64, f64) {
        let stated = sysfs::number(&self.period_file).map_or(0.0, |ms| (ms * 1e-3).min(60.0));
        let samples = sysfs::number(&self.period_file.with_file_name("samples")).unwrap_or(1.0);
        match stated {
            _ if samples <= 1.0 => (stated, 0.0),
            round @ ..=SLOWEST_ROUND => (round, samples.min(1024.0) * round.max(QUICKEST_ROUND)),
            whole => (whole / samples, whole),
        }
    }
}

fn channels(root: &Path) -> Vec<Channel> {
    let chips = |driver| sysfs::entries(&root.join("bus/i2c/drivers").join(driver), "");
    let mut channels = Vec::new();
    // L4T 32 and earlier.
    let iio_devices = |chip: PathBuf| sysfs::entries(&chip, "iio:device");
    for folder in chips("ina3221x").into_iter().flat_map(iio_devices) {
        channels.extend((0..=2).map(|n| Channel {
            name_file: folder.join(format!("rail_name_{n}")),
            gauge: Gauge::new(vec![folder.join(format!("in_power{n}_input"))], 1e-3),
            period_file: folder.join(format!("polling_delay_{n}")),
        }));
    }
    // L4T 34.1 and later. Channels above 3 are shunt voltages and their sum.
    let monitors = |chip: PathBuf| sysfs::entries(&chip.join("hwmon"), "hwmon");
    for folder in chips("ina3221").into_iter().flat_map(monitors) {
        let factors = |n| ["in", "curr"].map(|kind| folder.join(format!("{kind}{n}_input")));
        channels.extend((1..=3).map(|n| Channel {
            name_file: folder.join(format!("in{n}_label")),
            gauge: Gauge::new(factors(n).into(), 1e-6),
            period_file: folder.join("update_interval"),
        }));
    }
    channels.retain(|channel| channel.name_file.exists());
    channels
}

pub(super) fn find(search: &mut Search) {
    let (mut wired, mut rails, mut gauges) = (Vec::new(), Vec::new(), Vec::new());
    let (mut period, mut time_constant) = (0.0_f64, 0.0_f64);
    for channel in channels(search.root) {
        let name = search.usable(sysfs::text(&channel.name_file));
        let Some(name) = name.filter(|name| name != "NC" && !name.is_empty()) else {
            continue;
        };
        let own = channel.period_and_filter();
        if let Some(gauge) = search.usable(channel.gauge.checked()) {
            (period, time_constant) = (period.max(own.0), time_constant.max(own.1));
            rails.push(RailInfo::new(&name, true));
            gauges.push(gauge);
        }
        wired.push(name);
    }
    let is_wired = |name: &&str| wired.iter().any(|wired| wired == name);
    let total = TOTALS.into_iter().find(|total| total.iter().all(is_wired));
    for rail in &mut rails {
        rail.in_total = total.is_none_or(|total| total.contains(&rail.name.as_str()));
    }
    let counted = rails.iter().filter(|rail| rail.in_total).count();
    let covers = match total {
        Some(total) if total.len() == counted => (Domain::Machine, SCOPE),
        _ => (Domain::Part, "only a part of the module"),
    };
    // The chip measures its three channels in turn, so it never sees all of the time.
    let timing = Timing {
        gapless: false,
        ..chip_timing(period)
    }
    .filtered(time_constant);
    let method = "samples of the chip's power, integrated over time";
    let mut description = Description::new("INA3221", method, covers, timing, rails);
    if total.is_none() {
        description.standing = Standing::Unknown;
    }
    search.add(description, Gauges::new(gauges, timing, Vec::new()));
}
