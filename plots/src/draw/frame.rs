//! Axes and legends.

use plotters::style::RGBColor;
use wattmatch_core::Direction;

use super::canvas::{Align, Canvas};
use super::scale::{Scale, Tick};
use super::style::{FAINT_INK, INK, RULE, Style};
use super::text::{self, EM, LINE};
use crate::Axis;

/// What stands for a value that was not measured.
pub const MISSING: &str = "n/a";

/// An axis's label, then what else a reader needs to know about it.
pub fn titles(axis: &Axis, log: bool) -> [String; 2] {
    let better = match axis.direction {
        Direction::Higher => Some("higher is better"),
        Direction::Lower => Some("lower is better"),
        Direction::Neither => None,
    };
    let hints = Vec::from_iter(log.then_some("log scale").into_iter().chain(better));
    [axis.heading(), hints.join(", ")]
}

/// How a series is shown in a legend.
#[derive(Clone, Copy)]
pub enum Key {
    Bar(Style),
    Line(Style),
    Marker(Style),
    Dashed,
}

/// Adds a legend below everything else, in as many aligned columns as fit.
pub fn legend(canvas: &mut Canvas, entries: impl IntoIterator<Item = (Key, String)>) {
    const GAP: f64 = 7.0;
    let (keys, names): (Vec<Key>, Vec<String>) = entries.into_iter().unzip();
    let is_line = |key: &Key| matches!(key, Key::Line(_) | Key::Dashed);
    let symbol = if keys.iter().any(is_line) { 15.0 } else { 10.0 };
    let wrap = |name: &String| text::wrap(name, canvas.width - symbol, 2);
    let labels: Vec<_> = names.iter().map(wrap).collect();
    let widths = |columns: usize| -> Vec<f64> {
        let widest = |column| text::widest(labels.iter().skip(column).step_by(columns).flatten());
        (0..columns)
            .map(|column| widest(column) + symbol + GAP)
            .collect()
    };
    let total = |columns: usize| widths(columns).iter().sum::<f64>() - GAP;
    let fits = |columns: &usize| total(*columns) <= canvas.width;
    let most = (1..=keys.len().min(12)).rfind(fits).unwrap_or(1);
    // The fewest columns that need no more rows, so that the last row is not nearly empty.
    let even = keys.len().div_ceil(keys.len().div_ceil(most).max(1)).max(1);
    let columns = if fits(&even) { even } else { most };
    for (row, labels) in keys.chunks(columns).zip(labels.chunks(columns)) {
        let mut x = (canvas.width - total(columns)) / 2.0;
        let y = canvas.height + LINE / 2.0;
        for ((key, label), width) in row.iter().zip(labels).zip(widths(columns)) {
            let end = x + symbol - 3.0;
            match *key {
                Key::Bar(style) => canvas.bar((x, y - 3.5), (end, y + 3.5), style),
                Key::Dashed => canvas.dashed((x, y), (end, y), INK),
                Key::Line(style) | Key::Marker(style) => {
                    if matches!(key, Key::Line(_)) {
                        canvas.line([(x, y), (end, y)], 1.1, style.colour);
                    }
                    canvas.marker((x.midpoint(end), y), 2.2, style);
                }
            }
            canvas.lines((x + symbol, canvas.height), Align::Left, label, INK);
            x += width;
        }
        canvas.height += labels.iter().map(Vec::len).fold(1, usize::max) as f64 * LINE + 0.5;
    }
    canvas.height += if keys.is_empty() { 0.0 } else { 2.0 };
}

/// A plotting area with a vertical axis.
pub struct Frame {
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
    pub y: Scale,
    /// The lines of the axis's title, each with its ink.
    title: Vec<(String, RGBColor)>,
}

impl Frame {
    /// Lays out an area below everything else, leaving `margin` to its right.
    pub fn new(canvas: &Canvas, axis: &Axis, mut y: Scale, height: f64, margin: f64) -> Self {
        let [label, hint] = titles(axis, y.log).map(|title| text::wrap(&title, height + EM, 4));
        let mut title: Vec<_> = label.into_iter().map(|line| (line, INK)).collect();
        title.extend(hint.into_iter().map(|line| (line, FAINT_INK)));
        let tick_width = text::widest(y.ticks.iter().map(|tick| &tick.label));
        let left = title.len() as f64 * LINE + tick_width + 6.0;
        let top = canvas.height + EM / 2.0;
        y.span = (top + height, top);
        Self {
            left,
            right: canvas.width - margin,
            top,
            bottom: top + height,
            y,
            title,
        }
    }

    pub fn span(&self) -> (f64, f64) {
        (self.left, self.right)
    }

    /// Draws the vertical axis and its rules, to go behind the data.
    pub fn draw(&self, canvas: &mut Canvas) {
        for (index, (line, ink)) in self.title.iter().enumerate() {
            let at = ((index as f64 + 0.5) * LINE, self.top.midpoint(self.bottom));
            canvas.text(at, Align::Upright, line, *ink);
        }
        for Tick { value, label } in self.y.spaced(|_| EM) {
            let y = self.y.place(*value);
            canvas.line([(self.left, y), (self.right, y)], 0.4, RULE);
            canvas.line([(self.left - 2.0, y), (self.left, y)], 0.5, INK);
            canvas.text((self.left - 3.5, y), Align::Right, label, INK);
        }
        let origin = (self.left, self.bottom);
        let axes = [(self.left, self.top), origin, (self.right, self.bottom)];
        canvas.line(axes, 0.5, INK);
        canvas.height = self.bottom;
    }

    pub fn reference(&self, canvas: &mut Canvas, axis: &Axis) {
        if let Some(y) = axis.reference.map(|value| self.y.place(value)) {
            canvas.dashed((self.left, y), (self.right, y), INK);
        }
    }
}

/// Adds a horizontal axis's ticks and title below everything else.
pub fn x_axis(canvas: &mut Canvas, x: &Scale, axis: &Axis) {
    let y = canvas.height;
    for Tick { value, label } in x.spaced(text::width) {
        let at = x.place(*value);
        canvas.line([(at, y), (at, y + 2.0)], 0.5, INK);
        canvas.text((at, y + EM), Align::Centre, label, INK);
    }
    canvas.height += EM / 2.0 + LINE;
    x_title(canvas, x.span, titles(axis, x.log));
}

/// Adds a title under the middle of `span`, or as near to it as fits.
pub fn x_title(canvas: &mut Canvas, span: (f64, f64), [label, hint]: [String; 2]) {
    let title = if hint.is_empty() {
        label
    } else {
        format!("{label}, {hint}")
    };
    let half = (text::width(&title) + 1.0).min(canvas.width) / 2.0;
    let centre = span.0.midpoint(span.1).min(canvas.width - half).max(half);
    canvas.paragraph(&title, (centre - half, centre + half));
}

/// Whether each name fits under a slot of this width in three lines, with no word broken.
pub fn names_fit(names: &[String], slot: f64) -> bool {
    names.iter().all(|name| {
        text::widest(text::pieces(name).map(str::trim_end)) <= slot - 3.0
            && text::wrap(name, slot - 3.0, 4).len() <= 3
    })
}

/// Adds names under equal slots of `span`, turned upright if they need to be.
pub fn category_axis(canvas: &mut Canvas, span: (f64, f64), names: &[String], title: &str) {
    let slot = (span.1 - span.0) / names.len().max(1) as f64;
    let centre = |index: usize| span.0 + (index as f64 + 0.5) * slot;
    let top = canvas.height + 3.5;
    if names_fit(names, slot) || slot > 45.0 {
        for (index, name) in names.iter().enumerate() {
            let lines = text::wrap(name, slot - 3.0, 3);
            canvas.lines((centre(index), top), Align::Centre, &lines, INK);
            canvas.height = canvas.height.max(top + lines.len() as f64 * LINE);
        }
    } else {
        let stride = (LINE / slot).ceil() as usize;
        for (index, name) in names.iter().enumerate().step_by(stride) {
            let lines = text::wrap(name, 90.0, 1);
            let depth = text::widest(&lines) + 2.0;
            if let Some(line) = lines.first() {
                let at = (centre(index), top + depth / 2.0 - 1.0);
                canvas.text(at, Align::Upright, line, INK);
            }
            canvas.height = canvas.height.max(top + depth);
        }
    }
    x_title(canvas, span, [title.into(), String::new()]);
}
