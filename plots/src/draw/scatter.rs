//! Time against energy.

use std::collections::HashSet;

use wattmatch_core::Direction;
use wattmatch_results::pareto_front;

use super::Theme;
use super::canvas::Canvas;
use super::frame::{self, Frame, Key};
use super::scale::{Scale, range};
use super::style::{INK, Style};
use super::whisker::{self, Along};
use crate::{Axis, Datum, Scatter};

/// With more points than this, only those on the front have their intervals drawn.
const FEW: usize = 30;

struct Mark<'a> {
    x: &'a Datum,
    y: &'a Datum,
    style: Style,
}

/// The good points crowd into one corner, so the scales turn logarithmic sooner than elsewhere.
fn scale<'a>(axis: &Axis, data: impl Iterator<Item = &'a Datum> + Clone, steps: f64) -> Scale {
    let shared = axis
        .shared
        .into_iter()
        .flat_map(|all| <[f64; 2]>::from(all.values));
    let values = range(data.clone().map(|datum| datum.value).chain(shared));
    let is_wide = values.is_some_and(|(least, most)| most > 10.0 * least);
    let mut axis = axis.clone();
    axis.log.get_or_insert(is_wide);
    Scale::of(&axis, data, false, steps)
}

pub fn draw(canvas: &mut Canvas, scatter: &Scatter, theme: &Theme) {
    let mut keys = theme.keys(&scatter.series, Key::Marker);
    keys.push((Key::Dashed, "Pareto front".into()));
    frame::legend(canvas, keys);

    let mut marks = Vec::new();
    for ((_, points), style) in scatter.series.iter().zip(theme.styles(&scatter.series)) {
        marks.extend(points.iter().map(|(x, y)| Mark { x, y, style }));
    }
    marks.retain(|mark| mark.x.value.is_finite() && mark.y.value.is_finite());
    let x_steps = (canvas.width / 40.0).floor();
    let mut x = scale(&scatter.x, marks.iter().map(|mark| mark.x), x_steps);
    let y = scale(&scatter.y, marks.iter().map(|mark| mark.y), theme.steps());
    let margin = x.overhang().max(6.0);
    let frame = Frame::new(
        canvas,
        &scatter.y,
        y,
        theme.look.height.unwrap_or(theme.height * 1.2),
        margin,
    );
    frame.draw(canvas);
    x.span = frame.span();
    let place = |mark: &Mark| (x.place(mark.x.value), frame.y.place(mark.y.value));

    let cost = |axis: &Axis, datum: &Datum| match axis.direction {
        _ if datum.marks.incomplete => f64::NAN,
        Direction::Higher => -datum.value,
        _ => datum.value,
    };
    let costs = |mark: &Mark| (cost(&scatter.x, mark.x), cost(&scatter.y, mark.y));
    let front = pareto_front(&Vec::from_iter(marks.iter().map(costs)));
    let few = marks.len() <= FEW;
    let mut taken = HashSet::new();
    let mut point = |canvas: &mut Canvas, index: usize, on_front: bool| {
        let mark = &marks[index];
        let at = place(mark);
        // A point that would cover another of its colour cannot be seen, and only adds bytes.
        let cell = ((at.0 / 1.5) as i32, (at.1 / 1.5) as i32);
        if !taken.insert((cell, mark.style.colour, on_front)) {
            return;
        }
        if let Some(ci) = mark.x.ci.filter(|_| few || on_front) {
            whisker::draw(canvas, &x, ci, Along::Row(at.1), 1.2);
        }
        if let Some(ci) = mark.y.ci.filter(|_| few || on_front) {
            whisker::draw(canvas, &frame.y, ci, Along::Column(at.0), 1.2);
        }
        let radius = match (on_front, few) {
            (true, _) => 2.7,
            (false, true) => 2.2,
            (false, false) => 1.4,
        };
        canvas.marker(at, radius, mark.style);
        canvas.signs((at.0 + 4.0, at.1 - 3.0), mark.x.marks.or(mark.y.marks));
    };
    let on_front: HashSet<_> = front.iter().copied().collect();
    (0..marks.len())
        .filter(|index| !on_front.contains(index))
        .for_each(|index| point(canvas, index, false));
    // The staircase is the edge of the area that the front's points dominate.
    let worst = |axis: &Axis, (low, high): (f64, f64)| match axis.direction {
        Direction::Higher => low,
        _ => high,
    };
    let corners: Vec<_> = front.iter().map(|&index| place(&marks[index])).collect();
    let edge = worst(&scatter.x, x.span);
    let mut level = worst(&scatter.y, frame.y.span);
    for (step, &at) in corners.iter().enumerate() {
        let next = corners.get(step + 1).map_or(edge, |next| next.0);
        canvas.dashed((at.0, level), at, INK);
        canvas.dashed(at, (next, at.1), INK);
        level = at.1;
    }
    front.iter().for_each(|index| point(canvas, *index, true));
    if theme.look.values != Some(false) {
        let others = (0..marks.len()).filter(|index| !on_front.contains(index));
        let labelled = front
            .iter()
            .copied()
            .chain(others)
            .filter(|index| !marks[*index].x.label.is_empty());
        let labels =
            labelled.map(|index| (place(&marks[index]), theme.label(&marks[index].x.label)));
        super::point_labels::draw(
            canvas,
            &frame,
            labels,
            &Vec::from_iter(marks.iter().map(place)),
        );
    }
    frame::x_axis(canvas, &x, &scatter.x);
}
