//! A table of engines by data sets, or of any one column by another.

use std::collections::HashMap;

use wattmatch_core::{Direction, Metric};
use wattmatch_results::{
    Cell, Coverage, KEY_COLUMNS, LOAD_COLUMNS, Number, SCENARIO_COLUMNS, Summary, Table,
    caveat_notes, count_note, differ, in_words, ranked,
};

use super::bars::values_of;
use super::{Request, listed, without};
use crate::look::scaled;
use crate::units::DisplayUnit;
use crate::{Marks, TableSpec};

const MEAN: &str = "Geometric mean";

/// Beyond these, a table is a dump; `tables/trials` is for that.
const MOST_LINES: usize = 200;

/// One number, and what decides whom it may be ranked against.
#[derive(Clone, Copy)]
struct Entry<'a> {
    number: Number,
    marks: Marks,
    /// `None` for a mean over scenarios.
    scenario: Option<[&'a str; 7]>,
    coverage: Option<Coverage>,
}

/// The entries of one metric for every contender: a column, unless the table is turned.
struct Line<'a> {
    name: String,
    metric: &'a Metric,
    entries: Vec<Option<Entry<'a>>>,
}

impl Line<'_> {
    fn mark_best(&mut self) {
        let sign = match self.metric.direction {
            Direction::Higher => -1.0,
            Direction::Lower => 1.0,
            Direction::Neither => return,
        };
        let mut rivals: HashMap<_, Vec<&mut Entry>> = HashMap::new();
        for entry in self.entries.iter_mut().flatten() {
            rivals
                .entry((entry.scenario, entry.coverage))
                .or_default()
                .push(entry);
        }
        for rivals in rivals.into_values().filter(|rivals| rivals.len() > 1) {
            let complete = rivals.into_iter().filter(|entry| !entry.marks.incomplete);
            if let Some(best) =
                complete.min_by(|a, b| (sign * a.number.value).total_cmp(&(sign * b.number.value)))
            {
                best.number.best = true;
            }
        }
    }
}

/// `None` unless every entry is there, above zero and of like coverage: a mean of the rest would not compare.
fn geometric_mean<'a>(entries: impl Iterator<Item = Option<Entry<'a>>>) -> Option<Entry<'a>> {
    let entries = entries.collect::<Option<Vec<_>>>()?;
    let first = *entries.first()?;
    let is_fit = entries
        .iter()
        .all(|entry| entry.number.value > 0.0 && entry.coverage == first.coverage);
    let mean = entries
        .iter()
        .map(|entry| entry.number.value.ln())
        .sum::<f64>()
        / entries.len() as f64;
    is_fit.then(|| Entry {
        number: Number {
            accuracy: first.number.accuracy,
            ..mean.exp().into()
        },
        marks: entries
            .iter()
            .fold(Marks::default(), |marks, entry| marks.or(entry.marks)),
        scenario: None,
        ..first
    })
}

/// The columns that tell apart those who compete, and those that tell apart the cases that they compete in.
struct Layout {
    contenders: Vec<String>,
    cases: Vec<String>,
    /// Whether the cases are the rows.
    is_turned: bool,
}

impl<'a> Request<'a> {
    fn is_of_scenario(&self, column: &str) -> bool {
        SCENARIO_COLUMNS.contains(&column)
            || LOAD_COLUMNS.contains(&column)
            || self.run.manifest.sized_by(column).is_some()
    }

    fn table_layout(&self, spec: &TableSpec, rows: &[&'a Summary]) -> Layout {
        let is_of_scenario = |column: &Option<String>| {
            column
                .as_ref()
                .is_some_and(|column| self.is_of_scenario(column))
        };
        let is_turned = is_of_scenario(&spec.rows) && !is_of_scenario(&spec.columns)
            || spec.columns.as_deref() == Some("engine");
        let [contenders, cases] = if is_turned {
            [&spec.columns, &spec.rows]
        } else {
            [&spec.rows, &spec.columns]
        };
        let [mut contenders, mut cases] =
            [contenders, cases].map(|column| Vec::from_iter(column.clone()));
        if contenders.is_empty() || differ(rows, "engine") && contenders != ["engine"] {
            contenders.insert(0, "engine".into());
        }
        let named = [&contenders[..], &cases].concat();
        if self.apart(rows, &named).len() > 1 {
            cases.extend(
                without(&self.scenarios, &named)
                    .into_iter()
                    .filter(|column| differ(rows, column)),
            );
        }
        Layout {
            contenders,
            cases,
            is_turned,
        }
    }

    /// The column that the baseline is a value of, and that value.
    fn table_baseline(
        &self,
        columns: &[String],
        rows: &[&'a Summary],
    ) -> Result<Option<(String, &'a str)>, String> {
        let Some(baseline) = &self.spec.baseline else {
            return Ok(None);
        };
        let cells = || {
            columns
                .iter()
                .flat_map(|column| rows.iter().map(move |s| (column, s.trial.get(column))))
        };
        let (column, value) = cells()
            .find(|(column, cell)| self.holds(column, cell, baseline))
            .ok_or_else(|| {
                format!(
                    "its baseline `{baseline}` is none of its rows or columns; use one of {}",
                    listed(cells().map(|(_, cell)| cell))
                )
            })?;
        Ok(Some((column.clone(), value)))
    }

    pub fn table(&self, spec: &TableSpec) -> Result<Table, String> {
        self.check_values()?;
        let metrics = spec
            .y
            .0
            .iter()
            .filter_map(|y| self.run.manifest.metric(&y.to_string()));
        let mut metrics = Vec::from_iter(metrics);
        metrics.extend(metrics.is_empty().then(|| self.metric()));
        let lead = metrics[0];
        let all = self.having(&Vec::from_iter(
            spec.rows.iter().chain(&spec.columns).cloned(),
        ));
        let rows = Vec::from_iter(all.iter().copied().filter(|s| s.get(lead).is_some()));
        if rows.is_empty() {
            return Err("the run did not measure what it would show".into());
        }
        let layout = self.table_layout(spec, &rows);
        let both = [&layout.contenders[..], &layout.cases].concat();
        let contenders = self.split_by_result(&rows, &layout.contenders, lead);
        let cases = self.split(&rows, &layout.cases);
        if contenders.len().max(cases.len()) > MOST_LINES {
            return Err(format!(
                "it would have more than {MOST_LINES} rows or columns; give it a filter"
            ));
        }
        let mut cells = HashMap::new();
        for s in ranked(&rows, lead) {
            cells.entry(values_of(s, &both)).or_insert(s);
        }
        let baseline = self.table_baseline(&both, &rows)?;
        let entry = |contender: &'a Summary, case: &'a Summary, metric: &Metric| {
            let mut key = [
                values_of(contender, &layout.contenders),
                values_of(case, &layout.cases),
            ]
            .concat();
            let s = *cells.get(&key)?;
            let coverage = |s: &Summary| metric.is_energy().then_some(s.energy_coverage);
            let mut entry = Entry {
                number: s.get(metric)?.into(),
                marks: Marks::of(s, metric),
                scenario: Some(s.trial.scenario()),
                coverage: coverage(s),
            };
            if let Some((column, value)) = &baseline {
                key[both.iter().position(|own| own == column)?] = value;
                let base = *cells
                    .get(&key)
                    .filter(|base| coverage(base) == coverage(s))?;
                entry.number = if std::ptr::eq(s, base) {
                    1.0.into()
                } else {
                    s.over(base, metric, 0)?.into()
                };
                entry.marks = entry.marks.or(Marks::of(base, metric));
            }
            Some(entry)
        };
        let mut lines = Vec::new();
        for (case, &metric) in cases
            .iter()
            .flat_map(|case| metrics.iter().map(move |metric| (case[0], metric)))
        {
            let entries = contenders
                .iter()
                .map(|contender| entry(contender[0], case, metric));
            lines.push(Line {
                name: case.trial.describe(&layout.cases),
                metric,
                entries: entries.collect(),
            });
        }
        // A mean over data sets says something; one over a parameter's values or over machines does not.
        let is_of_data = |column: &String| {
            self.is_of_scenario(column)
                && column != "machine"
                && !LOAD_COLUMNS.contains(&column.as_str())
        };
        let has_mean = cases.len() > 1 && layout.cases.iter().all(is_of_data);
        for &metric in metrics.iter().filter(|_| has_mean) {
            let own = || {
                lines
                    .iter()
                    .filter(|line| line.metric == metric && line.name != MEAN)
            };
            let entries = (0..contenders.len())
                .map(|place| geometric_mean(own().map(|line| line.entries[place])));
            let entries = entries.collect();
            lines.push(Line {
                name: MEAN.into(),
                metric,
                entries,
            });
        }
        let is_rivalry = !layout
            .contenders
            .iter()
            .any(|column| self.is_of_scenario(column));
        lines
            .iter_mut()
            .filter(|_| is_rivalry)
            .for_each(Line::mark_best);

        let shown = Vec::from_iter(
            rows.iter()
                .copied()
                .filter(|s| std::ptr::eq(*s, cells[&values_of(s, &both)])),
        );
        let mut notes = Vec::from_iter(interval_note(
            &mut lines,
            &shown,
            spec.intervals != Some(false),
        ));
        let entries = || lines.iter().flat_map(|line| &line.entries);
        notes.extend(
            entries()
                .flatten()
                .any(|entry| entry.number.best)
                .then(|| "The best mean is in bold.".into()),
        );
        notes.extend((shown.len() < rows.len()).then(|| {
            format!(
                "Each value is that of the {} configuration tried.",
                self.best(lead)
            )
        }));
        let is_absent = |name: &&str| contenders.iter().all(|own| own[0].trial.engine != *name);
        let absent = Vec::from_iter(
            wattmatch_results::distinct(&all, "engine")
                .into_iter()
                .filter(is_absent),
        );
        notes.extend(
            (layout.contenders[0] == "engine" && !absent.is_empty())
                .then(|| format!("There is no value for {}.", in_words(absent, "or"))),
        );
        let energy = metrics.iter().any(|metric| metric.is_energy());
        notes.extend(
            caveat_notes(&self.run.manifest, &shown, energy)
                .into_iter()
                .map(Marks::signed),
        );

        let what = in_words(metrics.iter().map(|metric| self.quantity(metric)), "and");
        let what = match &baseline {
            Some((column, value))
                if column == "engine"
                    && metrics.len() == 1
                    && lead.is_rate()
                    && self.is_speed(lead) =>
            {
                format!("Speed-up over {value}")
            }
            Some((column, value)) if KEY_COLUMNS.contains(&column.as_str()) => {
                format!("{what} relative to {value}")
            }
            Some((column, value)) => format!("{what} relative to {column}={value}"),
            None => what,
        };
        let figure = self.figure(&what, &shown, energy, &both);
        let caption = match self.spec.look().labels.name(&figure.place) {
            place if place.is_empty() => what,
            place => format!("{what} ({place})"),
        };
        let names = Vec::from_iter(
            contenders
                .iter()
                .map(|own| own[0].trial.describe(&layout.contenders)),
        );
        Ok(Table {
            caption,
            notes,
            ..self.set_out(&layout, names, lines, baseline.is_some())
        })
    }

    fn quantity(&self, metric: &Metric) -> String {
        self.spec
            .labels
            .get(&*metric.name)
            .cloned()
            .unwrap_or(metric.label.to_string())
    }

    /// The cells, each metric in one unit that suits all its values.
    fn set_out(
        &self,
        layout: &Layout,
        names: Vec<String>,
        lines: Vec<Line>,
        is_relative: bool,
    ) -> Table {
        let unit = |metric: &Metric| {
            let symbol = if is_relative {
                "×".into()
            } else {
                metric.unit.to_string()
            };
            let own = lines
                .iter()
                .filter(|line| line.metric == metric)
                .flat_map(|line| &line.entries);
            let largest = own
                .flatten()
                .map(|entry| entry.number.value.abs())
                .fold(0.0, f64::max);
            DisplayUnit::find(&symbol).map_or((symbol, 1.0), |own| {
                (
                    own.suited(largest).symbol.into(),
                    own.factor(own.suited(largest)),
                )
            })
        };
        let is_mixed = lines.iter().any(|line| line.metric != lines[0].metric);
        let heading = |name: &str, metric: &Metric| {
            let quantity = (is_mixed || name.is_empty()).then(|| self.quantity(metric));
            let words = Vec::from_iter(
                Some(name.to_owned())
                    .filter(|name| !name.is_empty())
                    .into_iter()
                    .chain(quantity),
            )
            .join(", ");
            match unit(metric).0.as_str() {
                "" => words,
                symbol => format!("{words} ({symbol})"),
            }
        };
        let cells = |line: &Line| {
            let factor = unit(line.metric).1;
            let cell = |entry: &Option<Entry>| {
                entry.map(|entry| Number {
                    signs: entry.marks.signs(),
                    ..scaled(entry.number, factor)
                })
            };
            Vec::from_iter(line.entries.iter().map(|entry| Cell::from(cell(entry))))
        };
        let corner = |columns: &[String]| {
            Vec::from_iter(
                columns
                    .iter()
                    .map(|column| self.run.manifest.heading(column)),
            )
            .join(", ")
        };
        if layout.is_turned {
            let mut table = Table::new("", [corner(&layout.cases)]);
            for (place, case) in lines.chunk_by(|a, b| a.name == b.name).enumerate() {
                let headings = case
                    .iter()
                    .flat_map(|line| names.iter().map(|name| heading(name, line.metric)));
                table.columns.extend(headings.filter(|_| place == 0));
                table.rows.push(
                    [case[0].name.as_str().into()]
                        .into_iter()
                        .chain(case.iter().flat_map(cells))
                        .collect(),
                );
            }
            return table;
        }
        let headings = lines.iter().map(|line| heading(&line.name, line.metric));
        let mut table = Table::new("", [corner(&layout.contenders)].into_iter().chain(headings));
        table.rows = names.into_iter().map(|name| vec![name.into()]).collect();
        for line in &lines {
            table
                .rows
                .iter_mut()
                .zip(cells(line))
                .for_each(|(row, cell)| row.push(cell));
        }
        table
    }
}

/// Says what the numbers are. Without `keeps`, it takes their intervals away and gives the widest.
fn interval_note(lines: &mut [Line], shown: &[&Summary], keeps: bool) -> Option<String> {
    let mut widest = None;
    for Entry { number, .. } in lines
        .iter_mut()
        .flat_map(|line| &mut line.entries)
        .flatten()
    {
        if let Some((low, high)) = number.ci.take_if(|_| !keeps) {
            let share = (high - number.value).max(number.value - low) / number.value.abs();
            widest = Some(share.max(widest.unwrap_or(0.0)));
        }
    }
    match widest {
        Some(share) => Some(format!(
            "Every 95 % interval is within {:.0} % of its mean.",
            (share * 100.0).ceil()
        )),
        None => count_note(shown),
    }
}
