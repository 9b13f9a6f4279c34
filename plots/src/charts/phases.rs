//! Energy by phase and rail, and power over time.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use wattmatch_results::measured::{ENERGY_J, TOTAL_MS};
use wattmatch_results::{Estimate, Phase, PhaseRow, Run, Status, Summary, ranked};

use super::{Drawn, Request, comparable, settings};
use crate::{Axis, Chart, Datum, Error, Figure, Kind, Row, Stack, Trace};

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
    /// The repeat with most phases, and the readings around it, in time since its start.
    trace: Option<(u32, Trace)>,
}

/// The phases and readings of the trials that some charts show, read in one pass over each file.
#[derive(Default)]
pub struct Recordings(HashMap<(String, String), Recording>);

impl Recordings {
    pub fn read(run: &Run, requests: &[Request]) -> Result<Self, Error> {
        let wanted = requests
            .iter()
            .filter(|r| matches!(r.spec.kind, Kind::Phases | Kind::Power));
        let wanted: HashSet<_> = wanted
            .flat_map(Request::fastest)
            .flatten()
            .map(key)
            .collect();
        let mut recordings = Self::default();
        if wanted.is_empty() {
            return Ok(recordings);
        }
        let ok = run.samples.iter().filter(|s| s.status == Status::Ok);
        let ok = ok.map(|s| ((&*s.trial.trial_id, &*s.trial.machine), s.repeat));
        let ok: HashSet<_> = ok.filter(|(trial, _)| wanted.contains(trial)).collect();
        for row in run.phases()? {
            let mut row = row?;
            if ok.contains(&((&row.trial_id, &row.machine), row.repeat)) {
                let trial = (
                    std::mem::take(&mut row.trial_id),
                    std::mem::take(&mut row.machine),
                );
                row.energy_reason = String::new();
                recordings
                    .0
                    .entry(trial)
                    .or_default()
                    .repeats
                    .entry(row.repeat)
                    .or_default()
                    .push(row);
            }
        }

        let mut windows = Vec::new();
        for ((_, machine), recording) in &mut recordings.0 {
            let Some((repeat, rows)) = recording
                .repeats
                .iter()
                .rev()
                .max_by_key(|(_, rows)| rows.len())
            else {
                continue;
            };
            let phases: IndexMap<_, _> = rows
                .iter()
                .map(|row| (row.phase, (row.start_s, row.end_s)))
                .collect();
            let start = phases
                .values()
                .map(|span| span.0)
                .fold(f64::INFINITY, f64::min);
            let end = phases.values().map(|span| span.1).fold(start, f64::max);
            let phases = phases
                .into_iter()
                .map(|(phase, span)| (phase.to_string(), span.0 - start, span.1 - start));
            let (_, trace) = recording.trace.insert((
                *repeat,
                Trace {
                    rails: Vec::new(),
                    phases: phases.collect(),
                },
            ));
            let margin = run.manifest.method.pause_s.max((end - start) * 0.02);
            windows.push((machine, start, start - margin..=end + margin, trace));
        }
        for row in run.power()? {
            let row = row?;
            let around = windows.iter_mut().filter(|(machine, _, span, _)| {
                span.contains(&row.time_s) && **machine == row.machine
            });
            for (_, start, _, trace) in around {
                let rail = trace
                    .rails
                    .iter()
                    .position(|(rail, _)| *rail == row.rail)
                    .unwrap_or_else(|| {
                        trace.rails.push((row.rail.clone(), Vec::new()));
                        trace.rails.len() - 1
                    });
                trace.rails[rail].1.push((row.time_s - *start, row.watts));
            }
        }
        Ok(recordings)
    }

    fn of(&self, s: &Summary) -> Option<&Recording> {
        self.0
            .get(&(s.trial.trial_id.clone(), s.trial.machine.clone()))
    }
}

impl<'a> Request<'a> {
    /// For each scenario, the fastest configuration of each engine.
    fn fastest(&self) -> Vec<Vec<&'a Summary>> {
        let best = |rows: Vec<_>| ranked(&rows, &TOTAL_MS).first().copied();
        let engines = |rows: Vec<_>| {
            self.split(&rows, &["engine".into()])
                .into_iter()
                .filter_map(best)
                .collect()
        };
        self.apart(&self.rows, &[])
            .into_iter()
            .map(engines)
            .collect()
    }

    /// A machine's rails in its sensors' order, and whether each counts in the total.
    fn rails(&self, s: &Summary) -> IndexMap<&'a str, bool> {
        let machines = self
            .run
            .manifest
            .machines
            .iter()
            .filter(|machine| machine.name == s.trial.machine);
        let rails = machines
            .flat_map(|machine| &machine.sensors)
            .flat_map(|sensor| &sensor.rails);
        rails
            .map(|rail| (rail.name.as_str(), rail.in_total))
            .collect()
    }

    pub(super) fn phase_energy(&self, recordings: &Recordings) -> Drawn {
        let mut figures = Vec::new();
        for shown in self.fastest() {
            let Some(first) = shown.first() else { continue };
            let rows = || {
                shown
                    .iter()
                    .filter_map(|s| recordings.of(s))
                    .flat_map(|r| r.repeats.values())
                    .flatten()
            };
            let known = self.rails(first);
            let seen = rows()
                .map(|row| row.rail.as_str())
                .filter(|rail| !rail.is_empty());
            let rails: IndexSet<_> = known
                .keys()
                .copied()
                .chain(seen)
                .filter(|rail| known.get(rail) != Some(&false))
                .collect();
            // The warm-up is the harness's doing, not part of the job.
            let measured = |phase: &Phase| {
                *phase != Phase::WarmUp
                    && rows().any(|row| row.phase == *phase && row.energy_j.is_some())
            };
            let phases: Vec<_> = Phase::ALL.into_iter().filter(measured).collect();
            let panel = |(title, trials): (String, Vec<&Summary>)| {
                let bars = trials.iter().flat_map(|s| {
                    phases
                        .iter()
                        .map(|phase| phase_row(s, *phase, &rails, recordings))
                });
                let mut rows: Vec<_> = bars.collect();
                if phases.len() == 1 {
                    rows.iter_mut()
                        .for_each(|row| std::mem::swap(&mut row.group, &mut row.label));
                }
                let parts = rails.iter().map(|rail| (*rail).into()).collect();
                (
                    title,
                    Chart::Stack(Stack {
                        axis: Axis::lower("Energy (J)"),
                        parts,
                        rows,
                    }),
                )
            };
            let panels: Vec<_> = comparable(&shown, &ENERGY_J)
                .into_iter()
                .map(panel)
                .collect();
            if phases.is_empty() || panels.is_empty() {
                continue;
            }
            let what = "Energy by phase and rail, for each engine's fastest configuration";
            let mut figure = Figure {
                panels,
                ..self.figure(what, &shown, true, &[])
            };
            figure.notes.insert(
                0,
                "Match is one pass. Phases that the sensors cannot resolve are n/a or left out."
                    .into(),
            );
            figures.push(figure);
        }
        Ok(figures)
    }

    pub(super) fn traces(&self, recordings: &Recordings) -> Drawn {
        let (settings, scenarios) = (settings(&self.rows), self.fastest());
        let figure = |s: &'a Summary| {
            let (repeat, trace) = recordings.of(s)?.trace.as_ref()?;
            trace
                .rails
                .iter()
                .find(|(_, readings)| readings.iter().any(|reading| reading.1.is_some()))?;
            let (mut trace, order) = (trace.clone(), self.rails(s));
            trace
                .rails
                .sort_by_key(|(rail, _)| order.get_index_of(rail.as_str()).unwrap_or(usize::MAX));
            let setting = s
                .trial
                .describe(&[&["engine".to_owned()][..], &settings].concat());
            let mut figure = self.figure(
                &format!("Power during repeat {repeat} of {setting}"),
                &[s],
                true,
                &[],
            );
            figure.name = if scenarios.len() > 1 {
                format!("{}-{}", s.trial.engine, figure.name)
            } else {
                s.trial.engine.clone()
            };
            figure
                .panels
                .push((s.trial.engine.clone(), Chart::Trace(trace)));
            Some(figure)
        };
        Ok(scenarios
            .iter()
            .flatten()
            .copied()
            .filter_map(figure)
            .collect())
    }
}

/// One bar, from the repeats in which every rail was measured, so that its parts add up.
fn phase_row(s: &Summary, phase: Phase, rails: &IndexSet<&str>, recordings: &Recordings) -> Row {
    let joules = |rows: &Vec<PhaseRow>| -> Option<Vec<f64>> {
        let of_rail = |rail: &&str| {
            rows.iter()
                .find(|row| row.phase == phase && row.rail == *rail)
        };
        rails
            .iter()
            .map(|rail| {
                of_rail(rail).and_then(|row| Some(row.energy_j? / row.passes.max(1) as f64))
            })
            .collect()
    };
    // Rails that do not see the engine say nothing of its energy.
    let recording = recordings.of(s).filter(|_| s.energy_j.is_some());
    let repeats: Vec<_> = recording
        .iter()
        .flat_map(|recording| recording.repeats.values())
        .filter_map(joules)
        .collect();
    let estimate = |value: &dyn Fn(&Vec<f64>) -> f64| {
        Estimate::of(&repeats.iter().map(value).collect::<Vec<_>>())
    };
    Row {
        group: s.trial.engine.clone(),
        label: phase.to_string(),
        parts: (0..rails.len())
            .map(|rail| Some(estimate(&|joules| joules[rail])?.mean))
            .collect(),
        total: estimate(&|joules| joules.iter().sum()).map(|total| Datum {
            throttled: s.throttled > 0,
            ..total.into()
        }),
        ..Row::default()
    }
}
