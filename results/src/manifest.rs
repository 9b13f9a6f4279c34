//! `run.json`: everything about a run that is not a row.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The version of the run folder's format that this release writes.
pub const FORMAT_VERSION: u32 = 1;

/// The contents of `run.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// See [`FORMAT_VERSION`].
    pub format_version: u32,
    /// The release that made the run.
    pub tool_version: String,
    /// The experiment's name.
    pub name: String,
    /// When the run first started, in RFC 3339.
    pub started: String,
    /// Seeds the order of trials.
    pub seed: u64,
    /// The experiment, flags applied. Its `charts` key, if any, lists the charts to draw.
    pub experiment: Value,
    /// A hash of what decides the rows. A folder resumes only with the same one.
    pub experiment_id: String,
    /// How samples were taken.
    pub method: Method,
    /// The columns of `samples.csv` that are parameters, in order.
    pub parameters: Vec<String>,
    /// The columns of `samples.csv` that are a job's or an engine's own figures, in order.
    pub figures: Vec<String>,
    /// The machines that took samples.
    pub machines: Vec<Machine>,
    /// The inputs.
    pub data_sets: Vec<DataSet>,
    /// The shards that it holds, if it is a part of a plan or was merged from parts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<Shard>,
    /// Whether every sample has been taken; of a merged run, whether that is so of its parts.
    pub finished: bool,
    /// Whether it was made by merging, and so cannot be resumed.
    pub merged: bool,
    /// What a reader of the results should know.
    pub warnings: Vec<String>,
}

/// Every `of`th trial of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub index: u32,
    /// The number of shards.
    pub of: u32,
}

impl Shard {
    /// Whether it has the trial at this place in the plan, counting from 0.
    pub fn holds(self, place: usize) -> bool {
        place % self.of as usize + 1 == self.index as usize
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse().ok();
        let numbers = text
            .split_once('/')
            .and_then(|(index, of)| number(index).zip(number(of)));
        let shard = numbers.map(|(index, of)| Self { index, of });
        shard
            .filter(|shard| (1..=shard.of).contains(&shard.index) && shard.of <= 1_000_000)
            .ok_or("write I/N, with I from 1 to N and N at most a million")
    }
}

impl Machine {
    /// Whether the two have the same hardware, driver and sensors.
    pub fn is_like(&self, other: &Self) -> bool {
        let traits = |m: &Self| {
            let device = m
                .device
                .clone()
                .map(|device| (device.label, device.compute_units, device.driver));
            let hardware = (
                m.board.clone(),
                m.arch.clone(),
                m.cpu.clone(),
                m.cores,
                device,
            );
            (hardware, m.rails(), m.sysfs_root.is_some())
        };
        traits(self) == traits(other)
    }

    /// The names of the rails that `energy_j` adds up.
    pub fn rails(&self) -> Vec<String> {
        let rails = self.sensors.iter().flat_map(|sensor| &sensor.rails);
        rails
            .filter(|rail| rail.in_total)
            .map(|rail| rail.name.clone())
            .collect()
    }
}

/// How samples were taken.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Method {
    /// Samples of each trial; the least number if `precision` is set.
    pub repeats: u32,
    /// Repeats went on until the 95 % interval's half-width was this share of the mean.
    pub precision: Option<f64>,
    /// The most seconds of such further repeats for each trial.
    pub budget_s: Option<f64>,
    /// Untimed passes before each sample.
    pub warmup: u32,
    /// The pause around each phase.
    pub pause_s: f64,
    /// The temperature waited for before each sample.
    pub cool_to_c: Option<f64>,
}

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

/// An input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DataSet {
    /// `patterns` or `traffic`: the column that names it.
    pub role: String,
    /// The value of that column.
    pub name: String,
    /// The path or generator that it came from.
    pub source: String,
    /// Whether it was generated.
    pub synthetic: bool,
    /// The SHA-256 of the content as engines see it.
    pub sha256: String,
    /// The size of the traffic, or of all patterns together.
    pub bytes: u64,
    /// The view of traffic.
    pub view: Option<String>,
    /// The pattern set that generated traffic was seeded with, if it depends on one.
    pub for_patterns: Option<String>,
    /// The number of patterns, or of packets where each is taken by itself.
    pub count: Option<u64>,
    /// Pattern lengths, as pairs of length and count.
    pub lengths: Vec<(u32, u64)>,
}
