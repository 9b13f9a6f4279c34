//! The tables that every run has.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use wattmatch_core::Metric;

use crate::caveats::{in_words, some_of};
use crate::measured::{
    ENERGY_J, LATENCY_P50_US, LATENCY_P99_US, OFFERED_MBIT_S, POWER_W, TOTAL_MS,
};
use crate::summary::by_trial;
use crate::{Cell, KEY_COLUMNS, Manifest, Run, Sample, Status, Summary, Table, Trial};
use crate::{by_scenario, caveats, distinct, has_energy, ranked, varying};

/// Above this many trials, the overview keeps only each engine's best.
const MOST_ROWS: usize = 40;

/// The table for the end of a run: the trials, fastest or if paced most frugal first, and what failed.
///
/// Of a large grid it shows each engine's three fastest configurations and its most frugal one.
pub fn overview(run: &Run) -> Table {
    let summaries = run.summaries();
    let all = Vec::from_iter(&summaries);
    let has_power = has_energy(&all);
    let time = |s: &Summary| {
        let lead = if s.trial.paced && has_power {
            &POWER_W
        } else {
            s.lead_metric()
        };
        s.cost(lead).unwrap_or(f64::INFINITY)
    };
    let mut shown = Vec::new();
    for scenario in by_scenario(&all) {
        let start = shown.len();
        for engine in scenario.chunk_by(|a, b| a.trial.engine == b.trial.engine) {
            let mut trials = engine.to_vec();
            trials.sort_by(|a, b| time(a).total_cmp(&time(b)));
            let frugal = ranked(&trials, &ENERGY_J).first().copied();
            for (place, s) in trials.into_iter().enumerate() {
                shown.extend(
                    (all.len() <= MOST_ROWS || place < 3 || Some(s) == frugal).then_some(s),
                );
            }
        }
        shown[start..].sort_by(|a, b| time(a).total_cmp(&time(b)));
    }
    let mut table = trial_table(&run.manifest, &shown);
    if shown.len() < summaries.len() {
        let count = format!("{} of {} trials", shown.len(), all.len());
        let note = format!("Each engine's best: {count}. summary.csv has them all.");
        table.notes.insert(0, note);
        table.notes.extend(setting_notes(&shown, &all));
    }
    table.notes.extend(run.superseded_note());
    let failed = failed_groups(&run.samples);
    for Failed {
        status,
        name,
        trials,
        reason,
    } in failed.iter().take(MOST_ROWS)
    {
        let note = match trials {
            1 => format!("{status}: {name}: {reason}"),
            _ => format!("{status}: {name} ({trials} trials): {reason}"),
        };
        table.notes.push(note);
    }
    if let more @ 1.. = failed.len().saturating_sub(MOST_ROWS) {
        let note = format!("{more} more kinds of failure are in samples.csv.");
        table.notes.push(note);
    }
    table
}

/// The trials of one engine that have a sample with the same status and reason.
struct Failed<'a> {
    status: Status,
    name: String,
    trials: usize,
    reason: &'a str,
}

fn failed_groups(samples: &[Sample]) -> Vec<Failed<'_>> {
    let mut trials: Vec<_> = by_trial(samples).collect();
    trials.sort_by(|a, b| a[0].trial.order(&b[0].trial));
    let mut columns = varying(trials.iter().map(|group| &group[0].trial));
    columns.retain(|column| column != "engine");
    let mut groups: IndexMap<_, Vec<&Trial>> = IndexMap::new();
    for group in &trials {
        let failed = group.iter().filter(|sample| sample.status != Status::Ok);
        let keys = failed.map(|s| (s.status, &s.trial.engine, s.reason.as_str()));
        for key in IndexSet::<_>::from_iter(keys) {
            groups.entry(key).or_default().push(&group[0].trial);
        }
    }
    groups.sort_by_key(|(status, ..), _| (*status == Status::Unsupported, *status as u8));
    let failed = groups
        .into_iter()
        .map(|((status, engine, reason), trials)| {
            let mut shared = columns.clone();
            shared.retain(|column| {
                trials
                    .iter()
                    .all(|t| t.get(column) == trials[0].get(column))
            });
            let name = format!("{engine} {}", trials[0].describe(&shared));
            Failed {
                status,
                name: name.trim_end().into(),
                trials: trials.len(),
                reason,
            }
        });
    failed.collect()
}

/// The trials with a sample that is not `ok`: a row for each status, engine and reason.
pub fn failures(samples: &[Sample]) -> Table {
    let columns = ["Status", "Trial", "Count", "Reason"];
    let mut table = Table::new("Trials that failed or could not run", columns);
    for group in failed_groups(samples) {
        let [status, name, reason] =
            [group.status.name(), &group.name, group.reason].map(Cell::from);
        let count = Cell::fixed(group.trials as f64, 0);
        table.rows.push(vec![status, name, count, reason]);
    }
    if samples.iter().any(|sample| sample.status == Status::Wrong) {
        let note = "A trial with any wrong answer is left out of every result.";
        table.notes.push(note.into());
    }
    table
}

/// Time, the job's main metric, and energy of some trials, in the order given. Of paced trials, power and latency.
///
/// Only the columns that vary are shown; what the trials share, and their caveats, are notes.
/// The best on each machine and data set is marked, for energy within like coverage.
pub fn trial_table<'a>(manifest: &'a Manifest, summaries: &[&Summary]) -> Table {
    let mut keys = varying(summaries.iter().map(|s| &s.trial));
    if !keys.iter().any(|key| key == "engine") {
        let place = keys.partition_point(|key| KEY_COLUMNS.contains(&key.as_str()));
        keys.insert(place, "engine".into());
    }
    let any_paced = summaries.iter().any(|s| s.trial.paced);
    let mut table = Table::new(
        if any_paced {
            "Power and latency under load"
        } else {
            "Time and energy of one pass"
        },
        keys.iter().map(|key| manifest.heading(key)),
    );
    table.rows = summaries
        .iter()
        .map(|s| keys.iter().map(|key| s.trial.get(key).into()).collect())
        .collect();
    let headed = |metric: &'a Metric| (metric, metric.heading());
    let mut columns = match any_paced {
        true => [
            manifest.main_metric(),
            &OFFERED_MBIT_S,
            &POWER_W,
            &LATENCY_P50_US,
            &LATENCY_P99_US,
        ]
        .map(headed)
        .to_vec(),
        false => vec![
            headed(&TOTAL_MS),
            headed(manifest.main_metric()),
            (&ENERGY_J, "Energy (J)".into()),
            headed(manifest.energy_metric()),
        ],
    };
    // A job may lead with the time itself.
    columns.dedup_by_key(|(metric, _)| *metric);
    for (metric, heading) in columns {
        if summaries.iter().all(|s| s.get(metric).is_none()) {
            continue;
        }
        table.columns.push(heading);
        let mut scenarios: HashMap<_, Vec<(usize, f64)>> = HashMap::new();
        for (row, s) in summaries.iter().enumerate() {
            table.rows[row].push(s.get(metric).into());
            let coverage = metric.is_energy().then_some(s.energy_coverage);
            // Watts compare only at one rate, and a rate that was offered is nobody's merit.
            let is_of_load = [&POWER_W, &LATENCY_P50_US, &LATENCY_P99_US].contains(&metric);
            let competes = is_of_load == s.trial.paced && !s.trial.has_own_rate();
            scenarios
                .entry((s.trial.scenario(), coverage))
                .or_default()
                .extend(s.cost(metric).filter(|_| competes).map(|cost| (row, cost)));
        }
        for costs in scenarios.values().filter(|costs| costs.len() > 1) {
            let least = costs
                .iter()
                .fold(f64::INFINITY, |least, (_, cost)| least.min(*cost));
            for (row, _) in costs
                .iter()
                .filter(|(_, cost)| *cost == least && least.is_finite())
            {
                if let Some(Cell::Number(number)) = table.rows[*row].last_mut() {
                    number.best = true;
                }
            }
        }
    }
    if summaries.iter().any(|s| s.samples != summaries[0].samples) {
        table.columns.push("Samples".into());
        for (row, s) in table.rows.iter_mut().zip(summaries) {
            row.push(Cell::count(s.samples as u64));
        }
    }
    let remarks: Vec<_> = summaries.iter().map(|s| remarks(s)).collect();
    if remarks.iter().any(|remark| !remark.is_empty()) {
        table.columns.push("Remarks".into());
        for (row, remark) in table.rows.iter_mut().zip(remarks) {
            row.push(remark.into());
        }
    }
    table.notes = shared_facts(manifest, summaries, &keys);
    table.notes.extend(energy_notes(manifest, summaries));
    table
        .notes
        .extend(caveats(manifest, summaries, has_energy(summaries)));
    table
}

fn remarks(s: &Summary) -> String {
    let mut remarks = s.remarks(true);
    match s.outliers.len() {
        0 => {}
        1 => remarks.push("1 outlier".into()),
        count => remarks.push(format!("{count} outliers")),
    }
    remarks.join(", ")
}

/// Says how many samples the means are of; `None` if there is no trial.
pub fn count_note(summaries: &[&Summary]) -> Option<String> {
    let counts = || summaries.iter().map(|s| s.samples);
    Some(match (counts().min()?, counts().max()?) {
        (_, 1) => "One sample each, so no intervals.".into(),
        (least, most) if least == most => format!("Mean ± 95 % interval of {most} samples."),
        (least, most) => format!("Mean ± 95 % interval of {least} to {most} samples."),
    })
}

fn shared_facts(manifest: &Manifest, summaries: &[&Summary], shown: &[String]) -> Vec<String> {
    let Some(count) = count_note(summaries) else {
        return vec!["No trial has a result.".into()];
    };
    let mut notes = vec![count];
    let hidden = |key: &&str| !shown.iter().any(|column| column == key);
    let keys = ["machine", "patterns", "traffic", "view", "device"].into_iter();
    let facts = keys.filter(hidden).filter_map(|key| {
        let values = distinct(summaries, key);
        (!values.is_empty()).then(|| format!("{}: {}", manifest.heading(key), some_of(values, 4)))
    });
    let facts = facts.collect::<Vec<_>>().join("; ");
    if let Some(first) = facts.get(..1) {
        notes.push(format!("{}{}.", first.to_uppercase(), &facts[1..]));
    }
    notes
}

/// For a table that shows only some of a run's trials: the values that it has no column for, of
/// the parameters that varied in the run.
pub fn setting_notes(shown: &[&Summary], all: &[&Summary]) -> Vec<String> {
    let columns = varying(shown.iter().map(|s| &s.trial));
    let trials = shown.iter().map(|s| (&s.trial.engine, &s.trial));
    let note = |(engine, trial): (&String, &Trial)| {
        let own = all
            .iter()
            .map(|s| &s.trial)
            .filter(|other| other.engine == *engine);
        let mut hidden = varying(own);
        hidden.retain(|column| trial.parameters.contains_key(column) && !columns.contains(column));
        (!hidden.is_empty()).then(|| format!("{engine} ran with {}.", trial.describe(&hidden)))
    };
    IndexMap::<_, _>::from_iter(trials)
        .into_iter()
        .filter_map(note)
        .collect()
}

/// What the energies cover, and why some are missing.
fn energy_notes(manifest: &Manifest, summaries: &[&Summary]) -> IndexSet<String> {
    let sentence = |text: &str| text.trim().trim_end_matches('.').to_owned();
    let mut notes = IndexSet::new();
    let mut missing: IndexMap<&str, IndexSet<&str>> = IndexMap::new();
    let any = has_energy(summaries);
    for machine in &manifest.machines {
        let mut here = summaries.iter().filter(|s| s.trial.machine == machine.name);
        if !machine.energy_scope.is_empty() && here.any(|s| s.energy_j.is_some()) {
            let scope = sentence(&machine.energy_scope);
            notes.insert(match manifest.machines.len() {
                1 => format!("{scope}."),
                _ => format!("On {}: {scope}.", machine.name),
            });
        }
    }
    for s in summaries.iter().filter(|s| s.energy_j.is_none()) {
        let reason = Some(&*s.energy_reason).filter(|reason| !reason.is_empty());
        let engines = missing.entry(reason.unwrap_or("not measured")).or_default();
        engines.insert(&s.trial.engine);
    }
    for (reason, engines) in missing.into_iter().take(4) {
        notes.insert(match any {
            true => format!(
                "No energy for {}: {}.",
                in_words(engines, "or"),
                sentence(reason)
            ),
            false => format!("No energy: {}.", sentence(reason)),
        });
    }
    notes
}
