//! Streams a CSV file, as we wrote it or as a spreadsheet saved it again.

use std::fs::File;
use std::io::{self, Chain, Cursor, Read};
use std::path::{Path, PathBuf};

use csv::{ByteRecord, StringRecord};
use wattmatch_core::Kind;

use super::cells;
use crate::Error;

/// How much of a file is searched for its header and its decimal mark.
const HEAD_BYTES: u64 = 1 << 16;

/// What a reader must know about one kind of file.
pub struct Layout {
    /// The columns that must be there. The first identifies the header.
    pub required: &'static [&'static str],
    /// The column that we write last.
    pub last: &'static str,
    /// Whether a value of that column is whole. With no line end after it, this is the only way to
    /// tell a row that an editor saved from one that a crash cut short.
    pub is_whole: fn(&str) -> bool,
}

/// UTF-8 from a file that may start with a byte order mark.
pub fn decoded(file: File) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file)
}

/// Notes whether the last byte read ended a line.
struct LineEndWatcher {
    bytes: Chain<Cursor<Vec<u8>>, Box<dyn Read + Send>>,
    at_line_end: bool,
}

impl Read for LineEndWatcher {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        if let Some(last) = buffer[..count].last() {
            self.at_line_end = matches!(last, b'\n' | b'\r');
        }
        Ok(count)
    }
}

/// A cursor over the rows of a file.
pub struct Reader {
    path: PathBuf,
    layout: Layout,
    /// Whether the file has the very header that we write, and so holds text as it was meant.
    verbatim: bool,
    csv: csv::Reader<LineEndWatcher>,
    header: Vec<String>,
    decimal_mark: Option<char>,
    row: StringRecord,
    ahead: Option<ByteRecord>,
    line: u64,
    end: u64,
    torn_line: Option<u64>,
}

fn csv_reader<R: Read>(source: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(source)
}

fn column_names(record: &ByteRecord) -> Vec<String> {
    let name = |cell| wattmatch_core::unguard(String::from_utf8_lossy(cell).trim()).to_owned();
    record.iter().map(name).collect()
}

fn position(header: &[String], name: &str) -> Option<usize> {
    let is_name = |column: &String| column.replace(' ', "_").eq_ignore_ascii_case(name);
    header
        .iter()
        .position(|column| column == name)
        .or_else(|| header.iter().position(is_name))
}

/// The delimiter, the header and the number of records before it.
fn find_header(head: &[u8], key: &str) -> Option<(u8, Vec<String>, usize)> {
    let with = |delimiter| {
        let records = csv_reader(head, delimiter)
            .into_byte_records()
            .map_while(Result::ok);
        let mut names = records
            .take(20)
            .map(|record| column_names(&record))
            .enumerate();
        let (index, header) = names.find(|(_, names)| position(names, key).is_some())?;
        Some((delimiter, header, index))
    };
    b",;\t|".iter().copied().find_map(with)
}

fn find_decimal_mark(head: &[u8], delimiter: u8, header: &[String]) -> Option<char> {
    let is_real = |name: &str| {
        ["_ms", "_j", "_s", "_mb", "watts"]
            .iter()
            .any(|end| name.ends_with(end))
    };
    let reals: Vec<_> = header
        .iter()
        .map(|name| is_real(&name.to_lowercase()))
        .collect();
    let records = csv_reader(head, delimiter)
        .into_records()
        .filter_map(Result::ok);
    records.into_iter().find_map(|record| {
        let mut numbers = record.iter().zip(&reals).filter(|(_, real)| **real);
        numbers.find_map(|(cell, _)| cells::decimal_mark(cell.trim()))
    })
}

impl Reader {
    /// `None` if the file is absent or empty. `ours` is the header line that we would write.
    pub fn open(path: &Path, layout: Layout, ours: &[String]) -> Result<Option<Self>, Error> {
        let mut rest = match File::open(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => decoded(file.map_err(Error::read(path))?),
        };
        let mut head = Vec::new();
        (&mut rest)
            .take(HEAD_BYTES)
            .read_to_end(&mut head)
            .map_err(Error::read(path))?;
        if head.trim_ascii().is_empty() {
            return Ok(None);
        }
        let lacks = |name: &str| {
            let needed = layout.required.join(", ");
            let message = format!(
                "no column is named `{name}`; save it as CSV under a header that has {needed}"
            );
            Error::refused(path, message)
        };
        let key = layout.required[0];
        let (delimiter, header, above) = find_header(&head, key).ok_or_else(|| lacks(key))?;
        let is_absent = |name: &&&str| position(&header, name).is_none();
        if let Some(name) = layout.required.iter().find(is_absent) {
            return Err(lacks(name));
        }
        let mut seen = std::collections::HashSet::new();
        let is_repeated = |name: &&String| !name.is_empty() && !seen.insert(name.to_string());
        if let Some(name) = header.iter().find(is_repeated) {
            let message = format!("two columns are named `{name}`; remove one");
            return Err(Error::refused(path, message));
        }
        let decimal_mark =
            find_decimal_mark(&head, delimiter, &header).or((delimiter == b',').then_some('.'));
        let verbatim = ours.iter().any(|ours| head.starts_with(ours.as_bytes()));
        let rest: Box<dyn Read + Send> = Box::new(rest);
        let source = LineEndWatcher {
            bytes: Cursor::new(head).chain(rest),
            at_line_end: true,
        };
        let mut reader = Self {
            path: path.into(),
            layout,
            verbatim,
            csv: csv_reader(source, delimiter),
            header,
            decimal_mark,
            row: StringRecord::new(),
            ahead: None,
            line: 0,
            end: 0,
            torn_line: None,
        };
        for _ in 0..=above {
            reader.read(ByteRecord::new())?;
        }
        reader.end = reader.csv.position().byte();
        reader.ahead = reader.read(ByteRecord::new())?;
        Ok(Some(reader))
    }

    fn read(&mut self, mut record: ByteRecord) -> Result<Option<ByteRecord>, Error> {
        let found = self.csv.read_byte_record(&mut record);
        Ok(found
            .map_err(|e| Error::read(&self.path)(e.into()))?
            .then_some(record))
    }

    /// Moves to the next row; false at the end.
    pub fn advance(&mut self) -> Result<bool, Error> {
        while let Some(record) = self.ahead.take() {
            let end = self.csv.position().byte();
            let spare = std::mem::take(&mut self.row).into_byte_record();
            self.ahead = self.read(spare)?;
            self.line = record.position().map_or(0, csv::Position::line);
            if record.iter().all(|cell| cell.trim_ascii().is_empty()) {
                continue;
            }
            if self.ahead.is_none() && !self.csv.get_ref().at_line_end && self.is_torn(&record) {
                self.torn_line = Some(self.line);
                break;
            }
            self.row = StringRecord::from_byte_record(record)
                .map_err(|_| self.error("the text is not UTF-8; save the file as \"CSV UTF-8\""))?;
            if self.row.iter().map(str::trim).eq(&self.header) {
                continue;
            }
            let named = self
                .header
                .iter()
                .rposition(|name| !name.is_empty())
                .map_or(0, |i| i + 1);
            let mut beyond = self.row.iter().skip(self.header.len());
            if self.row.len() < named || beyond.any(|cell| !cell.trim().is_empty()) {
                return Err(self.error(format!(
                    "the row has {} cells and the header {}; correct or delete the row",
                    self.row.len(),
                    self.header.len()
                )));
            }
            self.end = end;
            return Ok(true);
        }
        Ok(false)
    }

    /// We append only to files whose columns are in our order, so no other can have a torn value.
    fn is_torn(&self, record: &ByteRecord) -> bool {
        let ours = self
            .header
            .last()
            .is_some_and(|name| name == self.layout.last);
        match record.get(self.header.len() - 1).map(str::from_utf8) {
            Some(Ok(last)) => ours && !(self.layout.is_whole)(last),
            _ => ours,
        }
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        position(&self.header, name)
    }

    /// The offset just past the current row, or past the header before the first.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// The last line, if it was cut short and so passed over.
    pub fn torn_line(&self) -> Option<u64> {
        self.torn_line
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::Line {
            path: self.path.clone(),
            line: self.line,
            message: message.into(),
        }
    }

    pub fn bad_cell(&self, column: Option<usize>, fault: &str) -> Error {
        let name = column.map_or("", |index| &self.header[index]);
        let value: String = self.text(column).chars().take(40).collect();
        self.error(format!("{name} `{}` {fault}", cells::one_line(&value)))
    }

    pub fn text(&self, column: Option<usize>) -> &str {
        let cell = column.and_then(|index| self.row.get(index)).unwrap_or("");
        wattmatch_core::unguard(if self.verbatim { cell } else { cell.trim() })
    }

    /// The cell, unless it is empty or a statistics package's word for empty.
    fn present(&self, column: Option<usize>) -> Option<&str> {
        let cell = self.text(column).trim();
        let absent = ["", "NA", "N/A", "#N/A", "NaN", "null"];
        let is_absent = || absent.iter().any(|word| cell.eq_ignore_ascii_case(word));
        (cell.starts_with(|c: char| c.is_ascii_digit()) || !is_absent()).then_some(cell)
    }

    pub fn real(&self, column: Option<usize>) -> Result<Option<f64>, Error> {
        let value = self
            .present(column)
            .map(|cell| cells::real(cell, self.decimal_mark));
        value
            .transpose()
            .map_err(|fault| self.bad_cell(column, fault))
    }

    pub fn count(&self, column: Option<usize>) -> Result<Option<u64>, Error> {
        let cell = self.text(column);
        if let Ok(count) = cell.parse() {
            return Ok(Some(count));
        }
        match self.real(column)? {
            Some(_) if cell.contains(['e', 'E']) => Err(self.bad_cell(
                column,
                "may have lost digits in a spreadsheet; format the column as whole numbers and save again",
            )),
            Some(value) if value < 0.0 || value.fract() != 0.0 || value > 2f64.powi(53) => {
                Err(self.bad_cell(column, "is not a count; write a whole number"))
            }
            value => Ok(value.map(|value| value as u64)),
        }
    }

    pub fn flag(&self, column: Option<usize>) -> Result<Option<bool>, Error> {
        let name = |flag| if flag { "true" } else { "false" };
        self.word(column, &[true, false], name)
    }

    /// The one of `choices` that the cell names.
    pub fn word<T: Copy>(
        &self,
        column: Option<usize>,
        choices: &[T],
        name: fn(T) -> &'static str,
    ) -> Result<Option<T>, Error> {
        let Some(cell) = self.present(column) else {
            return Ok(None);
        };
        let found = choices
            .iter()
            .find(|choice| cell.eq_ignore_ascii_case(name(**choice)));
        found.map(|choice| Some(*choice)).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|choice| name(*choice)).collect();
            self.bad_cell(
                column,
                &format!("is not known; write one of {}", names.join(", ")),
            )
        })
    }

    /// A parameter's value. One of its declared words stays as it is, whatever it looks like.
    pub fn parameter(&self, column: Option<usize>, kind: Option<&Kind>) -> Result<String, Error> {
        let Some(Kind::Choice(words)) = kind else {
            return self.respelt(column);
        };
        if let Some(word) = words.iter().find(|word| *word == self.text(column).trim()) {
            return Ok(word.clone());
        }
        // A spreadsheet makes `3.1` of `3.10`, which can be undone if no other word gives that.
        let value = self.respelt(column)?;
        let mut alike = words.iter().filter(|word| cells::look_alike(word, &value));
        Ok(match (alike.next(), alike.next()) {
            (Some(word), None) => word.clone(),
            _ => value,
        })
    }

    /// A value in our own spelling: `TRUE` is `true`, and `10.0` is `10`.
    fn respelt(&self, column: Option<usize>) -> Result<String, Error> {
        let cell = self.text(column).trim();
        if let Some(flag) = cells::flag(cell) {
            return Ok(flag.to_string());
        }
        if cells::looks_like_date(cell) {
            let fault =
                "was turned into a date by a spreadsheet; import the column as text and save again";
            return Err(self.bad_cell(column, fault));
        }
        // Only a decimal mark makes a number of it: `0,1` may well be a list of cores.
        let fractional = cell.contains(self.decimal_mark.map_or(['.', ','], |mark| [mark; 2]));
        let number = fractional
            .then(|| cells::real(cell, self.decimal_mark).ok())
            .flatten();
        Ok(number.map_or_else(|| cell.to_owned(), |number| number.to_string()))
    }
}
