//! One parameter's effect.

use super::Theme;
use super::canvas::{Align, Canvas};
use super::frame::{self, Frame, Key, MISSING};
use super::scale::{Scale, Tick};
use super::style::{FAINT_INK, INK};
use super::text::{self, LINE};
use super::whisker::{self, Along};
use crate::{Axis, Grid};

pub fn draw(canvas: &mut Canvas, grid: &Grid, theme: &Theme) {
    let (ref grid, styles) = theme.filled(grid);
    let named = grid
        .series
        .iter()
        .zip(&styles)
        .filter(|((name, _), _)| !name.is_empty());
    frame::legend(
        canvas,
        named.map(|((name, _), style)| (Key::Line(*style), theme.label(name))),
    );

    let names = theme.labels(&grid.categories);
    let tick = |name: &String| {
        let value = name.parse::<f64>().ok()?;
        let label = name.clone();
        (value.is_finite() && name.len() < 10).then_some(Tick { value, label })
    };
    let ticks: Option<Vec<_>> = names.iter().map(tick).collect();
    let mut x = ticks
        .filter(|ticks| ticks.is_sorted_by(|a, b| a.value < b.value))
        .map(Scale::at);
    let y = Scale::of(&grid.axis, grid.data(), true, theme.steps());
    let margin = x.as_ref().map_or(0.0, Scale::overhang).max(6.0);
    let frame = Frame::new(canvas, &grid.axis, y, theme.height, margin);
    frame.draw(canvas);
    frame.reference(canvas, &grid.axis);
    let span = frame.span();
    x.iter_mut().for_each(|x| x.span = span);
    let place = |index: usize| match &x {
        Some(x) => x.place(x.ticks[index].value),
        None => span.0 + (index as f64 + 0.5) / names.len() as f64 * (span.1 - span.0),
    };

    for (series, style) in styles.iter().enumerate() {
        let points: Vec<_> = (0..names.len())
            .map(|i| Some((place(i), frame.y.place(grid.get(series, i)?.value))))
            .collect();
        for stretch in points.split(Option::is_none).filter(|run| run.len() > 1) {
            let line: Vec<_> = stretch.iter().flatten().copied().collect();
            canvas.line(line, 1.1, style.colour);
        }
    }
    for index in 0..names.len() {
        let x = place(index);
        for (series, style) in styles.iter().enumerate() {
            let Some(datum) = grid.get(series, index) else {
                continue;
            };
            let y = frame.y.place(datum.value);
            if let Some(ci) = datum.ci {
                whisker::draw(canvas, &frame.y, ci, Along::Column(x), 1.6);
            }
            canvas.marker((x, y), if names.len() > 30 { 1.2 } else { 2.2 }, *style);
            canvas.signs((x + 4.0, y - 3.0), datum.marks);
        }
    }

    // Missing values are marked in a strip under the axis labels, with their series' symbol.
    let mut strip = Canvas::new(canvas.width);
    for (series, style) in styles.iter().enumerate() {
        let missing: Vec<_> = (0..names.len())
            .filter(|index| grid.get(series, *index).is_none())
            .collect();
        if !missing.is_empty() {
            if strip.height == 0.0 {
                let right = frame.left.max(text::width(MISSING) + 3.5) - 3.5;
                strip.text((right, LINE / 2.0), Align::Right, MISSING, FAINT_INK);
                strip.height = LINE - 5.5;
            }
            missing
                .into_iter()
                .for_each(|index| strip.marker((place(index), strip.height + 0.7), 1.8, *style));
            strip.height += 5.5;
        }
    }
    let title = theme.label(&grid.category_label);
    match &x {
        Some(x) => frame::x_axis(canvas, x, &Axis::plain(title)),
        None => frame::category_axis(canvas, span, &names, &title),
    }
    if strip.height > 0.0 {
        let y = canvas.height + 1.0;
        canvas.line([(span.0, y), (span.1, y)], 0.25, INK);
        canvas.place(strip, (0.0, canvas.height + 2.0));
    }
}
