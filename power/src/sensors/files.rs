//! Sensors that are nothing more than files to read.

use std::path::PathBuf;

use super::Sensor;
use crate::clock::{next_tick, now};
use crate::counter::Counter;
use crate::sysfs;
use crate::trace::{Observation, Timing};

/// Files are polled no more often than this, since each read may be an I2C transfer.
const QUICKEST_POLL: f64 = 0.035;
/// A current that is this little below zero is the chip's offset.
const OFFSET_WATTS: f64 = 0.01;

/// The timing of a chip that averages for `period`, and hands over its last mean when asked.
pub(super) fn chip_timing(period: f64) -> Timing {
    let polls = (period / QUICKEST_POLL).floor().clamp(1.0, 6.0);
    let seen = period.max(QUICKEST_POLL);
    Timing {
        spacing: seen / polls,
        gapless: polls >= 3.0,
        ..Timing::sampled(seen, 2.0 * seen)
    }
}

/// A rail's power: the product of the numbers in some files, and of `unit`.
pub(super) struct Gauge {
    pub files: Vec<PathBuf>,
    pub unit: f64,
    pub most_watts: f64,
}

impl Gauge {
    fn product(&self) -> Result<f64, String> {
        self.files.iter().map(|file| sysfs::number(file)).product()
    }

    fn read(&self) -> Result<f64, String> {
        match self.product()? * self.unit {
            watts if (-OFFSET_WATTS..=self.most_watts).contains(&watts) => Ok(watts.max(0.0)),
            watts => Err(format!("{watts} W is beyond the sensor's range")),
        }
    }

    /// Itself, if its files can be read.
    pub(super) fn checked(self) -> Result<Self, String> {
        self.product().map(|_| self)
    }
}

pub(super) struct Gauges {
    pub gauges: Vec<Gauge>,
    pub spacing: f64,
}

impl Sensor for Gauges {
    fn poll(&mut self, report: &mut dyn FnMut(usize, Observation)) -> f64 {
        for (index, gauge) in self.gauges.iter().enumerate() {
            let watts = gauge.read();
            report(index, Observation::watts(now(), watts));
        }
        next_tick(now(), self.spacing)
    }
}

/// Files that count microjoules.
pub(super) struct Counters(pub Vec<(PathBuf, Counter)>);

impl Sensor for Counters {
    fn poll(&mut self, report: &mut dyn FnMut(usize, Observation)) -> f64 {
        for (index, (file, counter)) in self.0.iter_mut().enumerate() {
            report(index, counter.poll(|| Ok(sysfs::number(file)? * 1e-6)));
        }
        let time = now();
        let due = self.0.iter().map(|(_, counter)| counter.next_poll(time));
        due.fold(f64::INFINITY, f64::min)
    }
}
