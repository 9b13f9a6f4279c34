//! Power over time.

use plotters::style::RGBColor;

use super::Pen;
use super::canvas::{Align, Canvas, Point};
use super::frame::{self, Frame, Key};
use super::scale::{Scale, range};
use super::style::{FAINT_INK, INK, Style};
use super::text::{self, LINE};
use crate::{Axis, Trace};

const BANDS: [RGBColor; 2] = [RGBColor(0xf0, 0xf0, 0xf0), RGBColor(0xe0, 0xe6, 0xee)];

pub fn draw(canvas: &mut Canvas, trace: &Trace, pen: &Pen) {
    let keys = trace
        .rails
        .iter()
        .enumerate()
        .map(|(index, (rail, _))| (Key::Line(Style::nth(index)), pen.label(rail)));
    frame::legend(canvas, &keys.collect::<Vec<_>>());
    let readings = || trace.rails.iter().flat_map(|(_, readings)| readings);
    let edges = trace
        .phases
        .iter()
        .flat_map(|(_, start, end)| [*start, *end]);
    let (first, last) =
        range(readings().map(|reading| reading.0).chain(edges)).unwrap_or((0.0, 1.0));
    let mut x = Scale::tight(first, last, (canvas.width / 32.0).floor());
    let (least, most) = range(readings().filter_map(|reading| reading.1)).unwrap_or((0.0, 1.0));
    let y = Scale::linear(least.min(0.0), most * 1.02, pen.steps());

    let names_top = canvas.height;
    canvas.height += if trace.phases.is_empty() {
        0.0
    } else {
        LINE + 2.0
    };
    let frame = Frame::new(
        canvas,
        &Axis::plain("Power (W)"),
        y,
        pen.height,
        x.overhang(),
    );
    x.span = (frame.left, frame.right);
    let mut names = Vec::new();
    let mut bands = BANDS.into_iter().cycle();
    for (name, start, end) in &trace.phases {
        let (left, right) = (x.place(*start), x.place(*end));
        // A phase too short to see is a dark line, and does not take a turn of the shades.
        let shade = (right - left >= 1.0)
            .then(|| bands.next())
            .flatten()
            .unwrap_or(RGBColor(0xa8, 0xa8, 0xa8));
        canvas.rect(
            (left.min(right - 0.5), frame.top),
            (right, frame.bottom),
            shade,
        );
        names.push((left.midpoint(right), pen.label(name)));
    }
    name_phases(canvas, names, names_top, frame.top);
    frame.draw(canvas);

    for (index, (_, readings)) in trace.rails.iter().enumerate() {
        let style = Style::nth(index);
        // Symbols every so often tell the rails apart in grey.
        let mut next_marker = frame.left + 6.0 + (index % 5) as f64 * 7.0;
        for stretch in
            readings.split(|(time, watts)| !time.is_finite() || !watts.is_some_and(f64::is_finite))
        {
            let points: Vec<_> = stretch
                .iter()
                .filter_map(|(time, watts)| Some((x.place(*time), frame.y.place((*watts)?))))
                .collect();
            let points = thinned(&points);
            if points.len() > 1 {
                canvas.line(points.clone(), 0.9, style.colour);
            }
            for point in &points {
                if point.0 >= next_marker || points.len() == 1 && readings.len() < 1000 {
                    canvas.marker(*point, 1.7, style);
                    next_marker = point.0 + 35.0;
                }
            }
        }
    }
    frame::x_axis(canvas, &x, &Axis::plain("Time (s)"));
}

/// Keeps the extremes of each third of a point, which is all that print can show.
fn thinned(points: &[Point]) -> Vec<Point> {
    let mut kept = Vec::new();
    for column in points.chunk_by(|a, b| (a.0 * 3.0) as i32 == (b.0 * 3.0) as i32) {
        let by_height = |a: &&Point, b: &&Point| a.1.total_cmp(&b.1);
        let mut extremes: Vec<Point> = column
            .iter()
            .min_by(by_height)
            .into_iter()
            .chain(column.iter().max_by(by_height))
            .copied()
            .collect();
        extremes.sort_by(|a, b| a.0.total_cmp(&b.0));
        extremes.dedup();
        kept.extend(extremes);
    }
    kept
}

/// Prints each name as near to its phase as the others allow, with a line to it.
fn name_phases(canvas: &mut Canvas, mut names: Vec<(f64, String)>, top: f64, bands_top: f64) {
    const GAP: f64 = 4.0;
    names.sort_by(|a, b| a.0.total_cmp(&b.0));
    names.truncate((canvas.width / 24.0) as usize);
    if names
        .iter()
        .map(|(_, name)| text::width(name) + GAP)
        .sum::<f64>()
        > canvas.width
    {
        let room = canvas.width / names.len() as f64 - GAP;
        names
            .iter_mut()
            .for_each(|(_, name)| *name = text::wrap(name, room, 1).concat());
    }
    let mut free = 0.0f64;
    let push_right = |(centre, name): &(f64, String)| {
        let start = free.max(centre - text::width(name) / 2.0);
        free = start + text::width(name) + GAP;
        start
    };
    let starts: Vec<_> = names.iter().map(push_right).collect();
    let mut limit = canvas.width;
    for ((centre, name), start) in names.iter().zip(starts).rev() {
        let width = text::width(name);
        let start = start.min(limit - width);
        limit = start - GAP;
        canvas.lines(
            (start, top),
            Align::Left,
            &text::wrap(name, width + 1.0, 1),
            INK,
        );
        let foot = centre.min(start + width * 0.75).max(start + width * 0.25);
        canvas.line([(foot, top + LINE), (*centre, bands_top)], 0.35, FAINT_INK);
    }
}
