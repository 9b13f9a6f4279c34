//! A search in the terminal.

use indexmap::IndexMap;
use serde::Serialize;
use wattmatch_core::Unit;
use wattmatch_results::{Candidate, Cell, Number, Objective, Search, Sensor, Table, pareto_front};

use super::replay::SEEDS;
use super::space::key;
use super::{Regret, Space};

/// A step of a full grid is cut to its best.
const MOST_ROWS: usize = 20;

/// The table of the latest step.
pub fn step_table(search: &Search) -> Table {
    let step = &search.steps[search.steps.len() - 1];
    let cost = match search.objective.metric().unit {
        Unit::None => search.objective.to_string(),
        unit => format!("{} ({unit})", search.objective),
    };
    let number = search.steps.len();
    let caption = format!("{}, step {number}: {}", search.engine, step.parameter);
    let by_time = search.objective == Objective::Time;
    let other = if by_time { "energy (J)" } else { "time (ms)" };
    let mut table = Table::new(caption, [&*step.parameter, "samples", &cost, other, ""]);
    let mut rows = Vec::from_iter(step.candidates.iter().enumerate());
    if rows.len() > MOST_ROWS {
        let note = format!("The best {MOST_ROWS} of {}.", rows.len());
        table.notes.push(note);
        rows = step.best(MOST_ROWS);
    }
    for (place, one) in rows {
        let cost = one.cost.map(|value| Number {
            ci: one.cost_ci,
            accuracy: if search.objective.needs_energy() {
                Sensor::BEST_ACCURACY
            } else {
                0.0
            },
            ..value.into()
        });
        let other = if by_time { one.energy_j } else { one.total_ms };
        let is_kept = place == step.winner && cost.is_some() && !one.outside;
        let remark = match &*one.reason {
            "" if is_kept => "kept".into(),
            reason if is_kept => format!("kept, {reason}"),
            reason => reason.into(),
        };
        table.rows.push(vec![
            one.label.as_str().into(),
            Cell::count(one.samples as u64),
            cost.into(),
            other.into(),
            remark.into(),
        ]);
    }
    if table
        .rows
        .iter()
        .all(|row| row[3] == Cell::from(None::<f64>))
        && !by_time
    {
        table.columns.remove(3);
        table.rows.iter_mut().for_each(|row| drop(row.remove(3)));
    }
    if step.within_noise == Some(true) {
        table
            .notes
            .push("The winner is within noise of the runner-up.".into());
    }
    table
}

/// A configuration that no other beats in both time and energy. The fields are keys of `search --json`.
#[derive(Clone, Serialize)]
pub struct ParetoPoint {
    configuration: String,
    time_ms: f64,
    energy_j: f64,
}

/// The front, with each configuration as it was last measured.
pub fn pareto_points(search: &Search, space: &Space) -> Vec<ParetoPoint> {
    let point = |one: &Candidate| {
        Some(ParetoPoint {
            configuration: space.label(&one.parameters),
            time_ms: one.total_ms.filter(|_| !one.outside)?,
            energy_j: one.energy_j?,
        })
    };
    let candidates = search.steps.iter().flat_map(|step| &step.candidates);
    let latest: IndexMap<_, _> = candidates
        .filter_map(|one| Some((key(&one.parameters), point(one)?)))
        .collect();
    let places = Vec::from_iter(latest.values().map(|point| (point.time_ms, point.energy_j)));
    pareto_front(&places)
        .into_iter()
        .map(|place| latest[place].clone())
        .collect()
}

pub fn pareto_table(front: &[ParetoPoint]) -> Table {
    let row = |p: &ParetoPoint| {
        vec![
            p.configuration.as_str().into(),
            p.time_ms.into(),
            p.energy_j.into(),
        ]
    };
    Table {
        rows: front.iter().map(row).collect(),
        ..Table::new(
            "Time-energy Pareto front",
            ["configuration", "time (ms)", "energy (J)"],
        )
    }
}

pub fn regret_table(regrets: &[Regret], search: &Search, space: &Space) -> Table {
    let caption = format!(
        "Strategies on the full grid of {} configurations",
        space.size()
    );
    let objective = search.objective.to_string();
    let row = |regret: &Regret| {
        vec![
            regret.strategy.to_string().into(),
            Cell::fixed(regret.trials as f64, 0),
            regret.cost.into(),
            Cell::fixed(regret.above_the_optimum_percent, 1),
        ]
    };
    Table {
        rows: regrets.iter().map(row).collect(),
        notes: vec![format!(
            "The optimum is the lowest mean in the file. Random is the mean over {SEEDS} seeds."
        )],
        ..Table::new(
            caption,
            ["strategy", "trials", &objective, "above the optimum (%)"],
        )
    }
}

/// The winner and its gain, in a sentence.
pub fn conclusion(search: &Search, space: &Space, replayed: bool) -> String {
    let passed_over = String::from_iter(
        search
            .passed_over
            .iter()
            .map(|text| format!("In its closing run, {text}.\n")),
    );
    if let Some(unmet) = &search.unmet {
        return format!(
            "{passed_over}None of {} configurations of {} is within the limits. The nearest, {}, {unmet}.",
            search.trials,
            search.engine,
            space.label(&search.best)
        );
    }
    let source = if replayed {
        "by the saved rows"
    } else {
        "in a fresh run of the two"
    };
    let says = |value: f64| match search.objective {
        Objective::Time => format!("It is {value:.2} times as fast as the start"),
        Objective::Energy => format!("It takes {value:.2} times the start's energy"),
        Objective::Power => format!("It draws {value:.2} times the start's watts"),
        Objective::Latency => format!("It has {value:.2} times the start's p99 latency"),
        Objective::Edp => format!("It has {value:.2} times the start's energy-delay product"),
        Objective::Weighted(_) => format!("It has {value:.2} times the start's weighted cost"),
    };
    // If nothing of the first step ran, the second began from another start.
    let moved = match &search.steps[..] {
        [first, second, ..] if first.candidates[first.winner].cost.is_none() => {
            Some(&second.candidates[0].parameters)
        }
        _ => None,
    };
    let of_start = moved.map_or(String::new(), |start| {
        format!(
            "The first start could not run, so the search started from {}.\n",
            space.label(start)
        )
    });
    let outcome = match (&search.rejected, search.gain()) {
        (Some(rejected), _) => format!(
            "The steps chose {}, but it did worse than the start {source}, so the start is kept.",
            space.label(rejected)
        ),
        _ if search.best == *moved.unwrap_or(&space.start) => {
            "The starting configuration is the best.".into()
        }
        (None, Some(gain)) => {
            // A speed is better high, and every other cost low.
            let shown = |value: f64| {
                if search.objective == Objective::Time {
                    value
                } else {
                    value.recip()
                }
            };
            let interval = gain.ci.map(|(a, b)| {
                let [low, high] = [shown(a).min(shown(b)), shown(a).max(shown(b))];
                format!(" (95 % interval {low:.2} to {high:.2})")
            });
            let noise = if gain.significant() == Some(false) {
                " That is within noise."
            } else {
                ""
            };
            format!(
                "{}, {source}{}.{noise}",
                says(shown(gain.value)),
                interval.unwrap_or_default()
            )
        }
        (None, None) => "There is no gain to quote, since the start gave no result.".into(),
    };
    format!(
        "{passed_over}Best of {} configurations of {}: {}\n{of_start}{outcome}",
        search.trials,
        search.engine,
        space.label(&search.best)
    )
}
