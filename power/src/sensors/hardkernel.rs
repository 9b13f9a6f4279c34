//! The ODROID-XU3's four INA231 chips under Hardkernel's own driver (Linux 3.10 to 4.14).

use std::path::PathBuf;

use super::{Description, Domain, RailInfo, Search, Sensor};
use crate::clock::{next_tick, now};
use crate::switches::Switch;
use crate::sysfs;
use crate::trace::{Observation, Timing};

pub(super) struct Xu3Rail {
    pub name: &'static str,
    /// In the driver's `sensor_name`.
    driver_name: &'static str,
    /// On the I2C bus.
    pub address: &'static str,
    /// The full-scale current at a voltage above that of every rail.
    pub most_watts: f64,
}

pub(super) const RAILS: [Xu3Rail; 4] = [
    rail("a15", "sensor_arm", "0040", 9.0),
    rail("a7", "sensor_kfc", "0045", 2.0),
    rail("gpu", "sensor_g3d", "0044", 5.0),
    rail("memory", "sensor_mem", "0041", 3.0),
];

const fn rail(
    name: &'static str,
    driver_name: &'static str,
    address: &'static str,
    amperes: f64,
) -> Xu3Rail {
    Xu3Rail {
        name,
        driver_name,
        address,
        most_watts: amperes * 1.5,
    }
}

/// 16 averages of two conversions of 8,244 µs, as the device tree sets.
const USUAL_PERIOD: f64 = 0.263_808;

/// The timing of a driver whose timer ticks every `period`.
pub(crate) fn timing(period: f64) -> Timing {
    Timing {
        // A whole fraction of the period, so that every value is seen for equally long.
        spacing: period / (period / 0.01).floor().clamp(1.0, 6.0),
        gapless: true,
        relayed: true,
        may_skip: true,
        // The chip averages for one period; the driver fetches that mean up to one period later,
        // and shows it for one more.
        ..Timing::sampled(period, 3.0 * period)
    }
}

/// What the rails that could be read cover.
pub(super) fn coverage(rails: &[RailInfo]) -> (Domain, &'static str) {
    let has = |name| rails.iter().any(|rail| rail.name == name);
    let domain = match (has("a15") && has("a7"), has("gpu")) {
        (true, true) => Domain::Machine,
        (true, false) => Domain::Cpu,
        (false, _) => Domain::Part,
    };
    let scope = "rails of the board; not its other supplies, such as USB, Ethernet and the fan";
    (domain, scope)
}

pub(super) fn find(search: &mut Search) {
    // The bus number differs between kernels, so the chips are known by name.
    let mut named = Vec::new();
    for folder in sysfs::entries(&search.root.join("bus/i2c/drivers/INA231"), "") {
        let path = folder.join("sensor_name");
        if path.exists() {
            let name = sysfs::read(&path).map_err(|_| denied(&folder));
            named.extend(search.usable(name).map(|name| (name, folder)));
        }
    }
    let (mut chips, mut rails, mut periods) = (Vec::new(), Vec::new(), Vec::new());
    for rail in &RAILS {
        let Some((_, folder)) = named.iter().find(|(name, _)| name == rail.driver_name) else {
            continue;
        };
        let chip = Chip {
            watts: folder.join("sensor_W"),
            switch: search.ledger.claim(&folder.join("enable")),
            most_watts: rail.most_watts,
            on_since: now(),
        };
        let opened = sysfs::text(&chip.watts).and_then(|_| chip.switch.turn_on());
        if search.usable(opened).is_some() {
            let period = sysfs::number(&folder.join("update_period")).map(|micros| micros * 1e-6);
            periods.extend(period.ok().filter(|period| (0.001..60.0).contains(period)));
            rails.push(RailInfo::new(rail.name, true));
            chips.push(chip);
        }
    }
    let timing = timing(periods.into_iter().reduce(f64::max).unwrap_or(USUAL_PERIOD));
    let method = "the chip's mean power, integrated over time";
    let description = Description::new(
        "INA231 (Hardkernel driver)",
        method,
        coverage(&rails),
        timing,
        rails,
    );
    search.add(description, Ina231 { chips, timing });
}

/// Later drivers give all of a chip's files to root alone, so one command fixes them together.
fn denied(folder: &std::path::Path) -> String {
    let word = sysfs::quoted(folder);
    format!(
        "cannot read {}/sensor_name; run `sudo chmod a+r {word}/sensor_* {word}/update_period; \
         sudo chmod a+rw {word}/enable`",
        folder.display()
    )
}

struct Ina231 {
    chips: Vec<Chip>,
    timing: Timing,
}

struct Chip {
    watts: PathBuf,
    switch: Switch,
    most_watts: f64,
    on_since: f64,
}

impl Chip {
    fn read(&mut self, delay: f64) -> Result<f64, String> {
        let watts = sysfs::number(&self.watts)?;
        // The driver reads a negative current as a huge one, and ignores I2C errors.
        if !(0.0..=self.most_watts).contains(&watts) {
            return Err(format!("{watts} W is beyond the sensor's range"));
        }
        if watts > 0.0 {
            return Ok(watts);
        }
        // The switch is shared, and other monitors turn it off when they exit.
        if self.switch.turn_on()? {
            self.on_since = now();
        }
        // The driver zeroes the voltage too when it is off, so with one the rail draws under 1 mA.
        let unloaded = now() > self.on_since + delay
            && sysfs::number(&self.watts.with_file_name("sensor_V")).is_ok_and(|volts| volts > 0.0);
        if unloaded {
            Ok(0.0)
        } else {
            Err("the sensor read zero, as it does when another program switches it off".into())
        }
    }
}

impl Sensor for Ina231 {
    fn poll(&mut self, report: &mut dyn FnMut(usize, Observation)) -> f64 {
        for (index, chip) in self.chips.iter_mut().enumerate() {
            let watts = chip.read(self.timing.delay);
            report(index, Observation::watts(now(), watts));
        }
        next_tick(now(), self.timing.spacing)
    }
}
