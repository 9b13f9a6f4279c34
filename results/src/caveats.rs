//! What a reader must be told wherever some results are shown.

use std::collections::{BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use wattmatch_core::Rate;

use crate::{Coverage, Manifest, Role, Sample, Sensor, Summary, Tuning, has_energy, summarize};

/// Something that limits what results say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Caveat {
    /// A data set was generated.
    SyntheticData,
    /// Less than an engine's whole answer was checked.
    PartlyChecked,
    /// The OpenCL device was no GPU.
    OpenclOnCpu,
    /// The sensors were read under `--sysfs-root`.
    MockSensors,
    /// A test load did not show on a sensor of the total.
    UnresponsiveSensor,
    /// The sensors miss a processor that an engine uses.
    PartialEnergy,
    /// Heat or a power limit held a clock down.
    Throttled,
    /// Something else had the machine during a sample, however often it was taken.
    Disturbed,
    /// A paced engine's backlog grew.
    FellBehind,
    /// A paced trial took only the start of its traffic.
    Prefix,
    /// A failure ended a trial before it had all its samples.
    CutShort,
    /// A sensor failed to give some samples an energy.
    LostEnergy,
    /// The run, or a part of a merged one, has not finished.
    Unfinished,
    /// Trials that are ranked together did not take turns.
    SeparateRounds,
    /// Traffic was read anew for each pass.
    Streamed,
    /// An engine stands at its defaults, beside one that was tuned.
    Untuned,
    /// An engine ran at a lower value of a parameter than was asked for.
    Lowered,
    /// Of two runs: a data set has one name and two contents.
    DifferentData,
    /// Of two runs: their sensors cover different things.
    DifferentSensors,
    /// Of two runs: a machine's settings differ.
    DifferentSetup,
}

impl Caveat {
    /// Those that apply anywhere among `samples`.
    pub fn of<'a>(
        manifest: &Manifest,
        samples: impl IntoIterator<Item = &'a Sample>,
    ) -> BTreeSet<Self> {
        let summaries = summarize(manifest, samples);
        let all = Vec::from_iter(&summaries);
        let notes = caveat_notes(manifest, &all, has_energy(&all));
        notes.into_iter().map(|note| note.caveat).collect()
    }

    pub(crate) fn note(self, text: impl Into<String>) -> Note {
        Note {
            caveat: self,
            text: text.into(),
        }
    }
}

/// A caveat, and the sentence that says what it applies to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// Its kind.
    pub caveat: Caveat,
    /// The sentence.
    pub text: String,
}

/// Names a few things, and counts the rest.
pub(crate) fn some_of<S: AsRef<str>>(names: impl IntoIterator<Item = S>, most: usize) -> String {
    let names = Vec::from_iter(names);
    let names = Vec::from_iter(names.iter().map(S::as_ref));
    if names.len() <= most {
        return names.join(", ");
    }
    let (shown, rest) = names.split_at(most - 1);
    format!("{} and {} more", shown.join(", "), rest.len())
}

/// A list as in a sentence: `a, b and c`, with `and` for `last`. Only a very long one is cut short.
pub fn in_words<S: AsRef<str>>(names: impl IntoIterator<Item = S>, last: &str) -> String {
    const MOST: usize = 24;
    let names = Vec::from_iter(names);
    let names = Vec::from_iter(names.iter().map(S::as_ref));
    match names.split_last() {
        _ if names.len() > MOST => format!(
            "{} {last} {} others",
            names[..MOST - 1].join(", "),
            names.len() + 1 - MOST
        ),
        Some((end, rest)) if !rest.is_empty() => format!("{} {last} {end}", rest.join(", ")),
        _ => names.concat(),
    }
}

/// The sentences of [`caveat_notes`].
pub fn caveats(manifest: &Manifest, summaries: &[&Summary], energy: bool) -> Vec<String> {
    let notes = caveat_notes(manifest, summaries, energy);
    notes.into_iter().map(|note| note.text).collect()
}

/// What limits these results. Those on the sensors are left out unless `energy` is shown.
pub fn caveat_notes(manifest: &Manifest, summaries: &[&Summary], energy: bool) -> Vec<Note> {
    let distinct = |column, test: &dyn Fn(&Summary) -> bool| -> IndexSet<&str> {
        let passing = summaries.iter().filter(|s| test(s));
        passing.map(|s| s.trial.get(column)).collect()
    };
    let mut notes = Vec::new();

    let mut synthetic = Vec::new();
    for role in Role::ALL {
        let generated = |s: &Summary| {
            manifest
                .data_set(&s.trial, role)
                .is_some_and(|set| set.synthetic)
        };
        let label = manifest.heading(role.name());
        let made = distinct(role.name(), &generated);
        match made.len() {
            0 => {}
            count if count == distinct(role.name(), &|_| true).len() => {
                synthetic.push(label.to_owned())
            }
            _ => synthetic.push(format!("{label} ({})", in_words(made, "and"))),
        }
    }
    if !synthetic.is_empty() {
        notes.push(Caveat::SyntheticData.note(format!(
            "Synthetic {} stood in for real data.",
            synthetic.join(" and ")
        )));
    }

    let mut checks: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for engine in distinct("engine", &|_| true) {
        if let Some(record) = manifest
            .engines
            .get(manifest.engine_of(engine))
            .filter(|record| !record.checked.is_empty())
        {
            checks.entry(&record.checked).or_default().push(engine);
        }
    }
    for (checked, engines) in checks {
        notes.push(
            Caveat::PartlyChecked.note(format!("Checked of {}: {checked}.", engines.join(", "))),
        );
    }
    let machine = |s: &Summary| manifest.machine(&s.trial);
    let on_cpu = distinct("engine", &|s| {
        let device = machine(s).and_then(|m| m.device.as_ref());
        !s.trial.device.is_empty() && device.is_some_and(|device| !device.gpu)
    });
    if !on_cpu.is_empty() {
        let text = format!(
            "OpenCL ran on a CPU, not a GPU ({}).",
            in_words(on_cpu, "and")
        );
        notes.push(Caveat::OpenclOnCpu.note(text));
    }
    let is_mock = |s: &&Summary| machine(s).is_some_and(|m| m.sysfs_root.is_some());

    if energy && summaries.iter().any(is_mock) {
        let text = "Mock sensors (--sysfs-root): energy is not a real measurement.";
        notes.push(Caveat::MockSensors.note(text));
    }
    let sensors = summaries
        .iter()
        .filter_map(|s| machine(s))
        .flat_map(|m| &m.sensors);
    let is_blind = |sensor: &&Sensor| {
        sensor.rails.iter().any(|rail| rail.in_total)
            && sensor
                .step_test
                .as_ref()
                .is_some_and(|test| test.step_w.is_none())
    };
    let blind = IndexSet::<&str>::from_iter(sensors.filter(is_blind).map(|sensor| &*sensor.name));
    if energy && !blind.is_empty() {
        let text = format!(
            "A test load did not show on {}, so its energy may not be this work's.",
            in_words(blind, "or")
        );
        notes.push(Caveat::UnresponsiveSensor.note(text));
    }
    let partial = distinct("engine", &|s| s.energy_coverage == Coverage::Partial);
    if energy && !partial.is_empty() {
        let engines = in_words(partial, "and");
        let text = format!(
            "Partial energy is given for {engines}, as the sensors miss a processor in use."
        );
        notes.push(Caveat::PartialEnergy.note(text));
    }
    let all: usize = summaries.iter().map(|s| s.samples).sum();
    let mut count = |caveat: Caveat, what, rest, of: fn(&Summary) -> usize| {
        if let count @ 1.. = summaries.iter().map(|s| of(s)).sum() {
            let engines = in_words(distinct("engine", &|s| of(s) > 0), "and");
            notes.push(caveat.note(format!(
                "{what}: {count} of {all} samples ({engines}).{rest}"
            )));
        }
    };
    count(Caveat::Throttled, "Throttled", "", |s| s.throttled);
    count(Caveat::Disturbed, "Disturbed by other work", "", |s| {
        s.disturbed
    });
    count(
        Caveat::FellBehind,
        "Did not keep up",
        " Such a trial is not ranked.",
        |s| s.fell_behind,
    );
    if energy || !has_energy(summaries) {
        count(
            Caveat::LostEnergy,
            "Energy lost to a sensor's failure",
            " Such a trial is not ranked by energy.",
            |s| s.lost_energy,
        );
    }
    let mut name = |caveat: Caveat, what, names: IndexSet<&str>| {
        if !names.is_empty() {
            notes.push(caveat.note(format!("{what}: {}.", in_words(names, "and"))));
        }
    };
    let cut_short = distinct("engine", &|s| s.cut_short.is_some());
    name(
        Caveat::CutShort,
        "Failed part-way, and so not ranked",
        cut_short,
    );
    let is_cut = |s: &Summary| {
        let whole = manifest
            .data_set(&s.trial, Role::Traffic)
            .map(|set| set.bytes);
        s.trial.paced && s.bytes < whole
    };
    name(
        Caveat::Prefix,
        "Only a prefix of the traffic arrives within a sample at these rates",
        distinct(Rate::PARAMETER, &is_cut),
    );
    let is_streamed =
        |s: &Summary| machine(s).is_some_and(|m| m.streamed.get(&s.trial.traffic) == Some(&true));
    name(
        Caveat::Streamed,
        "Streamed, not held in memory",
        distinct("traffic", &is_streamed),
    );

    let mut longest: HashMap<_, &Summary> = HashMap::new();
    for s in summaries {
        let kept = longest.entry(s.trial.scenario()).or_insert(s);
        if s.rounds.len() > kept.rounds.len() {
            *kept = s;
        }
    }
    let apart = distinct("engine", &|s| {
        !s.shares_rounds(longest[&s.trial.scenario()])
    });
    name(
        Caveat::SeparateRounds,
        "Not measured in the same rounds as the other trials",
        apart,
    );
    let untuned = distinct("engine", &|s| s.tuning == Tuning::Untuned);
    if !untuned.is_empty() && summaries.iter().any(|s| s.tuning == Tuning::Tuned) {
        notes.push(Caveat::Untuned.note(format!(
            "Untuned defaults were used for {}.",
            in_words(untuned, "and")
        )));
    }
    let lowered = summaries.iter().flat_map(|s| {
        let engine = &s.trial.engine;
        s.lowered()
            .into_iter()
            .map(move |one| format!("{engine} {one}"))
    });
    let lowered = IndexSet::<_>::from_iter(lowered);
    if !lowered.is_empty() {
        let text = format!(
            "The device allows less than was asked for: {}.",
            in_words(lowered, "and")
        );
        notes.push(Caveat::Lowered.note(text));
    }
    if !manifest.is_complete() {
        notes.push(
            Caveat::Unfinished.note("The run is unfinished: samples or whole trials are missing."),
        );
    }
    notes
}
