use std::time::{Duration, Instant};

use crate::Breakdown;

/// The kinds of command that are timed apart.
#[derive(Clone, Copy)]
pub(super) enum Command {
    Write,
    Read,
    Kernel,
}

/// The time that went into one kind of command.
#[derive(Clone, Copy, Default)]
struct Spent {
    host: Duration,
    device: Duration,
    /// The driver gave no times for a command, so `device` is too low.
    device_unknown: bool,
}

/// The time that went into a queue's commands, and into the host's work between them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Times {
    commands: [Spent; 3],
    cpu: Duration,
}

impl Times {
    /// Counts the host's time from `since` until now, and the device's time.
    pub(super) fn add(&mut self, command: Command, since: Instant, device: Option<Duration>) {
        let spent = &mut self.commands[command as usize];
        spent.host += since.elapsed();
        spent.device += device.unwrap_or_default();
        spent.device_unknown |= device.is_none();
    }

    /// Counts the host's time alone, for a command that has not ended yet.
    pub(super) fn add_host(&mut self, command: Command, since: Instant) {
        self.add(command, since, Some(Duration::ZERO));
    }

    /// Runs `work`, and counts its time as the CPU's.
    pub fn on_cpu<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let since = Instant::now();
        let result = work();
        self.cpu += since.elapsed();
        result
    }

    /// The sum of the times of several queues.
    pub fn breakdown(queues: &[Self], overlapped: bool) -> Breakdown {
        let of = |command| queues.iter().map(move |q| q.commands[command as usize]);
        let host = |command| Some(of(command).map(|spent| spent.host).sum());
        let known = |spent: Spent| (!spent.device_unknown).then_some(spent.device);
        let device = |command| of(command).map(known).sum();
        Breakdown {
            write: host(Command::Write),
            read: host(Command::Read),
            kernel: host(Command::Kernel),
            cpu: Some(queues.iter().map(|times| times.cpu).sum()),
            device_write: device(Command::Write),
            device_read: device(Command::Read),
            device_kernel: device(Command::Kernel),
            overlapped,
        }
    }
}
