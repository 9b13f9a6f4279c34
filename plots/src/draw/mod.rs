//! From a [`Figure`] to a picture.
//!
//! Plotters' own chart layout cannot wrap labels or place a legend outside the plot, so the layout
//! is done here from measured text, and plotters draws the shapes.

mod bars;
mod canvas;
mod curves;
mod frame;
mod heatmap;
mod lines;
mod names;
mod point_labels;
mod rows;
mod scale;
mod scatter;
mod style;
#[cfg(test)]
mod tests;
pub mod text;
mod trace;
mod whisker;

use crate::axes::Side;
use crate::{Axis, Chart, Datum, Figure, Grid, Look, Size};
use canvas::Align;
pub use canvas::Canvas;
use frame::Key;
pub use style::Palette;
use style::{FAINT_INK, INK, Style};

/// The white border, and the gap between panels.
const MARGIN: f64 = 1.5;
const GAP: f64 = 10.0;
/// The radius of the dot that stands for a bar, where the axis does not start at zero.
const DOT: f64 = 2.4;

impl Size {
    /// The width in points before [`zoom`](Self::zoom). Widths are rounded down from IEEEtran's
    /// and acmart's, so that a chart at its natural size never overflows.
    fn width(self) -> f64 {
        match self {
            Self::Column => 240.0,
            Self::Wide => 504.0,
            Self::IeeeColumn => 251.0,
            Self::IeeeWide => 514.0,
            Self::Slide => 400.0,
        }
    }

    pub(crate) fn zoom(self) -> f64 {
        if self == Self::Slide { 1.8 } else { 1.0 }
    }

    /// The height that a page or slide has for a chart, before zoom.
    pub(crate) fn room(self) -> f64 {
        if self == Self::Slide { 225.0 } else { 560.0 }
    }
}

/// What every panel of a figure is drawn with.
struct Theme<'a> {
    palette: &'a Palette,
    look: &'a Look,
    /// The height of a plotting area.
    height: f64,
}

impl Theme<'_> {
    fn label(&self, name: &str) -> String {
        self.look.labels.name(name)
    }

    /// What is printed beside a value.
    fn text(&self, datum: &Datum) -> String {
        match self.look.values {
            Some(false) => datum.marks.signs().into(),
            _ => datum.text(),
        }
    }

    /// A grid less what has no value at all, and a style for each series that is left.
    fn filled(&self, grid: &Grid) -> (Grid, Vec<Style>) {
        let styles = self.styles(&grid.series);
        (
            grid.without_gaps(),
            grid.filled()
                .0
                .into_iter()
                .map(|place| styles[place])
                .collect(),
        )
    }

    fn labels(&self, names: &[String]) -> Vec<String> {
        names.iter().map(|name| self.label(name)).collect()
    }

    /// A style for each series.
    fn styles<T>(&self, series: &[(String, T)]) -> Vec<Style> {
        self.palette.series(series.iter().map(|(name, _)| name))
    }

    /// The legend's entries for the series that have a name.
    fn keys<T>(&self, series: &[(String, T)], key: fn(Style) -> Key) -> Vec<(Key, String)> {
        let styled = series.iter().map(|(name, _)| name).zip(self.styles(series));
        let named = styled.filter(|(name, _)| !name.is_empty());
        named
            .map(|(name, style)| (key(style), self.label(name)))
            .collect()
    }

    /// How many steps a vertical scale has room for.
    fn steps(&self) -> f64 {
        (self.height / 18.0).floor()
    }
}

/// The picture of a figure, in its own look and without its notes.
pub fn draw(figure: &Figure, palette: &Palette) -> Canvas {
    let look = &figure.look;
    let size = look.size.unwrap_or_default();
    let font = look.font.unwrap_or_default();
    text::measure_in(font);
    let inner = size.width() - 2.0 * MARGIN;
    let side_by_side = inner > 300.0 && figure.panels.len() > 1;
    let across = if side_by_side { 2 } else { 1 };
    let width = (inner + GAP) / across as f64 - GAP;
    let height = match (width > 300.0, figure.panels.len() > across) {
        (true, _) => 130.0,
        (false, false) => 110.0,
        (false, true) => 92.0,
    };
    let theme = Theme {
        palette: &palette.with(&look.colours),
        look,
        height: look.height.unwrap_or(height),
    };
    let full = (MARGIN, MARGIN + inner);
    let mut canvas = Canvas::new(size.width());
    canvas.font = font;
    canvas.height = MARGIN;
    if !figure.title.is_empty() {
        canvas.paragraph(&figure.title, full);
        canvas.height += 4.0;
    }
    for (row, panels) in figure.panels.chunks(across).enumerate() {
        let top = canvas.height + if row > 0 { GAP * 0.7 } else { 0.0 };
        for (column, (title, chart)) in panels.iter().enumerate() {
            let left = MARGIN + column as f64 * (width + GAP);
            canvas.place(panel(title, chart, width, &theme), (left, top));
        }
    }
    if figure.mock_sensors {
        canvas.height += 2.0;
        let mark = "Mock sensors: not a real measurement".into();
        canvas.lines((full.1, canvas.height), Align::Right, &[mark], INK);
        canvas.height += text::LINE;
    }
    canvas.height += MARGIN;
    canvas
}

/// A picture with sentences below it.
pub fn with_notes(picture: &Canvas, notes: &[String]) -> Canvas {
    text::measure_in(picture.font);
    let mut canvas = picture.clone();
    let lines = text::wrap(&notes.join(" "), canvas.width - 2.0 * MARGIN, 40);
    if !lines.is_empty() {
        canvas.lines(
            (MARGIN, canvas.height + MARGIN),
            Align::Left,
            &lines,
            FAINT_INK,
        );
        canvas.height += lines.len() as f64 * text::LINE + 2.0 * MARGIN;
    }
    canvas
}

fn panel(title: &str, chart: &Chart, width: f64, theme: &Theme) -> Canvas {
    let mut canvas = Canvas::new(width);
    if !title.is_empty() {
        canvas.paragraph(&theme.label(title), (0.0, width));
        canvas.height += 2.0;
    }
    // A ratio's axis names its baseline.
    let mut chart = chart.clone();
    if let Some(axis) = chart
        .axis_mut(Side::Y)
        .filter(|axis| axis.metric.is_empty())
    {
        axis.label = theme.look.labels.prose(&axis.label, theme.palette);
    }
    match &chart {
        Chart::Bars(grid) => bars::draw(&mut canvas, grid, theme),
        Chart::Lines(grid) => lines::draw(&mut canvas, grid, theme),
        Chart::Heatmap(grid) => heatmap::draw(&mut canvas, grid, theme),
        Chart::Stack(stack) => rows::draw(&mut canvas, stack, theme),
        Chart::Trace(trace) => trace::draw(&mut canvas, trace, theme),
        Chart::Curves(curves) => curves::draw(&mut canvas, curves, theme),
        Chart::Scatter(scatter) => scatter::draw(&mut canvas, scatter, theme),
        Chart::Histogram(histogram) => bars::histogram(&mut canvas, histogram, theme),
    }
    canvas
}

impl Axis {
    /// The same axis, never logarithmic.
    fn linear(&self) -> Self {
        Self {
            log: Some(false),
            ..self.clone()
        }
    }
}
