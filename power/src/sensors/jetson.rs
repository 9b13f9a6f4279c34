//! The INA3221 chips of NVIDIA's Jetson modules, under both of their drivers.

use std::path::{Path, PathBuf};

use super::files::{Gauge, Gauges, chip_timing};
use super::{Description, Domain, RailInfo, Search};
use crate::counter::MOST_WATTS;
use crate::sysfs;
use crate::trace::Timing;

/// The rails that add up to each module's power. Its other rails lie inside these.
const TOTALS: [&[&str]; 5] = [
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
];

struct Channel {
    name_file: PathBuf,
    gauge: Gauge,
    /// Holds milliseconds.
    period_file: PathBuf,
}

fn channels(root: &Path) -> Vec<Channel> {
    let chips = |driver| sysfs::entries(&root.join("bus/i2c/drivers").join(driver), "");
    let gauge = |files, unit| Gauge {
        files,
        unit,
        most_watts: MOST_WATTS,
    };
    let mut channels = Vec::new();
    // L4T 32 and earlier.
    let iio_devices = |chip: PathBuf| sysfs::entries(&chip, "iio:device");
    for folder in chips("ina3221x").into_iter().flat_map(iio_devices) {
        channels.extend((0..=2).map(|n| Channel {
            name_file: folder.join(format!("rail_name_{n}")),
            gauge: gauge(vec![folder.join(format!("in_power{n}_input"))], 1e-3),
            period_file: folder.join(format!("polling_delay_{n}")),
        }));
    }
    // L4T 34.1 and later. Channels above 3 are shunt voltages and their sum.
    let monitors = |chip: PathBuf| sysfs::entries(&chip.join("hwmon"), "hwmon");
    for folder in chips("ina3221").into_iter().flat_map(monitors) {
        let factors = |n| ["in", "curr"].map(|kind| folder.join(format!("{kind}{n}_input")));
        channels.extend((1..=3).map(|n| Channel {
            name_file: folder.join(format!("in{n}_label")),
            gauge: gauge(factors(n).into(), 1e-6),
            period_file: folder.join("update_interval"),
        }));
    }
    channels.retain(|channel| channel.name_file.exists());
    channels
}

pub(super) fn find(search: &mut Search) {
    let (mut wired, mut rails, mut gauges) = (Vec::new(), Vec::new(), Vec::new());
    let mut period = 0.0;
    for channel in channels(search.root) {
        let name = search.usable(sysfs::text(&channel.name_file));
        let Some(name) = name.filter(|name| name != "NC" && !name.is_empty()) else {
            continue;
        };
        if let Some(gauge) = search.usable(channel.gauge.checked()) {
            period =
                sysfs::number(&channel.period_file).map_or(period, |ms| (ms * 1e-3).max(period));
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
    let (domain, scope) = match total {
        Some(total) if total.len() == counted => (
            Domain::Machine,
            "the Jetson module; not what is plugged into its board",
        ),
        _ => (Domain::Part, "only a part of the module"),
    };
    // The chip measures its three channels in turn, so it never domain all of the time.
    let timing = Timing {
        gapless: false,
        ..chip_timing(period.min(60.0))
    };
    let description = Description {
        name: "INA3221".into(),
        method: "samples of the chip's power, integrated over time".into(),
        scope: scope.into(),
        domain,
        may_overlap: total.is_none(),
        accuracy: super::USUAL_ACCURACY,
        timing,
        rails,
    };
    let spacing = timing.spacing;
    search.add(description, Gauges { gauges, spacing });
}
