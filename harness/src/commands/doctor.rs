//! `wattmatch doctor`

use std::io::{Write, stdout};
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;
use wattmatch_engines::{Bandwidth, DeviceInfo, choose_device, hidden_mali};
use wattmatch_power::{Coverage, Gpu, Host, Options, Sampler, now};

use super::flags::SensorFlags;
use crate::fleet::Hardware;
use crate::jobs::{Failure, Job, matching};
use crate::worker::{ChildWorker, Worker, available_memory};
use crate::{Registry, interrupt};

/// Sensors that need longer than this are listed without a trial reading.
const LONGEST_READING_S: f64 = 20.0;
/// Governors that hold a clock still.
const FIXED_GOVERNORS: [&str; 2] = ["performance", "userspace"];

#[derive(clap::Args)]
#[command(
    after_help = "Lines that start with ! need attention. The exit status is 0 whatever is found.

Example:
  wattmatch doctor --meter smartpower3:/dev/ttyUSB0"
)]
pub struct Args {
    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sensors: SensorFlags,
}

/// What is known about one subject, and what is wrong with it. Each problem includes its remedy.
#[derive(Default, Serialize)]
struct Section {
    found: Vec<String>,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct Rail {
    name: String,
    sensor: String,
    update_period_s: f64,
    in_total: bool,
    watts: Option<f64>,
}

#[derive(Serialize)]
struct Report {
    machine: Section,
    opencl: Section,
    libraries: Section,
    sensors: Section,
    noise: Section,
    hardware: Hardware,
    devices: Vec<DeviceInfo>,
    bandwidth: Option<Bandwidth>,
    rails: Vec<Rail>,
    sysfs_root: Option<String>,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    interrupt::catch()?;
    let sysfs_root = args.sensors.sysfs_root.as_deref();
    let root = sysfs_root.unwrap_or(Path::new("/sys"));
    let host = Host::probe(sysfs_root);
    // Before this command adds load of its own.
    let mut noise = noise(root, &host);

    // A worker asks, since a broken driver may crash or hang.
    let mut worker = ChildWorker::boxed(registry.matching().name, &[], available_memory()?);
    let (mut opencl, devices, chosen) = opencl(root, worker.as_mut())?;
    let gpu = match chosen.clone().filter(|device| device.gpu) {
        Some(DeviceInfo {
            pci_address, uuid, ..
        }) => Gpu::Card { pci_address, uuid },
        None => Gpu::All,
    };
    let began = now();
    let sampler = Sampler::start(&Options {
        sysfs_root: args.sensors.sysfs_root.clone(),
        gpu,
        meters: args.sensors.meter.clone(),
        launcher: crate::process::keeper::launcher(&[])?,
        ..Options::default()
    })?;
    let (sensors, rails) = sensors(&sampler)?;
    // Gives conditions time for a first poll where there was no sensor to wait for.
    interrupt::sleep(0.1)?;
    if sampler.conditions(began, now(), &[]).throttled == Some(true) {
        let problem = "heat or a power limit is holding a clock down; check the fan, and let the machine cool";
        noise.problems.push(problem.into());
    }

    // Last, as the copies would raise the readings above.
    let bandwidth = match &chosen {
        Some(device) => bandwidth(worker.bandwidth(device)?, &mut opencl),
        None => None,
    };

    let hardware = Hardware {
        board: host.board.clone(),
        arch: std::env::consts::ARCH.into(),
        cpu: crate::runner::processor().unwrap_or_default().0,
        usable_cores: wattmatch_power::allowed_cpus().len(),
        fast_cpus: host.fast_cpus,
        slow_cpus: host.slow_cpus,
        devices: devices.iter().map(|device| device.name.clone()).collect(),
        rails: rails.iter().map(|rail| rail.name.clone()).collect(),
    };
    let report = Report {
        bandwidth,
        machine: machine(&hardware, sysfs_root),
        hardware,
        opencl,
        libraries: libraries(registry.matching()),
        sensors,
        noise,
        devices,
        rails,
        sysfs_root: sysfs_root.map(|root| root.display().to_string()),
    };
    let mut out = stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string(&report)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    for (title, section) in [
        ("Machine", report.machine),
        ("\nOpenCL", report.opencl),
        ("\nLibraries", report.libraries),
        ("\nPower sensors", report.sensors),
        ("\nSources of noise", report.noise),
    ] {
        writeln!(out, "{title}")?;
        for (mark, lines) in [(' ', section.found), ('!', section.problems)] {
            lines
                .iter()
                .try_for_each(|line| writeln!(out, "{mark} {line}"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn machine(hardware: &Hardware, sysfs_root: Option<&Path>) -> Section {
    let Hardware {
        arch,
        usable_cores,
        fast_cpus: fast,
        slow_cpus: slow,
        ..
    } = hardware;
    let mut found = Vec::from_iter(hardware.board.clone());
    found.push(format!("{arch}, {usable_cores} usable cores"));
    found.push(hardware.cpu.clone());
    if !fast.is_empty() {
        found.push(format!(
            "engines run on the fast cores {fast:?}, the sampler on {slow:?}"
        ));
    }
    let problems = sysfs_root.map(|root| {
        format!(
            "{} stands for /sys, so these are not real readings; leave out --sysfs-root",
            root.display()
        )
    });
    Section {
        found,
        problems: Vec::from_iter(problems),
    }
}

/// Also returns the devices, and the one that runs use by default.
fn opencl(
    root: &Path,
    worker: &mut (dyn Worker + 'static),
) -> anyhow::Result<(Section, Vec<DeviceInfo>, Option<DeviceInfo>)> {
    let listed = worker.devices()?;
    let chosen = listed
        .clone()
        .and_then(|devices| choose_device(&devices, None));
    let devices = listed.unwrap_or_default();

    let describe = |device: &DeviceInfo| {
        format!(
            "{}: {}, {} compute units, {} {}{}",
            device.index,
            device.label(),
            device.compute_units,
            device.platform,
            device.driver,
            if chosen.as_ref() == Ok(device) {
                " (the default)"
            } else {
                ""
            }
        )
    };
    let problem = hidden_mali(&devices, root).or_else(|| match &chosen {
        Ok(device) if device.gpu => None,
        Ok(_) => Some("no GPU is offered, so the GPU engines' times say nothing about one; install your GPU's OpenCL driver".into()),
        Err(reason) => Some(reason.clone()),
    });
    let section = Section {
        found: devices.iter().map(describe).collect(),
        problems: Vec::from_iter(problem),
    };
    Ok((section, devices, chosen.ok()))
}

fn bandwidth(measured: Result<Bandwidth, Failure>, section: &mut Section) -> Option<Bandwidth> {
    match &measured {
        Ok(measured) => section.found.push(format!(
            "copies run at {:.1} GB/s to the default device, {:.1} back, and {:.1} within it",
            measured.host_to_device_gb_s, measured.device_to_host_gb_s, measured.on_device_gb_s
        )),
        Err(Failure::Trial(_, reason) | Failure::Input(reason)) => {
            let remedy = "check its driver";
            let problem = format!("the default device cannot copy a buffer: {reason}; {remedy}");
            section.problems.push(problem);
        }
    }
    measured.ok()
}

fn libraries(job: &Job) -> Section {
    let mut section = Section::default();
    for engine in job.engines.iter().filter(|engine| !engine.info.uses_device) {
        let info = &engine.info;
        let engine = engine.get::<matching::Engine>();
        match (engine.setup(&info.defaults(), None), engine.library()) {
            (Err(error), _) => section.problems.push(format!("{}: {error}", info.name)),
            (Ok(_), Some((library, version))) => section
                .found
                .push(format!("{}: {library} {version}", info.name)),
            (Ok(_), None) => {}
        }
    }
    section
}

/// Measures one window, which shows that each rail really gives energy.
fn sensors(sampler: &Sampler) -> anyhow::Result<(Section, Vec<Rail>)> {
    let mut section = Section {
        found: Vec::new(),
        problems: sampler.problems(),
    };
    let mut readings = Vec::new();
    let needs = sampler.resolution();
    if let Some(needs) = needs.filter(|needs| needs.lag_s + needs.window_s <= LONGEST_READING_S) {
        interrupt::sleep(needs.lag_s)?;
        let start = now();
        interrupt::sleep(needs.window_s)?;
        let end = now();
        let rails = sampler.steady(start, end).rails.into_iter();
        readings.extend(rails.map(|rail| rail.joules.map(|joules| joules.0 / (end - start))));
    }

    let mut rails = Vec::new();
    let mut readings = readings.into_iter();
    for sensor in sampler.sensors() {
        let period_ms = sensor.update_period_s * 1e3;
        section.found.push(format!(
            "{}: {}; a value every {period_ms:.0} ms",
            sensor.name, sensor.method
        ));
        for rail in sensor.rails {
            let watts = readings.next().transpose().unwrap_or_else(|reason| {
                if rail.in_total {
                    let remedy = "try again on a quiet machine, then check the driver with `dmesg`";
                    section
                        .problems
                        .push(format!("{}: {reason}; {remedy}", rail.name));
                }
                None
            });
            let shown = watts.map_or("-".into(), |watts| format!("{watts:.3} W"));
            let note = if rail.in_total {
                ""
            } else {
                "  (not in the total)"
            };
            section
                .found
                .push(format!("  {:<16} {shown:>10}{note}", rail.name));
            rails.push(Rail {
                name: rail.name,
                sensor: sensor.name.clone(),
                update_period_s: sensor.update_period_s,
                in_total: rail.in_total,
                watts,
            });
        }
    }
    section.found.push(sampler.scope());
    if let Some(needs) = needs {
        section.found.push(format!(
            "A sample takes at least {:.1} s",
            needs.lag_s + needs.window_s
        ));
    }
    if sampler.coverage(false) != Coverage::Full {
        section.problems.push(
            "no sensor covers the whole CPU; add an external meter with \
             --meter smartpower3:/dev/ttyUSB0 or --meter 'command:PROGRAM ARGS'"
                .into(),
        );
    }
    Ok((section, rails))
}

fn noise(root: &Path, host: &Host) -> Section {
    let read = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
    let Section {
        mut found,
        mut problems,
    } = Section::default();
    for (clock, governor) in &host.governors {
        if FIXED_GOVERNORS.contains(&governor.as_str()) {
            found.push(format!("{clock}: governor {governor}"));
            continue;
        }
        let files = match clock.starts_with("cpu") {
            true => "/sys/devices/system/cpu/cpu*/cpufreq/scaling_governor".into(),
            false => format!("/sys/class/devfreq/{clock}/governor"),
        };
        problems.push(format!("{clock}: the {governor} governor may change the clock; run `echo performance | sudo tee {files}`"));
    }
    for (file, on, off) in [
        ("intel_pstate/no_turbo", "0", "1"),
        ("cpufreq/boost", "1", "0"),
    ] {
        if read(&root.join("devices/system/cpu").join(file)).trim() == on {
            problems.push(format!("boost makes the clock depend on heat; run `echo {off} | sudo tee /sys/devices/system/cpu/{file}`"));
        }
    }
    match (host.temperature_c(), host.cool_to_c) {
        (Some(now), Some(limit)) if now > limit => problems.push(format!(
            "the processor is at {now:.0} °C, and samples wait for {limit:.0} °C; check the fan, or raise --cool-to"
        )),
        (Some(now), _) => found.push(format!("temperature {now:.0} °C")),
        (None, _) => {}
    }
    let load = read(Path::new("/proc/loadavg"));
    match load.split(' ').next().and_then(|load| load.parse::<f64>().ok()) {
        Some(load) if load > 0.5 => problems.push(format!(
            "the load average is {load}, and sensors count other programs' energy too; find them with `top` and stop them"
        )),
        Some(load) => found.push(format!("load average {load}")),
        None => {}
    }
    if cfg!(debug_assertions) {
        problems
            .push("this is a debug build, whose times mean little; build with --release".into());
    }
    Section { found, problems }
}
