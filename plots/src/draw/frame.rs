//! Axes and legends.

use wattmatch_core::Direction;

use super::canvas::{Align, Canvas};
use super::scale::Scale;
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
    let hints: Vec<_> = log
        .then_some("log scale")
        .into_iter()
        .chain(better)
        .collect();
    [axis.label.clone(), hints.join(", ")]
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
pub fn legend(canvas: &mut Canvas, entries: &[(Key, String)]) {
    const GAP: f64 = 7.0;
    let symbol = if entries
        .iter()
        .any(|(key, _)| matches!(key, Key::Line(_) | Key::Dashed))
    {
        15.0
    } else {
        10.0
    };
    let labels: Vec<_> = entries
        .iter()
        .map(|(_, name)| text::wrap(name, canvas.width - symbol, 2))
        .collect();
    let widths = |columns: usize| -> Vec<f64> {
        let widest = |column| text::widest(labels.iter().skip(column).step_by(columns).flatten());
        (0..columns)
            .map(|column| widest(column) + symbol + GAP)
            .collect()
    };
    let total = |columns: usize| widths(columns).iter().sum::<f64>() - GAP;
    let most = (1..=entries.len().min(12))
        .rev()
        .find(|columns| total(*columns) <= canvas.width)
        .unwrap_or(1);
    let even = entries
        .len()
        .div_ceil(entries.len().div_ceil(most).max(1))
        .max(1);
    let columns = if total(even) <= canvas.width {
        even
    } else {
        most
    };
    for (row, labels) in entries.chunks(columns).zip(labels.chunks(columns)) {
        let mut x = (canvas.width - total(columns)) / 2.0;
        let y = canvas.height + LINE / 2.0;
        for (((key, _), label), width) in row.iter().zip(labels).zip(widths(columns)) {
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
    canvas.height += if entries.is_empty() { 0.0 } else { 2.0 };
}

/// A plotting area with a vertical axis.
pub struct Frame {
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
    pub y: Scale,
    title: Vec<(String, bool)>,
}

impl Frame {
    /// Lays out an area below everything else, leaving `margin` to its right.
    pub fn new(canvas: &Canvas, axis: &Axis, mut y: Scale, height: f64, margin: f64) -> Self {
        let [label, hint] = titles(axis, y.log).map(|title| text::wrap(&title, height + EM, 3));
        let title: Vec<_> = label
            .into_iter()
            .map(|l| (l, false))
            .chain(hint.into_iter().map(|l| (l, true)))
            .collect();
        let left =
            title.len() as f64 * LINE + text::widest(y.ticks.iter().map(|tick| &tick.1)) + 6.0;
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

    /// Draws the vertical axis and its rules, to go behind the data.
    pub fn draw(&self, canvas: &mut Canvas) {
        for (index, (line, faint)) in self.title.iter().enumerate() {
            let at = ((index as f64 + 0.5) * LINE, self.top.midpoint(self.bottom));
            canvas.text(
                at,
                Align::Upright,
                line,
                if *faint { FAINT_INK } else { INK },
            );
        }
        for (tick, label) in self.y.spaced(|_| EM) {
            let y = self.y.place(*tick);
            canvas.line([(self.left, y), (self.right, y)], 0.4, RULE);
            canvas.line([(self.left - 2.0, y), (self.left, y)], 0.5, INK);
            canvas.text((self.left - 3.5, y), Align::Right, label, INK);
        }
        canvas.line(
            [
                (self.left, self.top),
                (self.left, self.bottom),
                (self.right, self.bottom),
            ],
            0.5,
            INK,
        );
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
    for (tick, label) in x.spaced(text::width) {
        let at = x.place(*tick);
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
    canvas.paragraph(&title, (centre - half, centre + half), Align::Centre, INK);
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
    let flat = names_fit(names, slot) || slot > 45.0;
    let stride = if flat {
        1
    } else {
        (LINE / slot).ceil() as usize
    };
    for (index, name) in names.iter().enumerate().step_by(stride) {
        let lines = if flat {
            text::wrap(name, slot - 3.0, 3)
        } else {
            text::wrap(name, 90.0, 1)
        };
        let depth = if flat {
            lines.len() as f64 * LINE
        } else {
            text::widest(&lines) + 2.0
        };
        match lines.first() {
            Some(line) if !flat => canvas.text(
                (centre(index), top + depth / 2.0 - 1.0),
                Align::Upright,
                line,
                INK,
            ),
            _ => canvas.lines((centre(index), top), Align::Centre, &lines, INK),
        }
        canvas.height = canvas.height.max(top + depth);
    }
    x_title(canvas, span, [title.into(), String::new()]);
}
