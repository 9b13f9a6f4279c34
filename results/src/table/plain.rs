//! Tables for the terminal, as Markdown and as CSV.

use unicode_width::UnicodeWidthStr;

use super::{Cell, Table};
use crate::store::cells::{Line, one_line};

fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(text.width()))
}

fn markdown_text(text: &str) -> String {
    let chars: Vec<char> = one_line(text).chars().collect();
    let mut out = String::new();
    for (i, &c) in chars.iter().enumerate() {
        let in_word = i > 0
            && chars[i - 1].is_alphanumeric()
            && chars.get(i + 1).is_some_and(|c| c.is_alphanumeric());
        let starts_block = i == 0 && "-+=".contains(c)
            || ".)".contains(c)
                && chars.get(i + 1) == Some(&' ')
                && chars[..i].iter().all(char::is_ascii_digit);
        match c {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            '_' if in_word => out.push(c),
            _ if starts_block || "\\`*_[]|~$#".contains(c) => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    out
}

impl Table {
    /// The table for a terminal, with numbers lined up and the best marked `*`.
    pub fn to_text(&self) -> String {
        let mut lines = vec![String::new(); self.rows.len() + 2];
        for column in 0..self.columns.len() {
            let texts = self.text_column(column);
            let heading = one_line(&self.columns[column]);
            let width = texts
                .iter()
                .map(|text| text.width())
                .fold(heading.width(), usize::max);
            let right = self.is_numeric(column);
            let all = [heading.into_owned(), "-".repeat(width)]
                .into_iter()
                .chain(texts);
            for (line, text) in lines.iter_mut().zip(all) {
                let space = padding(&text, width);
                *line += &if right {
                    format!("{space}{text}  ")
                } else {
                    format!("{text}{space}  ")
                };
            }
        }
        if self.rows.is_empty() {
            lines.clear();
        }
        if !self.caption.is_empty() {
            lines.splice(0..0, [one_line(&self.caption).into(), String::new()]);
        }
        let marked = self.rows.iter().flatten().any(Cell::is_best);
        if !self.rows.is_empty() && (marked || !self.notes.is_empty()) {
            lines.push(String::new());
        }
        lines.extend(marked.then(|| "* marks the best.".into()));
        lines.extend(self.notes.iter().map(|note| one_line(note).into()));
        lines
            .iter()
            .flat_map(|line| [line.trim_end(), "\n"])
            .collect()
    }

    /// A column's cells, padded so that values end at the same place.
    fn text_column(&self, column: usize) -> Vec<String> {
        let parts = |row: &Vec<Cell>| match row.get(column) {
            Some(Cell::Number(n)) => (
                n.value_text(),
                n.interval_text() + if n.best { " *" } else { "" },
            ),
            cell => (cell.map(Cell::to_string).unwrap_or_default(), String::new()),
        };
        let parts: Vec<_> = self.rows.iter().map(parts).collect();
        let width = parts
            .iter()
            .map(|(_, rest)| rest.width())
            .max()
            .unwrap_or(0);
        parts
            .iter()
            .map(|(value, rest)| format!("{value}{rest}{}", padding(rest, width)))
            .collect()
    }

    /// The table as GitHub-flavoured Markdown.
    pub fn to_markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut out = String::new();
        if !self.caption.is_empty() {
            out += &format!("**{}**\n\n", markdown_text(self.caption.trim()));
        }
        out += &line(
            self.columns
                .iter()
                .map(|heading| markdown_text(heading))
                .collect(),
        );
        let rule = |column| {
            if self.is_numeric(column) {
                "---:"
            } else {
                "---"
            }
            .to_owned()
        };
        out += &line((0..self.columns.len()).map(rule).collect());
        let text = |cell: &Cell| match cell {
            Cell::Text(text) => markdown_text(text),
            _ if cell.is_best() => format!("**{cell}**"),
            _ => cell.to_string(),
        };
        out.extend(
            self.rows
                .iter()
                .map(|row| line(self.cells(row).map(text).collect())),
        );
        out.extend(
            self.notes
                .iter()
                .map(|note| format!("\n{}\n", markdown_text(note.trim()))),
        );
        out
    }

    /// The cells as CSV, unrounded unless they have a set count of decimals.
    ///
    /// A column with intervals is followed by two more for their ends. Text that a spreadsheet
    /// would take for a formula gets an apostrophe in front.
    pub fn to_csv(&self) -> String {
        let has_interval = |column: usize| {
            self.rows
                .iter()
                .any(|row| matches!(row.get(column), Some(Cell::Number(n)) if n.ci.is_some()))
        };
        let intervals: Vec<_> = (0..self.columns.len()).map(has_interval).collect();
        let mut line = Line::default();
        for (heading, interval) in self.columns.iter().zip(&intervals) {
            line.text(heading);
            if *interval {
                line.text(&format!("{heading} CI low"))
                    .text(&format!("{heading} CI high"));
            }
        }
        let mut out = line.end();
        for row in &self.rows {
            for (cell, interval) in self.cells(row).zip(&intervals) {
                match cell {
                    Cell::Text(text) => line.text(text),
                    Cell::Number(n) if n.decimals.is_some() => line.value(n.value_text()),
                    Cell::Number(n) => line.real(Some(n.value)),
                    Cell::Missing => line.value(""),
                };
                if *interval {
                    let ci = if let Cell::Number(n) = cell {
                        n.ci
                    } else {
                        None
                    };
                    line.real(ci.map(|ci| ci.0)).real(ci.map(|ci| ci.1));
                }
            }
            out += &line.end();
        }
        out
    }
}
