//! Charts as plain data.

use wattmatch_core::{Direction, Metric};
use wattmatch_results::measured::POWER_W;
use wattmatch_results::{Caveat, Estimate, Note, Number, Ratio};

use crate::axes::Extent;
use crate::{Look, Marks};

/// One picture: one or more panels, and notes below them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figure {
    /// The name of its files under `plots/`, without an extension.
    pub name: String,
    /// What it shows, with no full stop. It is printed on a page, not in the picture.
    pub caption: String,
    /// The machine and the data that all its values share, or empty.
    pub place: String,
    /// The user's caption, in place of those two.
    pub own_caption: Option<String>,
    /// A title in the picture, or empty.
    pub title: String,
    /// The charts, each under its title, which may be empty.
    pub panels: Vec<(String, Chart)>,
    /// Sentences that go with it, such as its caveats.
    pub notes: Vec<String>,
    /// Whether it shows readings of a mock sensor. The picture itself then always says so.
    pub mock_sensors: bool,
    /// Its own look, over the report's.
    pub look: Look,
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
    /// The quantity.
    pub label: String,
    /// The symbol of its unit, or empty.
    pub unit: String,
    /// Whether that unit stays, even if another would suit the values better.
    pub keeps_unit: bool,
    /// The metric's column, by which a user can label it, or empty.
    pub metric: String,
    /// Its ends, in the unit that is shown. Left out, they follow from the values.
    pub limits: Option<[f64; 2]>,
    /// What it takes in for the sake of other panels. See [`share_axes`](crate::share_axes).
    pub shared: Option<Extent>,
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
    /// What is printed beside a point of a [`Chart::Scatter`], on its horizontal value.
    pub label: String,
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
    /// Each series' name, and its value in each category. What is `None` is named in a note.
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
    /// The whole bar. Without it, the row is left out and named in a note.
    pub total: Option<Datum>,
    /// True if the parts do not add up: each then starts at zero, inside an outline of the total.
    pub overlapped: bool,
    /// The engine or series whose colour a bar with no parts has. Empty is grey.
    pub colour_of: String,
}

/// Seconds and watts. A failed read is `None`, and breaks the line.
pub type Reading = (f64, Option<f64>);

/// Readings over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// What the readings are.
    pub axis: Axis,
    /// Each rail's name, and its readings in order of time.
    pub rails: Vec<(String, Vec<Reading>)>,
    /// Each phase's name, start and end.
    pub phases: Vec<(String, f64, f64)>,
}

impl Default for Trace {
    fn default() -> Self {
        Self {
            axis: Axis {
                direction: Direction::Neither,
                ..Axis::of(&POWER_W)
            },
            rails: Vec::new(),
            phases: Vec::new(),
        }
    }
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

    /// Adds notes, each behind the sign that it explains.
    pub fn add_caveats(&mut self, caveats: Vec<Note>) {
        self.mock_sensors |= caveats
            .iter()
            .any(|note| note.caveat == Caveat::MockSensors);
        self.notes.extend(caveats.into_iter().map(Marks::signed));
    }
}

impl Chart {
    /// The names in it that have a colour, and its other names.
    pub(crate) fn names(&self) -> (Vec<&String>, Vec<&String>) {
        match self {
            Self::Bars(grid) | Self::Lines(grid) | Self::Heatmap(grid) => {
                let series = grid.series.iter().map(|(name, _)| name);
                let titles = [&grid.category_label, &grid.series_label];
                match (self, &grid.series[..]) {
                    (Self::Heatmap(_), _) => (
                        Vec::new(),
                        series.chain(&grid.categories).chain(titles).collect(),
                    ),
                    (Self::Bars(_), [(name, _)]) if name.is_empty() => {
                        (grid.categories.iter().collect(), titles.into())
                    }
                    _ => (
                        series.collect(),
                        grid.categories.iter().chain(titles).collect(),
                    ),
                }
            }
            Self::Stack(stack) => (
                stack
                    .parts
                    .iter()
                    .chain(stack.rows.iter().map(|row| &row.colour_of))
                    .collect(),
                stack
                    .rows
                    .iter()
                    .flat_map(|row| [&row.group, &row.label])
                    .collect(),
            ),
            Self::Trace(trace) => (
                trace.rails.iter().map(|(name, _)| name).collect(),
                trace.phases.iter().map(|(name, ..)| name).collect(),
            ),
            Self::Scatter(points) | Self::Curves(points) => (
                points.series.iter().map(|(name, _)| name).collect(),
                points
                    .series
                    .iter()
                    .flat_map(|(_, points)| points)
                    .map(|(x, _)| &x.label)
                    .collect(),
            ),
            Self::Histogram(_) => Default::default(),
        }
    }
}

impl Row {
    pub(crate) fn value(&self) -> Option<&Datum> {
        self.total.as_ref().filter(|total| total.value.is_finite())
    }
}

impl Grid {
    /// The places of the series, and of the categories, that have any value.
    pub(crate) fn filled(&self) -> (Vec<usize>, Vec<usize>) {
        let (series, categories) = (0..self.series.len(), 0..self.categories.len());
        (
            series
                .clone()
                .filter(|s| categories.clone().any(|c| self.get(*s, c).is_some()))
                .collect(),
            categories
                .clone()
                .filter(|c| series.clone().any(|s| self.get(s, *c).is_some()))
                .collect(),
        )
    }

    /// The grid with only those.
    pub(crate) fn without_gaps(&self) -> Self {
        let (series, categories) = self.filled();
        let values = |s: usize| {
            categories
                .iter()
                .map(|c| self.get(s, *c).cloned())
                .collect()
        };
        Self {
            categories: categories
                .iter()
                .map(|c| self.categories[*c].clone())
                .collect(),
            series: series
                .iter()
                .map(|s| (self.series[*s].0.clone(), values(*s)))
                .collect(),
            ..self.clone()
        }
    }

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
    /// The axis of a metric.
    pub fn of(metric: &Metric) -> Self {
        Self {
            unit: metric.unit.to_string(),
            metric: metric.name.to_string(),
            direction: metric.direction,
            ..Self::plain(metric.label.clone())
        }
    }

    /// The quantity and its unit, as in `Time (ms)`.
    pub fn heading(&self) -> String {
        match self.unit.as_str() {
            "" => self.label.clone(),
            unit => format!("{} ({unit})", self.label),
        }
    }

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
        text + self.marks.signs()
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
