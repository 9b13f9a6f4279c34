//! What a sampler is asked to read.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a [`Sampler`](crate::Sampler) reads. The default is every sensor that can be found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// A folder that stands for `/sys`. Only the sensors under it and `meters` are then read.
    pub sysfs_root: Option<PathBuf>,
    /// Which graphics cards to read.
    pub gpu: Gpu,
    /// The rails that the total adds up, in place of those that are known not to overlap.
    pub rails: Vec<String>,
    /// External meters. The first one is taken to cover the whole machine, and is the total.
    pub meters: Vec<Meter>,
    /// Where step tests are remembered, and a sensor's setting is noted before it is changed. The
    /// default is `wattmatch` under `$XDG_STATE_HOME` or `~/.local/state`.
    pub state_dir: Option<PathBuf>,
    /// Words to put before a meter's command, such as a program that ends it if this one is killed.
    pub launcher: Vec<OsString>,
}

/// Which graphics cards to read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Gpu {
    /// Every card.
    #[default]
    All,
    /// No card.
    None,
    /// The one GPU that the work uses.
    Device(GpuDevice),
}

/// A GPU. With neither an address nor a UUID, it is its maker's only card in the machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GpuDevice {
    /// Its maker's number on the PCI bus.
    pub vendor_id: u32,
    /// Whether it shares the processor's memory.
    pub unified_memory: bool,
    /// Such as `0000:3b:00.0`; the domain and the function may be left out.
    pub pci_address: Option<String>,
    /// With or without dashes and `GPU-`. It is tried before the address.
    pub uuid: Option<String>,
}

impl GpuDevice {
    /// NVIDIA's `vendor_id`.
    pub const NVIDIA: u32 = 0x10de;
    /// AMD's.
    pub const AMD: u32 = 0x1002;
    /// Intel's.
    pub const INTEL: u32 = 0x8086;

    /// Whether it lies inside an x86 processor's package.
    pub(crate) fn is_integrated(&self) -> bool {
        self.unified_memory && [Self::AMD, Self::INTEL].contains(&self.vendor_id)
    }

    /// Whether it is known to be at `[domain:]bus:device[.function]`, however that is padded.
    pub(crate) fn is_at(&self, address: &str) -> bool {
        let fields = |address: &str| -> Option<Vec<u32>> {
            let slot = address.split('.').next()?;
            let hex = |field| u32::from_str_radix(field, 16).ok();
            slot.rsplit(':').map(hex).collect()
        };
        let own = self.pci_address.as_deref().and_then(fields);
        own.zip(fields(address)).is_some_and(|(a, b)| {
            a.len().min(b.len()) >= 2 && a.iter().zip(&b).all(|(a, b)| a == b)
        })
    }
}

/// An external power meter.
///
/// As text it is `KIND[,KEY=VALUE...]:TARGET`, such as `smartpower3,channel=1:/dev/ttyUSB0` or
/// `command,period_s=1:read-pdu --outlet 3`. A command is split into words by the shell's quoting
/// rules, but no shell runs it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum Meter {
    /// Hardkernel's SmartPower 3 on a serial port, with logging switched on.
    SmartPower3 {
        /// The serial port, such as `/dev/ttyUSB0`.
        device: PathBuf,
        /// The output that feeds the machine: 0 (the default) or 1.
        #[serde(default)]
        channel: u8,
        /// The port's speed; 115200 if left out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        baud: Option<u32>,
    },
    /// A program that keeps running and prints watts, one reading a line.
    Command {
        /// The program and its arguments.
        argv: Vec<String>,
        /// Seconds between the meter's updates; observed if left out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        period_s: Option<f64>,
        /// The age in seconds of the oldest power in a fresh reading; three periods if left out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lag_s: Option<f64>,
    },
}

impl Meter {
    /// Checks the values, without opening the meter.
    ///
    /// # Errors
    /// What is wrong, and what is allowed.
    pub fn check(&self) -> Result<(), String> {
        let outside = |value: &Option<f64>, least: f64| {
            value.is_some_and(|seconds| !(least..=60.0).contains(&seconds))
        };
        let fault = match self {
            Self::SmartPower3 { device, .. } if device.as_os_str().is_empty() => {
                "name the serial port, as in smartpower3:/dev/ttyUSB0"
            }
            Self::SmartPower3 { channel: 2.., .. } => "channel must be 0 or 1",
            Self::SmartPower3 { baud: Some(0), .. } => "baud must be above 0",
            Self::Command { argv, .. } if argv.is_empty() => {
                "name the program, as in command:read-pdu"
            }
            Self::Command { period_s, .. } if outside(period_s, 0.001) => {
                "period_s must be from 0.001 to 60"
            }
            Self::Command { lag_s, .. } if outside(lag_s, 0.0) => "lag_s must be from 0 to 60",
            _ => return Ok(()),
        };
        Err(fault.into())
    }
}

impl FromStr for Meter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORMS: &str = "write smartpower3[,channel=N][,baud=N]:DEVICE \
                             or command[,period_s=S][,lag_s=S]:PROGRAM ARGS";
        fn number<T: FromStr>(key: &str, value: &str) -> Result<T, String> {
            value
                .parse()
                .map_err(|_| format!("`{value}` is not a valid {key}; {FORMS}"))
        }

        let (head, target) = text.split_once(':').ok_or(FORMS)?;
        let mut settings = head.split(',').map(str::trim);
        let mut meter = match settings.next().unwrap_or_default() {
            "smartpower3" => Self::SmartPower3 {
                device: target.trim().into(),
                channel: 0,
                baud: None,
            },
            "command" => Self::Command {
                argv: shlex::split(target).ok_or("the command has a quote that is not closed")?,
                period_s: None,
                lag_s: None,
            },
            kind => return Err(format!("unknown meter `{kind}`; {FORMS}")),
        };
        for setting in settings {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            match (&mut meter, key) {
                (Self::SmartPower3 { channel, .. }, "channel") => *channel = number(key, value)?,
                (Self::SmartPower3 { baud, .. }, "baud") => *baud = Some(number(key, value)?),
                (Self::Command { period_s, .. }, "period_s") => {
                    *period_s = Some(number(key, value)?);
                }
                (Self::Command { lag_s, .. }, "lag_s") => *lag_s = Some(number(key, value)?),
                _ => return Err(format!("unknown setting `{key}`; {FORMS}")),
            }
        }
        meter.check()?;
        Ok(meter)
    }
}

/// Why a sampler could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A meter that was asked for cannot be read.
    #[error("meter {meter}: {reason}")]
    Meter {
        /// Its port or program.
        meter: String,
        /// The cause and the remedy.
        reason: String,
    },
    /// A rail that was named for the total is not there.
    #[error("there is no rail `{name}`; {found}")]
    Rail {
        /// The name that was given.
        name: String,
        /// The rails that there are, and what could not be read.
        found: String,
    },
    /// The system refused a thread.
    #[error("cannot start the sampling thread")]
    Thread(#[source] std::io::Error),
}
