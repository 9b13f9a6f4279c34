//! OpenCL's devices, and the libraries of the other engines.

use std::path::Path;

use wattmatch_engines::{Bandwidth, DeviceInfo, choose_device, hidden_mali};

use super::Section;
use crate::fault::usage;
use crate::jobs::{Failure, Job, matching};
use crate::worker::Worker;

/// Also returns the devices, and the one that is `wanted`, or else that runs use by default.
pub fn opencl(
    root: &Path,
    worker: &mut (dyn Worker + 'static),
    wanted: Option<&str>,
) -> anyhow::Result<(Section, Vec<DeviceInfo>, Option<DeviceInfo>)> {
    let listed = worker.devices()?;
    let chosen = listed
        .clone()
        .and_then(|devices| choose_device(&devices, wanted));
    if let (Err(reason), Some(_)) = (&chosen, wanted) {
        return Err(usage(reason.clone()));
    }
    let devices = listed.unwrap_or_default();

    let describe = |device: &DeviceInfo| {
        format!(
            "{}: {}, {} compute units, {} {}{}",
            device.index,
            device.label(),
            device.compute_units,
            device.platform,
            device.driver,
            match (chosen.as_ref() == Ok(device), wanted) {
                (true, None) => " (the default)",
                (true, Some(_)) => " (chosen)",
                (false, _) => "",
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

pub fn bandwidth(
    measured: Result<Bandwidth, Failure>,
    device: &DeviceInfo,
    section: &mut Section,
) -> Option<Bandwidth> {
    match &measured {
        Ok(measured) => section.found.push(format!(
            "copies run at {:.1} GB/s to {}, {:.1} back, and {:.1} within it",
            measured.host_to_device_gb_s,
            device.name,
            measured.device_to_host_gb_s,
            measured.on_device_gb_s
        )),
        Err(Failure::Trial(_, reason) | Failure::Input(reason)) => {
            let remedy = "check its driver";
            let problem = format!("{} cannot copy a buffer: {reason}; {remedy}", device.name);
            section.problems.push(problem);
        }
    }
    measured.ok()
}

pub fn libraries(job: &Job) -> Section {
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
