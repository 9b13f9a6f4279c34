//! Power over time.

use plotters::style::RGBColor;

use super::Theme;
use super::canvas::{Align, Canvas, Point};
use super::frame::{self, Frame, Key};
use super::scale::{Scale, range};
use super::style::{FAINT_INK, INK, Style};
use super::text::{self, LINE};
use crate::{Axis, Trace};

const BANDS: [RGBColor; 2] = [RGBColor(0xf0, 0xf0, 0xf0), RGBColor(0xe0, 0xe6, 0xee)];

pub fn draw(canvas: &mut Canvas, trace: &Trace, theme: &Theme) {
    let keys = (0..).map(|index| Key::Line(Style::nth(index)));
    let rails = trace.rails.iter().map(|(rail, _)| theme.label(rail));
    frame::legend(canvas, keys.zip(rails));
    let readings = || trace.rails.iter().flat_map(|(_, readings)| readings);
    let edges = trace.phases.iter().flat_map(|&(_, from, to)| [from, to]);
    let (first, last) =
        range(readings().map(|reading| reading.0).chain(edges)).unwrap_or((0.0, 1.0));
    let mut x = Scale::tight(first, last, (canvas.width / 32.0).floor());
    let (least, most) = range(readings().filter_map(|reading| reading.1)).unwrap_or((0.0, 1.0));
    let y = Scale::linear(least.min(0.0), most * 1.02, theme.steps());

    let names_top = canvas.height;
    if !trace.phases.is_empty() {
        canvas.height += LINE + 2.0;
    }
    let axis = Axis::plain("Power (W)");
    let frame = Frame::new(canvas, &axis, y, theme.height, x.overhang());
    x.span = frame.span();
    let mut names = Vec::new();
    let mut bands = BANDS.into_iter().cycle();
    for (name, start, end) in &trace.phases {
        let (left, right) = (x.place(*start), x.place(*end));
        // A phase too short to see is a dark line, and does not take a turn of the shades.
        let band = (right - left >= 1.0).then(|| bands.next()).flatten();
        let shade = band.unwrap_or(RGBColor(0xa8, 0xa8, 0xa8));
        let corner = (left.min(right - 0.5), frame.top);
        canvas.rect(corner, (right, frame.bottom), shade);
        names.push((left.midpoint(right), theme.label(name)));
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
        let top = column.iter().min_by(by_height);
        let bottom = column.iter().max_by(by_height);
        let mut extremes: Vec<Point> = top.into_iter().chain(bottom).copied().collect();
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
    let widths = names.iter().map(|(_, name)| text::width(name) + GAP);
    if widths.sum::<f64>() > canvas.width {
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
        let lines = text::wrap(name, width + 1.0, 1);
        canvas.lines((start, top), Align::Left, &lines, INK);
        let foot = centre.min(start + width * 0.75).max(start + width * 0.25);
        canvas.line([(foot, top + LINE), (*centre, bands_top)], 0.35, FAINT_INK);
    }
}
