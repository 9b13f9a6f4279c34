//! The machine, and what makes its measurements noisy.

use std::path::Path;

use wattmatch_power::Host;

use super::Section;
use crate::fleet::Hardware;

/// Governors that hold a clock still.
const FIXED_GOVERNORS: [&str; 2] = ["performance", "userspace"];

pub fn machine(hardware: &Hardware, sysfs_root: Option<&Path>) -> Section {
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

pub fn noise(root: &Path, host: &Host) -> Section {
    let read = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
    let Section {
        mut found,
        mut problems,
    } = Section::default();
    // A `passive` device follows another's clock, and its governor cannot be changed.
    for (clock, governor) in host
        .governors
        .iter()
        .filter(|(_, governor)| governor != "passive")
    {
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
