//! Two runs, trial by trial.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use crate::caveats::some_of;
use crate::measured::{ENERGY_J, TOTAL_MS};
use crate::{
    Caveat, Cell, DataSet, Device, Manifest, Note, Ratio, Role, Run, Sample, Summary, Table, Trial,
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
    let [patterns, traffic] = Role::ALL.map(|role| {
        let name = trial.get(role.name());
        let hash = own.data_set(trial, role).map_or("", |set| &set.sha256);
        let is_twin = |set: &&DataSet| set.role == role && set.sha256 == hash && !hash.is_empty();
        let twins = a.data_sets.iter().filter(is_twin);
        twins
            .min_by_key(|set| set.name != name)
            .map_or(name, |set| &set.name)
    });
    let names = [&trial.job, &trial.engine, patterns, traffic, &trial.view];
    (names, trial.parameters.iter().collect())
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
            let manifests = [&a.manifest, &b.manifest];
            pairs.extend(joined.iter().map(|[a, b]| pair(a, b, manifests)));
        }
        pairs.sort_by(|x, y| x.a.trial.order(&y.a.trial));

        let mut columns = varying(summaries.iter().flatten().map(|s| &s.trial));
        columns.retain(|column| !["machine", "engine", "device"].contains(&column.as_str()));
        let broke = |s: &&Sample| {
            let side = || sides.get(&key(&s.trial, &b.manifest, &a.manifest));
            s.status.is_failure() && side().is_some_and(|[in_a, _]| !in_a.is_empty())
        };
        let says = |s: &Sample| format!("{}: {}", s.trial.title(&columns), s.status);
        let broken: IndexSet<_> = b.samples.iter().filter(broke).map(says).collect();

        let mut differences = differences(&a.manifest, &b.manifest);
        for (run, trials) in ["A", "B"].into_iter().zip(alone) {
            if !trials.is_empty() {
                let names = some_of(trials.iter().map(|trial| trial.title(&columns)), 4);
                differences.push(format!("Only {run} has a result for {names}."));
            }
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
        let sentence = |what: &str, of: fn(&Pair) -> Option<Ratio>| {
            let ratios = Vec::from_iter(self.pairs.iter().filter_map(of));
            let logs = ratios.iter().map(|r| r.value.ln());
            let mean = Cell::from((logs.sum::<f64>() / ratios.len() as f64).exp());
            let sure = || ratios.iter().filter(|r| r.significant() == Some(true));
            let less = sure().filter(|r| r.value < 1.0).count();
            (!ratios.is_empty()).then(|| format!(
  "B takes {mean} times A's {what} (geometric mean). Of {} trials, it takes significantly less in {less} and more in {}.",
  ratios.len(), sure().count() - less))
        };
        let time = sentence("time", |pair| pair.time);
        let energy = sentence("energy", |pair| pair.energy);
        let broken = (!self.broken.is_empty())
            .then(|| format!("Good in A but failed in B: {}.", some_of(&self.broken, 6)));
        [time, energy, broken].into_iter().flatten().collect()
    }

    /// The caveats of both runs, those of only one marked with its letter.
    pub fn caveats(&self, energy: bool) -> Vec<Note> {
        let energy = energy && self.pairs.iter().any(|pair| pair.energy.is_some());
        let [a, b] = [0, 1].map(|side| {
            let trials = self.pairs.iter().map(|pair| [&pair.a, &pair.b][side]);
            caveat_notes(&self.manifests[side], &Vec::from_iter(trials), energy)
        });
        let marked = |run, note: &Note| note.caveat.note(format!("{run}: {}", note.text));
        let of_a = a.iter().map(|note| match b.contains(note) {
            true => note.clone(),
            false => marked("A", note),
        });
        let only_of_b = b.iter().filter(|note| !a.contains(note));
        let mut notes = Vec::from_iter(of_a.chain(only_of_b.map(|note| marked("B", note))));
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
        let machine = |pair: &Pair| pair.b.trial.machine.clone();
        let several = IndexSet::<_>::from_iter(self.pairs.iter().map(machine)).len() > 1;
        let energy = self.pairs.iter().any(|pair| pair.energy.is_some());
        let mut headings = Vec::from_iter(columns.iter().map(|key| self.manifest().heading(key)));
        headings.extend(several.then_some("machine in B"));
        headings.extend(["Time A (ms)", "Time B (ms)", "Time B/A", "B is"]);
        if energy {
            headings.extend(["Energy A (J)", "Energy B (J)", "Energy B/A", "B uses"]);
        }
        let caption = format!("B ({}) against A ({})", self.names[1], self.names[0]);
        let mut table = Table::new(caption, headings);
        let verdict = |ratio: Option<Ratio>, less, more| match ratio.map(|r| r.significant()) {
            None => "not comparable",
            Some(None) => "no interval",
            Some(Some(false)) => "within noise",
            Some(Some(true)) if ratio.is_some_and(|r| r.value < 1.0) => less,
            Some(Some(true)) => more,
        };
        for pair @ Pair { a, b, .. } in &self.pairs {
            let mut row = Vec::from_iter(columns.iter().map(|column| a.trial.get(column).into()));
            row.extend(several.then(|| machine(pair).into()));
            row.extend([a.total_ms.into(), b.total_ms.into(), pair.time.into()]);
            let data = if pair.same_data { "" } else { " (other data)" };
            row.push(format!("{}{data}", verdict(pair.time, "faster", "slower")).into());
            if energy {
                row.extend([a.energy_j.into(), b.energy_j.into(), pair.energy.into()]);
                row.push(verdict(pair.energy, "less", "more").into());
            }
            table.rows.push(row);
        }
        table.notes.push("A difference is significant if the 95 % interval of its ratio excludes 1; about one in twenty is so by chance.".into());
        let is_one_sided = |p: &Pair| p.energy.is_none() && p.a.energy_j.or(p.b.energy_j).is_some();
        if self.pairs.iter().any(is_one_sided) {
            let note = "Energy is compared only where both runs measured it with like coverage.";
            table.notes.push(note.into());
        }
        let caveats = self.caveats(true).into_iter();
        table.notes.extend(caveats.map(|note| note.text));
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
    for m in &manifest.machines {
        add("Machine", m.name.clone());
        m.board.iter().for_each(|board| add("Board", board.clone()));
        add(
            "Processor",
            format!("{} ({} cores, {})", m.cpu, m.cores, m.arch),
        );
        add("Memory", format!("{} MB", m.memory_mb));
        add("System", m.os.clone());
        for (cores, governor) in &m.governors {
            add("Governors", format!("{cores} {governor}"));
        }
        if let Some(Device { label, driver, .. }) = &m.device {
            add("OpenCL device", format!("{label} (driver {driver})"));
        }
        for sensor in &m.sensors {
            add("Sensors", sensor.name.clone());
        }
        if let Some(root) = &m.sysfs_root {
            add("Mock sysfs root", root.clone());
        }
        for (library, version) in &m.libraries {
            add(library, version.clone());
        }
    }
    for set in &manifest.data_sets {
        let what = format!("Data set {} ({})", set.name, set.label());
        let DataSet { bytes, sha256, .. } = set;
        add(&what, format!("{bytes} bytes with SHA-256 {sha256:.12}"));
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
    let says = |what| {
        let [a, b] = [&a, &b].map(|facts| text(facts.get(what)));
        format!("{what}: {a} in A, {b} in B.")
    };
    differing.map(says).collect()
}
