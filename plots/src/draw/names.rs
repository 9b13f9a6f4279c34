//! The names to the left of flat bars.

use indexmap::IndexMap;

use super::canvas::{Align, Canvas};
use super::style::{FAINT_INK, INK};
use super::text::{self, LINE};

const GAP: f64 = 4.0;

pub enum Names {
    /// The lines of each name.
    Wrapped(Vec<Vec<String>>),
    /// Configurations, set as a table: each parameter's name, and its value for each bar.
    Columns(IndexMap<String, Vec<String>>),
}

fn column_width(values: &[String]) -> f64 {
    text::widest(values).max(LINE - GAP) + GAP
}

impl Names {
    /// Lays out names for a chart of this width.
    pub fn new(names: &[String], width: f64) -> Self {
        let wrap = |name: &String| text::wrap(name, width * 0.44, 4);
        let wrapped: Vec<_> = names.iter().map(wrap).collect();
        let crowded = wrapped.iter().any(|lines| lines.len() > 1)
            || names.iter().any(|name| name.matches('=').count() > 1);
        let table = Self::columns(names).filter(|table| crowded && table.width() <= width * 0.66);
        table.unwrap_or(Self::Wrapped(wrapped))
    }

    /// `None` unless the names are like `mine, threads=2, overlap=true`.
    fn columns(names: &[String]) -> Option<Self> {
        let mut columns = IndexMap::new();
        for (row, name) in names.iter().enumerate() {
            for (index, part) in name.split(", ").enumerate() {
                let engine = (index == 0).then_some(("", part));
                let (key, value) = part.split_once('=').or(engine)?;
                let column = columns
                    .entry(key.to_owned())
                    .or_insert_with(|| vec![String::new(); names.len()]);
                if !column[row].is_empty() || part.starts_with('=') {
                    return None;
                }
                column[row] = text::wrap(value, f64::INFINITY, 1).concat();
            }
        }
        (columns.len() > 1).then_some(Self::Columns(columns))
    }

    pub fn width(&self) -> f64 {
        match self {
            Self::Wrapped(names) => text::widest(names.iter().flatten()).max(GAP) + GAP,
            Self::Columns(columns) => {
                let widths = columns.values().map(|values| column_width(values));
                widths.sum::<f64>() + 1.0
            }
        }
    }

    /// The height that a bar's name needs.
    pub fn height(&self, row: usize) -> f64 {
        match self {
            Self::Wrapped(names) if names[row].len() > 1 => names[row].len() as f64 * LINE + 2.5,
            _ => LINE,
        }
    }

    /// Each column's heading, values and centre.
    fn places(&self) -> Vec<(&String, &Vec<String>, f64)> {
        let Self::Columns(columns) = self else {
            return Vec::new();
        };
        let mut right = 0.0;
        let places = columns.iter().map(|(key, values)| {
            let width = column_width(values);
            right += width;
            (key, values, right - (width + GAP) / 2.0 + 1.5)
        });
        places.collect()
    }

    /// Adds the headings of the columns, if there are any, below everything else.
    pub fn draw_headings(&self, canvas: &mut Canvas) {
        let heading = |key: &str| text::wrap(key, 70.0, 1).concat();
        let places = self.places();
        canvas.height += text::widest(places.iter().map(|(key, ..)| heading(key)));
        for (key, _, x) in places.into_iter().filter(|(key, ..)| !key.is_empty()) {
            let key = heading(key);
            let y = canvas.height - text::width(&key) / 2.0;
            canvas.text((x, y), Align::Upright, &key, FAINT_INK);
        }
    }

    /// Draws a bar's name, centred on `y` and ending just short of `right`.
    pub fn draw(&self, canvas: &mut Canvas, row: usize, (right, y): (f64, f64)) {
        if let Self::Wrapped(names) = self {
            let top = y - names[row].len() as f64 * LINE / 2.0;
            canvas.lines((right - 3.0, top), Align::Right, &names[row], INK);
        }
        for (_, values, x) in self.places() {
            if !values[row].is_empty() {
                canvas.text((x, y), Align::Centre, &values[row], INK);
            }
        }
    }
}
