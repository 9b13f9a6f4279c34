//! Flat bars, each named beside it, which suit any number of names of any length.

use indexmap::IndexSet;

use super::Pen;
use super::canvas::{Align, Canvas};
use super::frame::{self, Key, MISSING};
use super::names::Names;
use super::scale::Scale;
use super::style::{FAINT_INK, INK, RULE, Style};
use super::text::{self, LINE};
use super::whisker::{self, Along};
use crate::{Datum, Row, Stack};

/// The thickness of one part of an overlapped bar.
const LANE: f64 = 3.2;

/// A part of this name is what the others leave of the total, and is grey.
const REST: &str = "OTHER";

fn total(row: &Row) -> Option<&Datum> {
    row.total.as_ref().filter(|total| total.value.is_finite())
}

pub fn draw(canvas: &mut Canvas, stack: &Stack, pen: &Pen) {
    let style = |(index, part): (usize, &String)| {
        if part == REST {
            Style::GREY
        } else {
            Style::nth(index)
        }
    };
    let styles: Vec<_> = stack.parts.iter().enumerate().map(style).collect();
    let keys = stack
        .parts
        .iter()
        .zip(&styles)
        .map(|(part, style)| (Key::Bar(*style), pen.label(part)));
    frame::legend(canvas, &keys.collect::<Vec<_>>());

    let names = Names::new(
        &stack
            .rows
            .iter()
            .map(|row| pen.label(&row.label))
            .collect::<Vec<_>>(),
        canvas.width,
    );
    let left = names.width();
    names.draw_headings(canvas);
    let totals = stack.rows.iter().filter_map(total);
    let axis = if stack.parts.is_empty() {
        stack.axis.clone()
    } else {
        stack.axis.linear()
    };
    let mut x = Scale::of(
        &axis,
        totals.clone(),
        true,
        ((canvas.width - left) / 32.0).floor(),
    );
    // The scale ends as far right as leaves room for every value beside its bar.
    let tip = |x: &Scale, total: &Datum| x.place(total.ci.map_or(total.value, |ci| ci.1).max(0.0));
    let reach = |total: &Datum| {
        (canvas.width - left - text::width(&total.text()) - 2.5) / tip(&x, total).max(1e-6)
    };
    x.span = (
        left,
        left + totals
            .map(reach)
            .fold(canvas.width - left - x.overhang(), f64::min),
    );

    let series: IndexSet<_> = stack
        .rows
        .iter()
        .map(|row| &row.colour_of)
        .filter(|name| !name.is_empty())
        .collect();
    let repeats = series.len() < stack.rows.len();
    let colour = |row: &Row| match series.get_index_of(&row.colour_of) {
        Some(index) => pen
            .palette
            .engine(&row.colour_of)
            .unwrap_or(Style::nth(if repeats { index } else { 0 })),
        None => Style::GREY,
    };
    let thickness = if stack.rows.len() <= 8 { 9.5 } else { 7.6 };
    let mut rows = stack.rows.iter().enumerate();
    for group in stack.rows.chunk_by(|a, b| a.group == b.group) {
        if !group[0].group.is_empty() {
            canvas.height += 2.0;
            let heading = text::wrap(&pen.label(&group[0].group), canvas.width, 3);
            let start = left.min(canvas.width - text::widest(&heading)).max(0.0);
            canvas.lines((start, canvas.height), Align::Left, &heading, INK);
            canvas.height += heading.len() as f64 * LINE;
        }
        let mut bars = Canvas::new(canvas.width);
        bars.height = 1.0;
        for (index, row) in rows.by_ref().take(group.len()) {
            let lanes = if row.overlapped {
                row.parts.iter().flatten().count() as f64 * LANE
            } else {
                0.0
            };
            let thickness = lanes.max(thickness);
            let pitch = (thickness + 2.8).max(names.height(index));
            let y = bars.height + pitch / 2.0;
            names.draw(&mut bars, index, (left, y));
            bars.height += pitch;
            let Some(total) = total(row) else {
                bars.label((x.place(0.0) + 2.5, y), Align::Left, MISSING, FAINT_INK);
                continue;
            };
            let (top, bottom) = (y - thickness / 2.0, y + thickness / 2.0);
            let corners = ((x.place(0.0), top), (x.place(total.value), bottom));
            if row.parts.iter().all(Option::is_none) {
                bars.bar(corners.0, corners.1, colour(row));
            } else {
                bars.outline(corners.0, corners.1, 0.35);
                parts(&mut bars, row, &styles, &x, (top, bottom));
            }
            if let Some(ci) = total.ci {
                whisker::draw(&mut bars, &x, ci, Along::Row(y), 1.8);
            }
            bars.label((tip(&x, total) + 2.5, y), Align::Left, &total.text(), INK);
        }
        let (top, bottom) = (canvas.height, canvas.height + bars.height + 1.0);
        for (tick, _) in x.spaced(text::width) {
            canvas.line([(x.place(*tick), top), (x.place(*tick), bottom)], 0.4, RULE);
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
    let parts: Vec<_> = row
        .parts
        .iter()
        .zip(styles)
        .filter_map(|(part, style)| Some(((*part)?, *style)))
        .collect();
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
