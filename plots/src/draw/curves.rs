//! Lines whose series each have their own places along the horizontal axis.

use super::Theme;
use super::canvas::Canvas;
use super::frame::{self, Frame, Key};
use super::scale::Scale;
use super::style::INK;
use super::whisker::{self, Along};
use crate::Scatter;

pub fn draw(canvas: &mut Canvas, curves: &Scatter, theme: &Theme) {
    frame::legend(canvas, theme.keys(&curves.series, Key::Line));
    let points = || curves.series.iter().flat_map(|(_, points)| points);
    let mut x = Scale::of(
        &curves.x,
        points().map(|point| &point.0),
        false,
        (canvas.width / 40.0).floor(),
    );
    let y = Scale::of(
        &curves.y,
        points().map(|point| &point.1),
        true,
        theme.steps(),
    );
    let frame = Frame::new(canvas, &curves.y, y, theme.height, x.overhang().max(6.0));
    frame.draw(canvas);
    frame.reference(canvas, &curves.y);
    x.span = frame.span();
    if let Some(at) = curves.x.reference.map(|value| x.place(value)) {
        canvas.dashed((at, frame.bottom), (at, frame.top), INK);
    }
    for ((_, points), style) in curves.series.iter().zip(theme.styles(&curves.series)) {
        let places = Vec::from_iter(
            points
                .iter()
                .map(|(at, datum)| (x.place(at.value), frame.y.place(datum.value))),
        );
        if places.len() > 1 {
            canvas.line(places.clone(), 1.1, style.colour);
        }
        for (at, (_, datum)) in places.into_iter().zip(points) {
            if let Some(ci) = datum.ci {
                whisker::draw(canvas, &frame.y, ci, Along::Column(at.0), 1.6);
            }
            canvas.marker(at, 2.2, style);
            canvas.signs((at.0 + 4.0, at.1 - 3.0), datum.marks);
        }
    }
    frame::x_axis(canvas, &x, &curves.x);
}
