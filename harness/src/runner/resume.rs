//! Whether a folder can take this run's samples beside its own.

use wattmatch_results::{Manifest, Method};

use super::Folder;
use super::manifest::add_data_sets;
use super::state::NO_DEVICE;
use crate::fault::usage;

/// The keys of an experiment that say how a sample is taken. The others say which ones are.
const METHOD: [&str; 9] = [
    "job",
    "warmup",
    "min_time_s",
    "pause_s",
    "cool_to_c",
    "energy",
    "meters",
    "seed",
    "search",
];

/// The stored manifest with what `fresh` adds, if their samples may stand together.
pub fn resume(mut stored: Manifest, fresh: Manifest, folder: &Folder) -> anyhow::Result<Manifest> {
    let path = folder.path.display();
    let refuse = |why: String| usage(format!("{path} {why}; choose another --out"));
    if stored.merged {
        return Err(refuse("was made by merging, and cannot be resumed".into()));
    }
    if stored.experiment_id != fresh.experiment_id {
        let kind = folder.kind.name;
        let differs = |key: &&str| stored.experiment[key] != fresh.experiment[key];
        let mut keys = Vec::from_iter(METHOD.into_iter().filter(differs));
        keys.extend(
            stored
                .experiment
                .get(kind)
                .is_none()
                .then_some("the kind of run"),
        );
        if !keys.is_empty() {
            let keys = keys.join(", ");
            return Err(refuse(format!(
                "holds a different experiment (it differs in: {keys})"
            )));
        }
    }
    if stored.shards != fresh.shards {
        return Err(refuse("holds another shard of the plan".into()));
    }
    add_data_sets(&mut stored, &fresh.data_sets)
        .map_err(|error| refuse(format!("holds other data: {error}")))?;
    let now = &fresh.machines[0];
    let Some(then) = stored.machines.iter_mut().find(|m| m.name == now.name) else {
        let names = Vec::from_iter(stored.machines.iter().map(|m| m.name.as_str())).join(", ");
        return Err(refuse(format!(
            "was measured on {names}, not on {} (--machine names this one)",
            now.name
        )));
    };
    let mut rebuilt = Vec::new();
    for (engine, build) in &now.builds {
        let before = then.builds.insert(engine.clone(), build.clone());
        rebuilt.extend(before.filter(|before| before != build).map(|_| engine));
    }
    let differences = then.differences(now);
    if !differences.is_empty() {
        return Err(usage(format!(
            "{path} was measured under another set-up; restore it, or choose another --out. Then against now:\n  {}",
            differences.join("\n  ")
        )));
    }
    then.absorb(now);
    for engine in rebuilt {
        eprintln!(
            "The build of {engine} has changed, so it is measured anew. Its earlier rows stay in samples.csv."
        );
    }
    if now.device.is_some() {
        stored
            .warnings
            .retain(|warning| !warning.starts_with(NO_DEVICE));
    }
    stored.add_columns(&fresh.parameters, &fresh.metrics);
    Ok(Manifest {
        tool_version: fresh.tool_version,
        name: fresh.name,
        entries: fresh.entries,
        experiment: fresh.experiment,
        experiment_id: fresh.experiment_id,
        method: Method {
            cooled_to_c: stored.method.cooled_to_c,
            ..fresh.method
        },
        finished: false,
        ..stored
    })
}
