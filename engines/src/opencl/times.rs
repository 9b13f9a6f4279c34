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
    /// A tick of the device's clock for each command, which is how far `device` may be off.
    uncertainty: Duration,
}

impl Spent {
    /// The sum on the device's clock, unless that clock is too coarse for these commands.
    fn on_device(all: impl Iterator<Item = Self> + Clone) -> Option<Duration> {
        let known = |spent: Self| (!spent.device_unknown).then_some(spent.device);
        let sum: Duration = all.clone().map(known).sum::<Option<_>>()?;
        (sum >= all.map(|spent| spent.uncertainty).sum()).then_some(sum)
    }
}

/// The time that went into a queue's commands, and into the host's work between them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Times {
    commands: [Spent; 3],
    cpu: Duration,
}

impl Times {
    /// Counts a command's time on the device's clock, which has steps of `tick`.
    pub(super) fn add_device(
        &mut self,
        command: Command,
        device: Option<Duration>,
        tick: Duration,
    ) {
        let spent = &mut self.commands[command as usize];
        spent.uncertainty += tick;
        spent.device += device.unwrap_or_default();
        spent.device_unknown |= device.is_none();
    }

    /// Counts the host's time from `since` until now.
    pub(super) fn add_host(&mut self, command: Command, since: Instant) {
        self.add_host_time(command, since.elapsed());
    }

    pub(super) fn add_host_time(&mut self, command: Command, time: Duration) {
        self.commands[command as usize].host += time;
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
        let device = |command| Spent::on_device(of(command));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_that_are_shorter_than_a_tick_have_no_device_time() {
        let ms = Duration::from_millis;
        let mut times = Times::default();
        for (read, kernel) in [(0, 30), (10, 40), (0, 30)] {
            times.add_device(Command::Read, Some(ms(read)), ms(10));
            times.add_device(Command::Kernel, Some(ms(kernel)), ms(10));
        }
        let parts = Times::breakdown(&[times], false);
        assert_eq!(parts.device_read, None);
        assert_eq!(parts.device_kernel, Some(ms(100)));
    }
}
