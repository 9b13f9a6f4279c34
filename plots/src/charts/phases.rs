//! Energy by phase and rail, and power over time.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use wattmatch_results::measured::{ENERGY_J, TOTAL_MS};
use wattmatch_results::{Estimate, Machine, Phase, PhaseRow, Run, Status, Summary, ranked};

use super::{Drawn, Request, panels, settings};
use crate::{Axis, Chart, Datum, Error, Kind, Marks, Row, Stack, Trace};

/// A trial's id and machine.
type Key<'a> = (&'a str, &'a str);

fn key(s: &Summary) -> Key<'_> {
    (&s.trial.trial_id, &s.trial.machine)
}

/// What the long files hold about one trial.
#[derive(Default)]
struct Recording {
    /// The phase rows of each `ok` repeat.
    repeats: IndexMap<u32, Vec<PhaseRow>>,
    /// The readings around the fullest repeat, in time since its start.
    trace: Trace,
}

impl Recording {
    /// The first of the repeats that have most phases.
    fn fullest(&self) -> &[PhaseRow] {
        let fullest = self.repeats.values().rev().max_by_key(|rows| rows.len());
        fullest.expect("a recording starts with a row")
    }
}

/// The phases and readings of the trials that some charts show, read in one pass over each file.
#[derive(Default)]
pub struct Recordings(HashMap<(String, String), Recording>);

impl Recordings {
    pub fn read(run: &Run, requests: &[Request]) -> Result<Self, Error> {
        let shown = requests
            .iter()
            .filter(|request| request.needs_recordings())
            .flat_map(Request::fastest);
        let wanted: HashSet<_> = shown.flatten().map(key).collect();
        let mut recordings = Self::default();
        if wanted.is_empty() {
            return Ok(recordings);
        }
        let ok = run.samples.iter().filter(|s| s.status == Status::Ok);
        let ok = ok.map(|s| ((&*s.trial.trial_id, &*s.trial.machine), s.repeat));
        let ok: HashSet<_> = ok.filter(|(trial, _)| wanted.contains(trial)).collect();
        for row in run.phases()? {
            let row = row?;
            if ok.contains(&((&row.trial_id, &row.machine), row.repeat)) {
                let trial = (row.trial_id.clone(), row.machine.clone());
                let repeats = &mut recordings.0.entry(trial).or_default().repeats;
                repeats.entry(row.repeat).or_default().push(row);
            }
        }
        let fullest = recordings.0.values().map(Recording::fullest);
        let margin_s = |length_s: f64| run.manifest.method.pause_s.max(length_s * 0.02);
        let traces = crate::traces(run, &Vec::from_iter(fullest), margin_s, 0.0)?;
        for (recording, trace) in recordings.0.values_mut().zip(traces) {
            recording.trace = trace;
        }
        Ok(recordings)
    }

    fn of(&self, s: &Summary) -> Option<&Recording> {
        self.0
            .get(&(s.trial.trial_id.clone(), s.trial.machine.clone()))
    }
}

impl<'a> Request<'a> {
    pub fn needs_recordings(&self) -> bool {
        matches!(self.spec.kind, Kind::Phases | Kind::Power)
    }

    /// The columns that get a set of bars or a trace for each of their values.
    fn contenders(&self) -> Vec<String> {
        let group = self
            .spec
            .group
            .iter()
            .filter(|group| *group != "engine")
            .cloned();
        ["engine".to_owned()].into_iter().chain(group).collect()
    }

    /// For each scenario, the fastest configuration of each contender.
    fn fastest(&self) -> Vec<Vec<&'a Summary>> {
        let best = |rows: Vec<_>| ranked(&rows, &TOTAL_MS).first().copied();
        let engines = |rows: Vec<_>| {
            let by_engine = self.split(&rows, &self.contenders());
            by_engine.into_iter().filter_map(best).collect()
        };
        let scenarios = self.apart(&self.rows, &self.contenders());
        scenarios.into_iter().map(engines).collect()
    }

    /// A machine's rails in its sensors' order, and whether each counts in the total.
    fn rails(&self, s: &Summary) -> IndexMap<&'a str, bool> {
        let machine = self.run.manifest.machine(&s.trial);
        let rails = machine.into_iter().flat_map(Machine::rails);
        rails.map(|rail| (&*rail.name, rail.in_total)).collect()
    }

    /// The rails that are in the total of other engines only.
    fn unused_cards(&self, s: &Summary) -> Vec<&'a str> {
        let Some(machine) = self.run.manifest.machine(&s.trial) else {
            return Vec::new();
        };
        let (mut all, own) = (
            machine.rails_in_total(),
            machine.rails_in_total_of(&s.trial),
        );
        all.retain(|rail| !own.contains(rail));
        all
    }

    pub(super) fn phase_energy(&self, recordings: &Recordings) -> Drawn {
        let mut figures = Vec::new();
        for shown in self.fastest() {
            let Some(first) = shown.first() else { continue };
            let recorded = || shown.iter().filter_map(|s| recordings.of(s));
            let rows = || recorded().flat_map(|r| r.repeats.values()).flatten();
            let known = self.rails(first);
            let mut rails =
                IndexSet::from_iter(known.keys().copied().chain(rows().map(|row| &*row.rail)));
            rails.retain(|rail| !rail.is_empty() && known.get(rail) != Some(&false));
            // The warm-up is the harness's doing, not part of the job.
            let measured = |phase: &Phase| {
                *phase != Phase::WarmUp
                    && rows().any(|row| row.phase == *phase && row.energy_j.is_some())
            };
            let phases: Vec<_> = Phase::ALL.into_iter().filter(measured).collect();
            let chart = |trials: &[&Summary]| {
                let mut rows = Vec::new();
                for s in trials {
                    rows.extend(phases.iter().map(|&p| Row {
                        group: s.trial.describe(&self.contenders()),
                        ..phase_row(s, p, &rails, &self.unused_cards(s), recordings)
                    }));
                }
                for row in rows.iter_mut().filter(|_| phases.len() == 1) {
                    std::mem::swap(&mut row.group, &mut row.label);
                }
                let parts = rails.iter().map(|rail| (*rail).into()).collect();
                let axis = Axis {
                    label: "Energy".into(),
                    ..Axis::of(&ENERGY_J)
                };
                Chart::Stack(Stack { axis, parts, rows })
            };
            let what = "Energy by phase and rail, for each engine's fastest configuration";
            let mut figure = self.figure(what, &shown, true, &self.contenders());
            figure.panels = panels(&shown, &ENERGY_J, chart);
            let note = "Match is one pass. Phases that the sensors cannot resolve are left out.";
            figure.notes.insert(0, note.into());
            figures.extend((!phases.is_empty() && !figure.panels.is_empty()).then_some(figure));
        }
        Ok(figures)
    }

    pub(super) fn traces(&self, recordings: &Recordings) -> Drawn {
        let columns = [vec!["engine".to_owned()], settings(&self.rows)].concat();
        let scenarios = self.fastest();
        let figure = |s: &&'a Summary| {
            let recording = recordings.of(s)?;
            let mut trace = recording.trace.clone();
            let mut readings = trace.rails.iter().flat_map(|(_, readings)| readings);
            readings.find(|(_, watts)| watts.is_some())?;
            let order = self.rails(s);
            let place = |rail: &str| order.get_index_of(rail).unwrap_or(usize::MAX);
            trace.rails.sort_by_key(|(rail, _)| place(rail));
            let repeat = recording.fullest()[0].repeat;
            let what = format!(
                "Power during repeat {repeat} of {}",
                s.trial.describe(&columns)
            );
            let mut figure = self.figure(&what, &[s], true, &[]);
            let name = s.trial.describe(&self.contenders());
            figure.name = match scenarios.len() {
                1 => name.clone(),
                _ => format!("{name}-{}", figure.name),
            };
            figure.panels = vec![(name, Chart::Trace(trace))];
            Some(figure)
        };
        Ok(scenarios.iter().flatten().filter_map(figure).collect())
    }
}

/// One bar, from the repeats in which every rail was measured, so that its parts add up.
fn phase_row(
    s: &Summary,
    phase: Phase,
    rails: &IndexSet<&str>,
    unused: &[&str],
    recordings: &Recordings,
) -> Row {
    let joules = |rows: &Vec<PhaseRow>| -> Option<Vec<f64>> {
        let of_rail = |rail: &&str| {
            if unused.contains(rail) {
                return Some(0.0);
            }
            let row = rows.iter().find(|r| r.phase == phase && r.rail == *rail)?;
            Some(row.energy_j? / row.passes.max(1) as f64)
        };
        rails.iter().map(of_rail).collect()
    };
    // Rails that do not see the engine say nothing of its energy.
    let recording = recordings.of(s).filter(|_| s.energy_j.is_some());
    let repeats = recording.iter().flat_map(|r| r.repeats.values());
    let repeats = Vec::from_iter(repeats.filter_map(joules));
    let estimate = |value: &dyn Fn(&Vec<f64>) -> f64| {
        Estimate::of(&repeats.iter().map(value).collect::<Vec<_>>())
    };
    Row {
        label: phase.to_string(),
        parts: (0..rails.len())
            .map(|rail| Some(estimate(&|joules| joules[rail])?.mean))
            .collect(),
        total: estimate(&|joules| joules.iter().sum()).map(|total| Datum {
            marks: Marks::of(s, &ENERGY_J),
            accuracy: s.energy_j.map_or(0.0, |energy| energy.accuracy),
            ..total.into()
        }),
        ..Row::default()
    }
}
