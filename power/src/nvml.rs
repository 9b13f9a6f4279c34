//! NVIDIA's management library, and the two settings of a card that can be changed through it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enums::device::GpuLockedClocksSetting;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

/// The value of [`Setting::Clock`] while the card chooses its own.
pub(crate) const UNLOCKED: &str = "unlocked";

/// Handles borrow the library, so it stays loaded for the life of the process.
pub(crate) fn library() -> &'static Result<Nvml, NvmlError> {
    static LIBRARY: OnceLock<Result<Nvml, NvmlError>> = OnceLock::new();
    // No test may reach a real card's settings.
    #[cfg(test)]
    return LIBRARY.get_or_init(crate::tests::stand_in_nvml);
    #[cfg(not(test))]
    LIBRARY.get_or_init(Nvml::init)
}

/// A setting of the card with this UUID.
#[derive(Clone, Copy)]
pub(crate) enum Setting<'a> {
    /// In MHz, or [`UNLOCKED`].
    Clock(&'a str),
    /// In milliwatts.
    PowerLimit(&'a str),
}

impl<'a> Setting<'a> {
    /// What the ledger calls it.
    pub(crate) fn path(self) -> PathBuf {
        match self {
            Self::Clock(uuid) => format!("nvml:{uuid}:clock").into(),
            Self::PowerLimit(uuid) => format!("nvml:{uuid}:power-limit").into(),
        }
    }

    pub(crate) fn at(path: &'a Path) -> Option<Self> {
        match path.to_str()?.strip_prefix("nvml:")?.rsplit_once(':')? {
            (uuid, "clock") => Some(Self::Clock(uuid)),
            (uuid, "power-limit") => Some(Self::PowerLimit(uuid)),
            _ => None,
        }
    }

    pub(crate) fn read(self) -> io::Result<String> {
        match self {
            Self::PowerLimit(uuid) => {
                with_card(uuid, |card| Ok(card.power_management_limit()?.to_string()))
            }
            // NVML cannot tell what a clock is locked to, only that some setting holds it.
            Self::Clock(uuid) => match with_card(uuid, |card| card.current_throttle_reasons())? {
                reasons if reasons.contains(ThrottleReasons::APPLICATIONS_CLOCKS_SETTING) => {
                    Err(io::Error::other(
                        "the card's clock is already set, and could not be put back; reset it with `nvidia-smi -rgc` and `-rac`",
                    ))
                }
                _ => Ok(UNLOCKED.into()),
            },
        }
    }

    pub(crate) fn write(self, value: &str) -> io::Result<()> {
        let number = || value.parse().map_err(|_| NvmlError::InvalidArg);
        match self {
            Self::PowerLimit(uuid) => {
                with_card(uuid, |card| card.set_power_management_limit(number()?))
            }
            Self::Clock(uuid) if value == UNLOCKED => {
                with_card(uuid, Device::reset_gpu_locked_clocks)
            }
            Self::Clock(uuid) => with_card(uuid, |card| {
                card.set_gpu_locked_clocks(GpuLockedClocksSetting::Numeric {
                    min_clock_mhz: number()?,
                    max_clock_mhz: number()?,
                })
            }),
        }
    }
}

pub(crate) fn with_card<T>(
    uuid: &str,
    work: impl FnOnce(&mut Device<'static>) -> Result<T, NvmlError>,
) -> io::Result<T> {
    let nvml = library()
        .as_ref()
        .map_err(|error| io::Error::new(ErrorKind::NotFound, error.to_string()))?;
    nvml.device_by_uuid(uuid)
        .and_then(|mut card| work(&mut card))
        .map_err(|error| {
            let kind = match error {
                NvmlError::NoPermission => ErrorKind::PermissionDenied,
                NvmlError::NotFound => ErrorKind::NotFound,
                _ => ErrorKind::Other,
            };
            io::Error::new(kind, format!("NVML: {error}"))
        })
}
