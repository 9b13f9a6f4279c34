//! Upright bars: grouped values, and histograms.

use super::canvas::{Align, Canvas};
use super::frame::{self, Frame, Key, MISSING};
use super::scale::{Scale, round_step};
use super::style::{FAINT_INK, INK, Style};
use super::text::{self, EM};
use super::whisker::{self, Along};
use super::{DOT, Theme, rows};
use crate::{Datum, Grid, Histogram, Row, Stack};

/// The share of a category's slot that its bars fill.
const FILL: f64 = 0.8;

pub fn draw(canvas: &mut Canvas, grid: &Grid, theme: &Theme) {
    let (ref grid, styles) = theme.filled(grid);
    let names = theme.labels(&grid.categories);
    let scale = Scale::of(&grid.axis, grid.data(), true, theme.steps());
    let probe = Frame::new(canvas, &grid.axis, scale.clone(), theme.height, 0.0);
    let slot = (probe.right - probe.left) / names.len().max(1) as f64;
    let count = grid.series.len();
    let width = (slot * FILL / count as f64).min(26.0);
    // A bar must be wide enough to carry its value, and a legend short enough to be read.
    if names.len() < 2
        || !(2..=6).contains(&count)
        || width
            < if theme.look.values == Some(false) {
                2.0 * DOT
            } else {
                EM + 0.2
            }
        || !frame::names_fit(&names, slot)
    {
        return rows::draw(canvas, &horizontal(grid, theme), theme);
    }

    let symbol = if scale.suits_bars() {
        Key::Bar
    } else {
        Key::Marker
    };
    let clearance = if scale.suits_bars() { 2.0 } else { 2.0 + DOT };
    let key = |((name, _), style): (&(String, _), &Style)| (symbol(*style), theme.label(name));
    frame::legend(canvas, grid.series.iter().zip(&styles).map(key));
    let flat =
        text::widest(grid.data().map(|d| theme.text(d))).max(text::width(MISSING)) <= width - 1.0;
    let extent = |label: &str| if flat { EM } else { text::width(label) };
    let highest = grid
        .data()
        .map(|d| probe.y.tip(d) - extent(&theme.text(d)) - clearance)
        .fold(probe.top - EM / 2.0, f64::min);
    canvas.height += probe.top - EM / 2.0 - highest;

    let frame = Frame::new(canvas, &grid.axis, scale, theme.height, 0.0);
    frame.draw(canvas);
    frame.reference(canvas, &grid.axis);
    let base = frame.y.place(0.0);
    for category in 0..names.len() {
        let start = frame.left + (category as f64 + 0.5) * slot - width * count as f64 / 2.0;
        for (series, style) in styles.iter().enumerate() {
            let x = start + (series as f64 + 0.5) * width;
            let (label, foot, colour) = match grid.get(series, category) {
                Some(datum) => {
                    let top = frame.y.place(datum.value);
                    if frame.y.suits_bars() {
                        canvas.bar((x - width / 2.0, base), (x + width / 2.0, top), *style);
                    }
                    if let Some(ci) = datum.ci {
                        whisker::draw(canvas, &frame.y, ci, Along::Column(x), 1.8);
                    }
                    if !frame.y.suits_bars() {
                        canvas.marker((x, top), DOT, *style);
                    }
                    (theme.text(datum), frame.y.tip(datum), INK)
                }
                None => (MISSING.into(), base, FAINT_INK),
            };
            let align = if flat { Align::Centre } else { Align::Upright };
            let middle = foot - clearance - extent(&label) / 2.0;
            canvas.label((x, middle), align, &label, colour);
        }
    }
    frame::category_axis(
        canvas,
        frame.span(),
        &names,
        &theme.label(&grid.category_label),
    );
}

/// The same values as flat bars, each named beside it.
fn horizontal(grid: &Grid, theme: &Theme) -> Stack {
    let named = |category: &String| match grid.category_label.as_str() {
        "" => category.clone(),
        label => format!("{} = {}", theme.label(label), theme.label(category)),
    };
    let mut rows = Vec::new();
    for (c, category) in grid.categories.iter().enumerate() {
        for (s, (series, _)) in grid.series.iter().enumerate() {
            let (group, label, colour_of) = match grid.series.len() {
                1 if series.is_empty() => (String::new(), named(category), category),
                1 if grid.categories.len() > 1 => (series.clone(), named(category), series),
                _ => (named(category), series.clone(), series),
            };
            let total = grid.get(s, c).cloned();
            rows.push(Row {
                group,
                label,
                total,
                colour_of: colour_of.clone(),
                ..Row::default()
            });
        }
    }
    Stack {
        axis: grid.axis.clone(),
        parts: Vec::new(),
        rows,
    }
}

pub fn histogram(canvas: &mut Canvas, histogram: &Histogram, theme: &Theme) {
    let numbers = histogram.counts.iter().map(|&(number, _)| number.into());
    let longest = numbers.fold(
        histogram.x.shared.map_or(1.0, |all| all.values.1.max(1.0)),
        f64::max,
    );
    let longest = longest.max(histogram.x.reference.unwrap_or(0.0).min(u32::MAX.into()));
    let bin = round_step(longest / (canvas.width / 2.4)).max(1.0);
    // Bin i holds the numbers above (i - 1) * bin, up to i * bin.
    let mut bins = vec![Datum::default(); (longest / bin).ceil() as usize + 1];
    for (number, count) in &histogram.counts {
        bins[(f64::from(*number) / bin).ceil() as usize].value += *count as f64;
    }
    let filled = bins.iter().enumerate().filter(|(_, bin)| bin.value > 0.0);
    let counts = filled.clone().map(|(_, count)| count);
    let most = counts.clone().map(|count| count.value).fold(2.0, f64::max);
    let y = Scale::of(&histogram.y, counts, true, theme.steps().min(most));
    let end = bins.len() as f64 * bin;
    let mut x = Scale::tight(0.0, end, (canvas.width / 30.0).min(end));
    let frame = Frame::new(canvas, &histogram.y, y, theme.height, x.overhang());
    frame.draw(canvas);
    x.span = frame.span();
    for (index, count) in filled {
        let edge = |index: f64| x.place(index * bin + 0.5);
        let corner = (edge(index as f64), frame.y.place(count.value));
        let foot = (edge(index as f64 - 1.0), frame.bottom);
        match frame.y.suits_bars() {
            true => canvas.bar(foot, corner, Style::nth(0)),
            false => canvas.marker((foot.0.midpoint(corner.0), corner.1), 1.2, Style::nth(0)),
        }
    }
    if let Some(at) = histogram.x.reference.map(|value| x.place(value + 0.5)) {
        canvas.dashed((at, frame.bottom), (at, frame.top), INK);
    }
    let mut axis = histogram.x.clone();
    if bin > 1.0 {
        axis.label += &format!(", in bins of {bin}");
    }
    frame::x_axis(canvas, &x, &axis);
}
