//! Reads an experiment from TOML, and points every complaint at its line.

use std::path::Path;

use toml::de::{DeTable, DeValue};
use wattmatch_core::{same_name, unknown};
use wattmatch_engines::Value;
use wattmatch_results::Run;

use super::check::check;
use super::{Experiment, Values};
use crate::Registry;
use crate::fault::{Complaint, usage};

/// Files of format 1 may name these, and must still open.
const REMOVED_ENGINES: [&str; 1] = ["onnxruntime-cuda"];

/// Loads a built-in experiment by name, or else a file.
pub fn load(name: &str, registry: &Registry) -> anyhow::Result<Experiment> {
    let builtin = || registry.experiments.iter();
    if let Some(found) = builtin().find(|known| known.name.eq_ignore_ascii_case(name)) {
        return parse(found.text, Path::new(found.name), registry);
    }
    let path = Path::new(name);
    if !path.exists() && !name.contains(['.', '/']) {
        let message = unknown("experiment", name, builtin().map(|known| known.name));
        return Err(usage(format!("{message}, or give the path of a TOML file")));
    }
    parse(&wattmatch_datasets::read_text(path)?, path, registry)
}

pub fn parse(text: &str, path: &Path, registry: &Registry) -> anyhow::Result<Experiment> {
    let at = |offset: Option<usize>, message: &str| {
        let line_of = |offset| text.bytes().take(offset).filter(|&b| b == b'\n').count() + 1;
        let line = offset.map_or(String::new(), |offset| format!(":{}", line_of(offset)));
        usage(format!("{}{line}: {message}", path.display()))
    };
    let syntax = |error: toml::de::Error| {
        let offset = error.span().map(|span| span.start);
        at(offset, &reworded(error.message()))
    };
    let table = DeTable::parse(text).map_err(syntax)?.into_inner();
    if table.is_empty() {
        let message = "the experiment is empty; `wattmatch init` writes one to start from";
        return Err(at(None, message));
    }
    let mut experiment: Experiment = toml::from_str(text).map_err(syntax)?;
    experiment.engines.retain(|entry| {
        let is_removed = REMOVED_ENGINES
            .iter()
            .any(|name| wattmatch_core::same_name(name, &entry.name));
        if is_removed {
            eprintln!(
                "warning: {}: there is no engine `{}` any more, so it is left out",
                path.display(),
                entry.name
            );
        }
        !is_removed
    });
    let job = match experiment.engines.first() {
        _ if table.contains_key("job") => registry.job(&experiment.job, &[]).ok(),
        first => first.and_then(|entry| registry.job_of(&entry.name).cloned()),
    };
    if let Some(job) = job {
        let traffic = experiment.traffic.clone();
        experiment.adopt(&job);
        if table.contains_key("traffic") {
            experiment.traffic = traffic;
        }
    }
    let folder = path.parent().unwrap_or(Path::new(""));
    if let Err(Complaint { path, message }) = complete(&mut experiment, folder, registry) {
        return Err(at(locate(&DeValue::Table(table), &path), &message));
    }
    if experiment.name.is_empty() {
        let stem = path.file_stem().unwrap_or_default();
        experiment.name = stem.to_string_lossy().into();
    }
    Ok(experiment)
}

/// Starts its paths from `folder`, and checks it.
pub fn complete(
    experiment: &mut Experiment,
    folder: &Path,
    registry: &Registry,
) -> Result<(), Complaint> {
    resolve_paths(experiment, folder, registry)?;
    resolve_own(experiment, folder, registry)?;
    check(experiment, registry)
}

/// Gives serde's "unknown field `a`, expected one of `b`, `c`" a suggestion.
fn reworded(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    match names.next() {
        Some(given) if message.starts_with("unknown field") => unknown("key", given, names),
        _ => message.into(),
    }
}

/// The offset of the deepest part of `path` that the document has.
fn locate(value: &DeValue, path: &[String]) -> Option<usize> {
    let (step, rest) = path.split_first()?;
    let inner = match value {
        DeValue::Array(items) => items.get(step.parse::<usize>().ok()?)?,
        // A lone table stands for a list of one.
        DeValue::Table(_) if step == "0" => return locate(value, rest),
        DeValue::Table(table) => table
            .get(step.as_str())
            .or_else(|| table.get(step.strip_suffix('s')?))?,
        _ => return None,
    };
    locate(inner.get_ref(), rest).or(Some(inner.span().start))
}

fn resolve_own(
    experiment: &mut Experiment,
    folder: &Path,
    registry: &Registry,
) -> Result<(), Complaint> {
    // A job with no engines but the user's has no names that theirs could be taken for.
    let has_builtins = registry
        .job(&experiment.job, &[])
        .is_ok_and(|job| !job.engines.is_empty());
    let builtins = registry
        .jobs
        .iter()
        .flat_map(|job| job.infos())
        .filter(|_| has_builtins);
    let mut taken = Vec::from_iter(builtins.map(|engine| engine.name));
    for (place, own) in experiment.own.iter_mut().enumerate() {
        own.resolve(folder, &taken)
            .map_err(|complaint| complaint.under(&["own", &place.to_string()]))?;
        taken.push(own.name.clone());
    }
    Ok(())
}

fn resolve_paths(
    experiment: &mut Experiment,
    folder: &Path,
    registry: &Registry,
) -> Result<(), Complaint> {
    for path in experiment.paths() {
        *path = folder.join(&path).to_string_lossy().into();
    }
    for (place, entry) in experiment.engines.iter_mut().enumerate() {
        let Some(search) = entry.winner.take() else {
            continue;
        };
        let search = folder.join(search);
        let complain =
            |message| Complaint::new(&["engines", &place.to_string(), "winner"], message);
        let run = Run::open(&search, &|manifest| registry.upgrade(manifest))
            .map_err(|error| complain(error.to_string()))?;
        let mut searches = run.searches.into_iter();
        let found =
            searches.find(|found| same_name(&found.engine, &entry.name) && found.unmet.is_none());
        let found = found.ok_or_else(|| {
            complain(format!(
                "{} holds no finished search of {} with a winner; run `wattmatch search` with it as --out",
                search.display(),
                entry.name
            ))
        })?;
        entry.is_tuned = true;
        for (name, value) in found.best {
            let mut given = entry.set.keys().chain(experiment.set.keys());
            if !given.any(|own| same_name(own, &name)) {
                entry.set.insert(name, Values(vec![Value::Text(value)]));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::TEMPLATE;

    fn read(text: &str) -> Result<Experiment, String> {
        parse(text, Path::new("lab/e.toml"), &Registry::builtin())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn shipped_experiments_are_valid() {
        for text in Registry::builtin()
            .experiments
            .iter()
            .map(|builtin| builtin.text)
            .chain([TEMPLATE])
        {
            assert!(!read(text).unwrap().engines.is_empty());
        }
    }

    #[test]
    fn values_mean_what_they_look_like() {
        let typed = "repeats = '5'\nengine = 'DFC_GPU'\nview = 'Raw'\nenergy = 'no'\nprecision = '2 %'\nmemory_limit = '1.5GB'\n\
                     [set]\nmap-memory = 'yes'\nMemory = ['Texture', 'texture']\nchunk_mb = ['25MB', '500kB']";
        let clean = "engines = ['dfc-gpu']\nview = 'raw'\nenergy = false\nprecision = 0.02\nmemory_limit = 1500000000\n\
                     [set]\nmap_memory = true\nmemory = 'texture'\nchunk_mb = [25, 0.5]";
        assert_eq!(
            read(typed).unwrap().identity(),
            read(clean).unwrap().identity()
        );
        assert_ne!(
            read(clean).unwrap().identity(),
            read(&clean.replace("0.5", "0.6")).unwrap().identity()
        );
    }

    #[test]
    fn paths_are_relative_to_the_file() {
        let experiment = read("patterns = ['a.rules', '/b.rules', 'synthetic:rules']").unwrap();
        let sources: Vec<&str> = experiment
            .patterns
            .iter()
            .map(|spec| spec.source.as_str())
            .collect();
        assert_eq!(sources, ["lab/a.rules", "/b.rules", "synthetic:rules"]);
    }

    #[test]
    fn sets_of_one_name_are_told_apart() {
        let inputs = read("traffic = ['a/x.pcap', 'b/x.pcap', 'a/x.pcap']")
            .unwrap()
            .inputs();
        assert_eq!(
            inputs
                .iter()
                .map(|inputs| inputs.traffic.name())
                .collect::<Vec<_>>(),
            ["x", "x (2)"]
        );
    }

    #[test]
    fn complaints_name_the_line_and_the_remedy() {
        for (text, line, remedy) in [
            ("seed = 1\nrepeets = 3", 2, "did you mean `repeats`?"),
            (
                "engines = [\n'dfc-cpu',\n'dfc-gpuu',\n]",
                3,
                "did you mean `dfc-gpu`?",
            ),
            ("\nengine = 'hyperscam'", 2, "did you mean `hyperscan`?"),
            (
                "engine = 'dfc-gpu'\n[set]\n\ngranularty = 8",
                4,
                "did you mean `granularity`?",
            ),
            (
                "[[engines]]\nname = 'dfc-gpu'\n[engines.set]\nmemory = [\n'local',\n'textur']",
                6,
                "did you mean `texture`?",
            ),
            (
                "[engine]\nname = 'dfc-cpu'\nset = { workgroup = 8 }",
                3,
                "unknown parameter `workgroup`",
            ),
            ("\n[[patterns]]\nsorce = 'x'", 3, "did you mean `source`?"),
            ("\n\nrepeats = 0", 3, "from 1 to"),
            ("\nrepeats = 2.5", 2, "a whole number"),
            ("pause_s = '1s'", 1, "a number with no unit"),
            ("pause_s = nan", 1, "from 0 to"),
            ("[set]\nworkgroup = []", 2, "has no values"),
            ("[search]\nobjective = 'enrgy'", 2, "did you mean `energy`?"),
            ("seed = 1\nview = raw", 2, "quoted"),
        ] {
            let message = read(text).unwrap_err();
            assert!(
                message.starts_with(&format!("lab/e.toml:{line}: ")) && message.contains(remedy),
                "{message}"
            );
        }
        assert!(read("# nothing\n").unwrap_err().contains("wattmatch init"));
    }
}
