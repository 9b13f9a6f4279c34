//! A search in the terminal.

use indexmap::IndexMap;
use wattmatch_results::{Candidate, Cell, Estimate, Ratio, Search, Table, pareto_front};

use super::Space;
use super::space::key;

/// A step of a full grid is cut to its best.
const MOST_ROWS: usize = 20;

/// The table of the latest step.
pub fn step_table(search: &Search) -> Table {
    let step = &search.steps[search.steps.len() - 1];
    let cost = if search.unit.is_empty() {
        search.objective.clone()
    } else {
        format!("{} ({})", search.objective, search.unit)
    };
    let caption = format!(
        "{}, step {}: {}",
        search.engine,
        search.steps.len(),
        step.parameter
    );
    let other = if search.objective == "time" {
        "energy (J)"
    } else {
        "time (ms)"
    };
    let mut table = Table::new(
        caption,
        [step.parameter.as_str(), "samples", &cost, other, ""],
    );
    let mut rows: Vec<(usize, &Candidate)> = step.candidates.iter().enumerate().collect();
    if rows.len() > MOST_ROWS {
        rows.sort_by(|a, b| {
            a.1.cost
                .unwrap_or(f64::INFINITY)
                .total_cmp(&b.1.cost.unwrap_or(f64::INFINITY))
        });
        table
            .notes
            .push(format!("The best {MOST_ROWS} of {}.", rows.len()));
        rows.truncate(MOST_ROWS);
    }
    for (place, candidate) in rows {
        let cost = candidate.cost.map(|mean| Estimate {
            n: candidate.samples,
            mean,
            median: mean,
            ci: candidate.cost_ci,
        });
        let other = if search.objective == "time" {
            candidate.energy_j
        } else {
            candidate.total_ms
        };
        let remark = if place == step.winner && cost.is_some() {
            "kept"
        } else {
            candidate.reason.as_str()
        };
        table.rows.push(vec![
            candidate.label.as_str().into(),
            Cell::fixed(candidate.samples as f64, 0),
            cost.into(),
            other.into(),
            remark.into(),
        ]);
    }
    if step.within_noise == Some(true) {
        table
            .notes
            .push("The winner is within noise of the runner-up.".into());
    }
    table
}

/// The configurations that no other beats in both time and energy, each at its latest figures.
pub fn pareto_table(search: &Search, space: &Space) -> Option<Table> {
    let candidates = search.steps.iter().flat_map(|step| &step.candidates);
    let latest: IndexMap<_, _> = candidates
        .filter_map(|one| Some((key(&one.parameters), (one, (one.total_ms?, one.energy_j?)))))
        .collect();
    let points: Vec<(f64, f64)> = latest.values().map(|(_, point)| *point).collect();
    let mut table = Table::new(
        "Time-energy Pareto front",
        ["configuration", "time (ms)", "energy (J)"],
    );
    for place in pareto_front(&points) {
        let (candidate, (ms, joules)) = latest[place];
        table.rows.push(vec![
            space.label(&candidate.parameters).into(),
            ms.into(),
            joules.into(),
        ]);
    }
    (!table.rows.is_empty()).then_some(table)
}

/// The winner and its speed-up, in a sentence.
pub fn conclusion(search: &Search, space: &Space, replayed: bool) -> String {
    let source = if replayed {
        "by the saved rows"
    } else {
        "in a fresh run of the two"
    };
    let speedup = match search.speedup.map(|value| Ratio {
        value,
        ci: search.speedup_ci,
    }) {
        _ if search.best == space.start => "The starting configuration is the best.".into(),
        Some(Ratio { value, ci: None }) => {
            format!("It is {value:.2} times as fast as the start, {source}.")
        }
        Some(Ratio {
            value,
            ci: Some((low, high)),
        }) => format!(
            "It is {value:.2} times as fast as the start, {source} (95 % interval {low:.2} to {high:.2})."
        ),
        None => "There is no speed-up to quote, since the start or the winner gave no time.".into(),
    };
    format!(
        "Best of {} configurations of {}: {}\n{speedup}",
        search.trials,
        search.engine,
        space.label(&search.best)
    )
}
