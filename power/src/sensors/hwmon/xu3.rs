//! The ODROID-XU3's four INA231 chips under the mainline driver.

use super::chip::Chip;
use crate::sensors::files::{Gauge, Gauges, chip_timing};
use crate::sensors::{Description, RailInfo, Search, hardkernel};
use crate::sysfs;

/// The driver's default.
const DEFAULT_PERIOD: f64 = 0.035;
/// The `update_interval` of 128 samples, which is nearest to that of Hardkernel's own driver.
const GAPLESS_MS: u32 = 282;
/// The least at which polls catch every mean.
const LEAST_GAPLESS_MS: f64 = 141.0;

/// Takes the board's four chips out of `chips`. They have one name, so the address tells the rail.
pub(super) fn add(search: &mut Search, chips: &mut Vec<Chip>) {
    let (mut rails, mut gauges, mut periods) = (Vec::new(), Vec::new(), Vec::new());
    let (mut settings, mut refusals) = (Vec::new(), Vec::new());
    for rail in &hardkernel::RAILS {
        let address = format!("-{}", rail.address);
        let fits = |chip: &Chip| {
            chip.name == "ina231" && sysfs::file_name(&chip.device).ends_with(&address)
        };
        let Some(chip) = chips.iter().position(fits).map(|index| chips.remove(index)) else {
            continue;
        };
        if let Some(gauge) = search.usable(chip.gauge("power1_input")) {
            let setting = search.ledger.claim(&chip.folder.join("update_interval"));
            refusals.extend(setting.set(GAPLESS_MS, |ms| ms >= LEAST_GAPLESS_MS).err());
            settings.push(setting);
            periods.push(chip.interval("update_interval").unwrap_or(DEFAULT_PERIOD));
            rails.push(RailInfo::new(rail.name, true));
            gauges.push(Gauge {
                most_watts: rail.most_watts,
                ..gauge
            });
        }
    }
    let hint = |refusal| format!("phases under 0.4 s have no energy: {refusal}");
    search.hints.extend(refusals.into_iter().map(hint));
    let mut timing = chip_timing(periods.iter().copied().fold(0.0, f64::max));
    timing.gapless &= periods.iter().all(|&period| period == timing.period);
    let method = "the chip's mean current times its voltage, integrated over time";
    let description = Description::new(
        "INA231 (hwmon)",
        method,
        hardkernel::coverage(&rails),
        timing,
        rails,
    );
    search.add(description, Gauges::new(gauges, timing, settings));
}
