//! What `run.json` says of a machine.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// A machine that took samples.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    /// The value of the `machine` column.
    pub name: String,
    /// The board's model, where the firmware gives one.
    pub board: Option<String>,
    /// The operating system and kernel.
    pub os: String,
    /// The architecture that wattmatch was built for.
    pub arch: String,
    /// The processor's model.
    pub cpu: String,
    /// Logical cores.
    pub cores: u32,
    /// Installed memory.
    pub memory_mb: u64,
    /// The frequency governor of each group of cores.
    pub governors: IndexMap<String, String>,
    /// The OpenCL device, if an engine used one.
    pub device: Option<Device>,
    /// The sensors that were read.
    pub sensors: Vec<Sensor>,
    /// In words, what `energy_j` covers, or why there is none.
    pub energy_scope: String,
    /// The folder that stood for `/sys`. If set, the energies are not real measurements.
    pub sysfs_root: Option<String>,
    /// The version of each library that an engine loaded.
    pub libraries: IndexMap<String, String>,
}

impl Machine {
    /// Whether the two have the same hardware, driver and sensors.
    pub fn is_like(&self, other: &Self) -> bool {
        let device = |m: &Self| {
            m.device
                .clone()
                .map(|d| (d.label, d.compute_units, d.driver))
        };
        (&self.board, &self.arch, &self.cpu) == (&other.board, &other.arch, &other.cpu)
            && self.cores == other.cores
            && device(self) == device(other)
            && self.rails_in_total() == other.rails_in_total()
            && self.sysfs_root.is_some() == other.sysfs_root.is_some()
    }

    /// The names of the rails that `energy_j` adds up.
    pub fn rails_in_total(&self) -> Vec<&str> {
        let counted = self.rails().filter(|rail| rail.in_total);
        counted.map(|rail| rail.name.as_str()).collect()
    }

    /// The rails of all its sensors.
    pub fn rails(&self) -> impl Iterator<Item = &Rail> {
        self.sensors.iter().flat_map(|sensor| &sensor.rails)
    }
}

/// An OpenCL device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Device {
    /// The value of the `device` column. It says so if the device is a CPU.
    pub label: String,
    /// Its place among all platforms' devices.
    pub index: usize,
    /// False for a CPU posing as an OpenCL device.
    pub gpu: bool,
    /// Compute units.
    pub compute_units: u32,
    /// The platform's name.
    pub platform: String,
    /// The driver's version.
    pub driver: String,
    /// The measured speed of a copy to a GPU, in 10^9 bytes a second.
    pub bus_gb_s: Option<f64>,
    /// The measured speed of a copy within it.
    pub memory_gb_s: Option<f64>,
}

/// A power sensor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sensor {
    /// What it is.
    pub name: String,
    /// How its readings become joules.
    pub method: String,
    /// The time between new values.
    pub update_period_s: f64,
    /// What it measures.
    pub rails: Vec<Rail>,
}

/// One thing that a sensor measures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rail {
    /// The value of the `rail` column.
    pub name: String,
    /// False if it overlaps another rail and so is left out of `energy_j`.
    pub in_total: bool,
    /// Its power with nothing running.
    pub idle_w: Option<f64>,
}
