//! The effect of one parameter or two, with the others held still.

use std::collections::HashMap;

use wattmatch_core::Metric;
use wattmatch_results::{KEY_COLUMNS, Role, Summary, distinct};

use super::{Drawn, Request, datum, may_be_numeric, panels, settings, without};
use crate::{Chart, Grid};

/// The parameters that vary, those with most values first.
pub fn swept(rows: &[&Summary]) -> Vec<String> {
    let mut parameters = settings(rows);
    parameters.sort_by_cached_key(|parameter| std::cmp::Reverse(distinct(rows, parameter).len()));
    parameters
}

impl<'a> Request<'a> {
    /// The trials of one engine that differ only in `free` columns, and a note on what is held.
    ///
    /// Of all such sets it takes the largest, and among those the one with the best result.
    pub(super) fn slice(
        &self,
        rows: &[&'a Summary],
        free: &[String],
        metric: &Metric,
    ) -> (Vec<&'a Summary>, String) {
        let held = without(&settings(rows), free);
        let merit = |rows: &Vec<&Summary>| {
            let costs = rows.iter().filter_map(|s| s.cost(metric));
            (costs.clone().count(), -costs.fold(f64::INFINITY, f64::min))
        };
        let slices = self
            .split(rows, &held)
            .into_iter()
            .map(|rows| (merit(&rows), rows));
        let best = slices.max_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let rows = best.map(|(_, rows)| rows).unwrap_or_default();
        let note = rows
            .first()
            .map(|s| s.trial.describe(&held))
            .unwrap_or_default();
        (rows, note)
    }

    /// The trials that have every one of these columns.
    pub(super) fn having(&self, columns: &[String]) -> Vec<&'a Summary> {
        let has = |s: &&Summary| columns.iter().all(|c| !s.trial.get(c).is_empty());
        self.rows.iter().copied().filter(has).collect()
    }

    /// The columns that the chart names.
    pub(super) fn named(&self) -> Vec<String> {
        self.spec
            .x
            .iter()
            .chain(&self.spec.group)
            .cloned()
            .collect()
    }

    /// What an axis calls a column. The user's own label for it is looked up when it is drawn.
    pub(super) fn column_label(&self, column: &str) -> String {
        match self.run.manifest.sized_by(column) {
            _ if self.spec.labels.contains_key(column) => column.into(),
            Some(Role::Patterns) => format!(
                "Number of {}",
                self.run.manifest.heading(Role::Patterns.name())
            ),
            Some(Role::Traffic) => "Packet size (bytes)".into(),
            None => self.run.manifest.heading(column).into(),
        }
    }

    /// The same, for a caption.
    fn column_in_prose(&self, column: &str) -> String {
        match self.spec.labels.get(column) {
            Some(label) => label.clone(),
            None if self.run.manifest.sized_by(column).is_some() => {
                self.column_label(column).to_lowercase()
            }
            None => self.column_label(column),
        }
    }

    /// A grid of trials that `x` and `series` tell apart.
    fn cross(&self, rows: &[&'a Summary], x: &String, series: &[String], metric: &Metric) -> Grid {
        let categories = self.split(rows, std::slice::from_ref(x));
        let categories: Vec<_> = categories
            .iter()
            .map(|rows| rows[0].trial.get(x).to_owned())
            .collect();
        let series = self.split(rows, series).into_iter().map(|rows| {
            let by_x: HashMap<_, _> = rows.iter().map(|s| (s.trial.get(x), *s)).collect();
            let values = categories
                .iter()
                .map(|value| datum(metric, by_x.get(value.as_str())?));
            (rows[0].trial.describe(series), values.collect())
        });
        Grid {
            axis: self.axis(metric),
            category_label: self.column_label(x),
            series: series.collect(),
            categories,
            ..Grid::default()
        }
    }

    pub(super) fn lines(&self) -> Drawn {
        let most_swept = || swept(&self.rows).into_iter().next();
        let x = self.spec.x.clone().or_else(most_swept);
        let x = x.ok_or("no parameter varies; give it an x")?;
        let x = self.as_sizes(&x).unwrap_or(x);
        let metric = self.metric();
        let engine = ["engine".to_owned()];
        let mut free = vec![x.clone()];
        free.extend(self.spec.group.clone());
        let series = [&without(&engine, &free), &free[1..]].concat();
        let mut figures = Vec::new();
        for rows in self.apart(&self.having(&free), &free) {
            let (mut shown, mut held) = (Vec::new(), Vec::new());
            for rows in self.split(&rows, &engine) {
                let (slice, note) = self.slice(&rows, &free, metric);
                // An engine with one value has no line, unless the engines are the axis.
                if x == "engine" || distinct(&slice, &x).len() > 1 {
                    let name = &rows[0].trial.engine;
                    held.extend((!note.is_empty()).then(|| format!("{name} ran with {note}.")));
                    shown.extend(slice);
                }
            }
            let chart = |rows: &[&'a Summary]| {
                let mut grid = self.cross(rows, &x, &series, metric);
                let is_number = |value: &String| value.parse::<f64>().is_ok();
                // A line between `local` and `texture` would suggest values in between.
                match may_be_numeric(self.run, &x) && grid.categories.iter().all(is_number) {
                    true => Chart::Lines(grid),
                    false => {
                        // The name of an engine or a data set speaks for itself.
                        if KEY_COLUMNS.contains(&x.as_str()) {
                            grid.category_label.clear();
                        }
                        Chart::Bars(grid)
                    }
                }
            };
            let what = format!(
                "{} by {}: means with 95 % intervals",
                metric.label,
                self.column_in_prose(&x)
            );
            let mut figure = self.figure(&what, &shown, metric.is_energy(), &free);
            figure.panels = panels(&shown, metric, chart);
            figure.notes.splice(0..0, held);
            figures.extend((!figure.panels.is_empty()).then_some(figure));
        }
        Ok(figures)
    }

    pub(super) fn heatmaps(&self) -> Drawn {
        let metric = self.metric();
        let given = self.named();
        let engine = ["engine".to_owned()];
        let mut figures = Vec::new();
        for scenario in self.apart(&self.having(&given), &given) {
            for rows in self.split(&scenario, &without(&engine, &given)) {
                let mut others = without(&swept(&rows), &given).into_iter();
                let x = self.spec.x.clone().or_else(|| others.next());
                let Some((x, y)) = x.zip(self.spec.group.clone().or_else(|| others.next())) else {
                    continue;
                };
                let what = format!(
                    "{} by {} and {}: means, with the best outlined",
                    metric.label,
                    self.column_in_prose(&x),
                    self.column_in_prose(&y)
                );
                let free = [x, y];
                let by_engine = self.split(&rows, &engine).into_iter();
                let slices = Vec::from_iter(by_engine.map(|rows| self.slice(&rows, &free, metric)));
                let shown: Vec<_> = slices.iter().flat_map(|(rows, _)| rows).copied().collect();
                let chart = |rows: &[&'a Summary]| {
                    let mut grid = self.cross(rows, &free[0], &free[1..], metric);
                    for ((name, _), rows) in
                        grid.series.iter_mut().zip(self.split(rows, &free[1..]))
                    {
                        *name = rows[0].trial.get(&free[1]).into();
                    }
                    grid.series_label = self.column_label(&free[1]);
                    Chart::Heatmap(grid)
                };
                let mut figure = self.figure(&what, &shown, metric.is_energy(), &free);
                figure.panels = panels(&shown, metric, chart);
                if figure.panels.is_empty() {
                    continue;
                }
                // Several engines are named on an axis, so only what is held needs a note.
                let noted = slices
                    .iter()
                    .filter(|(_, note)| slices.len() == 1 || !note.is_empty());
                let held = noted.map(|(rows, note)| {
                    let engine = &rows[0].trial.engine;
                    if note.is_empty() {
                        format!("The engine is {engine}.")
                    } else {
                        format!("{engine} ran with {note}.")
                    }
                });
                figure.notes.splice(0..0, held);
                let engine = rows[0].trial.describe(&without(&engine, &given));
                figure.name = format!("{engine}-{}", figure.name);
                figures.push(figure);
            }
        }
        if figures.is_empty() && given.len() < 2 {
            return Err("no engine has two parameters that vary; give it an x and a group".into());
        }
        Ok(figures)
    }
}
