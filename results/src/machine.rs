//! What `run.json` says of a machine.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Method, Trial};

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
    /// The clocks that each such group is kept between, as in `200 to 2000 MHz`.
    pub clock_limits: IndexMap<String, String>,
    /// The cores that the run was allowed to use.
    pub allowed_cpus: Option<String>,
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
    /// The present build of each engine. Samples of any other are set aside.
    pub builds: IndexMap<String, String>,
    /// For each traffic set, whether it was too large to hold, and was read anew for each pass.
    pub streamed: IndexMap<String, bool>,
    /// In a merged run: how its samples were taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
}

impl Machine {
    /// What samples must share to be pooled, by name. What was not recorded is absent.
    pub fn setup(&self) -> IndexMap<String, String> {
        let mut facts = IndexMap::new();
        let mut add = |what: &str, value: String| drop(facts.insert(what.into(), value));
        self.board
            .iter()
            .for_each(|board| add("Board", board.clone()));
        add(
            "Processor",
            format!("{} ({} cores, {})", self.cpu, self.cores, self.arch),
        );
        self.allowed_cpus
            .iter()
            .for_each(|cpus| add("Allowed cores", cpus.clone()));
        // These two are whole lists, since a change can also regroup the cores.
        for (what, map) in [
            ("Governors", &self.governors),
            ("Clock limits", &self.clock_limits),
        ] {
            let each = Vec::from_iter(map.iter().map(|(group, value)| format!("{group} {value}")));
            if !each.is_empty() {
                add(what, each.join(", "));
            }
        }
        if let Some(Device {
            label,
            compute_units,
            driver,
            ..
        }) = &self.device
        {
            add(
                "OpenCL device",
                format!("{label} ({compute_units} compute units, driver {driver})"),
            );
        }
        let total = |of_card: bool| {
            let sensors = self.sensors.iter().filter(|sensor| sensor.card == of_card);
            let rails = sensors
                .flat_map(|sensor| &sensor.rails)
                .filter(|rail| rail.in_total);
            let mock = if self.sysfs_root.is_some() {
                " (mock)"
            } else {
                ""
            };
            match Vec::from_iter(rails.map(|rail| rail.name.as_str())).join(" + ") {
                none if none.is_empty() => format!("no rail{mock}"),
                rails => rails + mock,
            }
        };
        add("Sensors' total", total(false));
        if self.device.is_some() {
            add("Graphics card's rails", total(true));
        }
        for (library, version) in &self.libraries {
            add(&format!("Library {library}"), version.clone());
        }
        for (engine, build) in &self.builds {
            add(&format!("Build of {engine}"), build.clone());
        }
        for (traffic, streamed) in &self.streamed {
            let how = if *streamed {
                "streamed"
            } else {
                "held in memory"
            };
            add(&format!("Traffic {traffic}"), how.into());
        }
        if let Some(method) = &self.method {
            add("Warm-up passes", method.warmup.to_string());
            add("Pause", format!("{} s", method.pause_s));
            add(
                "Cooling",
                method
                    .cool_to_c
                    .map_or("none".into(), |limit| format!("to {limit} °C")),
            );
        }
        facts
    }

    /// Where the set-ups disagree, each as in `Governors: cpu0 performance against cpu0 powersave`.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let theirs = other.setup();
        let differs = |(what, ours)| {
            let theirs = theirs.get(&what).filter(|theirs| **theirs != ours)?;
            Some(format!("{what}: {ours} against {theirs}"))
        };
        self.setup().into_iter().filter_map(differs).collect()
    }

    /// Takes in what is known only of `other`, whose set-up does not differ from this one's.
    pub fn absorb(&mut self, other: &Self) {
        if self.device.is_none() && other.device.is_some() {
            self.energy_scope.clone_from(&other.energy_scope);
        }
        for sensor in &other.sensors {
            let names =
                |sensor: &Sensor| Vec::from_iter(sensor.rails.iter().map(|rail| rail.name.clone()));
            match self
                .sensors
                .iter_mut()
                .find(|known| names(known) == names(sensor))
            {
                Some(known) if known.step_test.is_none() => {
                    known.step_test.clone_from(&sensor.step_test);
                    known.lag_s = sensor.lag_s;
                }
                Some(_) => {}
                None if sensor.card || sensor.rails.iter().all(|rail| !rail.in_total) => {
                    self.sensors.push(sensor.clone())
                }
                None => {}
            }
        }
        self.device = self.device.take().or_else(|| other.device.clone());
        self.libraries.extend(other.libraries.clone());
        self.builds.extend(other.builds.clone());
        self.streamed.extend(other.streamed.clone());
        if self.clock_limits.is_empty() {
            self.clock_limits.clone_from(&other.clock_limits);
        }
        self.allowed_cpus = self
            .allowed_cpus
            .take()
            .or_else(|| other.allowed_cpus.clone());
    }

    /// The [`Sensor::accuracy`] of the least accurate sensor in the total.
    pub fn accuracy(&self) -> f64 {
        let counts = |sensor: &&Sensor| sensor.rails.iter().any(|rail| rail.in_total);
        let stated = self
            .sensors
            .iter()
            .filter(counts)
            .map(|sensor| sensor.accuracy);
        stated.fold(Sensor::BEST_ACCURACY, f64::max)
    }

    /// The names of the rails that `energy_j` adds up.
    pub fn rails_in_total(&self) -> Vec<&str> {
        let counted = self.rails().filter(|rail| rail.in_total);
        counted.map(|rail| rail.name.as_str()).collect()
    }

    /// The same for one trial: a graphics card counts only for an engine that uses it.
    pub fn rails_in_total_of(&self, trial: &Trial) -> Vec<&str> {
        let sensors = self
            .sensors
            .iter()
            .filter(|sensor| !sensor.card || !trial.device.is_empty());
        let counted = sensors
            .flat_map(|sensor| &sensor.rails)
            .filter(|rail| rail.in_total);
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
    /// The share by which its energies may be off.
    pub accuracy: f64,
    /// Whether it is a graphics card's, and counts only for engines that use the card.
    pub card: bool,
    /// The time that a change of power was given to pass through it.
    pub lag_s: Option<f64>,
    /// How it followed a test load.
    pub step_test: Option<StepTest>,
    /// What it measures.
    pub rails: Vec<Rail>,
}

/// How a sensor followed a test load. The figures are absent if the load did not show.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepTest {
    /// Whether the load used the GPU as well as the CPU.
    pub loaded_gpu: bool,
    /// The rise of the rail that rose most.
    pub step_w: Option<f64>,
    /// The time until it showed half of that.
    pub lag_s: Option<f64>,
    /// The time until it had settled.
    pub settling_s: Option<f64>,
    /// For each rail of an averaging chip, the true length of one mean.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub conversion_s: IndexMap<String, f64>,
}

impl Sensor {
    /// No energy is taken to be better than this, which is what sampling itself is good for.
    pub const BEST_ACCURACY: f64 = 0.02;
}

/// One thing that a sensor measures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rail {
    /// The value of the `rail` column.
    pub name: String,
    /// False if it overlaps another rail and so is left out of `energy_j`.
    pub in_total: bool,
    /// Its power with nothing running, before the first round.
    pub idle_w: Option<f64>,
}
