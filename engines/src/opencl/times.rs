use std::ops::AddAssign;
use std::time::{Duration, Instant};

use crate::Breakdown;

/// The time that went into one kind of command.
#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    pub host: Duration,
    device: Duration,
    /// The driver gave no times for a command, so `device` is too low.
    device_unknown: bool,
}

impl Spent {
    pub fn add(&mut self, since: Instant, device: Option<Duration>) {
        *self += Self {
            host: since.elapsed(),
            device: device.unwrap_or_default(),
            device_unknown: device.is_none(),
        };
    }

    fn device(self) -> Option<Duration> {
        (!self.device_unknown).then_some(self.device)
    }
}

impl AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        self.host += other.host;
        self.device += other.device;
        self.device_unknown |= other.device_unknown;
    }
}

/// The time that went into a queue's commands, and into using their results.
#[derive(Clone, Copy, Default)]
pub(crate) struct Times {
    pub(super) write: Spent,
    pub(super) read: Spent,
    pub(super) kernel: Spent,
    pub(super) cpu: Duration,
}

impl Times {
    pub fn breakdown(self, overlapped: bool) -> Breakdown {
        Breakdown {
            write: Some(self.write.host),
            read: Some(self.read.host),
            kernel: Some(self.kernel.host),
            cpu: Some(self.cpu),
            device_write: self.write.device(),
            device_read: self.read.device(),
            device_kernel: self.kernel.device(),
            overlapped,
        }
    }
}

impl AddAssign for Times {
    fn add_assign(&mut self, other: Self) {
        self.write += other.write;
        self.read += other.read;
        self.kernel += other.kernel;
        self.cpu += other.cpu;
    }
}
