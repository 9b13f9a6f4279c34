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
        let wrapped: Vec<_> = names
            .iter()
            .map(|name| text::wrap(name, width * 0.44, 4))
            .collect();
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
                let (key, value) = part
                    .split_once('=')
                    .or((index == 0).then_some(("", part)))?;
                let column = columns
                    .entry(key.to_owned())
                    .or_insert_with(|| vec![String::new(); names.len()]);
                let taken = !std::mem::replace(
                    &mut column[row],
                    text::wrap(value, f64::INFINITY, 1).concat(),
                )
                .is_empty();
                if taken || part.starts_with('=') {
                    return None;
                }
            }
        }
        (columns.len() > 1).then_some(Self::Columns(columns))
    }

    pub fn width(&self) -> f64 {
        match self {
            Self::Wrapped(names) => text::widest(names.iter().flatten()).max(GAP) + GAP,
            Self::Columns(columns) => {
                columns
                    .values()
                    .map(|values| column_width(values))
                    .sum::<f64>()
                    + 1.0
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
    fn places(&self) -> impl Iterator<Item = (&String, &Vec<String>, f64)> {
        let columns = if let Self::Columns(columns) = self {
            Some(columns)
        } else {
            None
        };
        columns
            .into_iter()
            .flatten()
            .scan(0.0, |left, (key, values)| {
                let width = column_width(values);
                *left += width;
                Some((key, values, *left - (width + GAP) / 2.0 + 1.5))
            })
    }

    /// Adds the headings of the columns, if there are any, below everything else.
    pub fn draw_headings(&self, canvas: &mut Canvas) {
        let heading = |key: &str| text::wrap(key, 70.0, 1).concat();
        canvas.height += text::widest(self.places().map(|(key, ..)| heading(key)));
        for (key, _, x) in self.places().filter(|(key, ..)| !key.is_empty()) {
            let key = heading(key);
            canvas.text(
                (x, canvas.height - text::width(&key) / 2.0),
                Align::Upright,
                &key,
                FAINT_INK,
            );
        }
    }

    /// Draws a bar's name, centred on `y` and ending just short of `right`.
    pub fn draw(&self, canvas: &mut Canvas, row: usize, (right, y): (f64, f64)) {
        if let Self::Wrapped(names) = self {
            canvas.lines(
                (right - 3.0, y - names[row].len() as f64 * LINE / 2.0),
                Align::Right,
                &names[row],
                INK,
            );
        }
        for (_, values, x) in self
            .places()
            .filter(|(_, values, _)| !values[row].is_empty())
        {
            canvas.text((x, y), Align::Centre, &values[row], INK);
        }
    }
}
