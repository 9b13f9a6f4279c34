//! Two runs, trial by trial.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use crate::caveats::some_of;
use crate::measured::{ENERGY_J, TOTAL_MS};
use crate::{
    Caveat, Cell, Machine, Manifest, Note, Ratio, Role, Run, Status, Summary, Table, Trial,
};
use crate::{caveat_notes, varying};

/// The trials that two runs, A and B, have in common.
///
/// Trials are joined by job, engine, parameters, data and view, and not by `trial_id`, which
/// differs between devices. Data sets are the same if they have the same name or the same hash.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The two folders.
    pub names: [String; 2],
    /// The trials with a result in both.
    pub pairs: Vec<Pair>,
    /// What differs in machine, data and method, and which trials have no partner.
    pub differences: Vec<String>,
    /// The trials that have a result in A, but were wrong, crashed or timed out in B.
    pub broken: Vec<String>,
    manifests: [Manifest; 2],
}

/// One trial in both runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pair {
    /// In run A.
    pub a: Summary,
    /// In run B.
    pub b: Summary,
    /// B's time over A's.
    pub time: Option<Ratio>,
    /// B's energy over A's, if their coverage is alike.
    pub energy: Option<Ratio>,
    /// False if a data set has one name but different content in the two runs.
    pub same_data: bool,
}

impl Pair {
    /// Whether B is more than `percent` slower, and its interval, if any, rules out noise.
    pub fn is_slower(&self, percent: f64) -> bool {
        self.time.is_some_and(|time| {
            time.value > 1.0 + percent / 100.0 && time.significant() != Some(false)
        })
    }
}

type Key<'a> = ([&'a str; 5], BTreeMap<&'a String, &'a String>);

/// What a trial is joined by, with its data sets under the names that they have in `a`.
fn key<'a>(trial: &'a Trial, own: &'a Manifest, a: &'a Manifest) -> Key<'a> {
    let name = |role: Role| {
        let hash = own
            .data_set(trial, role)
            .map(|set| &set.sha256)
            .filter(|hash| !hash.is_empty());
        let twins = || {
            a.data_sets
                .iter()
                .filter(|set| set.role == role && Some(&set.sha256) == hash)
        };
        let twin = twins()
            .find(|set| set.name == trial.get(role.name()))
            .or_else(|| twins().next());
        twin.map_or(trial.get(role.name()), |set| &set.name)
    };
    (
        [
            &trial.job,
            &trial.engine,
            name(Role::Patterns),
            name(Role::Traffic),
            &trial.view,
        ],
        trial.parameters.iter().collect(),
    )
}

impl Comparison {
    /// Joins two runs.
    pub fn of(a: &Run, b: &Run) -> Self {
        let summaries = [a, b].map(Run::summaries);
        let mut sides: IndexMap<Key, [Vec<&Summary>; 2]> = IndexMap::new();
        for (side, run) in [a, b].into_iter().enumerate() {
            for s in &summaries[side] {
                sides
                    .entry(key(&s.trial, &run.manifest, &a.manifest))
                    .or_default()[side]
                    .push(s);
            }
        }
        let mut pairs = Vec::new();
        let mut alone = [Vec::new(), Vec::new()];
        for [in_a, in_b] in sides.values() {
            let every = || in_a.iter().flat_map(|a| in_b.iter().map(move |b| [*a, *b]));
            // In merged runs a machine is set against itself where it can be, else against each.
            let same = |[a, b]: &[&Summary; 2]| a.trial.machine == b.trial.machine;
            let by_machine = every().any(|pair| same(&pair));
            let joined: Vec<_> = every().filter(|pair| !by_machine || same(pair)).collect();
            for (side, trials) in [in_a, in_b].into_iter().enumerate() {
                let lacks_partner =
                    |s: &&&Summary| !joined.iter().any(|pair| std::ptr::eq(pair[side], **s));
                alone[side].extend(trials.iter().filter(lacks_partner).map(|s| &s.trial));
            }
            pairs.extend(
                joined
                    .into_iter()
                    .map(|[ours, theirs]| pair(ours, theirs, [&a.manifest, &b.manifest])),
            );
        }
        pairs.sort_by(|x, y| x.a.trial.order(&y.a.trial));

        let mut columns = varying(summaries.iter().flatten().map(|s| &s.trial));
        columns.retain(|column| !["machine", "engine", "device"].contains(&column.as_str()));
        let name = |trial: &Trial| match trial.describe(&columns) {
            rest if rest.is_empty() => trial.engine.clone(),
            rest => format!("{} ({rest})", trial.engine),
        };
        let failed = b
            .samples
            .iter()
            .filter(|s| !matches!(s.status, Status::Ok | Status::Unsupported));
        let worked = |trial| {
            sides
                .get(&key(trial, &b.manifest, &a.manifest))
                .is_some_and(|[in_a, _]| !in_a.is_empty())
        };
        let broken: IndexSet<_> = failed
            .filter(|s| worked(&s.trial))
            .map(|s| format!("{}: {}", name(&s.trial), s.status))
            .collect();

        let mut differences = differences(&a.manifest, &b.manifest);
        for (run, trials) in ["A", "B"]
            .into_iter()
            .zip(alone)
            .filter(|(_, trials)| !trials.is_empty())
        {
            differences.push(format!(
                "Only {run} has a result for {}.",
                some_of(trials.into_iter().map(name), 4)
            ));
        }
        Self {
            names: [a, b].map(|run| run.dir.display().to_string()),
            pairs,
            differences,
            broken: broken.into_iter().collect(),
            manifests: [a.manifest.clone(), b.manifest.clone()],
        }
    }

    /// The manifest of run A.
    pub fn manifest(&self) -> &Manifest {
        &self.manifests[0]
    }

    /// The columns of run A's trials that tell the pairs apart.
    pub fn columns(&self) -> Vec<String> {
        let mut columns = varying(self.pairs.iter().map(|pair| &pair.a.trial));
        if !columns.iter().any(|column| column == "engine") {
            columns.insert(0, "engine".into());
        }
        columns
    }

    /// The outcome in a few sentences.
    pub fn findings(&self) -> Vec<String> {
        let sentence = |what: &str, ratios: Vec<Ratio>| {
            let mean =
                (ratios.iter().map(|r| r.value.ln()).sum::<f64>() / ratios.len() as f64).exp();
            let count = |lower| {
                ratios
                    .iter()
                    .filter(|r| r.significant() == Some(true) && (r.value < 1.0) == lower)
                    .count()
            };
            (!ratios.is_empty()).then(|| format!(
                "B takes {} times A's {what} (geometric mean). Of {} trials, it takes significantly less in {} and more in {}.",
                Cell::from(mean), ratios.len(), count(true), count(false)
            ))
        };
        let time = sentence(
            "time",
            self.pairs.iter().filter_map(|pair| pair.time).collect(),
        );
        let energy = sentence(
            "energy",
            self.pairs.iter().filter_map(|pair| pair.energy).collect(),
        );
        let broken = (!self.broken.is_empty())
            .then(|| format!("Good in A but failed in B: {}.", some_of(&self.broken, 6)));
        [time, energy, broken].into_iter().flatten().collect()
    }

    /// The caveats of both runs, those of only one marked with its letter.
    pub fn caveats(&self, energy: bool) -> Vec<Note> {
        let energy = energy && self.pairs.iter().any(|pair| pair.energy.is_some());
        let of = |side: usize| {
            let trials: Vec<_> = self
                .pairs
                .iter()
                .map(|pair| [&pair.a, &pair.b][side])
                .collect();
            caveat_notes(&self.manifests[side], &trials, energy)
        };
        let (a, b) = (of(0), of(1));
        let shared_or_a = a.iter().map(|note| {
            if b.contains(note) {
                note.clone()
            } else {
                note.caveat.note(format!("A: {}", note.text))
            }
        });
        let mut notes: Vec<_> = shared_or_a
            .chain(
                b.iter()
                    .filter(|note| !a.contains(note))
                    .map(|note| note.caveat.note(format!("B: {}", note.text))),
            )
            .collect();
        if self.pairs.iter().any(|pair| !pair.same_data) {
            let text = "The two runs' data differ, so not every ratio is of the same work.";
            notes.push(Caveat::DifferentData.note(text));
        }
        let scopes = self
            .manifests
            .iter()
            .flat_map(|manifest| &manifest.machines)
            .map(|machine| &machine.energy_scope);
        if energy && scopes.collect::<IndexSet<_>>().len() > 1 {
            notes.push(
                Caveat::DifferentSensors.note("The two runs' sensors cover different things."),
            );
        }
        notes
    }

    /// A row for each pair.
    pub fn table(&self) -> Table {
        let columns = self.columns();
        let several = self
            .pairs
            .iter()
            .any(|pair| pair.b.trial.machine != self.pairs[0].b.trial.machine);
        let energy = self.pairs.iter().any(|pair| pair.energy.is_some());
        let mut table = Table::new(
            format!("B ({}) against A ({})", self.names[1], self.names[0]),
            columns
                .iter()
                .map(|column| self.manifests[0].heading(column)),
        );
        let headings = [
            "machine in B",
            "Time A (ms)",
            "Time B (ms)",
            "Time B/A",
            "B is",
            "Energy A (J)",
            "Energy B (J)",
            "Energy B/A",
            "B uses",
        ];
        let shown = usize::from(!several)..if energy { headings.len() } else { 5 };
        table.columns.extend(
            headings[shown.clone()]
                .iter()
                .map(|heading| heading.to_string()),
        );
        let verdict = |ratio: Option<Ratio>, [less, more]: [&'static str; 2]| match ratio
            .map(|r| (r.significant(), r.value < 1.0))
        {
            None => "not comparable",
            Some((None, _)) => "no interval",
            Some((Some(false), _)) => "within noise",
            Some((Some(true), lower)) => {
                if lower {
                    less
                } else {
                    more
                }
            }
        };
        for Pair {
            a,
            b,
            time,
            energy,
            same_data,
        } in &self.pairs
        {
            let data = if *same_data { "" } else { " (other data)" };
            let cells: [Cell; 9] = [
                b.trial.machine.as_str().into(),
                a.total_ms.into(),
                b.total_ms.into(),
                (*time).into(),
                format!("{}{data}", verdict(*time, ["faster", "slower"])).into(),
                a.energy_j.into(),
                b.energy_j.into(),
                (*energy).into(),
                verdict(*energy, ["less", "more"]).into(),
            ];
            let keys = columns.iter().map(|column| a.trial.get(column).into());
            table
                .rows
                .push(keys.chain(cells[shown.clone()].iter().cloned()).collect());
        }
        table.notes.push("A difference is significant if the 95 % interval of its ratio excludes 1; about one in twenty is so by chance.".into());
        if self
            .pairs
            .iter()
            .any(|pair| pair.energy.is_none() && pair.a.energy_j.or(pair.b.energy_j).is_some())
        {
            table.notes.push(
                "Energy is compared only where both runs measured it with like coverage.".into(),
            );
        }
        table
            .notes
            .extend(self.caveats(true).into_iter().map(|note| note.text));
        table
    }
}

fn pair(a: &Summary, b: &Summary, manifests: [&Manifest; 2]) -> Pair {
    let over = |metric| b.get(metric)?.over(&a.get(metric)?);
    let same = |role| {
        let sets = manifests[0]
            .data_set(&a.trial, role)
            .zip(manifests[1].data_set(&b.trial, role));
        sets.is_none_or(|(a, b)| a.sha256 == b.sha256)
    };
    Pair {
        time: over(&TOTAL_MS),
        energy: over(&ENERGY_J).filter(|_| a.energy_coverage == b.energy_coverage),
        same_data: Role::ALL.into_iter().all(same)
            && a.bytes.zip(b.bytes).is_none_or(|(a, b)| a == b),
        a: a.clone(),
        b: b.clone(),
    }
}

fn facts(manifest: &Manifest) -> IndexMap<String, IndexSet<String>> {
    let mut facts: IndexMap<String, IndexSet<String>> = IndexMap::new();
    let mut add = |what: &str, value: String| {
        facts.entry(what.into()).or_default().insert(value);
    };
    add("wattmatch", manifest.tool_version.clone());
    add("Warm-up passes", manifest.method.warmup.to_string());
    add("Pause", format!("{} s", manifest.method.pause_s));
    for machine in &manifest.machines {
        let Machine {
            name,
            board,
            os,
            arch,
            cpu,
            cores,
            memory_mb,
            governors,
            device,
            sensors,
            sysfs_root,
            libraries,
            ..
        } = machine;
        add("Machine", name.clone());
        board.iter().for_each(|board| add("Board", board.clone()));
        add("Processor", format!("{cpu} ({cores} cores, {arch})"));
        add("Memory", format!("{memory_mb} MB"));
        add("System", os.clone());
        governors
            .iter()
            .for_each(|(cores, governor)| add("Governors", format!("{cores} {governor}")));
        device.iter().for_each(|d| {
            add(
                "OpenCL device",
                format!("{} (driver {})", d.label, d.driver),
            )
        });
        sensors
            .iter()
            .for_each(|sensor| add("Sensors", sensor.name.clone()));
        sysfs_root
            .iter()
            .for_each(|root| add("Mock sysfs root", root.clone()));
        libraries
            .iter()
            .for_each(|(library, version)| add(library, version.clone()));
    }
    for set in &manifest.data_sets {
        let hash: String = set.sha256.chars().take(12).collect();
        add(
            &format!("Data set {} ({})", set.name, set.label()),
            format!("{} bytes with SHA-256 {hash}", set.bytes),
        );
    }
    facts
}

fn differences(a: &Manifest, b: &Manifest) -> Vec<String> {
    let (a, b) = (facts(a), facts(b));
    let text = |values: Option<&IndexSet<String>>| {
        values.map_or("none".into(), |values| some_of(values, 4))
    };
    let keys: IndexSet<_> = a.keys().chain(b.keys()).collect();
    let differing = keys.into_iter().filter(|what| a.get(*what) != b.get(*what));
    differing
        .map(|what| {
            format!(
                "{what}: {} in A, {} in B.",
                text(a.get(what)),
                text(b.get(what))
            )
        })
        .collect()
}
