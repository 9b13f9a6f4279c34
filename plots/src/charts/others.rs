//! The steps of a search, and pattern lengths.

use wattmatch_results::{Candidate, DataSet, Search, Summary};

use super::{Drawn, Request};
use crate::{Axis, Chart, Datum, Figure, Histogram, Marks, Row, Stack};

/// How many of a step's candidates are drawn.
const MOST_CANDIDATES: usize = 10;

impl Request<'_> {
    pub(super) fn searches(&self) -> Drawn {
        let is_shown = |s: &&Search| self.allows("engine", &s.engine) && !s.steps.is_empty();
        let figure = |search: &Search| {
            let Search {
                engine,
                strategy,
                objective,
                ..
            } = search;
            let mut shown = self.rows.clone();
            shown.retain(|s| self.run.manifest.engine_of(&s.trial.engine) == engine);
            let what = format!("The steps of the {strategy} search of {engine}");
            let mut figure = self.figure(&what, &shown, objective.needs_energy(), &[]);
            let rows = (0..search.steps.len()).flat_map(|step| step_rows(search, step, &shown));
            let stack = Stack {
                axis: Axis::of(&objective.metric()),
                parts: Vec::new(),
                rows: rows.collect(),
            };
            let note = format!("The winner of each step of {engine} is in colour.");
            figure.notes.insert(0, note);
            figure.name = format!("{engine}-{objective}");
            figure.panels = vec![(String::new(), Chart::Stack(stack))];
            figure
        };
        Ok(self
            .run
            .searches
            .iter()
            .filter(is_shown)
            .map(figure)
            .collect())
    }

    pub(super) fn lengths(&self) -> Drawn {
        let mut sets = Vec::from_iter(&self.run.manifest.data_sets);
        sets.retain(|set| !set.lengths.is_empty() && self.allows("patterns", &set.name));
        let note = "Synthetic patterns are generated, not taken from real rules.";
        let figure = Figure {
            caption: "The lengths of the patterns".into(),
            panels: sets.iter().map(|set| lengths_panel(set, None)).collect(),
            notes: Vec::from_iter(sets.iter().any(|set| set.synthetic).then(|| note.into())),
            ..Figure::default()
        };
        Ok(Vec::from_iter((!sets.is_empty()).then_some(figure)))
    }
}

/// A histogram of a set's lengths, with a line at `limit`.
pub fn lengths_panel(set: &DataSet, limit: Option<f64>) -> (String, Chart) {
    let title = match set.synthetic && !set.name.contains("synthetic") {
        true => format!("{}, synthetic", set.name),
        false => set.name.clone(),
    };
    let histogram = Histogram {
        x: Axis {
            reference: limit,
            ..Axis::plain("Length (bytes)")
        },
        y: Axis::plain("Patterns"),
        counts: set.lengths.clone(),
    };
    (title, Chart::Histogram(histogram))
}

fn step_rows(search: &Search, index: usize, trials: &[&Summary]) -> Vec<Row> {
    let step = &search.steps[index];
    let mut group = format!("{}. {}", index + 1, step.parameter);
    let mut candidates: Vec<_> = step.candidates.iter().enumerate().collect();
    if candidates.len() > MOST_CANDIDATES {
        group += &format!(", best {MOST_CANDIDATES} of {}", candidates.len());
        candidates = step.best(MOST_CANDIDATES);
    } else {
        candidates.sort_by(|a, b| wattmatch_results::value_order(&a.1.label, &b.1.label));
    }
    if step.within_noise == Some(true) {
        group += " (winner within noise)";
    }
    let row = |(place, candidate): (usize, &Candidate)| {
        let if_won = |text: &str| if place == step.winner { text } else { "" }.to_owned();
        let is_it = |s: &&&Summary| s.trial.parameters == candidate.parameters;
        let marks = trials
            .iter()
            .find(is_it)
            .map(|s| Marks::of(s, &search.objective.metric()));
        Row {
            group: group.clone(),
            label: candidate.label.clone(),
            total: candidate.cost.map(|value| Datum {
                value,
                ci: candidate.cost_ci,
                samples: Some(candidate.samples),
                marks: marks.unwrap_or_default(),
                detail: if_won("winner"),
                ..Datum::default()
            }),
            colour_of: if_won(&search.engine),
            ..Row::default()
        }
    };
    candidates.into_iter().map(row).collect()
}
