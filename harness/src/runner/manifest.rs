//! Describes a run for `run.json`, and decides whether a folder may be resumed.

use std::time::SystemTime;

use anyhow::ensure;
use indexmap::{IndexMap, IndexSet};
use sysinfo::{CpuRefreshKind, RefreshKind, System};
use wattmatch_results::{DataSet, Device, FORMAT_VERSION, Machine, Manifest, Method, Rail, Sensor};

use super::{Folder, Runner};
use crate::experiment::parameter_names;
use crate::fault::usage;
use crate::worker::Request;

pub fn describe(runner: &mut Runner, folder: &Folder) -> anyhow::Result<Manifest> {
    let machine = machine(runner)?;
    let experiment = &runner.experiment;
    let mut stored = serde_json::to_value(experiment)?;
    stored[folder.kind.name] = folder.kind.details.clone();
    let mut manifest = Manifest {
        format_version: FORMAT_VERSION,
        tool_version: env!("CARGO_PKG_VERSION").into(),
        name: experiment.name.clone(),
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        seed: experiment.seed,
        experiment: stored,
        experiment_id: crate::digest::of(&(folder.kind.name, experiment.identity()))[..16].into(),
        method: Method {
            repeats: experiment.repeats,
            precision: experiment.precision,
            budget_s: experiment.precision.map(|_| experiment.budget_s),
            warmup: experiment.warmup,
            pause_s: experiment.pause_s,
            cool_to_c: runner
                .cooling
                .wanted_c
                .filter(|_| runner.place().host.temperature_c().is_some()),
        },
        parameters: parameter_names(&Vec::from_iter(&runner.job.infos())),
        metrics: runner.job.metrics(),
        machines: vec![machine],
        shards: Vec::from_iter(folder.shard),
        ..Manifest::default()
    };
    for data in &runner.executor.data {
        add_data_sets(
            &mut manifest,
            [&data.description.patterns, &data.description.traffic],
        )?;
    }
    Ok(manifest)
}

/// The stored manifest with what `fresh` adds, if the two are the same run.
pub fn resume(mut stored: Manifest, fresh: Manifest, folder: &Folder) -> anyhow::Result<Manifest> {
    let path = folder.path.display();
    let refuse = |why: String| usage(format!("{path} {why}; choose another --out"));
    if stored.experiment_id != fresh.experiment_id {
        let keys = fresh.experiment.as_object().into_iter().flatten();
        let differing = keys.filter(|(key, value)| stored.experiment.get(key) != Some(value));
        let keys = Vec::from_iter(differing.map(|(key, _)| key.as_str())).join(", ");
        let why = format!("holds a different experiment (it differs in: {keys})");
        return Err(refuse(why));
    }
    if stored.merged {
        return Err(refuse("was made by merging, and cannot be resumed".into()));
    }
    if stored.shards != fresh.shards {
        return Err(refuse("holds another shard of the plan".into()));
    }
    let columns = |manifest: &Manifest| {
        let metrics = manifest
            .metrics
            .iter()
            .map(|metric| metric.name.to_string());
        IndexSet::<String>::from_iter(metrics.chain(manifest.parameters.clone()))
    };
    if columns(&stored) != columns(&fresh) {
        return Err(refuse(format!(
            "was made by wattmatch {}, whose engines had other parameters or metrics",
            stored.tool_version
        )));
    }
    let now = &fresh.machines[0];
    let Some(then) = stored.machines.iter().find(|m| m.name == now.name) else {
        let names = Vec::from_iter(stored.machines.iter().map(|m| m.name.as_str())).join(", ");
        return Err(refuse(format!(
            "was measured on {names}, not on {} (--machine names this one)",
            now.name
        )));
    };
    let rails = |machine: &Machine| Vec::from_iter(machine.rails().map(|rail| rail.name.clone()));
    let unmeasured = |device| Device {
        bus_gb_s: None,
        memory_gb_s: None,
        ..device
    };
    let device = then.device.clone().map(unmeasured);
    let same_sensors =
        rails(then) == rails(now) && then.sysfs_root.is_some() == now.sysfs_root.is_some();
    let musts = [
        ("another processor", then.cpu == now.cpu),
        ("another OpenCL device or driver", device == now.device),
        ("other sensors", same_sensors),
    ];
    if let Some((what, _)) = musts.iter().find(|(_, same)| !same) {
        return Err(refuse(format!("was measured with {what}")));
    }
    let same_release = stored.tool_version == fresh.tool_version;
    let same_libraries = then.libraries == now.libraries;
    for (what, same) in [
        ("another release of wattmatch", same_release),
        ("other frequency governors", then.governors == now.governors),
        ("other versions of the engines' libraries", same_libraries),
    ] {
        let warning = format!("the run was resumed with {what}");
        stored.warnings.extend((!same).then_some(warning));
    }
    add_data_sets(&mut stored, &fresh.data_sets)
        .map_err(|error| refuse(format!("holds other data: {error}")))?;
    Ok(Manifest {
        experiment: fresh.experiment,
        finished: false,
        ..stored
    })
}

fn add_data_sets<'a>(
    manifest: &mut Manifest,
    sets: impl IntoIterator<Item = &'a DataSet>,
) -> anyhow::Result<()> {
    for set in sets.into_iter().filter(|set| !set.source.is_empty()) {
        ensure!(
            manifest.add_data_set(set),
            "the content of {} has changed",
            set.source
        );
    }
    Ok(())
}

fn machine(runner: &mut Runner) -> anyhow::Result<Machine> {
    let mut libraries = IndexMap::new();
    for engine in &runner.job.engines {
        let request = Request::Library(engine.info.name.clone());
        let library: Option<(String, String)> = runner.executor.worker.ask(&request)?;
        libraries.extend(library);
    }
    let mut system = System::new()?;
    system.refresh_memory();
    let (cpu, cores) = processor()?;
    let sensors = runner
        .sensors
        .sampler
        .sensors()
        .into_iter()
        .map(|sensor| Sensor {
            name: sensor.name,
            method: sensor.method,
            update_period_s: sensor.update_period_s,
            rails: sensor
                .rails
                .into_iter()
                .map(|rail| Rail {
                    name: rail.name,
                    in_total: rail.in_total,
                    idle_w: None,
                })
                .collect(),
        });
    Ok(Machine {
        name: runner.place().machine.clone(),
        board: runner.place().host.board.clone(),
        os: format!(
            "{}, {}",
            System::long_os_version().unwrap_or_default(),
            System::kernel_long_version().unwrap_or_default()
        ),
        arch: std::env::consts::ARCH.into(),
        cpu,
        cores,
        memory_mb: system.total_memory() / 1_000_000,
        governors: runner.place().host.governors.iter().cloned().collect(),
        device: runner.executor.device.as_ref().ok().map(|device| Device {
            label: device.label(),
            index: device.index,
            gpu: device.gpu,
            compute_units: device.compute_units,
            platform: device.platform.clone(),
            driver: device.driver.clone(),
            bus_gb_s: None,
            memory_gb_s: None,
        }),
        sensors: sensors.collect(),
        energy_scope: runner.sensors.scope(),
        sysfs_root: runner
            .place()
            .sysfs_root
            .as_ref()
            .map(|root| root.display().to_string()),
        libraries,
    })
}

/// The processor's model, and its logical cores.
pub fn processor() -> anyhow::Result<(String, u32)> {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()))?;
    let models: IndexSet<&str> = system.cpus().iter().map(|cpu| cpu.brand().trim()).collect();
    Ok((
        Vec::from_iter(models).join(" + "),
        system.cpus().len() as u32,
    ))
}
