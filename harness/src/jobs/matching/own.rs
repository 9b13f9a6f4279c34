//! An entry of an experiment's `own`, as a matcher.

use wattmatch_core::same_name;
use wattmatch_engines::matching::{OwnKernel, OwnProgram};

use crate::fault::Complaint;
use crate::jobs::{Engine, Own, OwnMetric};

pub fn engine(own: &Own, all: &[Own]) -> Result<Engine, Complaint> {
    let is_read = |metric: &OwnMetric| {
        metric.regex.is_some()
            || metric.json.is_some()
            || metric.from.is_some()
            || metric.file.is_some()
            || metric.same_as.is_some()
    };
    let of_commands = own.command_keys().keys().next().cloned();
    if let Some(key) = of_commands.or(own.metrics.iter().any(is_read).then(|| "metrics".into())) {
        return Err(Complaint::new(
            &[&key],
            format!("this `{key}` is for a whole program; add `job = \"command\"` at the top"),
        ));
    }
    let mut parameters = own.declared_parameters();
    let Some(file) = own.kernel.clone() else {
        return Ok(Engine::new(Box::new(OwnProgram {
            name: own.name.clone(),
            command: own.command.clone(),
            folder: own.folder.clone().unwrap_or_default(),
            parameters,
            uses_device: own.gpu,
            metrics: own.declared_metrics(all)?,
        }) as super::Engine));
    };
    if !own.metrics.is_empty() {
        return Err(Complaint::new(
            &["metrics"],
            "a kernel cannot report metrics",
        ));
    }
    if let Some(parameter) = parameters
        .iter()
        .find(|parameter| parameter.name.contains(['-', '.']))
    {
        let message = format!(
            "a kernel's parameter becomes a macro, and so cannot be named `{}`",
            parameter.name
        );
        return Err(Complaint::new(&["parameters", &parameter.name], message));
    }
    let launch = OwnKernel::launch_parameters();
    parameters.retain(|own| {
        launch
            .iter()
            .all(|other| !same_name(&other.name, &own.name))
    });
    Ok(Engine::new(Box::new(OwnKernel {
        name: own.name.clone(),
        file,
        source: own.source.clone(),
        macros: parameters,
    }) as super::Engine))
}
