//! ACPI's power meters: that of a whole server, or those of NVIDIA's Grace modules.

use std::path::PathBuf;

use super::files::{Gauge, Gauges, chip_timing, watch};
use super::{Description, Domain, RailInfo, Search, Standing};
use crate::sysfs;

/// The shortest mean that Grace's firmware offers. Its default is a second.
const GRACE_AVERAGE_MS: u32 = 50;

/// The folders that hold the meters' files. Up to Linux 6.12 at least, that is the device's.
fn meters(search: &Search) -> Vec<PathBuf> {
    let is_meter = |folder: &PathBuf| {
        sysfs::read(&folder.join("name")).is_ok_and(|name| name == "power_meter")
            && folder.join("power1_average").exists()
            && sysfs::number(&folder.join("power1_is_battery")) != Ok(1.0)
    };
    let chips = sysfs::entries(&search.root.join("class/hwmon"), "hwmon").into_iter();
    chips
        .filter_map(|chip| [chip.join("device"), chip].into_iter().find(is_meter))
        .collect()
}

pub(super) fn find(search: &mut Search) {
    let (mut rails, mut gauges, mut settings) = (Vec::new(), Vec::new(), Vec::new());
    let mut averaged: f64 = 0.0;
    let meters = meters(search);
    for folder in &meters {
        let gauge = Gauge::new(vec![folder.join("power1_average")], 1e-6).checked();
        let Some(gauge) = search.usable(gauge) else {
            continue;
        };
        let interval = folder.join("power1_average_interval");
        // Grace's are called `Module Power Socket 0`, `Grace Power Socket 0` and so on.
        let info = sysfs::read(&folder.join("power1_oem_info")).unwrap_or_default();
        let name = match info.split_once(" Power Socket ") {
            Some((part, socket)) => {
                let setting = search.ledger.claim(&interval);
                let refusal = setting
                    .set(GRACE_AVERAGE_MS, |ms| ms <= GRACE_AVERAGE_MS.into())
                    .err();
                search
                    .hints
                    .extend(refusal.map(|refusal| format!("samples could be shorter: {refusal}")));
                settings.push(setting);
                format!("{}-{socket}", part.to_lowercase())
            }
            None => "power-meter".into(),
        };
        averaged = averaged.max(sysfs::number(&interval).map_or(0.0, |ms| (ms * 1e-3).min(600.0)));
        rails.push(RailInfo::new(name, true));
        gauges.push(gauge);
    }
    let Some(first) = gauges.first() else { return };
    let mut timing = chip_timing(watch(&first.files[0]).period);
    timing.delay += averaged;
    timing.gapless = false;
    let has = |part| rails.iter().any(|rail| rail.name.starts_with(part));
    let (part, covers, standing) = if rails.len() < meters.len() {
        (
            "",
            (Domain::Part, "only a part of the machine"),
            Standing::Unknown,
        )
    } else if has("module-") {
        (
            "module-",
            (Domain::Machine, "the module's CPU, GPU and memory"),
            Standing::Known,
        )
    } else if has("grace-") {
        (
            "grace-",
            (Domain::Cpu, "the Grace CPU and its memory"),
            Standing::Known,
        )
    } else {
        let standing = if rails.len() == 1 {
            Standing::LastResort
        } else {
            Standing::Unknown
        };
        (
            "",
            (
                Domain::Machine,
                "the whole machine, as its firmware reports it",
            ),
            standing,
        )
    };
    for rail in &mut rails {
        rail.in_total = rail.name.starts_with(part);
    }
    let method = "the firmware's mean power, integrated over time";
    let description = Description {
        standing,
        ..Description::new("ACPI power meter", method, covers, timing, rails)
    };
    search.add(description, Gauges::new(gauges, timing, settings));
}
