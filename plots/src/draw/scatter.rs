//! Time against energy.

use std::collections::HashSet;

use wattmatch_core::Direction;
use wattmatch_results::pareto_front;

use super::Pen;
use super::canvas::Canvas;
use super::frame::{self, Frame, Key};
use super::scale::{Scale, range};
use super::style::INK;
use super::whisker::{self, Along};
use crate::{Axis, Datum, Scatter};

/// With more points than this, only those on the front have their intervals drawn.
const FEW: usize = 30;

pub fn draw(canvas: &mut Canvas, scatter: &Scatter, pen: &Pen) {
    let styles = pen
        .palette
        .series(scatter.series.iter().map(|series| &series.0));
    let keys = scatter
        .series
        .iter()
        .zip(&styles)
        .filter(|((name, _), _)| !name.is_empty());
    let keys = keys.map(|((name, _), style)| (Key::Marker(*style), pen.label(name)));
    frame::legend(
        canvas,
        &keys
            .chain([(Key::Dashed, "Pareto front".into())])
            .collect::<Vec<_>>(),
    );

    let points = scatter
        .series
        .iter()
        .zip(&styles)
        .flat_map(|((_, points), style)| points.iter().map(|(x, y)| (x, y, *style)));
    let points: Vec<_> = points
        .filter(|(x, y, _)| x.value.is_finite() && y.value.is_finite())
        .collect();
    // The good points crowd into one corner, so the scales turn logarithmic sooner than elsewhere.
    let scale = |axis: &Axis, data: Vec<&Datum>, steps| {
        let wide = range(data.iter().map(|datum| datum.value))
            .is_some_and(|(least, most)| most > 10.0 * least);
        Scale::of(
            &Axis {
                log: axis.log.or(Some(wide)),
                ..axis.clone()
            },
            data.into_iter(),
            false,
            steps,
        )
    };
    let mut x = scale(
        &scatter.x,
        points.iter().map(|point| point.0).collect(),
        (canvas.width / 40.0).floor(),
    );
    let y = scale(
        &scatter.y,
        points.iter().map(|point| point.1).collect(),
        pen.steps(),
    );
    let frame = Frame::new(
        canvas,
        &scatter.y,
        y,
        pen.height * 1.2,
        x.overhang().max(6.0),
    );
    frame.draw(canvas);
    x.span = (frame.left, frame.right);
    let place = |index: usize| {
        (
            x.place(points[index].0.value),
            frame.y.place(points[index].1.value),
        )
    };

    let cost = |axis: &Axis, datum: &Datum| {
        if axis.direction == Direction::Higher {
            -datum.value
        } else {
            datum.value
        }
    };
    let costs: Vec<_> = points
        .iter()
        .map(|(x, y, _)| (cost(&scatter.x, x), cost(&scatter.y, y)))
        .collect();
    let front = pareto_front(&costs);
    let few = points.len() <= FEW;
    let mut taken = HashSet::new();
    let mut point = |canvas: &mut Canvas, index: usize, on_front: bool| {
        let ((dx, dy, style), at) = (points[index], place(index));
        // A point on top of its like adds nothing but bytes.
        if !taken.insert((
            (at.0 / 1.5) as i32,
            (at.1 / 1.5) as i32,
            style.colour,
            on_front,
        )) {
            return;
        }
        if let Some(ci) = dx.ci.filter(|_| few || on_front) {
            whisker::draw(canvas, &x, ci, Along::Row(at.1), 1.2);
        }
        if let Some(ci) = dy.ci.filter(|_| few || on_front) {
            whisker::draw(canvas, &frame.y, ci, Along::Column(at.0), 1.2);
        }
        canvas.marker(
            at,
            if on_front {
                2.7
            } else if few {
                2.2
            } else {
                1.4
            },
            style,
        );
        if dx.throttled {
            canvas.dagger((at.0 + 4.0, at.1 - 3.0));
        }
    };
    let on_front: HashSet<_> = front.iter().copied().collect();
    (0..points.len())
        .filter(|index| !on_front.contains(index))
        .for_each(|index| point(canvas, index, false));
    // The staircase bounds all that the front's points beat.
    let worst = |axis: &Axis, span: (f64, f64)| {
        if axis.direction == Direction::Higher {
            span.0
        } else {
            span.1
        }
    };
    let mut level = worst(&scatter.y, frame.y.span);
    for (step, index) in front.iter().enumerate() {
        let at = place(*index);
        canvas.dashed((at.0, level), at, INK);
        canvas.dashed(
            at,
            (
                front
                    .get(step + 1)
                    .map_or(worst(&scatter.x, x.span), |next| place(*next).0),
                at.1,
            ),
            INK,
        );
        level = at.1;
    }
    front.iter().for_each(|index| point(canvas, *index, true));
    frame::x_axis(canvas, &x, &scatter.x);
}
