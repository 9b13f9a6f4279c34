//! Describes a run for `run.json`, and decides whether a folder may be resumed.

use std::time::SystemTime;

use anyhow::ensure;
use indexmap::{IndexMap, IndexSet};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};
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
    let refuse = |why: String| {
        usage(format!(
            "{} {why}; choose another --out",
            folder.path.display()
        ))
    };
    if stored.experiment_id != fresh.experiment_id {
        let differs = |(key, value): &(&String, &serde_json::Value)| {
            stored.experiment.get(key) != Some(value)
        };
        let keys: Vec<&str> = fresh
            .experiment
            .as_object()
            .into_iter()
            .flatten()
            .filter(differs)
            .map(|(key, _)| key.as_str())
            .collect();
        return Err(refuse(format!(
            "holds a different experiment (it differs in: {})",
            keys.join(", ")
        )));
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
    let Some(then) = stored
        .machines
        .iter()
        .find(|machine| machine.name == now.name)
    else {
        let names: Vec<&str> = stored
            .machines
            .iter()
            .map(|machine| machine.name.as_str())
            .collect();
        return Err(refuse(format!(
            "was measured on {}, not on {} (--machine names this one)",
            names.join(", "),
            now.name
        )));
    };
    let rails = |machine: &Machine| {
        machine
            .sensors
            .iter()
            .flat_map(|sensor| &sensor.rails)
            .map(|rail| rail.name.clone())
            .collect::<Vec<_>>()
    };
    let unmeasured = |device| Device {
        bus_gb_s: None,
        memory_gb_s: None,
        ..device
    };
    let device = then.device.clone().map(unmeasured);
    for (what, same) in [
        ("another processor", then.cpu == now.cpu),
        ("another OpenCL device or driver", device == now.device),
        (
            "other sensors",
            rails(then) == rails(now) && then.sysfs_root.is_some() == now.sysfs_root.is_some(),
        ),
    ] {
        if !same {
            return Err(refuse(format!("was measured with {what}")));
        }
    }
    for (what, same) in [
        (
            "another release of wattmatch",
            stored.tool_version == fresh.tool_version,
        ),
        ("other frequency governors", then.governors == now.governors),
        (
            "other versions of the engines' libraries",
            then.libraries == now.libraries,
        ),
    ] {
        if !same {
            stored
                .warnings
                .push(format!("the run was resumed with {what}"));
        }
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
        libraries.extend(
            runner
                .executor
                .worker
                .ask::<Option<(String, String)>>(&Request::Library(engine.info.name.clone()))?,
        );
    }
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    )?;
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
