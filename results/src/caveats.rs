//! What a reader must be told wherever some results are shown.

use indexmap::IndexSet;

use crate::{Coverage, Manifest, Summary};

/// Names a few things, and counts the rest.
pub(crate) fn some_of<S: AsRef<str>>(names: impl IntoIterator<Item = S>, most: usize) -> String {
    let names: Vec<_> = names.into_iter().collect();
    let shown = if names.len() > most { most - 1 } else { most };
    let list = names
        .iter()
        .take(shown)
        .map(S::as_ref)
        .collect::<Vec<_>>()
        .join(", ");
    if names.len() > most {
        format!("{list} and {} more", names.len() - shown)
    } else {
        list
    }
}

/// Short sentences on what limits these results: synthetic data, a CPU standing in for a GPU,
/// throttling and untuned engines; and with `energy`, mock sensors and partial coverage.
pub fn caveats(manifest: &Manifest, summaries: &[&Summary], energy: bool) -> Vec<String> {
    let distinct = |column: &'static str, test: &dyn Fn(&Summary) -> bool| -> IndexSet<&str> {
        summaries
            .iter()
            .filter(|s| test(s))
            .map(|s| s.trial.get(column))
            .collect()
    };
    let machine = |s: &Summary| manifest.machines.iter().find(|m| m.name == s.trial.machine);
    let engines = distinct("engine", &|_| true);
    let mut notes = Vec::new();

    let mut synthetic = Vec::new();
    for role in ["patterns", "traffic"] {
        let listed = |name: &str| {
            manifest
                .data_sets
                .iter()
                .find(|set| set.role == role && set.name == name)
        };
        let names = distinct(role, &|_| true);
        let generated =
            |name: &&&str| listed(name).map_or(name.contains("synthetic"), |set| set.synthetic);
        let made: Vec<_> = names.iter().filter(generated).collect();
        match made.len() {
            0 => {}
            count if count == names.len() => synthetic.push(role.to_owned()),
            _ => synthetic.push(format!("{role} ({})", some_of(made, 3))),
        }
    }
    if !synthetic.is_empty() {
        notes.push(format!("Synthetic {}.", synthetic.join(" and ")));
    }

    let on_cpu = distinct("engine", &|s| {
        !s.trial.device.is_empty()
            && machine(s)
                .and_then(|m| m.device.as_ref())
                .is_some_and(|d| !d.gpu)
    });
    if !on_cpu.is_empty() {
        notes.push(format!(
            "OpenCL ran on a CPU, not a GPU ({}).",
            some_of(on_cpu, 4)
        ));
    }
    if energy {
        if summaries
            .iter()
            .any(|s| machine(s).is_some_and(|m| m.sysfs_root.is_some()))
        {
            notes.push("Mock sensors (--sysfs-root): energy is not a real measurement.".into());
        }
        let partial = distinct("engine", &|s| s.energy_coverage == Coverage::Partial);
        if !partial.is_empty() {
            notes.push(format!(
                "Partial energy: sensors miss a processor used by {}.",
                some_of(partial, 4)
            ));
        }
    }
    let throttled: usize = summaries.iter().map(|s| s.throttled).sum();
    if throttled > 0 {
        let all: usize = summaries.iter().map(|s| s.samples).sum();
        let engines = some_of(distinct("engine", &|s| s.throttled > 0), 4);
        notes.push(format!(
            "Throttled: {throttled} of {all} samples ({engines})."
        ));
    }
    let tuned = distinct("engine", &|s| !s.trial.untuned);
    let untuned: Vec<_> = engines.difference(&tuned).collect();
    if engines.len() > 1 && tuned.is_empty() {
        notes.push("All engines untuned.".into());
    } else if engines.len() > 1 && !untuned.is_empty() {
        notes.push(format!("Untuned: {}.", some_of(untuned, 8)));
    }
    notes
}
