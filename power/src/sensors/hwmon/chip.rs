//! One folder of the hwmon class, read by the class's own rules.

use std::path::PathBuf;

use crate::counter::Counter;
use crate::options::GpuDevice;
use crate::sensors::files::{Counters, Gauge, Gauges, chip_timing, is_asleep, microjoules, watch};
use crate::sensors::{Description, Domain, RailInfo, Search};
use crate::sysfs;

/// The period taken for a device that is asleep, and so cannot be watched.
const UNWATCHED_PERIOD: f64 = 0.1;

pub(super) struct Chip {
    pub folder: PathBuf,
    pub name: String,
    /// Its folder's name is stable, such as `0-0040` or `0000:03:00.0`. The `N` of `hwmonN` is not.
    pub device: PathBuf,
}

/// The maker of the GPUs that a chip of this name belongs to.
pub(super) fn vendor(chip: &str) -> Option<u32> {
    match chip.split("_gt").next()? {
        "amdgpu" | "radeon" => Some(GpuDevice::AMD),
        "i915" | "xe" => Some(GpuDevice::INTEL),
        "nouveau" => Some(GpuDevice::NVIDIA),
        _ => None,
    }
}

impl Chip {
    pub(super) fn at(folder: PathBuf) -> Option<Self> {
        let device = sysfs::resolved(&folder.join("device"));
        // Batteries and ACPI's meters have finders of their own.
        let is_supply = sysfs::resolved(&device.join("subsystem")).ends_with("power_supply");
        let name = sysfs::read(&folder.join("name")).ok();
        Some(Self {
            name: name.filter(|name| !is_supply && name != "power_meter")?,
            device,
            folder,
        })
    }

    /// Seconds, from a file of milliseconds.
    pub(super) fn interval(&self, file: &str) -> Option<f64> {
        let seconds = sysfs::number(&self.folder.join(file)).ok()? * 1e-3;
        (seconds > 0.0 && seconds <= 600.0).then_some(seconds)
    }

    /// Each channel of this kind that has such a file, as `power1`.
    fn channels(&self, kind: &str, suffix: &str) -> Vec<String> {
        (sysfs::entries(&self.folder, kind).iter())
            .filter_map(|path| sysfs::file_name(path).strip_suffix(suffix))
            .filter(|channel| channel[kind.len()..].parse::<u32>().is_ok())
            .map(String::from)
            .collect()
    }

    fn is_ina2xx(&self) -> bool {
        self.name.starts_with("ina2")
    }

    pub(super) fn gauge(&self, file: &str) -> Result<Gauge, String> {
        // An INA2xx's power register has steps of up to 25 mW; millivolts times milliamperes is finer.
        let factors = ["in1_input", "curr1_input"].map(|file| self.folder.join(file));
        let files = if self.is_ina2xx() && factors.iter().all(|file| file.exists()) {
            factors.into()
        } else {
            vec![self.folder.join(file)]
        };
        // A sleeping card draws nothing, but a monitor that sleeps says nothing of its rail.
        let device = self.is_gpu().then(|| self.device.clone());
        Gauge {
            device,
            ..Gauge::new(files, 1e-6)
        }
        .checked()
    }

    pub(super) fn is_gpu(&self) -> bool {
        vendor(&self.name).is_some()
    }

    fn rail(&self, channel: &str) -> RailInfo {
        let device = sysfs::file_name(&self.device);
        let label = match sysfs::read(&self.folder.join(format!("{channel}_label"))) {
            Ok(label) => label,
            Err(_) if self.is_ina2xx() && device != "device" => device.into(),
            // `amdgpu` has no other label, and refuses to show it while the card sleeps.
            Err(_) if self.name == "amdgpu" && channel == "power1" => "PPT".into(),
            Err(_) => channel.into(),
        };
        RailInfo::new(format!("{}-{label}", self.name), true)
    }

    /// Its channels that have a power and no counter, which would be the better source.
    pub(super) fn power(
        &self,
        search: &mut Search,
        covers: (Domain, &str),
    ) -> Option<(Description, Gauges)> {
        let (mut channels, mut gauges) = (Vec::new(), Vec::new());
        for suffix in ["_average", "_input"] {
            for channel in self.channels("power", suffix) {
                let counter = channel.replace("power", "energy") + "_input";
                if channels.contains(&channel) || sysfs::number(&self.folder.join(counter)).is_ok()
                {
                    continue;
                }
                if let Some(gauge) = search.usable(self.gauge(&(channel.clone() + suffix))) {
                    channels.push(channel);
                    gauges.push(gauge);
                }
            }
        }
        let file = gauges.first()?.files.last()?;
        let period =
            self.interval("update_interval")
                .unwrap_or_else(|| match is_asleep(&self.device) {
                    true => UNWATCHED_PERIOD,
                    false => watch(file).period,
                });
        let averaged = (channels.iter())
            .filter_map(|channel| self.interval(&format!("{channel}_average_interval")))
            .fold(0.0, f64::max);
        let mut timing = chip_timing(period);
        timing.delay += averaged;
        // Only of the INA2xx is it known that one mean follows another without a pause.
        timing.gapless &= self.is_ina2xx();
        let rails = channels.iter().map(|channel| self.rail(channel)).collect();
        let method = "the driver's power, integrated over time";
        let description = Description::new(
            format!("{} (hwmon)", self.name),
            method,
            covers,
            timing,
            rails,
        );
        Some((description, Gauges::new(gauges, timing, Vec::new())))
    }

    pub(super) fn energy(
        &self,
        search: &mut Search,
        covers: (Domain, &str),
    ) -> Option<(Description, Counters)> {
        let (mut rails, mut files) = (Vec::new(), Vec::new());
        for channel in self.channels("energy", "_input") {
            let file = self.folder.join(format!("{channel}_input"));
            if search.usable(sysfs::number(&file)).is_some() {
                rails.push(self.rail(&channel));
                files.push(file);
            }
        }
        let mut cadence = watch(files.first()?);
        cadence.call *= files.len() as f64;
        let timing = cadence.timing(cadence.period, false);
        let method = "the driver's energy counter";
        let description = Description::new(
            format!("{} (hwmon)", self.name),
            method,
            covers,
            timing,
            rails,
        );
        // These counters state no range, so a decrease cannot be taken for a wrap.
        let counter = |file| (microjoules(file), Counter::new(cadence, None));
        Some((
            description,
            Counters(files.into_iter().map(counter).collect()),
        ))
    }
}
