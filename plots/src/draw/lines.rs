//! One parameter's effect.

use super::Pen;
use super::canvas::{Align, Canvas};
use super::frame::{self, Frame, Key, MISSING};
use super::scale::Scale;
use super::style::{FAINT_INK, INK};
use super::text::{self, LINE};
use super::whisker::{self, Along};
use crate::{Axis, Grid};

pub fn draw(canvas: &mut Canvas, grid: &Grid, pen: &Pen) {
    let styles = pen
        .palette
        .series(grid.series.iter().map(|series| &series.0));
    let keys = grid
        .series
        .iter()
        .zip(&styles)
        .filter(|((name, _), _)| !name.is_empty());
    frame::legend(
        canvas,
        &keys
            .map(|((name, _), style)| (Key::Line(*style), pen.label(name)))
            .collect::<Vec<_>>(),
    );

    let names = pen.all(&grid.categories);
    let tick = |name: &String| {
        Some((
            name.parse()
                .ok()
                .filter(|n: &f64| n.is_finite() && name.len() < 10)?,
            name.clone(),
        ))
    };
    let ticks: Option<Vec<_>> = names.iter().map(tick).collect();
    let mut x = ticks
        .filter(|ticks| ticks.is_sorted_by(|a, b| a.0 < b.0))
        .map(Scale::at);
    let y = Scale::of(&grid.axis, grid.data(), true, pen.steps());
    let frame = Frame::new(
        canvas,
        &grid.axis,
        y,
        pen.height,
        x.as_ref().map_or(0.0, Scale::overhang).max(6.0),
    );
    frame.draw(canvas);
    frame.reference(canvas, &grid.axis);
    let span = (frame.left, frame.right);
    x.iter_mut().for_each(|x| x.span = span);
    let place = |index: usize| match &x {
        Some(x) => x.place(x.ticks[index].0),
        None => span.0 + (index as f64 + 0.5) / names.len() as f64 * (span.1 - span.0),
    };

    for (series, style) in styles.iter().enumerate() {
        let points: Vec<_> = (0..names.len())
            .map(|i| Some((place(i), frame.y.place(grid.get(series, i)?.value))))
            .collect();
        for stretch in points
            .split(Option::is_none)
            .filter(|stretch| stretch.len() > 1)
        {
            canvas.line(
                stretch.iter().flatten().copied().collect::<Vec<_>>(),
                1.1,
                style.colour,
            );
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
            if datum.throttled {
                canvas.dagger((x + 4.0, y - 3.0));
            }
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
                strip.text(
                    (frame.left.max(text::width(MISSING) + 3.5) - 3.5, LINE / 2.0),
                    Align::Right,
                    MISSING,
                    FAINT_INK,
                );
                strip.height = LINE - 5.5;
            }
            missing
                .into_iter()
                .for_each(|index| strip.marker((place(index), strip.height + 0.7), 1.8, *style));
            strip.height += 5.5;
        }
    }
    let title = pen.label(&grid.category_label);
    match &x {
        Some(x) => frame::x_axis(canvas, x, &Axis::plain(title)),
        None => frame::category_axis(canvas, span, &names, &title),
    }
    if strip.height > 0.0 {
        canvas.line(
            [(span.0, canvas.height + 1.0), (span.1, canvas.height + 1.0)],
            0.25,
            INK,
        );
        canvas.place(strip, (0.0, canvas.height + 2.0));
    }
}
