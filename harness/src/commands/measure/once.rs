//! A command's time and energy, from one run of it.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write, stdout};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitCode};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indexmap::IndexMap;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use serde::Serialize;
use wattmatch_engines::choose_device;
use wattmatch_power::{Gpu, Sampler};
use wattmatch_results::Number;

use super::Args;
use crate::process::keeper;
use crate::process::lock::MachineLock;
use crate::worker::{ChildWorker, available_memory};
use crate::{Registry, interrupt, power};

#[derive(Serialize)]
struct Report {
    seconds: f64,
    energy_j: Option<f64>,
    /// Why `energy_j` is null.
    energy_reason: Option<String>,
    energy_scope: String,
    /// The joules of each rail.
    rails: IndexMap<String, Option<f64>>,
    /// The rails that `energy_j` adds.
    rails_in_total: Vec<String>,
    exit_status: u8,
    /// Whether the command was stopped, or the machine suspended, on the way.
    disturbed: bool,
    #[serde(skip)]
    accuracy: f64,
    /// If set, the energies are not real measurements.
    sysfs_root: Option<String>,
}

pub fn run(args: &Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let _machine = MachineLock::wait()?;
    interrupt::catch()?;
    let mut sampler = power::start(&args.sensors.options(Gpu::All)?)?;
    if !args.sensors.no_step_test {
        test_sensors(&mut sampler, registry)?;
    }
    crate::commands::warn(sampler.problems());
    let pause_s = args
        .method
        .pause
        .unwrap_or_else(|| power::isolating_pause_s(&sampler));
    // The keeper makes the first pause and reads the clock, so that its own start is in neither.
    let times = tempfile::NamedTempFile::new()?;
    let delay = pause_s.to_string();
    let flags = ["--foreground", "--delay", &delay, "--times"].map(OsStr::new);
    let mut command = keeper::command(&[&flags[..], &[times.path().as_os_str()]].concat())?;
    interrupt::was_stopped();
    let exit_status = wait(command.args(&args.command).spawn()?)?;
    let was_stopped = interrupt::was_stopped();
    let Ok([start, end]) = serde_json::from_reader::<_, [f64; 2]>(&times) else {
        // The command never started, and the keeper has said why.
        interrupt::check()?;
        return Ok(ExitCode::from(exit_status));
    };
    // A command that was interrupted is still reported, but nobody wants to wait for the pause.
    let quiet_s = interrupt::sleep(pause_s).map_or(0.0, |()| pause_s);
    let energy = sampler.span(start, end, quiet_s);

    let total = energy.total();
    let report = Report {
        seconds: end - start,
        energy_j: total.as_ref().ok().map(|joules| joules.0),
        energy_reason: total.err(),
        energy_scope: sampler.scope(),
        rails: (energy.rails.iter())
            .map(|rail| (rail.rail.clone(), rail.joules.as_ref().ok().map(|j| j.0)))
            .collect(),
        rails_in_total: (energy.rails.into_iter())
            .filter_map(|rail| rail.in_total.then_some(rail.rail))
            .collect(),
        exit_status,
        disturbed: was_stopped,
        accuracy: sampler
            .sensors()
            .iter()
            .fold(0.0, |worst, sensor| sensor.accuracy.max(worst)),
        sysfs_root: (args.sensors.sysfs_root.as_ref()).map(|root| root.display().to_string()),
    };
    // The command's own output may not have ended its last line.
    let printed = match args.json {
        true => writeln!(stdout(), "\n{}", serde_json::to_string(&report)?),
        false => print(&report),
    };
    match printed {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(exit_status)),
    }
}

/// Gives the sensors their step test, unless they have had it. A card's needs the card to work.
fn test_sensors(sampler: &mut Sampler, registry: &Registry) -> anyhow::Result<()> {
    let has_card = sampler.sensors().iter().any(|sensor| sensor.card);
    if !sampler.needs_step_test(has_card) {
        return Ok(());
    }
    let mut worker = ChildWorker::boxed(registry.matching().name, &[], available_memory()?);
    let devices = worker.devices()?.unwrap_or_default();
    let gpu = choose_device(&devices, None)
        .ok()
        .filter(|device| device.gpu);
    if sampler.needs_step_test(gpu.is_some()) {
        power::step_test(sampler, &mut *worker, gpu.as_ref())?;
        // The card takes a moment to fall asleep again.
        interrupt::sleep(if gpu.is_some() {
            crate::runner::SETTLING_S
        } else {
            0.0
        })?;
    }
    Ok(())
}

/// The child's status as a shell would give it.
fn wait(mut child: Child) -> io::Result<u8> {
    let pid = Pid::from_child(&child);
    let (sender, ended) = mpsc::channel();
    std::thread::spawn(move || {
        // The child is left unreaped, so that its id stays its own while it may be signalled.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
        sender.send(())
    });
    let mut interrupted_for = 0;
    while ended.recv_timeout(Duration::from_millis(500)) == Err(RecvTimeoutError::Timeout) {
        // Ctrl-C reaches the command by itself; a signal sent to wattmatch alone must be passed on.
        if interrupt::check().is_err() {
            interrupted_for += 1;
            if interrupted_for == 2 {
                let _ = kill_process(pid, Signal::TERM);
            }
        }
    }
    let status = child.wait()?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.map_or(1, |code| code as u8))
}

fn print(report: &Report) -> io::Result<()> {
    let mut out = stdout().lock();
    let width = report
        .rails
        .keys()
        .map(|rail| rail.len() + 2)
        .fold(6, usize::max);
    let digits = |value: f64| {
        Number {
            accuracy: report.accuracy,
            ..value.into()
        }
        .to_string()
    };
    let amount = |joules: f64| {
        format!(
            "{:>10} J {:>9} W",
            digits(joules),
            digits(joules / report.seconds)
        )
    };
    writeln!(out, "\n{:width$} {:>10.4} s", "Time", report.seconds)?;
    match (report.energy_j, &report.energy_reason) {
        (Some(joules), _) => writeln!(out, "{:width$} {}", "Energy", amount(joules))?,
        (None, Some(reason)) if !report.rails_in_total.is_empty() => {
            writeln!(out, "{:width$} not measured: {reason}", "Energy")?;
        }
        (None, _) => {}
    }
    for (rail, joules) in &report.rails {
        let Some(joules) = joules else { continue };
        let note = if report.rails_in_total.contains(rail) {
            ""
        } else {
            "  (not in the total)"
        };
        writeln!(
            out,
            "{:width$} {}{note}",
            format!("  {rail}"),
            amount(*joules)
        )?;
    }
    writeln!(out, "{}", report.energy_scope)?;
    if report.disturbed {
        writeln!(
            out,
            "Disturbed: the command was stopped on the way, so measure it again"
        )?;
    }
    if let Some(root) = &report.sysfs_root {
        writeln!(
            out,
            "Not a real measurement: the sensors were read under {root}"
        )?;
    }
    Ok(())
}
