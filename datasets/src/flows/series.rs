//! Sets of flows, read from CSV and written to it.

use std::io::Write;

use super::lengths::Series;
use super::plain;
use crate::{Error, TrafficSpec, read_text, synthetic};

/// The columns that may hold a flow's label, the likeliest first.
const LABELS: [&str; 3] = ["label", "application", "app_name"];

/// The flows of a CSV file or a generator.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SeriesSet(pub Vec<Series>);

impl SeriesSet {
    /// Reads a CSV file, or makes `synthetic:lengths`.
    pub fn load(spec: &TrafficSpec) -> Result<Self, Error> {
        plain::check_traffic(spec)?;
        match spec.is_synthetic() {
            true => synthetic::lengths::generate(&spec.source).map(Self),
            false => parse(&read_text(&spec.source)?, &spec.source).map(Self),
        }
    }

    /// Writes generated flows as CSV.
    pub fn write(&self, out: impl Write) -> std::io::Result<()> {
        let mut out = csv::Writer::from_writer(out);
        let names = (1..=Series::PACKETS).map(|packet| format!("len{packet}"));
        out.write_record([LABELS[0].into()].into_iter().chain(names))?;
        for Series { lengths, label } in &self.0 {
            let lengths = lengths.iter().chain(std::iter::repeat(&0));
            let cells = lengths.take(Series::PACKETS).map(i32::to_string);
            out.write_record([label.clone().unwrap_or_default()].into_iter().chain(cells))?;
        }
        out.flush()
    }
}

/// The number of a column such as `len7` or `val_006`.
fn packet_number(name: &str) -> Option<u32> {
    let number = name.strip_prefix("len").or(name.strip_prefix("val"))?;
    number.trim_start_matches(['_', ' ']).parse().ok()
}

fn parse(text: &str, source: &str) -> Result<Vec<Series>, Error> {
    // A title, or Excel's `sep=;`, may stand above the header.
    let names_packets =
        |cell: &str| packet_number(&cell.trim_matches([' ', '"']).to_lowercase()).is_some();
    let is_header = |line: &&str| line.split([',', ';', '\t']).any(names_packets);
    let header = text.split(['\n', '\r']).find(is_header).unwrap_or_default();
    let delimiter = b";\t,".iter().copied();
    let delimiter = delimiter.max_by_key(|&mark| header.matches(char::from(mark)).count());
    let mut records = csv::ReaderBuilder::new()
        .delimiter(delimiter.unwrap_or(b','))
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes())
        .into_records()
        .filter(|record| !record.as_ref().is_ok_and(|r| r.iter().all(str::is_empty)))
        .map(|record| record.map_err(|error| Error::input(source, error)));
    let names = records.find(|record| !record.as_ref().is_ok_and(|r| !r.iter().any(names_packets)));
    let names = names.transpose()?.unwrap_or_default();
    let names: Vec<String> = names.iter().map(str::to_lowercase).collect();
    let label = LABELS
        .iter()
        .find_map(|label| names.iter().position(|name| name == label));
    let numbered = |(column, name): (usize, &String)| Some((packet_number(name)?, column));
    let mut columns: Vec<_> = names.iter().enumerate().filter_map(numbered).collect();
    columns.sort_unstable();
    let is_run = columns.windows(2).all(|pair| pair[1].0 - pair[0].0 == 1);
    if columns.first().is_none_or(|first| first.0 > 1) || !is_run {
        let problem = "flows need a capture, or a CSV file whose header names the columns \
                       len1, len2 and so on, each once";
        return Err(Error::input(source, problem));
    }
    columns.truncate(Series::PACKETS);

    let mut flows = Vec::new();
    for record in records {
        let record = record?;
        let line = record.position().map_or(0, csv::Position::line);
        let refuse = |problem| Error::input(format_args!("{source}:{line}"), problem);
        if record.iter().skip(names.len()).any(|cell| !cell.is_empty()) {
            let problem = "the row has more cells than the header; quote text with commas";
            return Err(refuse(problem.into()));
        }
        let length = |&(_, column): &(u32, usize)| {
            let cell = record.get(column).unwrap_or_default();
            whole_bytes(cell).ok_or_else(|| {
                let remedy = "give whole bytes as plain digits, not scaled";
                refuse(format!("{} is {cell:?}; {remedy}", names[column]))
            })
        };
        let mut lengths: Vec<i32> = columns.iter().map(length).collect::<Result<_, _>>()?;
        lengths.truncate(lengths.iter().rposition(|&n| n != 0).map_or(0, |at| at + 1));
        let label = label.and_then(|column| record.get(column));
        if label.is_some_and(|label| label.eq_ignore_ascii_case("total")) {
            return Err(refuse("this looks like a row of totals; delete it".into()));
        }
        let label = label.filter(|label| !label.is_empty()).map(Into::into);
        flows.push(Series { lengths, label });
    }
    if flows.is_empty() {
        return Err(Error::input(source, "no flows below the header"));
    }
    Ok(flows)
}

/// `1.000` is refused, as it is a thousand to many spreadsheets.
fn whole_bytes(cell: &str) -> Option<i32> {
    let endings = [".0", ",0", ".00", ",00"].iter();
    let whole = endings.filter_map(|end| cell.strip_suffix(end)).next();
    match cell {
        "" | "NA" => Some(0),
        _ => whole.unwrap_or(cell).parse().ok(),
    }
}
