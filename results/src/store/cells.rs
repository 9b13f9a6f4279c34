//! How values are spelt in CSV, and how spreadsheets respell them.

use std::borrow::Cow;
use std::fmt::{Display, Write};

/// A line of CSV being built. A row never spans lines, which keeps a torn one easy to find.
pub struct Line(String);

impl Default for Line {
    fn default() -> Self {
        Self(String::with_capacity(128))
    }
}

impl Line {
    pub fn of<S: AsRef<str>>(cells: impl IntoIterator<Item = S>) -> String {
        let mut line = Self::default();
        for cell in cells {
            line.text(cell.as_ref());
        }
        line.end()
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._ ".contains(&byte);
        if text.bytes().all(is_plain) && !text.starts_with(['-', ' ']) {
            self.0.extend([text, ","]);
            return self;
        }
        let text = one_line(text);
        let guard = wattmatch_core::formula_guard(&text);
        // Semicolons are quoted too, since some spreadsheets split on them.
        if text.contains([',', '"', ';']) {
            self.value(format_args!("\"{guard}{}\"", text.replace('"', "\"\"")))
        } else {
            self.value(format_args!("{guard}{text}"))
        }
    }

    pub fn value(&mut self, value: impl Display) -> &mut Self {
        let _ = write!(self.0, "{value}");
        self.0.push(',');
        self
    }

    pub fn optional(&mut self, value: Option<impl Display>) -> &mut Self {
        match value {
            Some(value) => self.value(value),
            None => self.text(""),
        }
    }

    pub fn real(&mut self, value: Option<f64>) -> &mut Self {
        self.optional(value.filter(|value| value.is_finite()))
    }

    /// With six decimals. A run has millions of these, and integers format several times faster.
    pub fn millionths(&mut self, value: Option<f64>) -> &mut Self {
        match value.filter(|value| value.is_finite()) {
            Some(value @ 0.0..1e9) => {
                let count = (value * 1e6).round() as u64;
                self.value(format_args!(
                    "{}.{:06}",
                    count / 1_000_000,
                    count % 1_000_000
                ))
            }
            Some(value) => self.value(format_args!("{value:.6}")),
            None => self.text(""),
        }
    }

    pub fn end(&mut self) -> String {
        self.0.pop();
        self.0.push('\n');
        std::mem::take(&mut self.0)
    }
}

/// The text with each control character, line breaks among them, turned into a space.
pub fn one_line(text: &str) -> Cow<'_, str> {
    if text.contains(char::is_control) {
        text.replace(char::is_control, " ").into()
    } else {
        text.into()
    }
}

pub fn flag(cell: &str) -> Option<bool> {
    let is = |word: &str| cell.eq_ignore_ascii_case(word);
    is("true").then_some(true).or(is("false").then_some(false))
}

/// Whether a spreadsheet could turn one of these into the other.
pub fn look_alike(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || a.parse::<f64>().is_ok_and(|a| b.parse() == Ok(a))
}

/// Whether a spreadsheet has taken something like `4-7` for a date.
pub fn looks_like_date(cell: &str) -> bool {
    const MONTHS: [&str; 12] = [
        "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
    ];
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    let three_numbers = |mark| cell.split(mark).count() == 3 && cell.split(mark).all(digits);
    cell.split_once('-')
        .is_some_and(|(a, b)| digits(a) && MONTHS.contains(&b) || digits(b) && MONTHS.contains(&a))
        || three_numbers('/')
        || three_numbers('-') && cell.len() == 10
}

/// The decimal mark that this number proves its file to use. `1,234` proves nothing.
pub fn decimal_mark(cell: &str) -> Option<char> {
    match (real_with(cell, '.'), real_with(cell, ',')) {
        (Some(_), None) => Some('.'),
        (None, Some(_)) => Some(','),
        _ => None,
    }
}

/// Reads a number of a file whose decimal mark may be unknown.
pub fn real(cell: &str, mark: Option<char>) -> Result<f64, &'static str> {
    const NOT_A_NUMBER: &str = "is not a number; write it as in 1234.5, with no unit";
    match (mark, mark.and_then(|mark| real_with(cell, mark))) {
        (_, Some(value)) => Ok(value),
        (Some(_), None) if decimal_mark(cell).is_some() => {
            Err("does not have the decimal mark of the other numbers; write it as they are written")
        }
        (Some(_), None) => Err(NOT_A_NUMBER),
        (None, None) => match (real_with(cell, '.'), real_with(cell, ',')) {
            (Some(a), Some(b)) if a != b => Err(
                "could have a decimal mark or a thousands separator; save the file with commas \
                 between cells, decimal points and no thousands separators",
            ),
            (a, b) => a.or(b).ok_or(NOT_A_NUMBER),
        },
    }
}

fn real_with(cell: &str, mark: char) -> Option<f64> {
    let finite = |text: &str| text.parse().ok().filter(|value: &f64| value.is_finite());
    if mark == '.'
        && let Some(value) = finite(cell)
    {
        return Some(value);
    }
    let (sign, cell) = cell
        .strip_prefix(['-', '−'])
        .map_or(("", cell), |rest| ("-", rest));
    let (whole, fraction) = cell.split_once(mark).unwrap_or((cell, ""));
    let groups: Vec<_> = whole
        .split([',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}'])
        .collect();
    let digits = |group: &str| group.bytes().all(|b| b.is_ascii_digit());
    let grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..]
            .iter()
            .all(|group| group.len() == 3 && digits(group));
    let point = if cell.contains(mark) { "." } else { "" };
    (groups.len() == 1 || grouped)
        .then(|| finite(&format!("{sign}{}{point}{fraction}", groups.concat())))?
}
