//! The tables of a report beyond time and energy.

use wattmatch_core::Metric;
use wattmatch_results::measured::{
    CPU_MS, EDP_J_S, ENERGY_ABOVE_IDLE_J, ENERGY_J, KERNEL_MS, READ_MS, TOTAL_MS, WRITE_MS,
};
use wattmatch_results::{
    Cell, Estimate, Run, Summary, Table, by_scenario, caveats, count_note, pareto_front,
    setting_notes, trial_table, varying,
};

use crate::charts::comparable;

/// Each table's name and content. A table that does not apply has no rows.
pub fn tables(run: &Run, all: &[&Summary]) -> [(&'static str, Table); 5] {
    let parts = [
        (&WRITE_MS, "WRITE (ms)"),
        (&READ_MS, "READ (ms)"),
        (&KERNEL_MS, "KERNEL (ms)"),
        (&CPU_MS, "CPU (ms)"),
        (&TOTAL_MS, "TOTAL (ms)"),
    ];
    let energies = [
        (&ENERGY_J, "Gross (J)"),
        (&ENERGY_ABOVE_IDLE_J, "Above idle (J)"),
        (&EDP_J_S, "Energy × delay (J·s)"),
    ];
    let own = Vec::from_iter(
        run.manifest
            .metrics
            .iter()
            .map(|metric| (metric, &*metric.name)),
    );
    let table = |caption, applies: fn(&&Summary) -> bool, metrics| {
        let rows = Vec::from_iter(all.iter().copied().filter(applies));
        metric_table(run, caption, &rows, metrics)
    };
    let caption = "The parts of one pass, by the host's clock";
    let parts = table(
        caption,
        |s| s.kernel_ms.is_some() && !s.trial.paced,
        &parts[..],
    );
    let energies = table(
        "The energy of one pass",
        |s| s.energy_j.is_some() && !s.trial.paced,
        &energies,
    );
    let caption = "The job's and the engines' own metrics";
    [
        ("time-parts", parts),
        ("energy", energies),
        ("figures", table(caption, |s| !s.metrics.is_empty(), &own)),
        ("pareto", pareto(run, all)),
        ("searches", searches(run, all)),
    ]
}

/// A row for each trial, with those of the metrics that any has, each under its heading.
pub fn metric_table(
    run: &Run,
    caption: &str,
    rows: &[&Summary],
    metrics: &[(&Metric, impl AsRef<str>)],
) -> Table {
    let mut keys = varying(rows.iter().map(|s| &s.trial));
    if !keys.iter().any(|key| key == "engine") {
        keys.insert(0, "engine".into());
    }
    let asks_above_idle = metrics
        .iter()
        .any(|(metric, _)| **metric == ENERGY_ABOVE_IDLE_J);
    let metrics: Vec<_> = metrics
        .iter()
        .filter(|(metric, _)| rows.iter().any(|s| s.get(metric).is_some()))
        .collect();
    let energy = metrics.iter().any(|(metric, _)| metric.is_energy());
    let parts = metrics.iter().any(|(metric, _)| **metric == KERNEL_MS);
    let remark = |s: &Summary| {
        let overlapped = (parts && s.overlapped).then(|| "overlapped".into());
        Vec::from_iter(s.remarks(energy).into_iter().chain(overlapped)).join(", ")
    };
    let uneven = rows.iter().any(|s| s.samples != rows[0].samples);
    let remarks = rows.iter().any(|s| !remark(s).is_empty());
    let headings = keys
        .iter()
        .map(|key| run.manifest.heading(key))
        .chain(metrics.iter().map(|(_, heading)| heading.as_ref()));
    let mut table = Table::new(
        caption,
        headings
            .chain(uneven.then_some("Samples"))
            .chain(remarks.then_some("Remarks")),
    );
    // A count, such as lines of code, is exact and takes no decimals.
    let is_count = |metric: &Metric| {
        let is_whole = |v: Estimate| v.mean.fract() == 0.0 && v.error.unwrap_or(0.0) == 0.0;
        let mut values = rows.iter().filter_map(|s| s.get(metric));
        run.manifest.metrics.contains(metric) && values.all(is_whole)
    };
    let counts = Vec::from_iter(metrics.iter().map(|(metric, _)| is_count(metric)));
    for s in rows {
        let mut row = Vec::from_iter(keys.iter().map(|key| s.trial.get(key).into()));
        for ((metric, _), is_count) in metrics.iter().zip(&counts) {
            row.push(match s.get(metric) {
                Some(count) if *is_count => Cell::fixed(count.mean, 0),
                value => value.into(),
            });
        }
        row.extend(uneven.then(|| Cell::count(s.samples as u64)));
        row.extend(remarks.then(|| remark(s).into()));
        table.rows.push(row);
    }
    table.notes.extend(count_note(rows));
    let lacks_above_idle = |s: &&Summary| s.energy_j.is_some() && s.energy_above_idle_j.is_none();
    if asks_above_idle && rows.iter().any(lacks_above_idle) {
        let note = "Energy above idle is missing where a sample drew no more than idle power, or that was not measured.";
        table.notes.push(note.into());
    }
    if parts && rows.iter().any(|s| s.overlapped) {
        let note = "Overlapped parts run at the same time and do not add up to TOTAL.";
        table.notes.push(note.into());
    }
    table.notes.extend(caveats(&run.manifest, rows, energy));
    table
}

/// The trials on each front.
fn pareto(run: &Run, all: &[&Summary]) -> Table {
    let mut front = Vec::new();
    for scenario in by_scenario(all).filter(|rows| !rows[0].trial.paced) {
        for (_, rows) in comparable(scenario, &ENERGY_J) {
            let point = |s: &&Summary| {
                [&TOTAL_MS, &ENERGY_J]
                    .map(|m| s.cost(m).unwrap_or(f64::NAN))
                    .into()
            };
            let places = pareto_front(&Vec::from_iter(rows.iter().map(point)));
            if rows.len() > 1 {
                front.extend(places.into_iter().map(|place| rows[place]));
            }
        }
    }
    let mut table = trial_table(&run.manifest, &front);
    table.caption = "The Pareto front: trials that no other beats in both time and energy".into();
    table.notes.extend(setting_notes(&front, all));
    table
}

fn searches(run: &Run, all: &[&Summary]) -> Table {
    let columns = [
        "Engine",
        "Strategy",
        "Objective",
        "Trials",
        "Speed-up",
        "Gain in the objective",
        "Best configuration",
    ];
    let mut table = Table::new("What each search chose", columns);
    for search in &run.searches {
        let best = search
            .best
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        table.rows.push(vec![
            search.engine.as_str().into(),
            search.strategy.as_str().into(),
            search.objective.to_string().into(),
            Cell::count(search.trials as u64),
            search.speedup().into(),
            search.gain().into(),
            match &search.unmet {
                Some(unmet) => format!(
                    "none is within the limits; the nearest, {}, {unmet}",
                    Vec::from_iter(best).join(", ")
                ),
                None => Vec::from_iter(best).join(", "),
            }
            .into(),
        ]);
    }
    let mut searched = all.to_vec();
    searched.retain(|s| run.searches.iter().any(|one| one.engine == s.trial.engine));
    let energy = run.searches.iter().any(|one| one.objective.needs_energy());
    table.notes = caveats(&run.manifest, &searched, energy);
    table
}
