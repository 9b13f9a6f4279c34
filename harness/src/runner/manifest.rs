//! Describes a run for `run.json`.

use std::time::SystemTime;

use anyhow::ensure;
use indexmap::{IndexMap, IndexSet};
use sysinfo::{CpuRefreshKind, RefreshKind, System};
use wattmatch_power::{RailInfo, SensorInfo};
use wattmatch_results::{
    DataSet, Device, Entry, FORMAT_VERSION, Machine, Manifest, Method, Rail, Sensor, StepTest,
};

use super::{Folder, Runner};
use crate::cores::Cores;
use crate::experiment::{Values, find_engine};
use crate::plan::Grid;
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
            cooled_to_c: None,
            pause_s: runner.sensors.pause_s(experiment.pause_s),
            cool_to_c: runner
                .cooling
                .wanted_c
                .filter(|_| runner.place().host.temperature_c().is_some()),
        },
        parameters: experiment.columns(&runner.job),
        metrics: [runner.job.metrics(), runner.sensors.rail_metrics()].concat(),
        entries: entries(runner)?,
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

/// The entries of each engine that has a label in any.
fn entries(runner: &Runner) -> anyhow::Result<Vec<Entry>> {
    let experiment = &runner.experiment;
    let engines = runner.job.infos();
    let inputs = experiment.inputs();
    let mut entries = Vec::new();
    for (entry, places) in experiment.engines.iter().zip(experiment.places()) {
        let siblings = || {
            experiment
                .engines
                .iter()
                .filter(|other| other.name == entry.name)
        };
        if siblings().all(|other| other.label.is_none()) {
            continue;
        }
        let engine = find_engine(&engines, &entry.name).map_err(anyhow::Error::msg)?;
        let grid = Grid::new(engine, &[&entry.set, &experiment.set], &runner.place().host)?;
        let spelt =
            |(name, Values(values))| (name, values.iter().map(ToString::to_string).collect());
        let data = places
            .into_iter()
            .filter(|_| siblings().any(|other| !other.data.is_empty()));
        entries.push(Entry {
            label: entry.label.clone().unwrap_or(entry.name.clone()),
            engine: entry.name.clone(),
            values: grid.axes.into_iter().map(spelt).collect(),
            data: data
                .map(|place| [inputs[place].patterns.name(), inputs[place].traffic.name()])
                .collect(),
        });
    }
    Ok(entries)
}

pub fn add_data_sets<'a>(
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
    let sensors = runner.sensors.sampler.sensors().into_iter().map(sensor);
    let names = runner.job.engines.iter().map(|engine| &engine.info.name);
    let descriptions = runner.executor.data.iter().map(|data| &data.description);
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
        clock_limits: runner.place().host.clock_limits.iter().cloned().collect(),
        allowed_cpus: Some(
            Cores::These(runner.place().allowed_cpus.iter().copied().collect()).to_string(),
        ),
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
        builds: names
            .map(|name| (name.clone(), runner.builds[name].id()))
            .collect(),
        streamed: descriptions
            .map(|data| (data.traffic.name.clone(), data.streamed))
            .collect(),
        method: None,
    })
}

fn sensor(info: SensorInfo) -> Sensor {
    let rail = |rail: RailInfo| Rail {
        name: rail.name,
        in_total: rail.in_total,
        idle_w: None,
    };
    let step_test = |test: wattmatch_power::StepTest| {
        let response = test.response.as_ref();
        StepTest {
            loaded_gpu: test.loaded_gpu,
            step_w: response.map(|response| response.step_w),
            lag_s: response.map(|response| response.lag_s),
            settling_s: response.map(|response| response.settling_s),
            conversion_s: test.conversion_s.into_iter().collect(),
        }
    };
    Sensor {
        name: info.name,
        method: info.method,
        update_period_s: info.update_period_s,
        accuracy: info.accuracy,
        card: info.card,
        lag_s: Some(info.lag_s),
        step_test: info.step_test.map(step_test),
        rails: info.rails.into_iter().map(rail).collect(),
    }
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
