//! Where each control is on this machine, and which values it takes.
//!
//! The files are those of the kernel's `admin-guide/pm/cpufreq`, `sysfs-class-devfreq` and `powercap`.

use std::path::{Path, PathBuf};

use crate::nvml::{self, Setting};
use crate::{conditions, sysfs};

/// Where any value in a range will do, `all` takes this many.
const STEPS: u32 = 6;

/// One cluster's, package's or card's part of a control.
pub(super) struct Dial {
    /// Each gets the value. A clock is fixed by its floor and its ceiling, whatever the governor.
    pub switches: Vec<PathBuf>,
    /// What the kernel forgets when the switches change.
    pub companions: Vec<PathBuf>,
    values: Values,
}

/// Numbers are in the switches' unit, of which the user's has `scale`.
enum Values {
    Words(Vec<String>),
    Steps {
        steps: Vec<f64>,
        scale: f64,
    },
    Range {
        least: f64,
        most: f64,
        scale: f64,
        round_to: f64,
    },
}

impl Dial {
    fn new(switches: impl Into<Vec<PathBuf>>, values: Values) -> Self {
        Self {
            switches: switches.into(),
            companions: Vec::new(),
            values,
        }
    }

    pub fn offered(&self) -> Vec<String> {
        let mut numbers = match self.values {
            // `userspace` keeps whatever clock it finds.
            Values::Words(ref words) => {
                return words
                    .iter()
                    .filter(|word| *word != "userspace")
                    .cloned()
                    .collect();
            }
            Values::Steps { ref steps, scale } => {
                Vec::from_iter(steps.iter().map(|step| (step / scale).round()))
            }
            Values::Range {
                least,
                most,
                scale,
                round_to,
            } => {
                let [least, most] = [
                    (least / scale / round_to).ceil(),
                    (most / scale / round_to).floor(),
                ];
                let step = |step| {
                    (least + (most - least) * f64::from(step) / f64::from(STEPS - 1)).round()
                        * round_to
                };
                Vec::from_iter((0..STEPS).map(step))
            }
        };
        numbers.sort_by(|a, b| b.total_cmp(a));
        numbers.dedup();
        numbers.iter().map(f64::to_string).collect()
    }

    /// What to write where for a value, or why the machine does not have it.
    pub fn writes(&self, value: &str) -> Result<Vec<(&Path, String)>, String> {
        let number = value.parse().unwrap_or(f64::NAN);
        let raw = match self.values {
            Values::Words(ref words) => words.iter().find(|word| *word == value).cloned(),
            Values::Steps { ref steps, scale } => steps
                .iter()
                .find(|step| (*step / scale).round() == number)
                .map(f64::to_string),
            Values::Range {
                least, most, scale, ..
            } => Some((number * scale).round())
                .filter(|raw| (least..=most).contains(raw))
                .map(|raw| raw.to_string()),
        };
        let raw = raw.ok_or_else(|| match self.values {
            Values::Range {
                least, most, scale, ..
            } => format!(
                "the machine offers {} to {}, and not {value}",
                least / scale,
                most / scale
            ),
            _ => format!(
                "the machine offers {}, and not {value}",
                self.offered().join(", ")
            ),
        })?;
        Ok(self
            .switches
            .iter()
            .map(|switch| (switch.as_path(), raw.clone()))
            .collect())
    }
}

/// A list may be longer than one of [`sysfs::read`].
fn words(path: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    text.split_whitespace().map(String::from).collect()
}

fn numbers(path: &Path) -> Vec<f64> {
    words(path).iter().flat_map(|word| word.parse()).collect()
}

/// The cpufreq policies of these cores. Cores of one cluster link to one.
fn policies(root: &Path, cpus: &[usize]) -> Result<Vec<PathBuf>, String> {
    let mut policies = Vec::new();
    for cpu in cpus {
        let policy = sysfs::resolved(&root.join(format!("devices/system/cpu/cpu{cpu}/cpufreq")));
        if !policy.join("scaling_governor").exists() {
            return Err(format!(
                "core {cpu} has no cpufreq driver, as in most virtual machines"
            ));
        }
        if !policies.contains(&policy) {
            policies.push(policy);
        }
    }
    Ok(policies)
}

pub(super) fn governors(root: &Path, cpus: &[usize]) -> Result<Vec<Dial>, String> {
    let dial = |policy: PathBuf| {
        let switch = policy.join("scaling_governor");
        let present = sysfs::text(&switch)?;
        let folders = [
            policy.join(&present),
            root.join("devices/system/cpu/cpufreq").join(&present),
        ];
        let mut companions =
            Vec::from_iter(folders.iter().flat_map(|folder| sysfs::entries(folder, "")));
        companions.extend((present == "userspace").then(|| policy.join("scaling_setspeed")));
        companions.retain(|file| {
            file.metadata()
                .is_ok_and(|about| !about.permissions().readonly())
                && sysfs::read(file).is_ok()
        });
        Ok(Dial {
            companions,
            ..Dial::new(
                [switch],
                Values::Words(words(&policy.join("scaling_available_governors"))),
            )
        })
    };
    policies(root, cpus)?.into_iter().map(dial).collect()
}

pub(super) fn cpu_clocks(root: &Path, cpus: &[usize]) -> Result<Vec<Dial>, String> {
    let dial = |policy: PathBuf| {
        let mut steps = numbers(&policy.join("scaling_available_frequencies"));
        if steps.is_empty() {
            // Lines of a clock and the time spent at it.
            steps = numbers(&policy.join("stats/time_in_state"))
                .into_iter()
                .step_by(2)
                .collect();
        }
        let limit = |file| sysfs::number(&policy.join(file));
        // intel_pstate and amd-pstate have no table.
        let values = match steps.is_empty() {
            true => Values::Range {
                least: limit("cpuinfo_min_freq")?,
                most: limit("cpuinfo_max_freq")?,
                scale: 1e3,
                round_to: 100.0,
            },
            false => Values::Steps { steps, scale: 1e3 },
        };
        Ok(Dial::new(
            ["scaling_min_freq", "scaling_max_freq"].map(|file| policy.join(file)),
            values,
        ))
    };
    policies(root, cpus)?.into_iter().map(dial).collect()
}

pub(super) fn gpu_clock(root: &Path) -> Result<Dial, String> {
    let beside = |name| {
        Some(sysfs::resolved(
            &conditions::gpu_clock(root)?.0.with_file_name(name),
        ))
    };
    let steps = beside("available_frequencies")
        .map(|file| numbers(&file))
        .filter(|steps| !steps.is_empty());
    let (steps, switches) = steps
        .zip(beside("min_freq").zip(beside("max_freq")))
        .ok_or("no GPU of this run is under devfreq or NVML")?;
    Ok(Dial::new(
        <[_; 2]>::from(switches),
        Values::Steps { steps, scale: 1e6 },
    ))
}

pub(super) fn package_limits(root: &Path, cpus: &[usize]) -> Result<Vec<Dial>, String> {
    let package = |cpu| {
        sysfs::read(&root.join(format!(
            "devices/system/cpu/cpu{cpu}/topology/physical_package_id"
        )))
        .unwrap_or("0".into())
    };
    let packages = Vec::from_iter(cpus.iter().map(package));
    let is_ours = |zone: &PathBuf| {
        // `package-0`, or `package-0-die-1`.
        let name = sysfs::read(&zone.join("name")).unwrap_or_default();
        let id = name
            .strip_prefix("package-")
            .and_then(|rest| rest.split('-').next());
        packages.iter().any(|package| Some(package.as_str()) == id)
            && zone.join("constraint_0_power_limit_uw").exists()
    };
    let dial = |zone: PathBuf| {
        if sysfs::number(&zone.join("enabled")) == Ok(0.0) {
            return Err(format!(
                "the package enforces no limit; write 1 to {}",
                zone.join("enabled").display()
            ));
        }
        // The long-term limit is a mean over about half a minute, so a sample needs the short-term one too.
        let limits = (0..2).map(|number| {
            sysfs::resolved(&zone.join(format!("constraint_{number}_power_limit_uw")))
        });
        let switches = Vec::from_iter(limits.filter(|limit| limit.exists()));
        let rated = sysfs::number(&zone.join("constraint_0_max_power_uw"))
            .ok()
            .filter(|most| *most > 0.0);
        let most = rated.ok_or("the package does not state its rated power")?;
        Ok(Dial::new(
            switches,
            Values::Range {
                least: most / 4.0,
                most,
                scale: 1e6,
                round_to: 1.0,
            },
        ))
    };
    let zones = sysfs::entries(&root.join("class/powercap"), "intel-rapl:");
    let dials: Vec<_> = zones
        .into_iter()
        .filter(is_ours)
        .map(dial)
        .collect::<Result<_, _>>()?;
    match dials.is_empty() {
        true => Err("neither RAPL nor NVML has a power limit for this engine".into()),
        false => Ok(dials),
    }
}

pub(super) fn card_clock(uuid: &str) -> Result<Dial, String> {
    let steps = nvml::with_card(uuid, |card| {
        let memory = card.supported_memory_clocks()?.into_iter().max();
        card.supported_graphics_clocks(memory.unwrap_or(0))
    });
    let steps = steps
        .map_err(|error| error.to_string())?
        .into_iter()
        .map(f64::from)
        .collect();
    Ok(Dial::new(
        [Setting::Clock(uuid).path()],
        Values::Steps { steps, scale: 1.0 },
    ))
}

pub(super) fn card_limit(uuid: &str) -> Result<Dial, String> {
    let range = nvml::with_card(uuid, |card| card.power_management_limit_constraints())
        .map_err(|error| error.to_string())?;
    let values = Values::Range {
        least: range.min_limit.into(),
        most: range.max_limit.into(),
        scale: 1e3,
        round_to: 1.0,
    };
    Ok(Dial::new([Setting::PowerLimit(uuid).path()], values))
}
