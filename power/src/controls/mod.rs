//! Setting clocks, governors and power limits for the time of a sample.

mod dials;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::clock::{self, now};
use crate::host::coolers;
use crate::options::{Gpu, GpuDevice, Options};
use crate::switches::{self, Ledger, Switch};
use crate::{nvml, sysfs};
use dials::Dial;

/// Since Linux 5.4 a new limit takes effect in the background, and reads back only then.
const READ_BACK_S: f64 = 1.0;

/// Something about the machine that can be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Control {
    /// The cpufreq governor of the engine's cores.
    Governor,
    /// Their clock, in MHz.
    CpuClock,
    /// The GPU's clock, in MHz.
    GpuClock,
    /// In watts: the card's limit for an engine on an NVIDIA card, and otherwise that of the cores' package.
    PowerLimit,
}

/// What an engine runs on.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// Its cores.
    pub cpus: &'a [usize],
    /// Whether it uses the GPU.
    pub uses_gpu: bool,
}

/// Why a setting was not made. The text says what would help.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The machine does not have it.
    #[error("{0}")]
    Unsupported(String),
    /// It may not be changed, or could not be put back.
    #[error("{0}")]
    Denied(String),
}

/// The machine's controls. What was changed is put back when this is dropped, or after `kill -9` by the next start.
#[derive(Debug)]
pub struct Controls {
    root: PathBuf,
    ledger: Ledger,
    /// The GPU, if it is an NVIDIA card.
    card: Option<Gpu>,
    held: Vec<Held>,
}

#[derive(Debug)]
struct Held {
    path: PathBuf,
    original: String,
    is_changed: bool,
    _claim: Switch,
}

impl Controls {
    /// Those under the options' root, and of their GPU. Nothing is touched yet.
    pub fn new(options: &Options) -> Self {
        let root = options.sysfs_root.clone().unwrap_or("/sys".into());
        let is_nvidia =
            matches!(&options.gpu, Gpu::Device(device) if device.vendor_id == GpuDevice::NVIDIA);
        // A Jetson's GPU is under devfreq, and a mock tree has no card.
        let has_card = is_nvidia
            && (options.sysfs_root.is_none() || cfg!(test))
            && !crate::host::is_compatible(&root, "nvidia,tegra");
        Self {
            root,
            ledger: Ledger::new(options.state_dir.as_deref()),
            card: has_card.then(|| options.gpu.clone()),
            held: Vec::new(),
        }
    }

    fn dials(&self, control: Control, target: Target) -> Result<Vec<Dial>, String> {
        let card = |gpu| {
            crate::sensors::nvml::uuid_of(gpu)
                .ok_or("NVML does not know the card; check that `nvidia-smi -L` lists it")
        };
        match (control, &self.card) {
            (Control::Governor, _) => dials::governors(&self.root, target.cpus),
            (Control::CpuClock, _) => dials::cpu_clocks(&self.root, target.cpus),
            (Control::GpuClock, Some(gpu)) => Ok(vec![dials::card_clock(&card(gpu)?)?]),
            (Control::GpuClock, None) => Ok(vec![dials::gpu_clock(&self.root)?]),
            (Control::PowerLimit, Some(gpu)) if target.uses_gpu => {
                Ok(vec![dials::card_limit(&card(gpu)?)?])
            }
            (Control::PowerLimit, _) => dials::package_limits(&self.root, target.cpus),
        }
    }

    /// The values that `all` stands for, numbers from the highest down; or why there are none.
    pub fn offered(&self, control: Control, target: Target) -> Result<Vec<String>, String> {
        let dials = self.dials(control, target)?;
        let mut values = dials[0].offered();
        values.retain(|value| dials.iter().all(|dial| dial.writes(value).is_ok()));
        match values.is_empty() {
            true => Err(
                "no value suits all of the engine's cores; choose one cluster with `cpus`".into(),
            ),
            false => Ok(values),
        }
    }

    /// Fails unless the machine has this value.
    pub fn check(&self, control: Control, value: &str, target: Target) -> Result<(), String> {
        self.dials(control, target)?
            .iter()
            .try_for_each(|dial| dial.writes(value).map(drop))
    }

    /// Makes sure that these may be changed, and notes how to put them back. It passes over what the machine lacks.
    pub fn claim(&mut self, wanted: &[(Control, Target)]) -> Result<(), Refusal> {
        let dials = Vec::from_iter(
            wanted
                .iter()
                .flat_map(|&(control, target)| self.dials(control, target))
                .flatten(),
        );
        let mut new = Vec::new();
        for path in dials.iter().flat_map(|dial| &dial.switches) {
            if !new.contains(&path.as_path()) && self.held.iter().all(|held| held.path != *path) {
                new.push(path.as_path());
            }
        }
        if new.is_empty() {
            return Ok(());
        }
        let is_denied = |path: &&Path| {
            switches::try_out(path).is_err_and(|error| {
                matches!(
                    error.kind(),
                    ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
                )
            })
        };
        let denied = Vec::from_iter(new.iter().copied().filter(is_denied));
        if let [first, ..] = denied[..] {
            return Err(Refusal::Denied(format!(
                "no permission to change {}; {}",
                first.display(),
                switches::remedy(&denied)
            )));
        }
        // The kernel shows the limits in force, and not those that the user chose.
        if self.is_hot() {
            return Err(Refusal::Denied("heat holds a clock down, so its own limits cannot be read and put back; let the machine cool".into()));
        }
        // All are read before any is written, as a lower ceiling drags the floor down.
        for path in new.into_iter().chain(
            dials
                .iter()
                .flat_map(|dial| &dial.companions)
                .map(PathBuf::as_path),
        ) {
            if self.held.iter().all(|held| held.path != path) {
                let present = switches::read(path).map_err(|error| {
                    Refusal::Denied(format!("cannot use {}: {error}", path.display()))
                })?;
                let claim = self.ledger.claim(path);
                let original = claim.remember(&present).map_err(Refusal::Denied)?;
                self.held.push(Held {
                    path: path.into(),
                    original,
                    is_changed: false,
                    _claim: claim,
                });
            }
        }
        Ok(())
    }

    /// Makes a setting, and reads it back. It lasts until [`reset`](Self::reset), even after a refusal.
    pub fn set(&mut self, control: Control, value: &str, target: Target) -> Result<(), Refusal> {
        self.claim(&[(control, target)])?;
        for dial in self.dials(control, target).map_err(Refusal::Unsupported)? {
            let writes = dial.writes(value).map_err(Refusal::Unsupported)?;
            for held in &mut self.held {
                held.is_changed |=
                    dial.switches.contains(&held.path) || dial.companions.contains(&held.path);
            }
            write_all(&writes)
                .and_then(|()| read_back(&writes))
                .map_err(Refusal::Unsupported)?;
        }
        Ok(())
    }

    /// Puts back what [`set`](Self::set) has changed.
    pub fn reset(&mut self) -> Result<(), Refusal> {
        let changed = self
            .held
            .iter_mut()
            .filter_map(|held| std::mem::take(&mut held.is_changed).then_some(&*held));
        let writes = Vec::from_iter(changed.map(|held| (&*held.path, held.original.clone())));
        write_all(&writes).map_err(Refusal::Denied)?;
        // Heat may keep a limit lower, which is no fault of the writing.
        let _ = read_back(&writes);
        Ok(())
    }

    fn is_hot(&self) -> bool {
        coolers(&self.root)
            .iter()
            .any(|state| sysfs::number(state).is_ok_and(|state| state > 0.0))
    }
}

impl Drop for Controls {
    fn drop(&mut self) {
        // In their order first. A failure keeps its note, and the next start reports it.
        let _ = self.reset();
    }
}

/// Older kernels refuse a floor above the ceiling, so a write that fails is tried again after the others.
fn write_all(writes: &[(&Path, String)]) -> Result<(), String> {
    let failed = Vec::from_iter(
        writes
            .iter()
            .filter(|(path, value)| switches::write(path, value).is_err()),
    );
    failed
        .into_iter()
        .try_for_each(|(path, value)| match switches::write(path, value) {
            Err(error) if switches::read(path).ok().as_ref() != Some(value) => {
                Err(format!("cannot set {} to {value}: {error}", path.display()))
            }
            _ => Ok(()),
        })
}

fn read_back(writes: &[(&Path, String)]) -> Result<(), String> {
    let deadline = now() + READ_BACK_S;
    // A locked clock cannot be read. The clock that is seen during the sample checks it.
    let is_readable = |(path, _): &&(&Path, String)| {
        !matches!(nvml::Setting::at(path), Some(nvml::Setting::Clock(_)))
    };
    for (path, value) in writes.iter().filter(is_readable) {
        loop {
            let shown = switches::read(path).unwrap_or_else(|error| error.to_string());
            // Drivers round to their own steps, such as RAPL's eighth of a watt.
            let numbers = shown.parse::<f64>().ok().zip(value.parse::<f64>().ok());
            if shown == *value
                || numbers.is_some_and(|(shown, value)| (shown / value - 1.0).abs() <= 0.02)
            {
                break;
            }
            if now() > deadline {
                return Err(format!(
                    "{} was set to {value}, and reads {shown}; heat or the firmware may hold it",
                    path.display()
                ));
            }
            clock::sleep(0.005);
        }
    }
    Ok(())
}
