//! Flat bars, each named beside it, which suit any number of names of any length.

use indexmap::IndexSet;

use super::canvas::{Align, Canvas};
use super::frame::{self, Key};
use super::names::Names;
use super::scale::Scale;
use super::style::{INK, RULE, Style};
use super::text::{self, LINE};
use super::whisker::{self, Along};
use super::{DOT, Theme};
use crate::{Datum, Row, Stack};

/// The thickness of one part of an overlapped bar.
const LANE: f64 = 3.2;

/// In a taller chart, bars move apart and grow no further.
const THICKEST: f64 = 18.0;

/// A part of this name is what the others leave of the total, and is grey.
const REST: &str = "OTHER";

pub fn draw(canvas: &mut Canvas, stack: &Stack, theme: &Theme) {
    let mut stack = stack.clone();
    stack.rows.retain(|row| row.value().is_some());
    let style = |(index, part): (usize, &String)| {
        theme.palette.or_chosen(
            part,
            if part == REST {
                Style::GREY
            } else {
                Style::nth(index)
            },
        )
    };
    let styles: Vec<_> = stack.parts.iter().enumerate().map(style).collect();
    let keys = styles.iter().map(|style| Key::Bar(*style));
    frame::legend(canvas, keys.zip(theme.labels(&stack.parts)));

    let labels: Vec<_> = stack
        .rows
        .iter()
        .map(|row| theme.label(&row.label))
        .collect();
    let names = Names::new(&labels, canvas.width);
    let left = names.width();
    names.draw_headings(canvas);
    let totals = stack.rows.iter().filter_map(Row::value);
    let axis = if stack.parts.is_empty() {
        stack.axis.clone()
    } else {
        stack.axis.linear()
    };
    let room = canvas.width - left;
    let mut x = Scale::of(&axis, totals.clone(), true, (room / 32.0).floor());
    // The scale ends as far right as leaves room for every value beside its bar.
    let clearance = if x.suits_bars() { 2.5 } else { 2.5 + DOT };
    let reach = |total: &Datum| {
        (room - text::width(&theme.text(total)) - clearance) / x.tip(total).max(1e-6)
    };
    let length = totals.map(reach).fold(room - x.overhang(), f64::min);
    x.span = (left, left + length);

    let series = stack.rows.iter().map(|row| &row.colour_of);
    let series: IndexSet<_> = series.filter(|name| !name.is_empty()).collect();
    let repeats = series.len() < stack.rows.len();
    let colour = |row: &Row| match series.get_index_of(&row.colour_of) {
        Some(index) => {
            let fallback = Style::nth(if repeats { index } else { 0 });
            theme.palette.or_chosen(
                &row.colour_of,
                theme.palette.engine(&row.colour_of).unwrap_or(fallback),
            )
        }
        None => Style::GREY,
    };
    let thickness = match theme.look.height {
        Some(height) => (height / stack.rows.len() as f64 - 2.8).max(LINE - 2.8),
        None if stack.rows.len() <= 8 => 9.5,
        None if x.suits_bars() => 7.6,
        None => LINE - 2.8,
    };
    let mut rows = stack.rows.iter().enumerate();
    for group in stack.rows.chunk_by(|a, b| a.group == b.group) {
        if !group[0].group.is_empty() {
            canvas.height += 2.0;
            let heading = text::wrap(&theme.label(&group[0].group), canvas.width, 3);
            let start = left.min(canvas.width - text::widest(&heading)).max(0.0);
            canvas.lines((start, canvas.height), Align::Left, &heading, INK);
            canvas.height += heading.len() as f64 * LINE;
        }
        let mut bars = Canvas::new(canvas.width);
        bars.height = 1.0;
        for (index, row) in rows.by_ref().take(group.len()) {
            let lanes = row.parts.iter().flatten().filter(|_| row.overlapped);
            let lanes = lanes.count() as f64 * LANE;
            let pitch = (lanes.max(thickness) + 2.8).max(names.height(index));
            let thickness = lanes.max(thickness.min(THICKEST));
            let y = bars.height + pitch / 2.0;
            names.draw(&mut bars, index, (left, y));
            bars.height += pitch;
            let Some(total) = row.value() else { continue };
            let (top, bottom) = (y - thickness / 2.0, y + thickness / 2.0);
            let corners = ((x.place(0.0), top), (x.place(total.value), bottom));
            let is_dot = !x.suits_bars() && stack.parts.is_empty();
            if is_dot {
                bars.line([(left, y), (x.span.1, y)], 0.3, RULE);
            } else if row.parts.iter().all(Option::is_none) {
                bars.bar(corners.0, corners.1, colour(row));
            } else {
                bars.outline(corners.0, corners.1, 0.35);
                parts(&mut bars, row, &styles, &x, (top, bottom));
            }
            if let Some(ci) = total.ci {
                whisker::draw(&mut bars, &x, ci, Along::Row(y), 1.8);
            }
            if is_dot {
                bars.marker((corners.1.0, y), DOT, colour(row).round());
            }
            bars.label(
                (x.tip(total) + clearance, y),
                Align::Left,
                &theme.text(total),
                INK,
            );
        }
        let top = canvas.height;
        let bottom = canvas.height + bars.height + 1.0;
        for at in x.spaced(text::width).iter().map(|tick| x.place(tick.value)) {
            canvas.line([(at, top), (at, bottom)], 0.4, RULE);
        }
        if let Some(at) = stack.axis.reference.map(|value| x.place(value)) {
            canvas.dashed((at, top), (at, bottom), INK);
        }
        canvas.place(bars, (0.0, top));
        canvas.line([(left, top), (left, bottom)], 0.5, INK);
        canvas.height = bottom;
    }
    canvas.line([(left, canvas.height), (x.span.1, canvas.height)], 0.5, INK);
    frame::x_axis(canvas, &x, &stack.axis);
}

fn parts(canvas: &mut Canvas, row: &Row, styles: &[Style], x: &Scale, (top, bottom): (f64, f64)) {
    let present = |(part, style): (&Option<f64>, &Style)| Some(((*part)?, *style));
    let parts: Vec<_> = row.parts.iter().zip(styles).filter_map(present).collect();
    let lane = (bottom - top) / parts.len() as f64;
    let mut sum = 0.0;
    for (index, (value, style)) in parts.into_iter().enumerate() {
        if row.overlapped {
            let top = top + index as f64 * lane;
            canvas.bar((x.place(0.0), top), (x.place(value), top + lane), style);
        } else if value > 0.0 {
            canvas.bar((x.place(sum), top), (x.place(sum + value), bottom), style);
            sum += value;
        }
    }
}
