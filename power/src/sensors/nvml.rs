//! NVIDIA cards, through the driver's management library, which is loaded at run time.

use nvml_wrapper::Device;
use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use nvml_wrapper::error::NvmlError;

use super::{Description, Domain, RailInfo, Search, Sensor};
use crate::clock::{next_tick, now};
use crate::conditions::GpuState;
use crate::counter::{Cadence, Counter};
use crate::options::{Gpu, GpuDevice};
use crate::trace::{Observation, Timing};

/// Without a counter: no card updates its power less often than every 100 ms, and since Ampere
/// the value is the mean of the last second.
const POWER_PERIOD: f64 = 0.1;
const POWER_DELAY: f64 = 1.0 + POWER_PERIOD;

/// What is used of one card. Errors are the library's words.
trait Card: Send + 'static {
    fn identity(&self) -> Identity;
    fn millijoules(&self) -> Result<u64, String>;
    fn milliwatts(&self) -> Result<u32, String>;
    fn state(&self) -> GpuState;
}

#[derive(Clone, Debug, Default)]
struct Identity {
    model: String,
    uuid: String,
    pci_address: String,
    driver: String,
}

impl Card for Device<'static> {
    fn identity(&self) -> Identity {
        Identity {
            model: self.name().unwrap_or_else(|_| "NVIDIA GPU".into()),
            uuid: self.uuid().unwrap_or_default(),
            pci_address: self.pci_info().map(|pci| pci.bus_id).unwrap_or_default(),
            driver: self.nvml().sys_driver_version().unwrap_or_default(),
        }
    }

    fn millijoules(&self) -> Result<u64, String> {
        self.total_energy_consumption().map_err(|e| e.to_string())
    }

    fn milliwatts(&self) -> Result<u32, String> {
        self.power_usage().map_err(|error| error.to_string())
    }

    fn state(&self) -> GpuState {
        let slowing = ThrottleReasons::SW_POWER_CAP
            | ThrottleReasons::HW_SLOWDOWN
            | ThrottleReasons::SW_THERMAL_SLOWDOWN
            | ThrottleReasons::HW_THERMAL_SLOWDOWN
            | ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN;
        let reasons = self.current_throttle_reasons().ok();
        GpuState {
            mhz: self.clock_info(Clock::SM).ok().map(f64::from),
            temperature_c: self.temperature(TemperatureSensor::Gpu).ok().map(f64::from),
            throttled: reasons.map(|reasons| reasons.intersects(slowing)),
        }
    }
}

pub(super) fn find(search: &mut Search) {
    let gpu = &search.options.gpu;
    let is_wanted = match gpu {
        Gpu::All => true,
        Gpu::None => false,
        Gpu::Device(device) => device.vendor_id == GpuDevice::NVIDIA,
    };
    // A Jetson's NVML knows no power, and its own rails hold the GPU.
    let is_jetson = crate::host::is_compatible(search.root, "nvidia,tegra");
    if !is_wanted || is_jetson || search.options.sysfs_root.is_some() {
        return;
    }
    let cards = match crate::nvml::library() {
        Ok(nvml) => (0..nvml.device_count().unwrap_or(0))
            .filter_map(|index| nvml.device_by_index(index).ok())
            .collect(),
        Err(NvmlError::LibloadingError(_)) if *gpu == Gpu::All => return,
        Err(error) => {
            return search.problems.push(format!(
                "cannot use NVML (libnvidia-ml.so.1): {error}; check that `nvidia-smi` works"
            ));
        }
    };
    add_cards(search, cards);
}

/// NVML's UUID of the card that is this OpenCL device.
pub(crate) fn uuid_of(gpu: &Gpu) -> Option<String> {
    let nvml = crate::nvml::library().as_ref().ok()?;
    let cards = (0..nvml.device_count().ok()?).filter_map(|index| nvml.device_by_index(index).ok());
    let mut identities = Vec::from_iter(cards.map(|card| card.identity()));
    let [index] = select(gpu, &identities).ok()?[..] else {
        return None;
    };
    Some(identities.swap_remove(index).uuid)
}

fn add_cards<C: Card>(search: &mut Search, cards: Vec<C>) {
    let identities: Vec<_> = cards.iter().map(Card::identity).collect();
    let wanted = select(&search.options.gpu, &identities);
    let wanted = search.usable(wanted).unwrap_or_default();
    let mut observed: Option<(&str, Cadence)> = None;
    for (index, (card, identity)) in cards.into_iter().zip(&identities).enumerate() {
        if !wanted.contains(&index) {
            continue;
        }
        let cadence = match observed {
            Some((model, cadence)) if model == identity.model => Some(cadence),
            _ if card.millijoules().is_err() => None,
            // The driver may answer for one card at a time.
            _ => Cadence::observe(|| joules(&card).ok()).map(|cadence| Cadence {
                call: cadence.call * wanted.len() as f64,
                ..cadence
            }),
        };
        observed = cadence.map(|cadence| (identity.model.as_str(), cadence));
        let (method, timing) = match (cadence, card.milliwatts()) {
            // Some cards sample their power for a quarter of the time, so bursts may go unseen.
            (Some(cadence), _) => (
                "the card's energy counter, between timed steps",
                cadence.timing(cadence.period, false),
            ),
            (None, Ok(_)) => (
                "the card's power, integrated over time",
                Timing::sampled(POWER_PERIOD, POWER_DELAY),
            ),
            (None, Err(error)) => {
                search.problems.push(format!(
                    "{} reports neither energy nor power ({error}); use an external meter",
                    identity.model
                ));
                continue;
            }
        };
        let rail = match wanted.len() {
            1 => "gpu".into(),
            _ => format!("gpu-{index}"),
        };
        // Grace Hopper's counter is the whole module's, though its power is the GPU's alone.
        let (domain, scope) = match cadence.is_some() && identity.model.contains("GH200") {
            true => (
                Domain::Module,
                format!("the whole {} module, its CPU included", identity.model),
            ),
            false => (Domain::Gpu, format!("the whole {} card", identity.model)),
        };
        let name = format!("NVML ({})", identity.model);
        let description = Description {
            // The only figure that NVML states, for Fermi and Kepler. Later cards measure no better.
            accuracy: 0.05,
            variant: identity.driver.clone(),
            ..Description::new(
                name,
                method,
                (domain, &scope),
                timing,
                vec![RailInfo::new(rail, true)],
            )
        };
        let counter = cadence.map(|cadence| Counter::new(cadence, None));
        search.add(description, CardSensor { card, counter });
    }
}

/// The indices of the wanted cards. NVML's order need not be OpenCL's, so an index is no use.
fn select(gpu: &Gpu, cards: &[Identity]) -> Result<Vec<usize>, String> {
    let Gpu::Device(
        device @ GpuDevice {
            pci_address, uuid, ..
        },
    ) = gpu
    else {
        return Ok((0..cards.len()).collect());
    };
    let plain = |uuid: &str| uuid.to_lowercase().replace("gpu-", "").replace('-', "");
    let matching = |fits: &dyn Fn(&Identity) -> bool| {
        let found: Vec<_> = (0..cards.len()).filter(|&i| fits(&cards[i])).collect();
        (found.len() == 1).then_some(found)
    };
    (uuid.as_ref())
        .and_then(|uuid| matching(&|card| plain(&card.uuid) == plain(uuid)))
        .or_else(|| matching(&|card| device.is_at(&card.pci_address)))
        .or_else(|| matching(&|_| uuid.is_none() && pci_address.is_none()))
        .ok_or_else(|| {
            let device = uuid.as_deref().or(pci_address.as_deref());
            format!(
                "none of NVML's {} cards is known to be the OpenCL device ({}); \
                 check that `nvidia-smi -L` lists it, or use an external meter",
                cards.len(),
                device.unwrap_or("no address")
            )
        })
}

/// Some drivers answer quick polls with zero.
fn nonzero(value: Result<f64, String>) -> Result<f64, String> {
    match value {
        Ok(0.0) => Err("NVML read zero".into()),
        other => other.map_err(|error| format!("NVML: {error}")),
    }
}

fn joules(card: &impl Card) -> Result<f64, String> {
    nonzero(card.millijoules().map(|milli| milli as f64 * 1e-3))
}

struct CardSensor<C> {
    card: C,
    counter: Option<Counter>,
}

impl<C: Card> Sensor for CardSensor<C> {
    fn poll(&mut self, report: &mut dyn FnMut(usize, Observation)) -> f64 {
        if let Some(counter) = &mut self.counter {
            report(0, counter.poll(|| joules(&self.card)));
            return counter.next_poll(now());
        }
        let watts = nonzero(self.card.milliwatts().map(|milli| f64::from(milli) * 1e-3));
        report(0, Observation::watts(now(), watts));
        next_tick(now(), POWER_PERIOD)
    }

    fn gpu_state(&mut self) -> Option<GpuState> {
        Some(self.card.state())
    }
}

#[cfg(test)]
#[path = "nvml_tests.rs"]
mod tests;
