//! The serial log of Hardkernel's SmartPower 3, firmware 1.7 and later.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, ControlModes, OptionalActions, QueueSelector};

/// The checksums cover the line up to and including the comma before them.
const CHECKED_BYTES: usize = 74;

/// Opens the port for reading without blocking, or gives the fault and its remedy.
pub(super) fn open(device: &Path, baud: u32) -> Result<File, String> {
    let attempt = || -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let port = rustix::fs::open(device, flags, Mode::empty())?;
        if termios::isatty(&port) {
            let mut settings = termios::tcgetattr(&port)?;
            settings.make_raw();
            settings.control_modes |= ControlModes::CLOCAL | ControlModes::CREAD;
            settings.set_speed(baud)?;
            termios::tcsetattr(&port, OptionalActions::Now, &settings)?;
            termios::tcflush(&port, QueueSelector::IFlush)?;
        }
        Ok(port.into())
    };
    attempt().map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied => {
            format!("{error}; run `sudo usermod -aG dialout $USER` and log in again")
        }
        _ => format!("{error}; check the cable and the port's name with `ls /dev/ttyUSB*`"),
    })
}

/// The watts of one output in a line without its line ending.
pub(super) fn watts(line: &str, channel: u8) -> Result<f64, String> {
    let fields: Vec<_> = line.split(',').collect();
    if line.len() != CHECKED_BYTES + 5 || fields.len() != 17 {
        return Err(format!(
            "{line:.40?} is not a log line of firmware 1.7 or later"
        ));
    }
    let checked = &line.as_bytes()[..CHECKED_BYTES];
    let sum = checked
        .iter()
        .fold(0u8, |sum, &byte| sum.wrapping_sub(byte));
    let xor = checked.iter().fold(0, |xor, &byte| xor ^ byte);
    let hex = |field| u8::from_str_radix(field, 16).ok();
    if (hex(fields[15]), hex(fields[16])) != (Some(sum), Some(xor)) {
        return Err("a line has a wrong checksum".into());
    }
    // After the time and the input's four fields, each output has mV, mA, mW, on and its flags.
    let output = &fields[5 + 5 * usize::from(channel)..];
    match (output[2].parse::<u32>(), output[3]) {
        (Ok(milliwatts), "1") => Ok(f64::from(milliwatts) * 1e-3),
        _ => Err(format!(
            "output {channel} is off, so the machine is not on that channel"
        )),
    }
}
