//! Power over time.

use plotters::style::RGBColor;

use super::Theme;
use super::canvas::{Align, Canvas, Point};
use super::frame::{self, Frame, Key};
use super::scale::{Scale, range};
use super::style::{FAINT_INK, INK, Style};
use super::text::{self, EM, LINE};
use crate::{Axis, Datum, Trace};

const BANDS: [RGBColor; 2] = [RGBColor(0xf0, 0xf0, 0xf0), RGBColor(0xe0, 0xe6, 0xee)];

pub fn draw(canvas: &mut Canvas, trace: &Trace, theme: &Theme) {
    let style = |index: usize| {
        theme
            .palette
            .or_chosen(&trace.rails[index].0, Style::nth(index))
    };
    let keys = (0..trace.rails.len()).map(|index| Key::Line(style(index)));
    let rails = trace.rails.iter().map(|(rail, _)| theme.label(rail));
    frame::legend(canvas, keys.zip(rails));
    let readings = || trace.rails.iter().flat_map(|(_, readings)| readings);
    let edges = trace.phases.iter().flat_map(|&(_, from, to)| [from, to]);
    let (first, last) =
        range(readings().map(|reading| reading.0).chain(edges)).unwrap_or((0.0, 1.0));
    let mut x = Scale::tight(first, last, (canvas.width / 32.0).floor());
    let (least, most) = range(readings().filter_map(|reading| reading.1)).unwrap_or((0.0, 1.0));
    let y = Scale::of(
        &trace.axis.linear(),
        [least, most].map(Datum::from).iter(),
        true,
        theme.steps(),
    );

    let probe = Frame::new(canvas, &trace.axis, y.clone(), theme.height, x.overhang());
    x.span = probe.span();
    let middle = |(name, start, end): &(String, f64, f64)| {
        (x.place(*start).midpoint(x.place(*end)), theme.label(name))
    };
    name_phases(canvas, trace.phases.iter().map(middle).collect());
    let frame = Frame::new(canvas, &trace.axis, y, theme.height, x.overhang());
    let mut bands = BANDS.into_iter().cycle();
    for (_, start, end) in &trace.phases {
        let (left, right) = (x.place(*start), x.place(*end));
        // A phase too short to see is a dark line, and does not take a turn of the shades.
        let band = (right - left >= 1.0).then(|| bands.next()).flatten();
        let shade = band.unwrap_or(RGBColor(0xa8, 0xa8, 0xa8));
        let corner = (left.min(right - 0.5), frame.top);
        canvas.rect(corner, (right, frame.bottom), shade);
    }
    frame.draw(canvas);

    for (index, (_, readings)) in trace.rails.iter().enumerate() {
        let style = style(index);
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

/// Adds each phase's name right above the middle of its band, where the plot is about to start.
///
/// Names lie flat, in two rows if one is too tight, and else stand upright.
fn name_phases(canvas: &mut Canvas, mut names: Vec<(f64, String)>) {
    const GAP: f64 = 3.0;
    names.sort_by(|a, b| a.0.total_cmp(&b.0));
    names.truncate((canvas.width / 12.0) as usize);
    names
        .iter_mut()
        .for_each(|(_, name)| *name = text::wrap(name, 70.0, 1).concat());
    let width = canvas.width;
    let span = |index: usize| {
        let half = text::width(&names[index].1) / 2.0;
        let centre = names[index].0.min(width - half).max(half);
        (centre - half, centre + half)
    };
    let fits = |rows: &usize| {
        // The line from a name of the upper row passes between its neighbours.
        let has_way = |index: usize| {
            let at = names[index].0;
            span(index - 1).1 + 1.0 < at
                && (index + 1 == names.len() || at + 1.0 < span(index + 1).0)
        };
        (*rows..names.len()).all(|index| span(index - rows).1 + GAP < span(index).0)
            && (*rows == 1 || (1..names.len()).step_by(2).all(has_way))
    };
    let rows = (1..=2).find(fits);
    let depth = rows.map_or_else(
        || text::widest(names.iter().map(|(_, name)| name)) + 1.0,
        |rows| rows as f64 * LINE,
    );
    let base = canvas.height + if names.is_empty() { 0.0 } else { depth };
    let plot = base + EM / 2.0;
    let mut free = 0.0f64;
    for (index, (band, name)) in names.iter().enumerate() {
        if let Some(rows) = rows {
            let foot = base - (index % rows) as f64 * LINE;
            canvas.text((span(index).0, foot - LINE / 2.0), Align::Left, name, INK);
            canvas.line([(*band, foot), (*band, plot)], 0.35, FAINT_INK);
        } else {
            let last = width - (names.len() - index) as f64 * EM + EM / 2.0;
            let at = band.max(free + EM / 2.0).min(last);
            free = at + EM / 2.0;
            canvas.text(
                (at, base - 1.0 - text::width(name) / 2.0),
                Align::Upright,
                name,
                INK,
            );
            canvas.line([(at, base), (*band, plot)], 0.35, FAINT_INK);
        }
    }
    canvas.height = base;
}
