//! Holds an experiment against the engines that exist, and spells its values in the one way.

use wattmatch_core::{same_name, unknown};
use wattmatch_engines::{EngineInfo, Value};

use super::{EngineEntry, Experiment, Settings, Shorthand, Values};
use crate::Registry;
use crate::fault::Complaint;
use crate::jobs::Job;
use crate::parameters;

pub fn find_engine<'a>(engines: &'a [EngineInfo], name: &str) -> Result<&'a EngineInfo, String> {
    let found = engines.iter().find(|engine| same_name(&engine.name, name));
    let names = engines.iter().map(|engine| engine.name.as_str());
    found.ok_or_else(|| unknown("engine", name, names))
}

/// Checks an experiment as a file gives it, before flags change it.
pub fn check(experiment: &mut Experiment, registry: &Registry) -> Result<(), Complaint> {
    let mut job = registry.job(&experiment.job, &experiment.own)?;
    experiment.job = job.name.into();
    check_patterns(experiment, &job)?;
    let engines = job.infos();
    adopt_own(experiment, &engines)?;
    let mut used = Vec::new();
    let mut meanings: indexmap::IndexMap<_, _> = engines
        .iter()
        .map(|engine| (engine.name.clone(), &engine.name))
        .collect();
    for (place, entry) in experiment.engines.iter_mut().enumerate() {
        let place = place.to_string();
        let engine = find_engine(&engines, &entry.name)
            .map_err(|message| Complaint::new(&["engines", &place, "name"], message))?;
        entry.name.clone_from(&engine.name);
        if let Some(label) = &entry.label {
            let meant = meanings.entry(label.clone()).or_insert(&engine.name);
            if label.trim().is_empty() || **meant != engine.name {
                let message = format!(
                    "the label `{label}` is empty or stands for another engine; choose another"
                );
                return Err(Complaint::new(&["engines", &place, "label"], message));
            }
        }
        entry.set = canonical_settings(&entry.set, &[engine])
            .map_err(|complaint| complaint.under(&["engines", &place, "set"]))?;
        used.push(engine);
    }
    if used.is_empty() {
        used.extend(&engines);
    }
    experiment.set = canonical_settings(&experiment.set, &used)
        .map_err(|complaint| complaint.under(&["set"]))?;

    let parameters = parameter_names(&used);
    for (place, name) in experiment.search.order.iter_mut().enumerate() {
        *name = find_parameter(&parameters, name)
            .map_err(|message| Complaint::new(&["search", "order", &place.to_string()], message))?;
    }
    job.engines.retain(|engine| used.contains(&&engine.info));
    let metrics = job.metrics();
    for (place, chart) in experiment.charts.iter().enumerate() {
        chart
            .check(&parameters, &metrics)
            .map_err(|message| Complaint::new(&["charts", &place.to_string()], message))?;
    }
    for (place, table) in experiment.tables.iter().enumerate() {
        table
            .check(&parameters, &metrics)
            .map_err(|message| Complaint::new(&["tables", &place.to_string()], message))?;
    }
    let sizes = [
        ("patterns", experiment.patterns.len()),
        ("traffic", experiment.traffic.len()),
    ];
    if let Some((key, _)) = sizes.iter().find(|(_, size)| *size == 0) {
        let message =
            format!("`{key}` is empty; name a data set, or leave the key out for a synthetic one");
        return Err(Complaint::new(&[key], message));
    }
    check_limits(experiment)
}

/// Refuses patterns for a job that takes none.
pub fn check_patterns(experiment: &Experiment, job: &Job) -> Result<(), Complaint> {
    let mut sources = experiment.patterns.iter().map(|spec| &spec.source);
    if job.patterns.is_none() && sources.any(|source| !source.is_empty()) {
        let message = format!("the {} job takes no patterns; leave them out", job.name);
        return Err(Complaint::new(&["patterns"], message));
    }
    Ok(())
}

/// Has each of the experiment's own engines swept over the values that it declares, unless
/// `engines` or `set` says how to run it.
fn adopt_own(experiment: &mut Experiment, engines: &[EngineInfo]) -> Result<(), Complaint> {
    for (place, own) in experiment.own.iter().enumerate() {
        let place = place.to_string();
        let engine = find_engine(engines, &own.name).expect("the job has registered it");
        let declared = canonical_settings(&own.parameters, &[engine])
            .map_err(|complaint| complaint.under(&["own", &place, "parameters"]))?;
        let is_it = |entry: &EngineEntry| same_name(&entry.name, &own.name);
        if !own.reference_only && !experiment.engines.iter().any(is_it) {
            experiment.engines.push(EngineEntry::from_text(&own.name));
        }
        for entry in experiment.engines.iter_mut().filter(|entry| is_it(entry)) {
            for (name, values) in &declared {
                let mut given = entry.set.keys().chain(experiment.set.keys());
                if !given.any(|other| same_name(other, name)) {
                    entry.set.insert(name.clone(), values.clone());
                }
            }
        }
    }
    Ok(())
}

/// Checks the numbers, which a file or a flag may have given.
pub fn check_limits(experiment: &Experiment) -> Result<(), Complaint> {
    const WEEK_S: f64 = 604_800.0;
    let memory_limit = experiment.memory_limit.map(|bytes| bytes as f64);
    let budget = experiment.search.budget.map(|budget| budget as f64);
    let limits = [
        ("repeats", Some(f64::from(experiment.repeats)), 1.0, 1e6),
        ("retakes", Some(f64::from(experiment.retakes)), 0.0, 100.0),
        ("warmup", Some(f64::from(experiment.warmup)), 0.0, 1e6),
        ("budget_s", Some(experiment.budget_s), 0.0, WEEK_S),
        ("min_time_s", Some(experiment.min_time_s), 0.0, WEEK_S),
        ("pause_s", Some(experiment.pause_s), 0.0, 3600.0),
        ("timeout_s", experiment.timeout_s, 0.001, WEEK_S),
        ("cool_to_c", experiment.cool_to_c, 1.0, 200.0),
        ("memory_limit", memory_limit, 1e6, 1e15),
        ("search.budget", budget, 1.0, 1e6),
        (
            "search.min_throughput",
            experiment.search.min_throughput,
            1e-6,
            1e15,
        ),
        ("search.max_watts", experiment.search.max_watts, 1e-6, 1e9),
        (
            "search.max_latency_ms",
            experiment.search.max_latency_ms,
            1e-6,
            1e9,
        ),
    ];
    for (key, value, least, most) in limits {
        if let Some(value) = value.filter(|value| !(least..=most).contains(value)) {
            let path: Vec<&str> = key.split('.').collect();
            let message = format!("`{key}` must be from {least} to {most}, not {value}");
            return Err(Complaint::new(&path, message));
        }
    }
    Ok(())
}

/// Checks `settings` against every one of `engines` that has the parameter, and drops repeats.
pub fn canonical_settings(
    settings: &Settings,
    engines: &[&EngineInfo],
) -> Result<Settings, Complaint> {
    let known = parameter_names(engines);
    let mut canonical = Settings::new();
    for (typed, Values(values)) in settings {
        let complain = |message| Complaint::new(&[typed], message);
        let name = find_parameter(&known, typed).map_err(complain)?;
        if values.is_empty() {
            return Err(complain(format!(
                "`{name}` has no values; give one, or leave it out"
            )));
        }
        let mut seen = std::collections::HashSet::new();
        let mut kept = Vec::new();
        for (place, value) in values.iter().enumerate() {
            let value = canonical_value(&name, &value.to_string(), engines)
                .map_err(|message| Complaint::new(&[typed, &place.to_string()], message))?;
            if seen.insert(value.to_string()) {
                kept.push(value);
            }
        }
        if canonical.insert(name.clone(), Values(kept)).is_some() {
            return Err(complain(format!(
                "`{name}` is set twice; put its values in one list"
            )));
        }
    }
    Ok(canonical)
}

fn canonical_value(name: &str, text: &str, engines: &[&EngineInfo]) -> Result<Value, String> {
    let mut value = None;
    for engine in engines {
        if let Some(parameter) = engine.parameters.iter().find(|p| p.name == name) {
            let of_engine = |message| format!("for {}, {message}", engine.name);
            value = Some(parameter.parse(text).map_err(of_engine)?);
        }
    }
    value.map_or_else(|| parameters::parse(name, text), Ok)
}

fn find_parameter(known: &[String], typed: &str) -> Result<String, String> {
    let found = known.iter().find(|name| same_name(name, typed));
    found
        .cloned()
        .ok_or_else(|| unknown("parameter", typed, known.iter().map(String::as_str)))
}

/// Every parameter of `engines`, and the harness's own last.
pub fn parameter_names(engines: &[&EngineInfo]) -> Vec<String> {
    let declared = engines
        .iter()
        .flat_map(|engine| &engine.parameters)
        .map(|parameter| parameter.name.clone());
    let names: indexmap::IndexSet<String> = declared
        .chain(parameters::names().map(String::from))
        .collect();
    names.into_iter().collect()
}
