//! Time against energy, with the points on the front named.

use std::collections::HashMap;

use wattmatch_core::Metric;
use wattmatch_results::measured::{ENERGY_J, TOTAL_MS};
use wattmatch_results::{Summary, differ, pareto_front, ranked};

use super::{Drawn, Request, comparable, datum, settings};
use crate::{Axis, Chart, Datum, Scatter};

/// How many points get a name. With no more than these in all, those off the front get one too.
const MOST_NAMED: usize = 14;
/// A longer name is replaced by a number, which a note explains.
const MOST_CHARACTERS: usize = 24;

/// What to print beside some of these trials, by their ids. `keys` gets what each number stands for.
fn names<'a>(
    rows: &[&'a Summary],
    metric: &Metric,
    keys: &mut Vec<String>,
) -> HashMap<(&'a str, &'a str), String> {
    let mut columns = Vec::from_iter(differ(rows, "engine").then(|| "engine".to_owned()));
    columns.extend(settings(rows));
    let cost = |s: &Summary, metric| {
        s.cost(metric)
            .filter(|cost| cost.is_finite())
            .unwrap_or(f64::NAN)
    };
    let front = pareto_front(&Vec::from_iter(
        rows.iter().map(|s| (cost(s, &TOTAL_MS), cost(s, metric))),
    ));
    let front = Vec::from_iter(
        front
            .iter()
            .step_by(front.len().div_ceil(MOST_NAMED).max(1))
            .copied(),
    );
    let others = (0..rows.len()).filter(|place| rows.len() <= MOST_NAMED && !front.contains(place));
    let mut names = HashMap::new();
    for place in front.iter().copied().chain(others) {
        let trial = &rows[place].trial;
        let mut name = trial.describe(&columns);
        if name.chars().count() > MOST_CHARACTERS {
            if !front.contains(&place) {
                continue;
            }
            let number = keys.len() + 1;
            keys.push(format!("Point {number} is {name}."));
            name = number.to_string();
        }
        names.insert((&*trial.trial_id, &*trial.engine), name);
    }
    names
}

impl Request<'_> {
    pub(super) fn pareto(&self) -> Drawn {
        let time = &TOTAL_MS;
        let metric = self.y().unwrap_or(&ENERGY_J);
        let group = [self.spec.group.clone().unwrap_or("engine".into())];
        let mut figures = Vec::new();
        // A front is drawn within one scenario, whatever the points are coloured by.
        for rows in self.apart(&self.rows, &[]) {
            let shown = ranked(&ranked(&rows, time), metric);
            if shown.len() < 2 {
                continue;
            }
            let what = format!(
                "{} against time, a point for each trial; no trial beats one on the front in both",
                metric.label
            );
            let mut figure = self.figure(&what, &shown, metric.is_energy(), &[]);
            let mut notes = Vec::new();
            for (title, rows) in comparable(&shown, metric) {
                let names = names(&rows, metric, &mut notes);
                let point = |s: &&Summary| {
                    let label = names
                        .get(&(&*s.trial.trial_id, &*s.trial.engine))
                        .cloned()
                        .unwrap_or_default();
                    Some((
                        Datum {
                            label,
                            ..datum(time, s)?
                        },
                        datum(metric, s)?,
                    ))
                };
                let series = self.split(&rows, &group).into_iter().map(|rows| {
                    let name = match rows[0].trial.describe(&group) {
                        name if name.is_empty() => format!("no {}", group[0]),
                        name => name,
                    };
                    (name, rows.iter().filter_map(point).collect())
                });
                let chart = Scatter {
                    x: Axis::of(time),
                    y: self.axis(metric),
                    series: series.collect(),
                };
                figure.panels.push((title, Chart::Scatter(chart)));
            }
            if let missing @ 1.. = rows.len() - shown.len() {
                notes.push(format!(
                    "There is no value for {missing} of {} trials.",
                    rows.len()
                ));
            }
            figure.notes.splice(0..0, notes);
            figures.push(figure);
        }
        Ok(figures)
    }
}
