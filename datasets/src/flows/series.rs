//! Sets of flows, read from CSV and written to it.

use std::io::Write;

use wattmatch_core::{formula_guard, unguard};

use super::lengths::Series;
use super::plain;
use crate::input::Members;
use crate::{Error, TrafficSpec, synthetic};

/// The columns that may hold a flow's label, the likeliest first.
const LABELS: [&str; 3] = ["label", "application", "app_name"];

const FOOTER: &str = "this line looks like a total or a footer, not a flow; delete it, or give the flow another label";

/// The flows of a CSV file or a generator.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SeriesSet(pub Vec<Series>);

impl SeriesSet {
    /// Reads CSV files, or makes `synthetic:lengths`.
    pub fn load(spec: &TrafficSpec) -> Result<Self, Error> {
        plain::check_traffic(spec)?;
        match spec.is_synthetic() {
            true => synthetic::lengths::generate(&spec.source).map(Self),
            false => {
                let mut flows = Vec::new();
                for member in Members::of(&spec.source)? {
                    let member = member?;
                    let place = member.place.clone();
                    flows.extend(parse(&member.text()?, &place)?);
                }
                match flows.is_empty() {
                    true => Err(Error::input(&spec.source, "it holds no file")),
                    false => Ok(Self(flows)),
                }
            }
        }
    }

    /// Writes the flows as CSV.
    pub fn write(&self, out: impl Write) -> std::io::Result<()> {
        let mut out = csv::Writer::from_writer(out);
        let skipped = usize::from(self.0.iter().all(|flow| flow.capture.is_none()));
        let names = (1..=Series::PACKETS).map(|packet| format!("len{packet}"));
        let texts = ["capture", LABELS[0]].map(String::from).into_iter();
        out.write_record(texts.skip(skipped).chain(names))?;
        for flow in &self.0 {
            let texts = [&flow.capture, &flow.label].map(|text| text.as_deref().unwrap_or(""));
            let texts = texts.map(|text| format!("{}{text}", formula_guard(text)));
            let lengths = flow.lengths.iter().chain(std::iter::repeat(&0));
            let cells = lengths.take(Series::PACKETS).map(i32::to_string);
            out.write_record(texts.into_iter().skip(skipped).chain(cells))?;
        }
        out.flush()
    }
}

/// The number of a column such as `len7` or `val_006`.
fn packet_number(name: &str) -> Option<u32> {
    // numpy writes its header as a comment.
    let name = name.trim_start_matches(['#', ' ']);
    let number = name.strip_prefix("len").or(name.strip_prefix("val"))?;
    number.trim_start_matches(['_', ' ']).parse().ok()
}

fn parse(text: &str, source: &str) -> Result<Vec<Series>, Error> {
    // A title, or Excel's `sep=;`, may stand above the header.
    let names_packets =
        |cell: &str| packet_number(&cell.trim_matches([' ', '"']).to_lowercase()).is_some();
    let is_spaced = |line: &str| line.split(' ').filter(|word| names_packets(word)).count() > 1;
    let is_header =
        |line: &&str| line.split([',', ';', '\t']).any(names_packets) || is_spaced(line);
    let header = text.split(['\n', '\r']).find(is_header).unwrap_or_default();
    // numpy's default is to part cells by spaces, after a header that starts with `# `.
    let unmarked = (is_spaced(header) && !header.contains([',', ';', '\t']))
        .then(|| text.replacen(header, header.trim_start_matches(['#', ' ']), 1));
    let delimiters: &[u8] = if unmarked.is_some() { b" " } else { b";\t," };
    let text = unmarked.as_deref().unwrap_or(text);
    let delimiter = delimiters.iter().copied();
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
    let names = Vec::from_iter(
        names
            .iter()
            .map(|name| name.trim_start_matches(['#', ' ']).to_lowercase()),
    );
    let label = LABELS
        .iter()
        .find_map(|label| names.iter().position(|name| name == label));
    let capture = names.iter().position(|name| name == "capture");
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
    let mut last_line = 0;
    for record in records {
        let record = record?;
        let line = record.position().map_or(0, csv::Position::line);
        let refuse = |problem| Error::input(format_args!("{source}:{line}"), problem);
        last_line = line;
        if record.iter().any(wattmatch_core::is_footer) || record.len() <= columns[0].1 {
            return Err(refuse(FOOTER.into()));
        }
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
        let [label, capture] = [label, capture].map(|column| {
            let text = record.get(column?).filter(|text| !text.is_empty());
            text.map(|text| unguard(text).into())
        });
        flows.push(Series {
            lengths,
            label,
            capture,
        });
    }
    if flows.is_empty() {
        return Err(Error::input(source, "no flows below the header"));
    }
    if ends_in_sums(&flows) {
        return Err(Error::input(format_args!("{source}:{last_line}"), FOOTER));
    }
    Ok(flows)
}

/// Whether the last row, whatever its label, is the sum of two or more above it in every column.
fn ends_in_sums(flows: &[Series]) -> bool {
    let [above @ .., last] = flows else {
        return false;
    };
    let at =
        |flow: &Series, packet: usize| i64::from(flow.lengths.get(packet).copied().unwrap_or(0));
    let is_sum =
        |packet| above.iter().map(|flow| at(flow, packet)).sum::<i64>() == at(last, packet);
    above.iter().filter(|flow| !flow.lengths.is_empty()).count() >= 2
        && last.lengths.len() >= 2
        && (0..Series::PACKETS).all(is_sum)
}

/// As integers or as floats, in a spreadsheet's, numpy's or pandas' spelling.
fn whole_bytes(cell: &str) -> Option<i32> {
    if ["", "na", "n/a", "<na>", "nan", "null", "none"]
        .iter()
        .any(|word| cell.eq_ignore_ascii_case(word))
    {
        return Some(0);
    }
    // `1.000` is a thousand to many spreadsheets.
    if let Some((whole, "000")) = cell.trim_start_matches(['-', '+']).split_once(['.', ','])
        && whole.len() <= 3
        && whole != "0"
    {
        return None;
    }
    let number: f64 = cell.replace(',', ".").parse().ok()?;
    (f64::from(number as i32) == number).then_some(number as i32)
}
