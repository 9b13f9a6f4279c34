//! Decides whether runs belong together, and what their machines are called.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use crate::caveats::some_of;
use crate::store::json;
use crate::{Error, Machine, Manifest, Shard, Upgrade};

pub(super) struct Joined {
    pub manifest: Manifest,
    /// For each folder, the new name of each of its machines.
    pub names: Vec<HashMap<String, String>>,
    pub warnings: Vec<String>,
}

impl Joined {
    pub fn of(
        folders: &[PathBuf],
        pool: Option<&str>,
        apart: bool,
        upgrade: Upgrade,
    ) -> Result<Self, Error> {
        let read = |folder: &Path| {
            let missing =
                || Error::refused(folder, "there is no run.json; name the folders of runs");
            json::read_manifest(folder, upgrade)?.ok_or_else(missing)
        };
        let first = folders.first().map_or(Path::new("."), PathBuf::as_path);
        let manifest = Manifest {
            machines: Vec::new(),
            warnings: Vec::new(),
            gaps: Vec::new(),
            merged: true,
            ..read(first)?
        };
        let mut this = Self {
            manifest,
            names: Vec::new(),
            warnings: Vec::new(),
        };
        // Shards complete each other only within one experiment.
        let mut shards: IndexMap<String, BTreeSet<Shard>> = IndexMap::new();
        let mut gaps = IndexSet::new();
        let mut finished = BTreeSet::new();
        let mut inherited = IndexSet::new();
        let mut unfinished = Vec::new();
        let runs = folders
            .iter()
            .map(|folder| read(folder))
            .collect::<Result<Vec<_>, _>>()?;
        let machines = || {
            runs.iter()
                .flat_map(|run| &run.machines)
                .map(|machine| &machine.name)
        };
        let by_folder = apart && BTreeSet::from_iter(machines()).len() < machines().count();
        for ((folder, short), run) in folders.iter().zip(short_names(folders)).zip(runs) {
            let refuse = |why| {
                let remedy = "merge runs of one job on like data, or use `wattmatch compare`";
                Error::refused(folder, format!("{why} than {}; {remedy}", first.display()))
            };
            this.admit(&run).map_err(refuse)?;
            let names = run.machines.iter().map(|machine| {
                let name = match run.machines.len() {
                    _ if !by_folder => machine.name.clone(),
                    1 => short.clone(),
                    _ => format!("{short}-{}", machine.name),
                };
                let named = Machine {
                    name,
                    method: Some(run.method_of(machine).clone()),
                    ..machine.clone()
                };
                Ok((machine.name.clone(), this.name_for(&named, pool)?))
            });
            let names = names
                .collect::<Result<_, String>>()
                .map_err(|why| Error::refused(folder, why))?;
            this.names.push(names);
            shards
                .entry(run.experiment_id.clone())
                .or_default()
                .extend(&run.shards);
            if run.experiment_id.is_empty() {
                gaps.extend(run.gaps.iter().cloned());
            }
            let own = Vec::from_iter(
                run.shards
                    .iter()
                    .map(|shard| (run.experiment_id.clone(), *shard)),
            );
            match run.finished {
                true => finished.extend(own),
                false => unfinished.push((folder.display().to_string(), own)),
            }
            let lasting = |text: &String| !run.gaps.contains(text);
            inherited.extend(run.warnings.into_iter().filter(lasting));
        }
        // A shard that was cut short may have been run again elsewhere.
        unfinished
            .retain(|(_, own)| own.is_empty() || !own.iter().all(|shard| finished.contains(shard)));
        if !unfinished.is_empty() {
            let names = some_of(unfinished.iter().map(|(name, _)| name), 10);
            this.manifest
                .gaps
                .push(format!("{INCOMPLETE}these had not finished: {names}"));
        }
        gaps.extend(shards.values().flat_map(missing));
        this.manifest.gaps.extend(gaps);
        this.warnings.extend(this.manifest.gaps.iter().cloned());
        this.manifest.finished = unfinished.is_empty();
        this.manifest.shards = match shards.len() {
            1 => shards.into_values().flatten().collect(),
            _ => Vec::new(),
        };
        this.manifest.warnings = inherited.into_iter().collect();
        Ok(this)
    }

    fn admit(&mut self, run: &Manifest) -> Result<(), String> {
        let all = &mut self.manifest;
        if let Some(new) = run.data_sets.iter().find(|new| !all.add_data_set(new)) {
            return Err(format!("its `{}` holds other data", new.name));
        }
        if run.experiment["job"] != all.experiment["job"] {
            return Err("it holds another job".into());
        }
        if run.experiment_id != all.experiment_id {
            all.experiment_id.clear();
            if !all.name.split(" + ").any(|name| name == run.name) {
                all.name += &format!(" + {}", run.name);
            }
        }
        let mixed = "the parts were made by different releases of wattmatch".to_owned();
        if run.tool_version != all.tool_version && !self.warnings.contains(&mixed) {
            self.warnings.push(mixed);
        }
        all.add_columns(&run.parameters, &run.metrics);
        all.engines.extend(run.engines.clone());
        for entry in &run.entries {
            if !all.entries.contains(entry) {
                all.entries.push(entry.clone());
            }
        }
        if run.started < all.started {
            all.started.clone_from(&run.started);
        }
        Ok(())
    }

    /// Unlike machines never share a name, or their samples would be averaged together.
    fn name_for(&mut self, machine: &Machine, pool: Option<&str>) -> Result<String, String> {
        let stem = pool.unwrap_or(&machine.name);
        let mut why = String::new();
        let mut name = stem.to_owned();
        let machines = &mut self.manifest.machines;
        for number in 2.. {
            let Some(known) = machines.iter_mut().find(|known| known.name == name) else {
                break;
            };
            let differences = known.differences(machine);
            if differences.is_empty() {
                known.absorb(machine);
                return Ok(name);
            }
            if why.is_empty() {
                why = some_of(differences, 4);
            }
            if pool.is_some() {
                return Err(format!(
                    "`{}` is unlike the other machines, so they cannot be pooled ({why})",
                    machine.name
                ));
            }
            name = format!("{stem}-{number}");
        }
        if name != stem {
            self.warnings.push(format!(
                "unlike set-ups were both named `{stem}`, so one is now `{name}` ({why})"
            ));
        }
        machines.push(Machine {
            name: name.clone(),
            ..machine.clone()
        });
        Ok(name)
    }
}

/// For each folder, as much of the end of its path as tells them all apart.
fn short_names(folders: &[PathBuf]) -> Vec<String> {
    let paths = Vec::from_iter(
        folders
            .iter()
            .map(|folder| folder.canonicalize().unwrap_or(folder.clone())),
    );
    let ends = |depth: usize| {
        let end = |path: &PathBuf| {
            let parts = Vec::from_iter(path.iter().map(|part| part.to_string_lossy()));
            wattmatch_core::plain_name(&parts[parts.len().saturating_sub(depth)..].join("-"))
        };
        Vec::from_iter(paths.iter().map(end))
    };
    let distinct = BTreeSet::from_iter(&paths).len();
    let deepest = paths
        .iter()
        .map(|path| path.iter().count())
        .max()
        .unwrap_or(0);
    let numbered = || {
        (1..)
            .zip(ends(1))
            .map(|(number, end)| format!("{end}-{number}"))
            .collect()
    };
    (1..=deepest)
        .map(ends)
        .find(|names| BTreeSet::from_iter(names).len() == distinct)
        .unwrap_or_else(numbered)
}

const INCOMPLETE: &str = "the run is incomplete: ";

fn missing(shards: &BTreeSet<Shard>) -> Vec<String> {
    let splits = BTreeSet::from_iter(shards.iter().map(|shard| shard.of));
    let lacking = splits.into_iter().filter_map(|of| {
        let absent = (1..=of).filter(|&index| !shards.contains(&Shard { index, of }));
        let absent: Vec<_> = absent.map(|index| format!("{index}/{of}")).collect();
        (!absent.is_empty()).then(|| format!("{INCOMPLETE}missing shards {}", some_of(absent, 50)))
    });
    lacking.collect()
}
