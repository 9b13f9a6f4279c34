//! `wattmatch doctor`

mod bundle;
mod machine;
mod opencl;
mod self_test;
mod sensors;

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;
use wattmatch_engines::{Bandwidth, DeviceInfo};
use wattmatch_power::{Gpu, Host, now};

use super::flags::SensorFlags;
use crate::fleet::Hardware;
use crate::process::lock::MachineLock;
use crate::worker::{ChildWorker, available_memory};
use crate::{Registry, interrupt, power};
use bundle::Bundle;
use self_test::SelfTest;
use sensors::Rail;

#[derive(clap::Args)]
#[command(
    after_help = "Lines that start with ! need attention. The exit status is 0 whatever is found, unless a self-test fails.

Examples:
  wattmatch doctor --meter smartpower3:/dev/ttyUSB0
  wattmatch doctor --bundle board.tar.gz"
)]
pub struct Args {
    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
    /// Also check every kernel variant's answer, the kernels' limits, and the sensors' lag
    #[arg(long)]
    self_test: bool,
    /// Run the self-test, and pack its findings and the sysfs files into a new .tar.gz for a bug report
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// The OpenCL device: an index, part of a name, `gpu` or `cpu`
    #[arg(long)]
    device: Option<String>,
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
    self_test: Option<SelfTest>,
}

pub fn run(args: Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let bundle = args.bundle.as_deref().map(Bundle::create).transpose()?;
    let tests_itself = args.self_test || bundle.is_some();
    let _machine = tests_itself.then(MachineLock::wait).transpose()?;
    interrupt::catch()?;
    let sysfs_root = args.sensors.sysfs_root.as_deref();
    let root = sysfs_root.unwrap_or(Path::new("/sys"));
    let host = Host::probe(sysfs_root);
    // Before this command adds load of its own.
    let mut noise = machine::noise(root, &host);

    // A worker asks, since a broken driver may crash or hang.
    let mut worker = ChildWorker::boxed(registry.matching().name, &[], available_memory()?);
    let (mut opencl, devices, chosen) =
        opencl::opencl(root, worker.as_mut(), args.device.as_deref())?;
    let gpu = chosen.as_ref().filter(|device| device.gpu);
    let began = now();
    let mut sampler = power::start(&args.sensors.options(gpu.map_or(Gpu::All, power::gpu))?)?;
    let mut self_test = tests_itself.then(SelfTest::begin);
    if let Some(test) = self_test.as_mut().filter(|_| !args.sensors.no_step_test) {
        test.sensors(&mut sampler, &mut *worker, gpu)?;
    }
    let (sensors, rails) = sensors::sensors(&sampler)?;
    // Gives conditions time for a first poll where there was no sensor to wait for.
    interrupt::sleep(0.1)?;
    if sampler.conditions(began, now(), &[]).throttled == Some(true) {
        let problem = "heat or a power limit is holding a clock down; check the fan, and let the machine cool";
        noise.problems.push(problem.into());
    }

    // Last, as the copies would raise the readings above.
    let bandwidth = match &chosen {
        Some(device) => opencl::bandwidth(worker.bandwidth(device)?, device, &mut opencl),
        None => None,
    };

    if let Some(test) = &mut self_test {
        test.kernels(registry, worker, chosen.as_ref())?;
        test.conclude();
    }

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
        machine: machine::machine(&hardware, sysfs_root),
        hardware,
        opencl,
        libraries: opencl::libraries(registry.matching()),
        sensors,
        noise,
        devices,
        rails,
        sysfs_root: sysfs_root.map(|root| root.display().to_string()),
        self_test,
    };
    if let Some(bundle) = bundle {
        // While the sampler lives, so that the sensors are on.
        bundle.write(root, serde_json::to_value(&report)?)?;
    }
    match args.json {
        true => writeln!(stdout(), "{}", serde_json::to_string(&report)?)?,
        false => print(&report)?,
    }
    let has_failed = report.self_test.is_some_and(|test| !test.passed);
    Ok(ExitCode::from(u8::from(has_failed)))
}

fn print(report: &Report) -> std::io::Result<()> {
    let mut out = stdout().lock();
    let sections = [
        ("Machine", &report.machine),
        ("\nOpenCL", &report.opencl),
        ("\nLibraries", &report.libraries),
        ("\nPower sensors", &report.sensors),
        ("\nSources of noise", &report.noise),
    ];
    let self_test = report
        .self_test
        .iter()
        .map(|test| ("\nSelf-test", &test.section));
    for (title, section) in sections.into_iter().chain(self_test) {
        writeln!(out, "{title}")?;
        for (mark, lines) in [(' ', &section.found), ('!', &section.problems)] {
            lines
                .iter()
                .try_for_each(|line| writeln!(out, "{mark} {line}"))?;
        }
    }
    report
        .self_test
        .iter()
        .try_for_each(|test| writeln!(out, "\n{}", test.verdict))
}
