//! A table that prints as text, Markdown, CSV or LaTeX.

mod latex;
mod number;
mod plain;

use std::fmt;

use crate::store::cells::one_line;
use crate::{Estimate, Ratio};
pub use latex::latex_text;
pub use number::Number;

/// Rows of cells under headings. All text is plain; each format escapes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// What the table shows.
    pub caption: String,
    /// The headings, with any unit in brackets.
    pub columns: Vec<String>,
    /// The rows. Cells that a short row lacks are blank.
    pub rows: Vec<Vec<Cell>>,
    /// Sentences to print below.
    pub notes: Vec<String>,
}

/// One cell of a [`Table`].
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Text.
    Text(String),
    /// A number.
    Number(Number),
    /// A value that was not measured: a dash, or in CSV an empty cell.
    Missing,
}

impl Table {
    /// A table with no rows yet.
    pub fn new<S: AsRef<str>>(
        caption: impl Into<String>,
        columns: impl IntoIterator<Item = S>,
    ) -> Self {
        let columns = columns
            .into_iter()
            .map(|column| column.as_ref().into())
            .collect();
        Self {
            caption: caption.into(),
            columns,
            ..Self::default()
        }
    }

    /// Whether a column holds only numbers, and so is aligned right.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows
            .iter()
            .filter_map(|row| row.get(column))
            .all(|cell| match cell {
                Cell::Text(text) => text.is_empty() || text.parse::<f64>().is_ok(),
                _ => true,
            })
    }

    /// The cells of a row, one for each column.
    fn cells<'a>(&self, row: &'a [Cell]) -> impl Iterator<Item = &'a Cell> + use<'a> {
        static BLANK: Cell = Cell::Text(String::new());
        row.iter()
            .chain(std::iter::repeat(&BLANK))
            .take(self.columns.len())
    }
}

impl Cell {
    /// A whole number.
    pub fn count(value: u64) -> Self {
        Self::fixed(value as f64, 0)
    }

    /// A number with a set count of decimals.
    pub fn fixed(value: f64, decimals: usize) -> Self {
        Number {
            value,
            decimals: Some(decimals),
            ..Number::default()
        }
        .into()
    }

    /// The same cell, marked as the best of its kind if `best` is true and it is a number.
    pub fn best(self, best: bool) -> Self {
        match self {
            Self::Number(number) => Self::Number(Number { best, ..number }),
            other => other,
        }
    }

    /// Whether the cell is printed in bold.
    pub fn is_best(&self) -> bool {
        matches!(self, Self::Number(Number { best: true, .. }))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(&one_line(text)),
            Self::Number(number) => number.fmt(f),
            Self::Missing => f.write_str("–"),
        }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Number> for Cell {
    fn from(number: Number) -> Self {
        if number.value.is_finite() {
            Self::Number(number)
        } else {
            Self::Missing
        }
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        Number::from(value).into()
    }
}

impl From<Estimate> for Cell {
    fn from(estimate: Estimate) -> Self {
        Number::from(estimate).into()
    }
}

impl From<Ratio> for Cell {
    fn from(ratio: Ratio) -> Self {
        Number::from(ratio).into()
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}
