//! External meters: streams of lines, from a serial port or a program.

use std::ffi::OsString;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::fs::OFlags;
use rustix::process::{Pid, Signal, kill_process_group};

use super::{Description, Domain, RailInfo, Search, Sensor, smartpower};
use crate::clock::{self, next_tick, now};
use crate::counter::typical;
use crate::options::{Error, Meter};
use crate::trace::{Observation, Timing};

/// Lines that come faster than this are averaged.
const QUICKEST: f64 = 0.05;
/// How long a meter may stay silent while it is opened, beyond its stated period.
const START_TIMEOUT_S: f64 = if cfg!(test) { 2.0 } else { 15.0 };
const LONGEST_LINE: usize = 256;
const MOST_WATTS: f64 = 100_000.0;

type Parser = Box<dyn Fn(&str) -> Result<f64, String> + Send>;

pub(super) fn open(search: &mut Search, meter: &Meter) -> Result<(), Error> {
    let label = match meter {
        Meter::SmartPower3 { device, .. } => device.display().to_string(),
        // Only the program, since its arguments may hold a password and runs get published.
        Meter::Command { argv, .. } => argv.first().cloned().unwrap_or_default(),
    };
    let (description, sensor) =
        connect(meter, &label, &search.options.launcher).map_err(|reason| Error::Meter {
            meter: label,
            reason,
        })?;
    search.add(description, sensor);
    Ok(())
}

fn connect(
    meter: &Meter,
    label: &str,
    launcher: &[OsString],
) -> Result<(Description, Stream), String> {
    meter.check()?;
    let (name, stream) = match meter {
        Meter::SmartPower3 {
            device,
            channel,
            baud,
        } => {
            let port = smartpower::open(device, baud.unwrap_or(115_200))?;
            let channel = *channel;
            let parse = Box::new(move |line: &str| smartpower::watts(line, channel));
            let mut lines = Lines::new(port, None, parse);
            let remedy = "switch logging on at the meter, and check `baud` and `channel`";
            let period = lines
                .await_readings(None)
                .map_err(|fault| format!("{fault}; {remedy}"))?;
            let name = format!("SmartPower 3 ({label}, output {channel})");
            (name, Stream::new(lines, period, period + QUICKEST))
        }
        Meter::Command {
            argv,
            period_s,
            lag_s,
        } => {
            let mut lines = spawn(Vec::from_iter(
                launcher
                    .iter()
                    .cloned()
                    .chain(argv.iter().map(OsString::from)),
            ))?;
            let remedy =
                "the program must keep running, print watts one reading a line, and flush each";
            let period = lines
                .await_readings(*period_s)
                .map_err(|fault| format!("{fault}; {remedy}"))?;
            let stream = Stream::new(lines, period, lag_s.unwrap_or(3.0 * period));
            (format!("external meter ({label})"), stream)
        }
    };
    let description = Description {
        variant: format!("{meter:?}"),
        ..Description::new(
            name,
            "the meter's power, timed on arrival and integrated",
            (Domain::Machine, "all that the external meter feeds"),
            stream.timing,
            vec![RailInfo::new("meter", true)],
        )
    };
    Ok((description, stream))
}

fn spawn(argv: Vec<OsString>) -> Result<Lines, String> {
    let unstarted = |error| format!("cannot start it: {error}; check its name and PATH");
    let (output, input) = std::io::pipe().map_err(unstarted)?;
    rustix::fs::fcntl_setfl(&output, OFlags::NONBLOCK).map_err(|error| unstarted(error.into()))?;
    let child = Command::new(&argv[0])
        .args(&argv[1..])
        .stdin(Stdio::null())
        .stdout(input)
        // A group of its own, so that a script can be ended together with what it starts.
        .process_group(0)
        .spawn()
        .map_err(unstarted)?;
    let output = OwnedFd::from(output).into();
    Ok(Lines::new(output, Some(child), Box::new(plain_watts)))
}

/// A number, and optionally `W`. Anything more might be a timestamp or another unit.
fn plain_watts(line: &str) -> Result<f64, String> {
    let number = line.trim_start_matches('\u{feff}').trim_end_matches('W');
    let parsed = number.trim().parse();
    parsed.map_err(|_| format!("{line:.40?} is not a number of watts"))
}

struct Lines {
    source: File,
    child: Option<Child>,
    parse: Parser,
    partial: Vec<u8>,
    /// Why no more lines will come.
    ended: Option<String>,
}

impl Lines {
    fn new(source: File, child: Option<Child>, parse: Parser) -> Self {
        Self {
            source,
            child,
            parse,
            partial: Vec::new(),
            ended: None,
        }
    }

    /// The mean of the readings that have arrived; if only bad lines have, the last one's fault.
    fn drain(&mut self) -> Option<Result<f64, String>> {
        let mut sum = 0.0;
        let mut count = 0.0;
        let mut fault = None;
        let mut buffer = [0; 4096];
        // The bound lets a poll end under a flood.
        for _ in 0..16 {
            let length = match self.source.read(&mut buffer) {
                Ok(length @ 1..) => length,
                Err(e) if matches!(e.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    break;
                }
                outcome => {
                    let cause = outcome.map_or_else(|e| format!(" ({e})"), |_| String::new());
                    self.ended = Some(format!("the meter's output ended{cause}"));
                    break;
                }
            };
            for &byte in &buffer[..length] {
                if byte == b'\n' || byte == b'\r' {
                    match self.finish_line() {
                        Some(Ok(watts)) => (sum, count) = (sum + watts, count + 1.0),
                        Some(Err(reason)) => fault = Some(reason),
                        None => {}
                    }
                } else if self.partial.len() < LONGEST_LINE {
                    self.partial.push(byte);
                }
            }
        }
        if count > 0.0 {
            Some(Ok(sum / count))
        } else {
            fault.map(Err)
        }
    }

    fn finish_line(&mut self) -> Option<Result<f64, String>> {
        let bytes = std::mem::take(&mut self.partial);
        if bytes.len() == LONGEST_LINE {
            return Some(Err("a line is too long to be a reading".into()));
        }
        let line = String::from_utf8_lossy(&bytes);
        let line = Some(line.trim()).filter(|line| !line.is_empty())?;
        Some((self.parse)(line).and_then(|watts| {
            // Zero cannot be right, since the machine that the meter feeds is running.
            if watts > 0.0 && watts < MOST_WATTS {
                Ok(watts)
            } else {
                Err(format!("the meter read {watts} W"))
            }
        }))
    }

    /// Waits until the meter is seen to work, and returns its period: `stated`, or else observed.
    fn await_readings(&mut self, stated: Option<f64>) -> Result<f64, String> {
        let timeout = START_TIMEOUT_S + stated.unwrap_or(0.0);
        let mut arrivals = Vec::new();
        let mut fault = None;
        let mut last = now();
        loop {
            match self.drain() {
                Some(Ok(_)) => {
                    last = now();
                    arrivals.push(last);
                }
                Some(Err(reason)) => fault = Some(reason),
                None => {}
            }
            if let Some(ended) = &self.ended {
                return Err(fault.map_or(ended.clone(), |fault| format!("{fault}, and {ended}")));
            }
            let gaps: Vec<_> = arrivals.windows(2).map(|pair| pair[1] - pair[0]).collect();
            let watched: f64 = gaps.iter().sum();
            let enough = (gaps.len() >= 5 && watched > 0.2) || (gaps.len() >= 2 && watched > 2.0);
            let period = match stated {
                Some(period) => arrivals.first().map(|_| period),
                None => typical(gaps).filter(|_| enough),
            };
            if let Some(period) = period {
                return Ok(period);
            }
            if now() - last > timeout {
                return Err(fault.unwrap_or(format!("no reading came for {timeout:.0} s")));
            }
            clock::sleep(0.002);
        }
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        let Some(child) = &mut self.child else { return };
        // The child is not reaped before both signals are sent, so its id cannot be another's.
        let group = Pid::from_child(child);
        let _ = kill_process_group(group, Signal::TERM);
        let deadline = now() + 0.5;
        while self.ended.is_none() && now() < deadline {
            clock::sleep(0.005);
            self.drain();
        }
        let _ = kill_process_group(group, Signal::KILL);
        let _ = self.child.as_mut().map(Child::wait);
    }
}

struct Stream {
    lines: Lines,
    timing: Timing,
    interval: f64,
    heard_at: f64,
}

impl Stream {
    fn new(lines: Lines, period: f64, delay: f64) -> Self {
        // A line is timed by the poll that finds it, so slow lines get several polls each.
        let interval = if period < 0.8 * QUICKEST {
            QUICKEST
        } else {
            (period / 4.0).min(QUICKEST)
        };
        Self {
            lines,
            timing: Timing::sampled(period.max(interval), delay + interval),
            interval,
            heard_at: now(),
        }
    }
}

impl Sensor for Stream {
    fn poll(&mut self, report: &mut dyn FnMut(usize, Observation)) -> f64 {
        let heard = self.lines.drain();
        let time = now();
        if heard.is_some() {
            self.heard_at = time;
        }
        let silent = time - self.heard_at > 2.0 * self.timing.period;
        let news = heard
            .or_else(|| self.lines.ended.clone().map(Err))
            .or_else(|| silent.then(|| Err("the meter fell silent".into())));
        if let Some(watts) = news {
            report(0, Observation::watts(time, watts));
        }
        next_tick(time, self.interval)
    }
}
