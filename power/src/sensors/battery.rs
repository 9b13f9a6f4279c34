//! A battery that feeds the machine. It is slow and coarse, so it is read only if it is named.

use std::path::PathBuf;

use super::files::{chip_timing, watch};
use super::{Description, Domain, RailInfo, Search, Sensor, Standing};
use crate::clock::{next_tick, now};
use crate::sysfs;
use crate::trace::{Observation, Timing};

pub(super) fn find(search: &mut Search) {
    for folder in sysfs::entries(&search.root.join("class/power_supply"), "") {
        let is = |file, text| sysfs::read(&folder.join(file)).is_ok_and(|found| found == text);
        // A mouse's battery has the scope `Device`.
        if !is("type", "Battery") || is("scope", "Device") {
            continue;
        }
        let name = sysfs::file_name(&folder).to_owned();
        let files = match folder.join("power_now").exists() {
            true => vec![folder.join("power_now")],
            false => vec![folder.join("current_now"), folder.join("voltage_now")],
        };
        let mut battery = Battery {
            status: folder.join("status"),
            files,
            spacing: 0.0,
        };
        if !search.options.rails.contains(&name) {
            if is("status", "Discharging") {
                search.hints.push(format!(
                    "the battery can measure the whole machine; add --rails {name}"
                ));
            }
        } else if search.usable(battery.watts()).is_some() {
            let timing = Timing {
                gapless: false,
                ..chip_timing(watch(&battery.files[0]).period)
            };
            battery.spacing = timing.spacing;
            let method = "the battery's power, integrated over time";
            let covers = (Domain::Machine, "all that the battery feeds");
            let description = Description::new(
                "battery",
                method,
                covers,
                timing,
                vec![RailInfo::new(name, true)],
            );
            search.add(
                Description {
                    standing: Standing::Unknown,
                    ..description
                },
                battery,
            );
        }
    }
}

struct Battery {
    status: PathBuf,
    /// Microwatts, or microamperes and microvolts.
    files: Vec<PathBuf>,
    spacing: f64,
}

impl Battery {
    fn watts(&self) -> Result<f64, String> {
        // At any other time, its power is that of charging.
        if sysfs::text(&self.status)? != "Discharging" {
            return Err("the battery is not discharging; unplug the charger".into());
        }
        // Drivers differ on the sign.
        self.files
            .iter()
            .map(|file| Ok(sysfs::number(file)?.abs() * 1e-6))
            .product()
    }
}

impl Sensor for Battery {
    fn poll(&mut self, report: &mut dyn FnMut(usize, Observation)) -> f64 {
        let watts = self.watts();
        report(0, Observation::watts(now(), watts));
        next_tick(now(), self.spacing)
    }
}
