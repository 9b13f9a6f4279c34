//! The Pareto front, the steps of a search, and pattern lengths.

use wattmatch_results::measured::{ENERGY_J, TOTAL_MS};
use wattmatch_results::{Candidate, Search, SearchStep, Summary, ranked};

use super::{Drawn, Request, comparable, datum};
use crate::{Axis, Chart, Datum, Figure, Histogram, Row, Scatter, Stack};

/// How many of a step's candidates are drawn.
const MOST_CANDIDATES: usize = 10;

impl<'a> Request<'a> {
    pub(super) fn pareto(&self) -> Drawn {
        let time = &TOTAL_MS;
        let metric = self.y().unwrap_or(&ENERGY_J);
        let group = [self.spec.group.clone().unwrap_or("engine".into())];
        let mut figures = Vec::new();
        // A front is drawn within one scenario, whatever the points are coloured by.
        for rows in self.apart(&self.rows, &[]) {
            let shown = ranked(&ranked(&rows, time), metric);
            let panel = |(title, rows): (String, Vec<&'a Summary>)| {
                let series = self.split(&rows, &group).into_iter().map(|rows| {
                    let points = rows
                        .iter()
                        .filter_map(|s| datum(time, s).zip(datum(metric, s)));
                    let name = rows[0].trial.describe(&group);
                    (
                        if name.is_empty() {
                            format!("no {}", group[0])
                        } else {
                            name
                        },
                        points.collect(),
                    )
                });
                let scatter = Scatter {
                    x: Axis {
                        log: None,
                        ..self.axis(time)
                    },
                    y: self.axis(metric),
                    series: series.collect(),
                };
                (title, Chart::Scatter(scatter))
            };
            if shown.len() > 1 {
                let what = format!(
                    "{} against time, a point for each trial; no trial beats one on the front in both",
                    metric.label
                );
                let panels = comparable(&shown, metric).into_iter().map(panel).collect();
                let mut figure = Figure {
                    panels,
                    ..self.figure(&what, &shown, metric.is_energy(), &[])
                };
                if shown.len() < rows.len() {
                    figure.notes.push(format!(
                        "Not measured, so left out: {} of {} trials.",
                        rows.len() - shown.len(),
                        rows.len()
                    ));
                }
                figures.push(figure);
            }
        }
        Ok(figures)
    }

    /// Whether the filter lets this value of a column through.
    fn allows(&self, column: &str, cell: &str) -> bool {
        self.spec.filter.get(column).is_none_or(|values| {
            values
                .as_slice()
                .iter()
                .any(|value| self.holds(column, cell, value))
        })
    }

    pub(super) fn searches(&self) -> Drawn {
        let searches = self
            .run
            .searches
            .iter()
            .filter(|s| self.allows("engine", &s.engine) && !s.steps.is_empty());
        let figure = |search: &Search| {
            let shown: Vec<_> = self
                .rows
                .iter()
                .copied()
                .filter(|s| s.trial.engine == search.engine)
                .collect();
            let what = format!(
                "The steps of the {} search of {}",
                search.strategy, search.engine
            );
            let mut figure = self.figure(&what, &shown, search.objective.needs_energy(), &[]);
            let throttled = |candidate: &Candidate| {
                shown
                    .iter()
                    .any(|s| s.throttled > 0 && s.trial.parameters == candidate.parameters)
            };
            let rows = search
                .steps
                .iter()
                .enumerate()
                .flat_map(|(index, step)| step_rows(search, index, step, &throttled));
            let stack = Stack {
                axis: Axis::lower(search.objective.metric().heading()),
                parts: Vec::new(),
                rows: rows.collect(),
            };
            figure.notes.insert(
                0,
                format!(
                    "{}: each step's winner is in colour.",
                    self.labelled(&search.engine)
                ),
            );
            Figure {
                name: format!("{}-{}", search.engine, search.objective),
                panels: vec![(String::new(), Chart::Stack(stack))],
                ..figure
            }
        };
        Ok(searches.map(figure).collect())
    }

    pub(super) fn lengths(&self) -> Drawn {
        let sets = self
            .run
            .manifest
            .data_sets
            .iter()
            .filter(|set| !set.lengths.is_empty() && self.allows("patterns", &set.name));
        let mut figure = Figure {
            caption: "The lengths of the patterns.".into(),
            ..Figure::default()
        };
        for set in sets {
            let title = if set.synthetic && !set.name.contains("synthetic") {
                format!("{}, synthetic", set.name)
            } else {
                set.name.clone()
            };
            let histogram = Histogram {
                x: Axis::plain("Length (bytes)"),
                y: Axis::plain("Patterns"),
                counts: set.lengths.clone(),
            };
            figure.panels.push((title, Chart::Histogram(histogram)));
            if set.synthetic && figure.notes.is_empty() {
                figure
                    .notes
                    .push("Synthetic patterns are generated, not taken from real rules.".into());
            }
        }
        Ok((!figure.panels.is_empty())
            .then_some(figure)
            .into_iter()
            .collect())
    }
}

fn step_rows(
    search: &Search,
    index: usize,
    step: &SearchStep,
    throttled: &dyn Fn(&Candidate) -> bool,
) -> Vec<Row> {
    let mut group = format!("{}. {}", index + 1, step.parameter);
    let mut candidates: Vec<_> = step.candidates.iter().enumerate().collect();
    if candidates.len() > MOST_CANDIDATES {
        group += &format!(", best {MOST_CANDIDATES} of {}", candidates.len());
        let cost = |candidate: &Candidate| candidate.cost.unwrap_or(f64::INFINITY);
        candidates.sort_by(|a, b| cost(a.1).total_cmp(&cost(b.1)));
        candidates.truncate(MOST_CANDIDATES);
    } else {
        candidates.sort_by(|a, b| wattmatch_results::value_order(&a.1.label, &b.1.label));
    }
    if step.within_noise == Some(true) {
        group += " (winner within noise)";
    }
    let row = |(place, candidate): (usize, &Candidate)| Row {
        group: group.clone(),
        label: candidate.label.clone(),
        total: candidate.cost.map(|cost| Datum {
            ci: candidate.cost_ci,
            throttled: throttled(candidate),
            detail: if place == step.winner {
                "winner".into()
            } else {
                String::new()
            },
            ..cost.into()
        }),
        colour_of: if place == step.winner {
            search.engine.clone()
        } else {
            String::new()
        },
        ..Row::default()
    };
    candidates.into_iter().map(row).collect()
}
