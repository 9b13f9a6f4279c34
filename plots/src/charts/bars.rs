//! Bars of a quantity, of its ratio to a baseline, and of the parts of the time.

use std::collections::HashMap;

use wattmatch_core::{Direction, Metric};
use wattmatch_results::measured::{
    CPU_MS, KERNEL_MS, READ_MS, THROUGHPUT_MB_S, TOTAL_MS, WRITE_MS,
};
use wattmatch_results::{KEY_COLUMNS, Summary, differ, ranked};

use super::{Drawn, Request, comparable, datum, listed, settings, without};
use crate::{Axis, Chart, Datum, Grid, Kind, Marks, Row, Stack};

/// How many configurations of a lone engine get a bar each.
const MOST_CONFIGURATIONS: usize = 12;

/// Which columns make the categories and which the series.
struct Layout {
    categories: Vec<String>,
    series: Vec<String>,
    /// Whether the categories are the configurations of one engine.
    by_configuration: bool,
}

impl Layout {
    fn all(&self) -> Vec<String> {
        [&self.categories[..], &self.series].concat()
    }
}

/// The best trial of each series in each category, with a trial to name each of those by.
struct Cells<'a> {
    categories: Vec<&'a Summary>,
    series: Vec<(&'a Summary, Vec<Option<&'a Summary>>)>,
    /// Whether any cell had more than one to choose from.
    chosen: bool,
}

impl<'a> Cells<'a> {
    fn shown(&self) -> impl Iterator<Item = &'a Summary> {
        let cells = self.series.iter().flat_map(|(_, cells)| cells);
        cells.flatten().copied()
    }
}

pub(super) fn values_of<'a>(s: &'a Summary, columns: &[String]) -> Vec<&'a str> {
    columns.iter().map(|column| s.trial.get(column)).collect()
}

impl<'a> Request<'a> {
    fn layout(&self) -> Layout {
        let varies = |column: &&String| differ(&self.rows, column);
        let data: Vec<_> = self.scenarios.iter().filter(varies).cloned().collect();
        let engine = vec!["engine".to_owned()];
        let engines: Vec<_> = engine.iter().filter(varies).cloned().collect();
        let settings = settings(&self.rows);
        let (categories, series) = match (self.spec.x.clone(), self.spec.group.clone()) {
            (None, None) if data.is_empty() && engines.is_empty() && !settings.is_empty() => {
                return Layout {
                    categories: settings,
                    series: engine,
                    by_configuration: true,
                };
            }
            (None, group) => {
                let series = group.map_or(engine, |group| vec![group]);
                match without(&[engines, data].concat(), &series) {
                    categories if categories.is_empty() => (series, categories),
                    categories => (categories, series),
                }
            }
            (Some(x), None) if x == "engine" => (engine, data),
            (Some(x), None) => (vec![x], engine),
            (Some(x), Some(group)) => {
                let mut series = without(&engines, &[x.clone(), group.clone()]);
                series.push(group);
                (vec![x], series)
            }
        };
        Layout {
            categories,
            series,
            by_configuration: false,
        }
    }

    /// The trials that have the columns that the chart names, split into its figures.
    fn plotted(&self, layout: &Layout) -> Vec<Vec<&'a Summary>> {
        self.apart(&self.having(&self.named()), &layout.all())
    }

    fn cells(&self, rows: &[&'a Summary], layout: &Layout, metric: &Metric) -> Cells<'a> {
        let mut categories = self.split_by_result(rows, &layout.categories, metric);
        let mut chosen = layout.by_configuration && categories.len() > MOST_CONFIGURATIONS;
        // Where the categories have no order of their own, a ranking is the most use.
        let ranking = layout.by_configuration && layout.categories.len() > 1;
        if chosen || ranking && self.spec.order.is_empty() {
            let cost = |rows: &[&Summary]| {
                let costs = rows.iter().filter_map(|s| s.cost(metric));
                costs.fold(f64::INFINITY, f64::min)
            };
            categories.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        }
        if chosen {
            categories.truncate(MOST_CONFIGURATIONS);
        }
        let key = |s| values_of(s, &layout.categories);
        let places: HashMap<_, _> = categories
            .iter()
            .map(|rows| key(rows[0]))
            .zip(0_usize..)
            .collect();
        let mut series = Vec::new();
        for rows in self.split_by_result(rows, &layout.series, metric) {
            let mut cells = vec![None; categories.len()];
            for row in ranked(&rows, metric) {
                let Some(place) = places.get(&key(row)) else {
                    continue;
                };
                chosen |= cells[*place].is_some();
                cells[*place].get_or_insert(row);
            }
            series.push((rows[0], cells));
        }
        Cells {
            categories: categories.into_iter().map(|rows| rows[0]).collect(),
            series,
            chosen,
        }
    }

    fn grid(&self, cells: &Cells, layout: &Layout, metric: &Metric) -> Grid {
        let parameter = match &layout.categories[..] {
            [column] if !KEY_COLUMNS.contains(&column.as_str()) => Some(column),
            _ => None,
        };
        let category = |s: &&Summary| {
            parameter.map_or_else(
                || s.trial.describe(&layout.categories),
                |p| s.trial.get(p).into(),
            )
        };
        let values =
            |cells: &[Option<&Summary>]| cells.iter().map(|cell| datum(metric, (*cell)?)).collect();
        Grid {
            axis: self.axis(metric),
            category_label: parameter
                .map(|name| self.column_label(name))
                .unwrap_or_default(),
            categories: cells.categories.iter().map(category).collect(),
            series_label: String::new(),
            series: cells
                .series
                .iter()
                .map(|(s, cells)| (s.trial.describe(&layout.series), values(cells)))
                .collect(),
        }
    }

    /// The baseline that was asked for, or for a speed-up the usual one.
    fn baseline(
        &self,
        layout: &Layout,
        rows: &[&Summary],
        metric: &Metric,
    ) -> Result<Option<(String, String)>, String> {
        let columns = [&layout.series[..], &layout.categories].concat();
        if let Some(baseline) = &self.spec.baseline {
            let cells = |column| rows.iter().map(move |s| (column, s.trial.get(column)));
            let cells = || columns.iter().map(String::as_str).flat_map(cells);
            let found = cells().find(|(column, cell)| self.holds(column, cell, baseline));
            let (column, value) = found.ok_or_else(|| {
                let known = listed(cells().map(|(_, cell)| cell));
                format!("its baseline `{baseline}` has no result on its axes; use one of {known}")
            })?;
            return Ok(Some((column.into(), value.into())));
        }
        if self.spec.kind != Kind::Speedup {
            return Ok(None);
        }
        let column = columns.iter().find(|column| differ(rows, column));
        let column = column.ok_or("it has only one bar, so nothing to compare")?;
        let measured = rows.iter().filter(|s| s.get(metric).is_some());
        let measured = Vec::from_iter(measured.map(|s| s.trial.get(column)));
        let usual = self.run.manifest.job.baselines.iter().map(String::as_str);
        let is = |name: &str, cell: &str| {
            cell == name || column == "engine" && self.run.manifest.engine_of(cell) == name
        };
        let value = usual
            .chain(measured.clone())
            .find_map(|name| measured.iter().find(|cell| is(name, cell)));
        Ok(Some((
            column.clone(),
            value.copied().unwrap_or_default().into(),
        )))
    }

    /// Divides each bar by the one that differs from it only in having the baseline's value.
    fn relate(
        &self,
        grid: &mut Grid,
        cells: &Cells<'a>,
        layout: &Layout,
        metric: &Metric,
        (column, value): &(String, String),
    ) {
        let others = without(&layout.all(), std::slice::from_ref(column));
        let key = |s| values_of(s, &others);
        let bases = cells.shown().filter(|s| s.trial.get(column) == value);
        let bases: HashMap<_, _> = bases.map(|s| (key(s), s)).collect();
        let speedup = self.spec.kind == Kind::Speedup;
        let inverted = speedup && metric.direction == Direction::Lower;
        for ((_, values), (_, cells)) in grid.series.iter_mut().zip(&cells.series) {
            for (datum, cell) in values.iter_mut().zip(cells) {
                *datum = datum.take().zip(*cell).and_then(|(datum, s)| {
                    let base = *bases.get(&key(s))?;
                    let ratio = match inverted {
                        true => base.over(s, metric, 0),
                        false => s.over(base, metric, 0),
                    }?;
                    let ci = ratio.ci.filter(|_| !std::ptr::eq(s, base));
                    Some(Datum {
                        value: ratio.value,
                        ci,
                        marks: datum.marks.or(Marks::of(base, metric)),
                        ..datum
                    })
                });
            }
        }
        let base = if KEY_COLUMNS.contains(&column.as_str()) {
            value.clone()
        } else {
            format!("{column}={value}")
        };
        let label = match speedup {
            true if self.is_speed(metric) => format!("Speed-up over {base}"),
            true => format!("{}: gain over {base}", metric.label),
            false => format!("{} relative to {base}", metric.label),
        };
        let direction = if inverted {
            Direction::Higher
        } else {
            metric.direction
        };
        grid.axis = Axis {
            label,
            unit: "×".into(),
            direction,
            log: self.spec.log,
            reference: Some(1.0),
            ..Axis::default()
        };
    }

    pub(super) fn bars(&self) -> Drawn {
        let (layout, metric) = (self.layout(), self.metric());
        let baseline = self.baseline(&layout, &self.rows, metric)?;
        // A speed-up is a ratio of mean times, as in the findings, unless the data differ.
        let same_data = baseline.as_ref().is_some_and(|(column, _)| {
            !self.scenarios.contains(column) && self.run.manifest.sized_by(column).is_none()
        });
        let by_time = self.spec.kind == Kind::Speedup && self.spec.y.is_none() && same_data;
        let metric = if by_time { &TOTAL_MS } else { metric };
        let mut figures = Vec::new();
        for rows in self.plotted(&layout) {
            let mut panels = Vec::new();
            let mut shown = Vec::new();
            let mut chosen = false;
            let mut what = String::new();
            for (title, rows) in comparable(&rows, metric) {
                let cells = self.cells(&rows, &layout, metric);
                let mut grid = self.grid(&cells, &layout, metric);
                baseline
                    .iter()
                    .for_each(|baseline| self.relate(&mut grid, &cells, &layout, metric, baseline));
                if grid.data().next().is_some() {
                    shown.extend(cells.shown());
                    chosen |= cells.chosen;
                    what = format!("{}: means with 95 % intervals", grid.axis.label);
                    panels.push((title, Chart::Bars(grid)));
                }
            }
            if !panels.is_empty() {
                let mut figure = self.figure(&what, &shown, metric.is_energy(), &layout.all());
                figure.panels = panels;
                let note = chosen.then(|| self.choice_note(&layout, metric, rows.len()));
                figure.notes.splice(0..0, note);
                figures.push(figure);
            }
        }
        Ok(figures)
    }

    pub(super) fn breakdown(&self) -> Drawn {
        static PARTS: [(&str, &Metric); 4] = [
            ("WRITE", &WRITE_MS),
            ("READ", &READ_MS),
            ("KERNEL", &KERNEL_MS),
            ("CPU", &CPU_MS),
        ];
        let layout = self.layout();
        let metric = &TOTAL_MS;
        let row = |group: String, label: String, cell: Option<&Summary>| {
            let total = cell.and_then(|s| datum(metric, s));
            let mut parts: Vec<_> = PARTS.iter().map(|(_, part)| cell?.mean(part)).collect();
            let sum = parts.iter().flatten().sum::<f64>();
            let whole = total.as_ref().map_or(0.0, |total| total.value);
            // Parts that exceed their total overlapped, whatever the record says.
            let overlapped = cell.is_some_and(|s| s.overlapped) || sum > whole * 1.01;
            parts.push((!overlapped && sum > 0.0).then(|| (whole - sum).max(0.0)));
            Row {
                group,
                label,
                parts,
                total,
                overlapped,
                colour_of: String::new(),
            }
        };
        let mut figures = Vec::new();
        for rows in self.plotted(&layout) {
            let cells = self.cells(&rows, &layout, metric);
            let parts = PARTS.iter().map(|(part, _)| *part).chain(["OTHER"]);
            let mut stack = Stack {
                axis: self.axis(metric),
                parts: parts.map(String::from).collect(),
                rows: Vec::new(),
            };
            for (index, category) in cells.categories.iter().enumerate() {
                for (series, bars) in &cells.series {
                    let category = category.trial.describe(&layout.categories);
                    let series = series.trial.describe(&layout.series);
                    stack.rows.push(match cells.series.len() {
                        1 => row(series, category, bars[index]),
                        _ => row(category, series, bars[index]),
                    });
                }
            }
            let mut parts = stack.rows.iter().flat_map(|row| &row.parts);
            if parts.all(Option::is_none) {
                continue;
            }
            let shown: Vec<_> = cells.shown().collect();
            let what = "Where the time of a pass goes, by the host's clock";
            let mut figure = self.figure(what, &shown, false, &layout.all());
            if stack.rows.iter().any(|row| row.overlapped) {
                let note = "Parts drawn side by side overlap in time and do not add up.";
                figure.notes.insert(0, note.into());
            }
            if cells.chosen {
                let note = self.choice_note(&layout, metric, rows.len());
                figure.notes.insert(0, note);
            }
            figure.panels.push((String::new(), Chart::Stack(stack)));
            figures.push(figure);
        }
        Ok(figures)
    }

    /// Whether a metric says no more than how fast a pass is.
    pub(super) fn is_speed(&self, metric: &Metric) -> bool {
        [&TOTAL_MS, &THROUGHPUT_MB_S, self.run.manifest.main_metric()].contains(&metric)
    }

    /// The word for the best by a metric.
    pub(super) fn best(&self, metric: &Metric) -> &'static str {
        match metric.direction {
            _ if metric.is_energy() => "most frugal",
            _ if self.is_speed(metric) => "fastest",
            Direction::Neither => "fastest",
            Direction::Higher => "highest",
            Direction::Lower => "lowest",
        }
    }

    fn choice_note(&self, layout: &Layout, metric: &Metric, trials: usize) -> String {
        let best = self.best(metric);
        if layout.by_configuration {
            format!("These are the {MOST_CONFIGURATIONS} {best} of {trials} configurations.")
        } else {
            format!("Each value is that of the {best} configuration tried.")
        }
    }
}
