//! From a run's summaries to figures.

mod bars;
mod defaults;
mod effect;
mod load;
mod matrix;
mod others;
mod pareto;
mod phases;
mod splitting;
mod tuned;

use indexmap::IndexSet;
use wattmatch_core::{Metric, Value, Values};
use wattmatch_results::measured::TOTAL_MS;
use wattmatch_results::{
    Coverage, KEY_COLUMNS, LOAD_COLUMNS, Run, SCENARIO_COLUMNS, SIZE_COLUMNS, Summary,
    caveat_notes, differ, varying,
};

use crate::axes::Side;
use crate::{Axis, Chart, ChartSpec, Datum, Figure, Kind, Marks, share_axes};
pub use defaults::{default_tables, defaults};
pub use load::crossings;
pub use others::lengths_panel;
pub use phases::Recordings;

/// The figures of a chart, or why there is nothing to draw.
pub type Drawn = Result<Vec<Figure>, String>;

/// A chart that was asked for, and the trials that pass its filter.
pub struct Request<'a> {
    run: &'a Run,
    spec: ChartSpec,
    rows: Vec<&'a Summary>,
    /// The trials before the filter.
    all: Vec<&'a Summary>,
    /// The columns of [`SCENARIO_COLUMNS`] that vary in the whole run.
    scenarios: Vec<String>,
    /// Whether a failure to draw this default chart shows a slip in the user's filter or baseline.
    pub is_vital: bool,
}

impl<'a> Request<'a> {
    pub fn new(run: &'a Run, all: &[&'a Summary], spec: ChartSpec) -> Self {
        let mut this = Self {
            run,
            rows: Vec::new(),
            all: all.into(),
            spec,
            scenarios: scenario_columns(all),
            is_vital: false,
        };
        let passes = |s: &&Summary| {
            // An engine that lacks a parameter is not filtered by it.
            let mut cells = this.spec.filter.keys().map(|key| (key, s.trial.get(key)));
            cells.all(|(column, cell)| cell.is_empty() || this.allows(column, cell))
        };
        this.rows = all.iter().copied().filter(passes).collect();
        this
    }

    /// Whether the filter lets this value of a column through.
    fn allows(&self, column: &str, cell: &str) -> bool {
        let lists = |Values(values): &Values| values.iter().any(|v| self.holds(column, cell, v));
        self.spec.filter.get(column).is_none_or(lists)
    }

    /// A value in the filter that no trial has is a slip.
    fn check_values(&self) -> Result<(), String> {
        let cells = |column: &'_ str| -> IndexSet<&str> {
            let trials = self
                .all
                .iter()
                .map(|s| &s.trial)
                .chain(self.run.samples.iter().map(|s| &s.trial));
            trials
                .map(|trial| trial.get(column))
                .filter(|cell| !cell.is_empty())
                .collect()
        };
        let has = |column: &str, known: &IndexSet<&str>, value| {
            known.iter().any(|cell| self.holds(column, cell, value))
        };
        for (column, Values(values)) in &self.spec.filter {
            let known = cells(column);
            if let Some(value) = values.iter().find(|value| !has(column, &known, *value)) {
                return Err(format!(
                    "no trial has {column} `{value}`; the run has {}",
                    listed(known)
                ));
            }
        }
        Ok(())
    }

    /// Fails if the order names a value that no trial has, and so would do nothing.
    pub fn check_order(&self) -> Result<(), String> {
        let parameters = self.run.manifest.parameters.iter().map(String::as_str);
        let columns = Vec::from_iter(
            KEY_COLUMNS
                .into_iter()
                .chain(SIZE_COLUMNS)
                .chain(parameters),
        );
        let has = |value: &&Value| {
            self.all.iter().any(|s| {
                columns
                    .iter()
                    .any(|column| self.holds(column, s.trial.get(column), value))
            })
        };
        match self.spec.order.iter().find(|value| !has(value)) {
            Some(value) => Err(format!(
                "the order would have no effect on `{value}`, as no trial with a result has that; check its spelling"
            )),
            None => Ok(()),
        }
    }

    /// Makes a request that only has the name of a default chart draw that chart, in its own way.
    pub fn adjust(&mut self, default: &Self) {
        if self.spec.is_only_named() {
            let ChartSpec { kind, x, y, .. } = default.spec.clone();
            self.spec = ChartSpec {
                kind,
                x,
                y,
                ..self.spec.clone()
            };
            if self.spec.filter.is_empty() {
                self.rows.clone_from(&default.rows);
                self.scenarios.clone_from(&default.scenarios);
            }
        }
    }

    pub fn figures(&self, recordings: &Recordings) -> Drawn {
        self.check_values()?;
        let mut figures = match self.spec.kind {
            Kind::Search => self.searches(),
            Kind::Tuned => self.tuned(),
            Kind::Lengths => self.lengths(),
            _ if self.rows.is_empty() => Err("no trial with a result passes its filter".into()),
            Kind::Bars | Kind::Speedup => self.bars(),
            Kind::Breakdown => self.breakdown(),
            Kind::Line => self.lines(),
            Kind::Heatmap => self.heatmaps(),
            Kind::Pareto => self.pareto(),
            Kind::Load => self.load(),
            Kind::Phases => self.phase_energy(recordings),
            Kind::Power => self.traces(recordings),
        }?;
        if figures.is_empty() {
            return Err("the run did not measure what it would show".into());
        }
        // A builder names a figure by what sets it apart from the chart's others.
        let stem = self.stem();
        let alone = figures.len() == 1;
        for figure in &mut figures {
            figure.name = if alone {
                stem.clone()
            } else {
                slug(&format!("{stem}-{}", figure.name))
            };
            figure.title = self.spec.title.clone().unwrap_or_default();
            figure.own_caption.clone_from(&self.spec.caption);
            figure.look = self.spec.look();
            for (_, chart) in &mut figure.panels {
                for (side, limits) in Side::BOTH
                    .into_iter()
                    .zip([self.spec.x_limits, self.spec.y_limits])
                {
                    match chart.axis_mut(side) {
                        Some(axis) => axis.limits = limits,
                        None if limits.is_some() => {
                            return Err("it has no axis for those limits; remove them".into());
                        }
                        None => {}
                    }
                }
            }
        }
        // Each front and each map is read by itself.
        if !matches!(
            self.spec.kind,
            Kind::Pareto | Kind::Heatmap | Kind::Search | Kind::Tuned
        ) {
            share_axes(&mut figures);
        }
        Ok(figures)
    }

    /// Whether a cell holds a value that the user typed. `10.0` is the number 10, but not the word `10`.
    fn holds(&self, column: &str, cell: &str, value: &Value) -> bool {
        let text = value.to_string();
        let same_number = || {
            text.parse::<f64>()
                .is_ok_and(|number| cell.parse() == Ok(number))
        };
        let is_its_engine = || column == "engine" && self.run.manifest.engine_of(cell) == text;
        text == cell || is_its_engine() || same_number() && may_be_numeric(self.run, column)
    }

    pub fn stem(&self) -> String {
        self.spec.file_stem()
    }

    /// A figure with the caveats of the trials that it shows, and no panels yet.
    ///
    /// `on_axes` are the columns that the chart itself names.
    fn figure(&self, what: &str, shown: &[&Summary], energy: bool, on_axes: &[String]) -> Figure {
        let describe = |columns: &[String]| {
            let mut shared = without(columns, on_axes);
            shared.retain(|column| !differ(shown, column));
            shown
                .first()
                .map_or(String::new(), |s| s.trial.describe(&shared))
        };
        let mut columns = IndexSet::<_>::from_iter(["patterns", "traffic"].map(String::from));
        columns.extend(self.scenarios.iter().cloned());
        let mut place = self.sources(shown, on_axes);
        place.push(describe(&Vec::from_iter(columns)));
        place.retain(|part| !part.is_empty());
        let mut figure = Figure {
            name: [
                self.sources(shown, on_axes),
                vec![describe(&self.scenarios)],
            ]
            .concat()
            .join("-"),
            caption: what.into(),
            place: place.join(", "),
            ..Figure::default()
        };
        figure.add_caveats(caveat_notes(&self.run.manifest, shown, energy));
        figure
    }

    /// The metric that the chart names.
    fn y(&self) -> Option<&'a Metric> {
        self.run.manifest.metric(self.spec.y.as_deref()?)
    }

    /// The metric that it shows: by default the job's main one.
    fn metric(&self) -> &'a Metric {
        let main = self.run.manifest.main_metric();
        let has_main = self.rows.iter().any(|s| s.get(main).is_some());
        self.y().unwrap_or(if has_main { main } else { &TOTAL_MS })
    }

    fn axis(&self, metric: &Metric) -> Axis {
        Axis {
            log: self.spec.log,
            ..Axis::of(metric)
        }
    }
}

/// Whether a column's values may be numbers: not if an engine declares them as other things.
fn may_be_numeric(run: &Run, column: &str) -> bool {
    let engines = run.manifest.engines.values();
    let mut kinds = engines.filter_map(|engine| engine.parameters.get(column));
    kinds.all(|kind| kind.is_numeric())
}

/// A trial's value of a metric, to be drawn.
fn datum(metric: &Metric, s: &Summary) -> Option<Datum> {
    Some(Datum {
        marks: Marks::of(s, metric),
        detail: s.trial.configuration(),
        ..s.get(metric)?.into()
    })
}

/// Splits trials into those that may be ranked together, each set with its panel's title.
///
/// Trials that lack the metric join the first set, to be marked as missing there.
pub fn comparable<'a>(rows: &[&'a Summary], metric: &Metric) -> Vec<(String, Vec<&'a Summary>)> {
    let is_partial = |s: &Summary| {
        s.get(metric)
            .map(|_| metric.is_energy() && s.energy_coverage == Coverage::Partial)
    };
    let classes: Vec<_> = [false, true]
        .into_iter()
        .filter(|c| rows.iter().any(|s| is_partial(s) == Some(*c)))
        .collect();
    let panel = |partial: &bool| {
        let title = match (classes.len(), partial) {
            (1, _) => "",
            (_, false) => "Full sensor coverage",
            (_, true) => "Partial coverage: not comparable with full",
        };
        let members = rows
            .iter()
            .filter(|s| is_partial(s).unwrap_or(classes[0]) == *partial);
        (title.into(), members.copied().collect())
    };
    classes.iter().map(panel).collect()
}

/// A panel for each set of trials that may be ranked together.
fn panels<'a>(
    rows: &[&'a Summary],
    metric: &Metric,
    chart: impl Fn(&[&'a Summary]) -> Chart,
) -> Vec<(String, Chart)> {
    let sets = comparable(rows, metric).into_iter();
    sets.map(|(title, rows)| (title, chart(&rows))).collect()
}

/// The columns of a scenario in which these trials differ.
pub fn scenario_columns(rows: &[&Summary]) -> Vec<String> {
    let differing = shared_columns(rows).filter(|column| differ(rows, column));
    differing.map(ToString::to_string).collect()
}

/// The columns that these trials must share to be ranked together.
fn shared_columns(rows: &[&Summary]) -> impl Iterator<Item = &'static str> + Clone + use<> {
    let any_paced = rows.iter().any(|s| s.trial.paced);
    // Flat out there are no arrivals, and the rate says that already.
    let paced = Vec::from_iter(rows.iter().copied().filter(|s| s.trial.paced));
    let load = [any_paced, differ(&paced, LOAD_COLUMNS[1])];
    SCENARIO_COLUMNS.into_iter().chain(
        LOAD_COLUMNS
            .into_iter()
            .zip(load)
            .filter_map(|(column, counts)| counts.then_some(column)),
    )
}

/// The parameters, and the device, that vary within an engine among these trials.
pub fn settings(rows: &[&Summary]) -> Vec<String> {
    let mut columns = varying(rows.iter().map(|s| &s.trial));
    let shared = shared_columns(rows);
    columns.retain(|column| column != "engine" && shared.clone().all(|other| other != column));
    // Parameters that only paced trials have do not vary for that alone.
    if rows.iter().any(|s| s.trial.paced) {
        let kinds = [false, true].map(|paced| {
            varying(
                rows.iter()
                    .map(|s| &s.trial)
                    .filter(|trial| trial.paced == paced),
            )
        });
        columns.retain(|column| kinds.iter().any(|kind| kind.contains(column)));
    }
    columns
}

fn without(columns: &[String], others: &[String]) -> Vec<String> {
    let kept = columns.iter().filter(|column| !others.contains(column));
    kept.cloned().collect()
}

fn listed<'a>(values: impl IntoIterator<Item = &'a str>) -> String {
    let values: IndexSet<_> = values.into_iter().collect();
    let more = if values.len() > 20 { ", ..." } else { "" };
    values.into_iter().take(20).collect::<Vec<_>>().join(", ") + more
}

/// A name that is safe for a file and in `\includegraphics`.
pub fn slug(text: &str) -> String {
    let words = text
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(80);
    slug
}
