//! The sensors. A new one takes a file here and a line in [`FINDERS`].

mod files;
pub(crate) mod hardkernel;
mod hwmon;
mod jetson;
mod meter;
mod nvml;
mod rapl;
mod smartpower;

use std::ffi::OsString;
use std::path::Path;

use crate::conditions::GpuState;
use crate::options::{Error, Gpu, Options};
use crate::switches::Ledger;
use crate::trace::{Observation, Timing};

/// Each looks for one kind of sensor.
const FINDERS: &[fn(&mut Search)] = &[
    hardkernel::find,
    jetson::find,
    rapl::find,
    nvml::find,
    hwmon::find,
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
    Gpu,
    /// Less than the CPU, or something unknown.
    Part,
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
    /// Nothing is known of how its rails are wired.
    pub may_overlap: bool,
    pub timing: Timing,
    pub accuracy: f64,
    pub rails: Vec<RailInfo>,
}

/// A source of readings. Dropping it undoes whatever opening it changed.
pub(crate) trait Sensor: Send {
    /// Reports on its rails by their index, without blocking, and returns when to be polled next.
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
    pub gpu: &'a Gpu,
    pub launcher: &'a [OsString],
    pub ledger: Ledger,
    pub found: Vec<(Description, Box<dyn Sensor>)>,
    /// What could not be used, each with its remedy.
    pub problems: Vec<String>,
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
    let (root, gpu) = match &options.sysfs_root {
        Some(root) => (root.as_path(), &Gpu::None),
        None => (Path::new("/sys"), &options.gpu),
    };
    let unrestored = ledger.restore_unused();
    let mut search = Search {
        root,
        gpu,
        launcher: &options.launcher,
        ledger,
        found: Vec::new(),
        problems: Vec::new(),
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
