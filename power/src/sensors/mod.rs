//! The sensors. A new one takes a file here and a line in [`FINDERS`].

mod acpi;
mod battery;
mod files;

pub(crate) mod hardkernel;
mod hwmon;
mod jetson;
mod meter;
pub(crate) mod nvml;
mod pmic;
mod rapl;
mod smartpower;

use std::path::Path;

use crate::conditions::GpuState;
use crate::options::{Error, Options};
use crate::step::StepTest;
use crate::switches::Ledger;
use crate::trace::{Observation, Timing};

#[cfg(test)]
pub(crate) use files::chip_timing;

/// Each looks for one kind of sensor. Of two that could each be the total, the first is.
const FINDERS: &[fn(&mut Search)] = &[
    hardkernel::find,
    jetson::find,
    pmic::find,
    rapl::find,
    acpi::find,
    nvml::find,
    hwmon::find,
    battery::find,
];

/// A sensor that is being read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SensorInfo {
    /// What it is.
    pub name: String,
    /// How its readings become joules.
    pub method: String,
    /// Seconds between new values; between polls, for a sensor that is faster than those.
    pub update_period_s: f64,
    /// The share by which its energies may be off.
    pub accuracy: f64,
    /// The time that a change of power is given to pass through it.
    pub lag_s: f64,
    /// What its step test found, if it has had one.
    pub step_test: Option<StepTest>,
    /// Whether it is a graphics card's, and so counts only for work that uses the card.
    pub card: bool,
    /// What it measures.
    pub rails: Vec<RailInfo>,
}

/// One thing that a sensor measures.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RailInfo {
    /// No two rails of a sampler have the same name.
    pub name: String,
    /// False if it overlaps another rail, or might.
    pub in_total: bool,
}

impl RailInfo {
    pub(crate) fn new(name: impl Into<String>, in_total: bool) -> Self {
        let name = name.into();
        Self { name, in_total }
    }
}

/// The processors that a sensor's total covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    /// All of them, so no other sensor may be added to it.
    Machine,
    Cpu,
    /// A graphics card, which no other sensor of the total holds.
    Gpu,
    /// A GPU together with its CPU, read only when the GPU is used.
    Module,
    /// Less than the CPU, or something unknown.
    Part,
}

/// When a sensor's rails may be in the total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// It is known what they feed.
    Known,
    /// The same, but they are coarse, and serve only where nothing else covers the CPU.
    LastResort,
    /// They may overlap others.
    Unknown,
}

/// The accuracy of a sensor that is not known to be worse: what sampling it is good for.
const USUAL_ACCURACY: f64 = 0.02;

#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub name: String,
    pub method: String,
    /// In a few words, what its rails in the total cover.
    pub scope: String,
    pub domain: Domain,
    pub standing: Standing,
    pub timing: Timing,
    pub accuracy: f64,
    pub rails: Vec<RailInfo>,
    /// Whatever else a step test holds for, such as a driver's version. It is never shown.
    pub variant: String,
}

impl Description {
    /// A sensor of known wiring and the usual accuracy.
    fn new(
        name: impl Into<String>,
        method: &str,
        (domain, scope): (Domain, &str),
        timing: Timing,
        rails: Vec<RailInfo>,
    ) -> Self {
        Self {
            name: name.into(),
            method: method.into(),
            scope: scope.into(),
            domain,
            standing: Standing::Known,
            timing,
            accuracy: USUAL_ACCURACY,
            rails,
            variant: String::new(),
        }
    }

    pub(crate) fn is_in_total(&self) -> bool {
        self.rails.iter().any(|rail| rail.in_total)
    }
}

/// A source of readings. Dropping it undoes whatever opening it changed.
pub(crate) trait Sensor: Send {
    /// Reports on its rails by their index, and returns when to be polled next.
    fn poll(&mut self, report: &mut dyn FnMut(usize, Observation)) -> f64;

    /// The clock and temperature of the card that it measures.
    fn gpu_state(&mut self) -> Option<GpuState> {
        None
    }
}

/// What finders look at, and what they have found.
pub(crate) struct Search<'a> {
    /// `/sys`, or what stands for it.
    pub root: &'a Path,
    pub options: &'a Options,
    pub ledger: Ledger,
    pub found: Vec<(Description, Box<dyn Sensor>)>,
    /// What could not be used, each with its remedy.
    pub problems: Vec<String>,
    /// What would give better readings, each with how to get it.
    pub hints: Vec<String>,
}

impl Search<'_> {
    fn add(&mut self, description: Description, sensor: impl Sensor + 'static) {
        if !description.rails.is_empty() {
            self.found.push((description, Box::new(sensor)));
        }
    }

    /// The value, or else `None` with the problem noted.
    fn usable<T>(&mut self, result: Result<T, String>) -> Option<T> {
        result.map_err(|problem| self.problems.push(problem)).ok()
    }
}

/// Opens the meters and every sensor that can be found.
pub(crate) fn open(options: &Options) -> Result<Search<'_>, Error> {
    let ledger = Ledger::new(options.state_dir.as_deref());
    let unrestored = ledger.restore_unused();
    let mut search = Search {
        root: options.sysfs_root.as_deref().unwrap_or(Path::new("/sys")),
        options,
        ledger,
        found: Vec::new(),
        problems: Vec::new(),
        hints: Vec::new(),
    };
    for meter in &options.meters {
        meter::open(&mut search, meter)?;
    }
    for find in FINDERS {
        find(&mut search);
    }
    search.problems.extend(unrestored);
    Ok(search)
}
