//! Two runs, trial by trial.

mod differences;

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use crate::caveats::some_of;
use crate::measured::{ENERGY_J, ENERGY_NJ_PER_BYTE, LATENCY_P99_US, TOTAL_MS};
use crate::{
    Allowance, Caveat, Cell, DataSet, Manifest, Note, Ratio, Role, Run, Sample, Summary, Table,
    Trial,
};
use crate::{caveat_notes, varying};
use differences::differences;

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
    /// Why the runs cannot pass a gate: they are unfinished, or have incomplete trials.
    pub flaws: Vec<String>,
    manifests: [Manifest; 2],
}

/// What a ratio of B over A says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// B is less, beyond noise and drift.
    Less,
    /// B is more.
    More,
    /// No difference shows, and the interval rules out one of a quarter.
    WithinNoise,
    /// The interval holds both no difference and one of a quarter.
    TooNoisy,
    /// One side has a single sample.
    NoInterval,
}

impl Verdict {
    /// The verdict on a ratio.
    pub fn of(ratio: Ratio) -> Self {
        match ratio.ci {
            None => Self::NoInterval,
            Some((_, high)) if high < 1.0 => Self::Less,
            Some((low, _)) if low > 1.0 => Self::More,
            Some((low, high)) if high >= 1.25 || low <= 1.0 / 1.25 => Self::TooNoisy,
            Some(_) => Self::WithinNoise,
        }
    }
}

/// One trial in both runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pair {
    /// In run A.
    pub a: Summary,
    /// In run B.
    pub b: Summary,
    /// B's time over A's. For a paced trial that is the p99 latency.
    pub time: Option<Ratio>,
    /// B's energy over A's, if their coverage is alike. For a paced trial that is of a byte.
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

        let mut flaws = Vec::new();
        for ((letter, run), summaries) in [("A", a), ("B", b)].into_iter().zip(&summaries) {
            flaws.extend((!run.manifest.is_complete()).then(|| format!("{letter} is unfinished")));
            for s in summaries.iter().filter(|s| s.is_incomplete(&ENERGY_J)) {
                let remarks = s.remarks(true).join(", ");
                flaws.push(format!(
                    "{} in {letter}: {remarks}",
                    s.trial.title(&columns)
                ));
            }
        }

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
            flaws,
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
        let unclear = self
            .pairs
            .iter()
            .filter(|pair| pair.time.map(Verdict::of) == Some(Verdict::TooNoisy));
        let unclear = Some(unclear.count()).filter(|count| *count > 0).map(|count| {
            format!("In {count} of {} trials the noise is too large to tell a change of 25 % from none; use a quieter machine, more repeats or a longer --min-time.", self.pairs.len())
        });
        [time, energy, unclear, broken]
            .into_iter()
            .flatten()
            .collect()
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
        let unlike = self.pairs.iter().filter_map(|pair| {
            let [a, b] = &self.manifests;
            let (a, b) = (
                a.machine(&pair.a.trial)?.setup(),
                b.machine(&pair.b.trial)?.setup(),
            );
            Some(
                a.into_iter()
                    .filter(move |(what, value)| b.get(what).is_some_and(|other| other != value)),
            )
        });
        let unlike = IndexSet::<_>::from_iter(unlike.flatten().map(|(what, _)| what));
        if !unlike.is_empty() {
            let text = format!("The set-ups differ in: {}.", some_of(unlike, 6));
            notes.push(Caveat::DifferentSetup.note(text));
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
        let counts = |pair: &Pair| [pair.a.samples, pair.b.samples];
        let uneven = self
            .pairs
            .iter()
            .any(|pair| counts(pair) != counts(&self.pairs[0]));
        headings.extend(uneven.then_some("Samples A, B"));
        headings.extend(["Time A (ms)", "Time B (ms)", "Time B/A", "B is"]);
        if energy {
            headings.extend(["Energy A (J)", "Energy B (J)", "Energy B/A", "B uses"]);
        }
        let remarks = |pair: &Pair| {
            let of = |(run, s): (_, &Summary)| {
                s.remarks(energy)
                    .into_iter()
                    .map(move |text| format!("{run}: {text}"))
            };
            Vec::from_iter([("A", &pair.a), ("B", &pair.b)].into_iter().flat_map(of)).join(", ")
        };
        let remarked = self.pairs.iter().any(|pair| !remarks(pair).is_empty());
        headings.extend(remarked.then_some("Remarks"));
        let caption = format!("B ({}) against A ({})", self.names[1], self.names[0]);
        let mut table = Table::new(caption, headings);
        let verdict = |ratio: Option<Ratio>, less, more| match ratio.map(Verdict::of) {
            None => "not comparable",
            Some(Verdict::NoInterval) => "no interval",
            Some(Verdict::TooNoisy) => "too noisy to tell",
            Some(Verdict::WithinNoise) => "within noise",
            Some(Verdict::Less) => less,
            Some(Verdict::More) => more,
        };
        for pair @ Pair { a, b, .. } in &self.pairs {
            let mut row = Vec::from_iter(columns.iter().map(|column| a.trial.get(column).into()));
            row.extend(several.then(|| machine(pair).into()));
            row.extend(uneven.then(|| format!("{}, {}", a.samples, b.samples).into()));
            let time = |s: &Summary| {
                Cell::from(if s.trial.paced {
                    s.latency_p99_us.map(|us| us.scaled(1e-3))
                } else {
                    s.total_ms
                })
            };
            row.extend([time(a), time(b), pair.time.into()]);
            let data = if pair.same_data { "" } else { " (other data)" };
            row.push(format!("{}{data}", verdict(pair.time, "faster", "slower")).into());
            if energy {
                let joules = |s: &Summary| {
                    Cell::from(if s.trial.paced {
                        s.energy_nj_per_byte
                    } else {
                        s.energy_j
                    })
                };
                row.extend([joules(a), joules(b), pair.energy.into()]);
                row.push(verdict(pair.energy, "less", "more").into());
            }
            row.extend(remarked.then(|| remarks(pair).into()));
            table.rows.push(row);
        }
        if let Some([a, b]) = self.pairs.first().filter(|_| !uneven).map(counts) {
            table
                .notes
                .push(format!("Means of {a} samples in A and {b} in B."));
        }
        table.notes.push("A difference is significant if the 95 % interval of its ratio excludes 1. That interval allows for drift between runs; up to one in twenty is so by chance.".into());
        if self.pairs.iter().any(|pair| pair.a.trial.paced) {
            table.notes.push(
                "Of a paced trial, the time is the p99 latency, and the energy that of a gigabyte."
                    .into(),
            );
        }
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
    let allowance = Allowance {
        drift: true,
        ..Allowance::default()
    };
    let over = |metric| b.get(metric)?.over_allowing(&a.get(metric)?, allowance);
    let same = |role| {
        let sets = manifests[0]
            .data_set(&a.trial, role)
            .zip(manifests[1].data_set(&b.trial, role));
        sets.is_none_or(|(a, b)| a.sha256 == b.sha256)
    };
    Pair {
        time: over(if a.trial.paced {
            &LATENCY_P99_US
        } else {
            &TOTAL_MS
        }),
        energy: over(if a.trial.paced {
            &ENERGY_NJ_PER_BYTE
        } else {
            &ENERGY_J
        })
        .filter(|_| a.energy_coverage == b.energy_coverage),
        same_data: Role::ALL.into_iter().all(same)
            && (a.trial.paced || a.bytes.zip(b.bytes).is_none_or(|(a, b)| a == b)),
        a: a.clone(),
        b: b.clone(),
    }
}
