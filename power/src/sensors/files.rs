//! Sensors that are nothing more than files to read.

use std::path::{Path, PathBuf};

use super::Sensor;
use crate::clock::{next_tick, now};
use crate::counter::{Cadence, Counter, MOST_WATTS};
use crate::switches::Switch;
use crate::sysfs;
use crate::trace::{Observation, Timing};

/// Files are polled no more often than this, since each read may be an I2C transfer.
const QUICKEST_POLL: f64 = 0.035;
/// A current that is this little below zero is the chip's offset.
const OFFSET_WATTS: f64 = 0.01;

/// The timing of a chip that averages for `period`, and hands over its last mean when asked.
pub(crate) fn chip_timing(period: f64) -> Timing {
    let polls = (period / QUICKEST_POLL).floor().clamp(1.0, 6.0);
    let seen = period.max(QUICKEST_POLL);
    Timing {
        spacing: seen / polls,
        gapless: polls >= 3.0,
        ..Timing::sampled(seen, 2.0 * seen)
    }
}

/// How often a file changes; once a second, if it did not while it was watched.
pub(super) fn watch(file: &Path) -> Cadence {
    Cadence::observe(|| sysfs::number(file).ok()).unwrap_or(Cadence {
        period: 1.0,
        call: 0.001,
    })
}

/// Whether the kernel has powered the device down. Reading its sensor would wake it, or fail.
pub(super) fn is_asleep(device: &Path) -> bool {
    sysfs::read(&device.join("power/runtime_status")).is_ok_and(|status| status == "suspended")
}

/// A rail's power: the product of the numbers in some files, and of `unit`.
pub(super) struct Gauge {
    pub files: Vec<PathBuf>,
    pub unit: f64,
    pub most_watts: f64,
    /// A device that may be asleep, and then draws nothing.
    pub device: Option<PathBuf>,
}

impl Gauge {
    pub(super) fn new(files: Vec<PathBuf>, unit: f64) -> Self {
        Self {
            files,
            unit,
            most_watts: MOST_WATTS,
            device: None,
        }
    }

    fn product(&self) -> Result<f64, String> {
        if self.device.as_deref().is_some_and(is_asleep) {
            return Ok(0.0);
        }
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
    gauges: Vec<Gauge>,
    spacing: f64,
    /// Put back when the sensor is dropped.
    _settings: Vec<Switch>,
}

impl Gauges {
    pub(super) fn new(gauges: Vec<Gauge>, timing: Timing, settings: Vec<Switch>) -> Self {
        Self {
            gauges,
            spacing: timing.spacing,
            _settings: settings,
        }
    }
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

/// Reads a counter's joules.
pub(super) type Source = Box<dyn FnMut() -> Result<f64, String> + Send>;

/// A file that counts microjoules.
pub(super) fn microjoules(file: PathBuf) -> Source {
    Box::new(move || Ok(sysfs::number(&file)? * 1e-6))
}

pub(super) struct Counters(pub Vec<(Source, Counter)>);

impl Sensor for Counters {
    fn poll(&mut self, report: &mut dyn FnMut(usize, Observation)) -> f64 {
        for (index, (source, counter)) in self.0.iter_mut().enumerate() {
            report(index, counter.poll(source));
        }
        let time = now();
        let due = self.0.iter().map(|(_, counter)| counter.next_poll(time));
        due.fold(f64::INFINITY, f64::min)
    }
}
