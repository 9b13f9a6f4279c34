//! The tables that every run has.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use crate::caveats::some_of;
use crate::measured::{ENERGY_J, TOTAL_MS};
use crate::summary::by_trial;
use crate::{Cell, Coverage, KEY_COLUMNS, Manifest, Run, Sample, Status, Summary, Table, Trial};
use crate::{caveats, varying};

/// Above this many trials, the overview keeps only each engine's best.
const MOST_ROWS: usize = 40;

/// The table for the end of a run: the trials, fastest first, and what failed.
///
/// Of a large grid it shows each engine's three fastest configurations and its most frugal one.
pub fn overview(run: &Run) -> Table {
    let summaries = run.summaries();
    let time = |s: &Summary| s.total_ms.map_or(f64::INFINITY, |e| e.mean);
    let mut shown = Vec::new();
    for scenario in summaries.chunk_by(|a, b| a.trial.scenario() == b.trial.scenario()) {
        let start = shown.len();
        for engine in scenario.chunk_by(|a, b| a.trial.engine == b.trial.engine) {
            let mut trials: Vec<_> = engine.iter().collect();
            trials.sort_by(|a, b| time(a).total_cmp(&time(b)));
            let energies = trials
                .iter()
                .enumerate()
                .filter_map(|(i, s)| Some((i, s.energy_j?.mean)));
            let frugal = energies.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(i, _)| i);
            let keep = |i| summaries.len() <= MOST_ROWS || i < 3 || Some(i) == frugal;
            shown.extend(
                trials
                    .into_iter()
                    .enumerate()
                    .filter(|(i, _)| keep(*i))
                    .map(|(_, s)| s),
            );
        }
        shown[start..].sort_by(|a, b| time(a).total_cmp(&time(b)));
    }
    let mut table = trial_table(&run.manifest, &shown);
    if shown.len() < summaries.len() {
        let note = format!(
            "Each engine's best: {} of {} trials. summary.csv has them all.",
            shown.len(),
            summaries.len()
        );
        table.notes.insert(0, note);
    }
    let failed = failures(&run.samples);
    for row in failed.rows.iter().take(MOST_ROWS) {
        let [status, trials, count, reason] = [0, 1, 2, 3].map(|i| row[i].to_string());
        let count = if count == "1" {
            String::new()
        } else {
            format!(" ({count} trials)")
        };
        table
            .notes
            .push(format!("{status}: {trials}{count}: {reason}"));
    }
    if failed.rows.len() > MOST_ROWS {
        table.notes.push(format!(
            "{} more kinds of failure are in samples.csv.",
            failed.rows.len() - MOST_ROWS
        ));
    }
    table
}

/// The trials with a sample that is not `ok`: a row for each status, engine and reason.
pub fn failures(samples: &[Sample]) -> Table {
    let mut trials: Vec<_> = by_trial(samples).collect();
    trials.sort_by(|a, b| a[0].trial.order(&b[0].trial));
    let mut columns = varying(trials.iter().map(|group| &group[0].trial));
    columns.retain(|column| column != "engine");
    let mut groups: IndexMap<_, Vec<&Trial>> = IndexMap::new();
    for group in &trials {
        let failed = group.iter().filter(|sample| sample.status != Status::Ok);
        for key in failed
            .map(|s| (s.status, &s.trial.engine, &s.reason))
            .collect::<IndexSet<_>>()
        {
            groups.entry(key).or_default().push(&group[0].trial);
        }
    }
    groups.sort_by_key(|(status, ..), _| (*status == Status::Unsupported, *status as u8));
    let mut table = Table::new(
        "Trials that failed or could not run",
        ["Status", "Trial", "Count", "Reason"],
    );
    for ((status, engine, reason), trials) in groups {
        let shared = |column: &&String| {
            trials
                .iter()
                .all(|t| t.get(column) == trials[0].get(column))
        };
        let shared: Vec<_> = columns.iter().filter(shared).cloned().collect();
        let name = format!("{engine} {}", trials[0].describe(&shared));
        let count = Cell::fixed(trials.len() as f64, 0);
        table.rows.push(vec![
            status.name().into(),
            name.trim_end().into(),
            count,
            reason.as_str().into(),
        ]);
    }
    if table.rows.iter().any(|row| row[0] == Cell::from("wrong")) {
        table
            .notes
            .push("A trial with any wrong answer is left out of every result.".into());
    }
    table
}

/// Time, the job's main metric, and energy of some trials, in the order given.
///
/// Only the columns that vary are shown; what the trials share, and their caveats, are notes.
/// The best on each machine and data set is marked, for energy within like coverage.
pub fn trial_table(manifest: &Manifest, summaries: &[&Summary]) -> Table {
    let mut keys = varying(summaries.iter().map(|s| &s.trial));
    if !keys.iter().any(|key| key == "engine") {
        let place = keys
            .iter()
            .take_while(|key| KEY_COLUMNS.contains(&key.as_str()))
            .count();
        keys.insert(place, "engine".into());
    }
    let mut table = Table::new(
        "Time and energy of one pass",
        keys.iter().map(|key| manifest.heading(key)),
    );
    table.rows = summaries
        .iter()
        .map(|s| keys.iter().map(|key| s.trial.get(key).into()).collect())
        .collect();
    let [time, rate, energy] = [&TOTAL_MS, manifest.main_metric(), manifest.energy_metric()]
        .map(|metric| (metric, metric.heading()));
    for (metric, heading) in [time, rate, (&ENERGY_J, "Energy (J)".into()), energy] {
        if summaries.iter().all(|s| s.get(metric).is_none()) {
            continue;
        }
        table.columns.push(heading);
        let mut scenarios: HashMap<_, Vec<(usize, f64)>> = HashMap::new();
        for (row, s) in summaries.iter().enumerate() {
            table.rows[row].push(s.get(metric).into());
            let coverage = metric.is_energy().then_some(s.energy_coverage);
            scenarios
                .entry((s.trial.scenario(), coverage))
                .or_default()
                .extend(s.cost(metric).map(|cost| (row, cost)));
        }
        for costs in scenarios.values().filter(|costs| costs.len() > 1) {
            let least = costs
                .iter()
                .map(|(_, cost)| *cost)
                .fold(f64::INFINITY, f64::min);
            for (row, _) in costs.iter().filter(|(_, cost)| *cost == least) {
                if let Some(Cell::Number(number)) = table.rows[*row].last_mut() {
                    number.best = true;
                }
            }
        }
    }
    let remarks: Vec<_> = summaries.iter().map(|s| remarks(s)).collect();
    if remarks.iter().any(|remark| !remark.is_empty()) {
        table.columns.push("Remarks".into());
        table
            .rows
            .iter_mut()
            .zip(remarks)
            .for_each(|(row, remark)| row.push(remark.into()));
    }
    table.notes = shared_facts(manifest, summaries, &keys);
    let energy = summaries.iter().any(|s| s.energy_j.is_some());
    table.notes.extend(energy_notes(manifest, summaries));
    table.notes.extend(caveats(manifest, summaries, energy));
    table
}

fn remarks(s: &Summary) -> String {
    let outliers = s.outliers.len();
    let remarks = [
        (s.energy_coverage == Coverage::Partial).then(|| "partial energy".into()),
        (s.throttled > 0).then(|| format!("{} throttled", s.throttled)),
        (outliers > 0)
            .then(|| format!("{outliers} outlier{}", if outliers > 1 { "s" } else { "" })),
    ];
    remarks
        .into_iter()
        .flatten()
        .collect::<Vec<String>>()
        .join(", ")
}

fn shared_facts(manifest: &Manifest, summaries: &[&Summary], shown: &[String]) -> Vec<String> {
    let counts = || summaries.iter().map(|s| s.samples);
    let mut notes = vec![match (counts().min(), counts().max()) {
        (_, Some(1)) => "One sample each, so no intervals.".into(),
        (Some(least), Some(most)) if least == most => {
            format!("Mean ± 95 % interval of {most} samples.")
        }
        (Some(least), Some(most)) => format!("Mean ± 95 % interval of {least} to {most} samples."),
        _ => return vec!["No trial has a result.".into()],
    }];
    let hidden = |key: &&str| !shown.iter().any(|column| column == key);
    let facts = ["machine", "patterns", "traffic", "view", "device"]
        .into_iter()
        .filter(hidden)
        .filter_map(|key| {
            let values: IndexSet<_> = summaries
                .iter()
                .map(|s| s.trial.get(key))
                .filter(|v| !v.is_empty())
                .collect();
            (!values.is_empty())
                .then(|| format!("{}: {}", manifest.heading(key), some_of(values, 4)))
        });
    let facts = facts.collect::<Vec<_>>().join("; ");
    if let Some(first) = facts.get(..1) {
        notes.push(format!("{}{}.", first.to_uppercase(), &facts[1..]));
    }
    let engines: IndexMap<_, _> = summaries
        .iter()
        .map(|s| (&s.trial.engine, &s.trial))
        .collect();
    let mut by_setting: IndexMap<String, Vec<&String>> = IndexMap::new();
    for (engine, trial) in engines {
        let fixed: Vec<_> = trial
            .parameters
            .keys()
            .filter(|key| hidden(&key.as_str()))
            .cloned()
            .collect();
        if !fixed.is_empty() {
            by_setting
                .entry(trial.describe(&fixed))
                .or_default()
                .push(engine);
        }
    }
    notes.extend(
        by_setting
            .into_iter()
            .map(|(setting, engines)| format!("{}: {setting}.", some_of(engines, usize::MAX))),
    );
    notes
}

/// What the energies cover, and why some are missing.
fn energy_notes(manifest: &Manifest, summaries: &[&Summary]) -> IndexSet<String> {
    let sentence = |text: &str| text.trim().trim_end_matches('.').to_owned();
    let mut notes = IndexSet::new();
    let mut missing: IndexMap<&str, IndexSet<&str>> = IndexMap::new();
    let any = summaries.iter().any(|s| s.energy_j.is_some());
    for machine in &manifest.machines {
        let mut here = summaries.iter().filter(|s| s.trial.machine == machine.name);
        if !machine.energy_scope.is_empty() && here.any(|s| s.energy_j.is_some()) {
            let place = if manifest.machines.len() > 1 {
                format!(" on {}", machine.name)
            } else {
                String::new()
            };
            notes.insert(format!(
                "Sensors{place}: {}.",
                sentence(&machine.energy_scope)
            ));
        }
    }
    for s in summaries.iter().filter(|s| s.energy_j.is_none()) {
        let reason = if s.energy_reason.is_empty() {
            "not measured"
        } else {
            &s.energy_reason
        };
        missing.entry(reason).or_default().insert(&s.trial.engine);
    }
    for (reason, engines) in missing.into_iter().take(4) {
        let whose = if any {
            format!(" for {}", some_of(engines, 6))
        } else {
            String::new()
        };
        notes.insert(format!("No energy{whose}: {}.", sentence(reason)));
    }
    notes
}
