//! Charts as plain data.

use indexmap::IndexMap;
use wattmatch_core::Direction;
use wattmatch_results::{Cell, Estimate, Number, Ratio, Table};

use crate::{Marks, Size};

/// One picture: one or more panels, and notes below them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figure {
    /// The name of its files under `plots/`, without an extension.
    pub name: String,
    /// What it shows. It is printed on a page, not in the picture.
    pub caption: String,
    /// A title in the picture, or empty.
    pub title: String,
    /// The charts, each under its title, which may be empty.
    pub panels: Vec<(String, Chart)>,
    /// Sentences printed in the picture, such as its caveats.
    pub notes: Vec<String>,
    /// What to print in place of a name. An engine keeps its colour under another label.
    pub labels: IndexMap<String, String>,
    /// Its size, in place of the report's.
    pub size: Option<Size>,
}

/// One panel of a [`Figure`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Chart {
    /// Grouped bars. They stand upright where the names leave room, and otherwise lie flat.
    Bars(Grid),
    /// A line for each series. Categories that are all numbers are placed by value.
    Lines(Grid),
    /// A row of shaded cells for each series.
    Heatmap(Grid),
    /// Flat bars made of parts.
    Stack(Stack),
    /// Power over time.
    Trace(Trace),
    /// Points, with the Pareto front.
    Scatter(Scatter),
    /// A line through each series' points, which are in order along the horizontal axis.
    Curves(Scatter),
    /// Counts of whole numbers.
    Histogram(Histogram),
}

/// The axis of a measured quantity.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axis {
    /// The quantity and its unit, as in `Time (ms)`.
    pub label: String,
    /// Which way is better, if either.
    pub direction: Direction,
    /// Whether the scale is logarithmic. Left out, it is if the values span orders of magnitude.
    pub log: Option<bool>,
    /// A value to mark with a dashed line, such as 1 for ratios.
    pub reference: Option<f64>,
}

/// One measured value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Datum {
    /// The value.
    pub value: f64,
    /// Its 95 % interval.
    pub ci: Option<(f64, f64)>,
    /// The number of samples that it is the mean of, if it is one.
    pub samples: Option<usize>,
    /// See [`Estimate::accuracy`].
    pub accuracy: f64,
    /// The signs beside it.
    pub marks: Marks,
    /// The configuration that it comes from, for the CSV.
    pub detail: String,
}

/// Values by category and series.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grid {
    /// What the values are.
    pub axis: Axis,
    /// What the categories are, or empty.
    pub category_label: String,
    /// The places along the axis.
    pub categories: Vec<String>,
    /// What the series are, or empty. Only a heat map prints it.
    pub series_label: String,
    /// Each series' name, and its value in each category. `None` is marked as missing.
    pub series: Vec<(String, Vec<Option<Datum>>)>,
}

/// Bars made of parts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stack {
    /// What the values are.
    pub axis: Axis,
    /// The names of the parts. With none, each bar is just its total.
    pub parts: Vec<String>,
    /// The bars, from the top.
    pub rows: Vec<Row>,
}

/// One bar of a [`Stack`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// A heading, printed once above a run of rows that share it.
    pub group: String,
    /// The bar's name.
    pub label: String,
    /// The size of each part.
    pub parts: Vec<Option<f64>>,
    /// The whole bar. `None` is marked as missing.
    pub total: Option<Datum>,
    /// True if the parts do not add up: each then starts at zero, inside an outline of the total.
    pub overlapped: bool,
    /// The engine or series whose colour a bar with no parts has. Empty is grey.
    pub colour_of: String,
}

/// Seconds and watts. A failed read is `None`, and breaks the line.
pub type Reading = (f64, Option<f64>);

/// Readings over time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// Each rail's name, and its readings in order of time.
    pub rails: Vec<(String, Vec<Reading>)>,
    /// Each phase's name, start and end.
    pub phases: Vec<(String, f64, f64)>,
}

/// Points on two axes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scatter {
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// Each series' name and points.
    pub series: Vec<(String, Vec<(Datum, Datum)>)>,
}

/// How often each whole number occurs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    /// What the numbers are. Its reference, if any, is a vertical line.
    pub x: Axis,
    /// What is counted.
    pub y: Axis,
    /// Pairs of number and count.
    pub counts: Vec<(u32, u64)>,
}

impl Figure {
    /// A figure of one chart.
    pub fn new(name: impl Into<String>, caption: impl Into<String>, chart: Chart) -> Self {
        Self {
            name: name.into(),
            caption: caption.into(),
            panels: vec![(String::new(), chart)],
            ..Self::default()
        }
    }

    /// The values that it shows, one to a row.
    pub fn data(&self) -> Table {
        let columns = [
            "panel",
            "series",
            "x",
            "quantity",
            "value",
            "ci_low",
            "ci_high",
            "samples",
            "throttled",
            "disturbed",
            "incomplete",
            "detail",
        ];
        let mut table = Table::new(&self.caption, columns);
        for (panel, chart) in &self.panels {
            chart.each_value(|series, x, quantity, datum| {
                let ci = datum.and_then(|d| d.ci);
                let mut row: Vec<Cell> = [panel, series, x, quantity].map(Cell::from).into();
                let numbers = [datum.map(|d| d.value), ci.map(|ci| ci.0), ci.map(|ci| ci.1)];
                row.extend(numbers.map(Cell::from));
                row.push(
                    datum
                        .and_then(|d| Some(Cell::count(d.samples? as u64)))
                        .into(),
                );
                row.extend((0..3).map(|at| datum.map(|d| d.marks.flags()[at].to_string()).into()));
                row.push(datum.map(|d| d.detail.clone()).into());
                table.rows.push(row);
            });
        }
        table
    }
}

impl Chart {
    /// Calls `emit` with the series, x, quantity and value of everything drawn.
    fn each_value(&self, mut emit: impl FnMut(&str, &str, &str, Option<&Datum>)) {
        match self {
            Self::Bars(grid) | Self::Lines(grid) | Self::Heatmap(grid) => {
                for (s, (name, _)) in grid.series.iter().enumerate() {
                    for (c, category) in grid.categories.iter().enumerate() {
                        emit(name, category, &grid.axis.label, grid.get(s, c));
                    }
                }
            }
            Self::Stack(stack) => {
                let quantity = &stack.axis.label;
                for row in &stack.rows {
                    emit(&row.group, &row.label, quantity, row.total.as_ref());
                    for (part, value) in stack.parts.iter().zip(&row.parts) {
                        let detail = if row.overlapped { "overlapped" } else { "" };
                        let datum = value.map(|value| Datum {
                            detail: detail.into(),
                            ..value.into()
                        });
                        let quantity = format!("{quantity}: {part}");
                        emit(&row.group, &row.label, &quantity, datum.as_ref());
                    }
                }
            }
            Self::Trace(trace) => {
                for (phase, start, end) in &trace.phases {
                    emit(phase, "start", "Time (s)", Some(&(*start).into()));
                    emit(phase, "end", "Time (s)", Some(&(*end).into()));
                }
                for (rail, readings) in &trace.rails {
                    for (time, watts) in readings {
                        let watts = watts.map(Datum::from);
                        emit(rail, &format!("{time:.6}"), "Power (W)", watts.as_ref());
                    }
                }
            }
            Self::Scatter(scatter) | Self::Curves(scatter) => {
                for (name, points) in &scatter.series {
                    for (index, (x, y)) in points.iter().enumerate() {
                        let number = (index + 1).to_string();
                        emit(name, &number, &scatter.x.label, Some(x));
                        emit(name, &number, &scatter.y.label, Some(y));
                    }
                }
            }
            Self::Histogram(Histogram { x, y, counts }) => {
                for (number, count) in counts {
                    let count = Datum::from(*count as f64);
                    emit(&x.label, &number.to_string(), &y.label, Some(&count));
                }
            }
        }
    }
}

impl Grid {
    pub(crate) fn get(&self, series: usize, category: usize) -> Option<&Datum> {
        let (_, values) = &self.series[series];
        let datum = values.get(category)?.as_ref();
        datum.filter(|datum| datum.value.is_finite())
    }

    pub(crate) fn data(&self) -> impl Iterator<Item = &Datum> + Clone {
        let values = self.series.iter().flat_map(|(_, values)| values);
        values.flatten().filter(|datum| datum.value.is_finite())
    }
}

impl Axis {
    /// An axis on which more is better.
    pub fn higher(label: impl Into<String>) -> Self {
        Self {
            direction: Direction::Higher,
            ..Self::plain(label)
        }
    }

    /// An axis on which less is better.
    pub fn lower(label: impl Into<String>) -> Self {
        Self {
            direction: Direction::Lower,
            ..Self::plain(label)
        }
    }

    /// An axis on which neither is better.
    pub fn plain(label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            ..Self::default()
        }
    }
}

/// The unit and suffix that keep a number of this size short.
pub(crate) fn short_unit(size: f64) -> (f64, &'static str) {
    match size {
        1e9..1e12 => (1e9, "G"),
        1e6..1e9 => (1e6, "M"),
        1e4..1e6 => (1e3, "k"),
        _ => (1.0, ""),
    }
}

impl Datum {
    /// The value as printed beside its bar: at most three digits, and fewer if it is uncertain.
    pub(crate) fn text(&self) -> String {
        let (unit, suffix) = short_unit(self.value.abs());
        let ci = self.ci.map(|(low, high)| (low / unit, high / unit));
        let [rounded, plain] = [ci, None].map(|ci| {
            Number {
                value: self.value / unit,
                ci,
                accuracy: self.accuracy,
                ..Number::default()
            }
            .value_text()
        });
        let text = std::cmp::min_by_key(rounded, plain, String::len);
        let text = if text.len() > 8 {
            format!("{:.2e}", self.value)
        } else {
            text + suffix
        };
        text + &self.marks.signs()
    }
}

impl From<f64> for Datum {
    fn from(value: f64) -> Self {
        Self {
            value,
            ..Self::default()
        }
    }
}

impl From<Estimate> for Datum {
    fn from(estimate: Estimate) -> Self {
        Self {
            ci: estimate.ci,
            samples: Some(estimate.n),
            accuracy: estimate.accuracy,
            ..estimate.mean.into()
        }
    }
}

impl From<Ratio> for Datum {
    fn from(ratio: Ratio) -> Self {
        Self {
            ci: ratio.ci,
            accuracy: ratio.accuracy,
            ..ratio.value.into()
        }
    }
}
