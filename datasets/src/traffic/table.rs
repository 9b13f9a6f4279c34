//! The rows of a CSV file of numbers, as a spreadsheet, pandas or numpy saves it.

use crate::Error;

const FOOTER: &str = "this line looks like a total or a footer, not a reading; delete it";

pub struct Number {
    pub value: f64,
    /// With no exponent, and no zero at the end of a fraction.
    plain: String,
}

impl Number {
    fn parse(cell: &str, has_decimal_comma: bool) -> Option<Self> {
        // A long whole number has more digits than a float keeps.
        if let Ok(whole) = cell.parse::<i64>() {
            return Some(Self {
                value: whole as f64,
                plain: whole.to_string(),
            });
        }
        let value: f64 = match has_decimal_comma {
            // Beside decimal commas, a point would part the thousands.
            true if cell.contains('.') => return None,
            true => cell.replace(',', ".").parse().ok()?,
            false => cell.parse().ok()?,
        };
        value.is_finite().then(|| Self {
            value,
            plain: value.to_string(),
        })
    }

    pub fn decimals(&self) -> usize {
        self.plain
            .split_once('.')
            .map_or(0, |(_, fraction)| fraction.len())
    }

    /// The number times ten to the power of `decimals`, which must make it whole and fit.
    pub fn whole(&self, decimals: usize) -> i64 {
        let (whole, fraction) = self.plain.split_once('.').unwrap_or((&self.plain, ""));
        format!("{whole}{fraction:0<decimals$}")
            .parse()
            .expect("its column's range was checked")
    }
}

pub struct Table<'a> {
    place: String,
    text: String,
    delimiter: u8,
    has_decimal_comma: bool,
    /// The names or numbers of the columns to take. With none, all are.
    wanted: &'a [String],
}

impl<'a> Table<'a> {
    pub fn new(place: String, text: String, wanted: &'a [String]) -> Self {
        // A line from the middle is neither a title nor a footer.
        let lines = || {
            text.split(['\n', '\r'])
                .filter(|line| line.contains(|c: char| c.is_ascii_digit()))
        };
        let middle = lines().nth(lines().count() / 2).unwrap_or_default().trim();
        let delimiter = b";\t, "
            .iter()
            .copied()
            .find(|&mark| middle.contains(char::from(mark)));
        let delimiter = delimiter.unwrap_or(b',');
        let is_decimal_comma = |three: &[u8]| matches!(three, [b'0'..=b'9', b',', b'0'..=b'9']);
        let has_decimal_comma =
            delimiter != b',' && text.as_bytes().windows(3).any(is_decimal_comma);
        Self {
            place,
            text,
            delimiter,
            has_decimal_comma,
            wanted,
        }
    }

    /// A number such as `1.500`, if no other in the file tells whether that is one and a half.
    fn ambiguous_number(&self) -> Option<&str> {
        let marks: &[char] = match self.delimiter {
            b';' => &['.'],
            b'\t' => &['.', ','],
            _ => return None,
        };
        let cells = self.text.split(['\n', '\r', char::from(self.delimiter)]);
        let numbers = cells.map(|cell| cell.trim_matches([' ', '"', '-', '+']));
        let are_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let mut first = None;
        for number in numbers {
            match number.split_once(marks) {
                Some((whole, rest)) if are_digits(whole) && are_digits(rest) => {
                    let may_be_grouped = (1..=3).contains(&whole.len())
                        && !whole.starts_with('0')
                        && rest.len() == 3;
                    first = first.or(may_be_grouped.then_some(number));
                    if !may_be_grouped {
                        return None;
                    }
                }
                _ => {}
            }
        }
        first
    }

    /// The places of the columns to take, of so many.
    fn choose(&self, header: &[String], width: usize) -> Result<Vec<usize>, String> {
        if !header.is_empty() && header.len() != width {
            return Err(format!(
                "it has {width} cells, and the header {}; give each column a name",
                header.len()
            ));
        }
        if self.wanted.is_empty() {
            // pandas writes the rows' numbers first, under no name.
            let has_index = header.first().is_some_and(String::is_empty);
            return Ok((usize::from(has_index)..width).collect());
        }
        let place = |wanted: &String| {
            let named = header
                .iter()
                .position(|name| name.eq_ignore_ascii_case(wanted.trim()));
            let numbered = wanted
                .trim()
                .parse()
                .ok()
                .filter(|number| (1..=width).contains(number));
            named.or(numbered.map(|number| number - 1)).ok_or_else(|| match header {
                [] => format!("there is no header and no column `{wanted}`; give numbers from 1 to {width}"),
                _ => wattmatch_core::unknown("column", wanted, header.iter().map(String::as_str)),
            })
        };
        self.wanted.iter().map(place).collect()
    }

    /// Hands `visit` the numbers of each row, of which there is at least one.
    pub fn each_row(
        &self,
        mut visit: impl FnMut(&[Number]) -> Result<(), &'static str>,
    ) -> Result<(), Error> {
        if let Some(number) = self.ambiguous_number() {
            let problem = format!(
                "{number} may have decimals or thousands; save the file with commas between the cells"
            );
            return Err(Error::input(&self.place, problem));
        }
        let records = csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(self.text.as_bytes())
            .into_records();
        let parse = |cell: &str| Number::parse(cell, self.has_decimal_comma);
        let (mut header, mut columns, mut width) = (Vec::new(), Vec::new(), 0);
        let (mut totals, mut line) = (Totals::default(), 0);
        for record in records {
            let record = record.map_err(|error| Error::input(&self.place, error))?;
            let mut cells = Vec::from_iter(
                record
                    .iter()
                    .filter(|cell| self.delimiter != b' ' || !["", "#"].contains(cell)),
            );
            cells.truncate(
                cells
                    .iter()
                    .rposition(|cell| !cell.is_empty())
                    .map_or(0, |last| last + 1),
            );
            if cells.is_empty() {
                continue;
            }
            line = record.position().map_or(0, csv::Position::line);
            let refuse =
                |problem: &str| Error::input(format_args!("{}:{line}", self.place), problem);
            if width == 0 {
                // A title may stand above the header, and units below it.
                // pandas names columns 0, 1 and so on if they have no names.
                let is_counted = cells
                    .iter()
                    .skip(1)
                    .zip(0..)
                    .all(|(cell, n)| cell.parse() == Ok(n));
                if cells.iter().all(|cell| parse(cell).is_none())
                    || cells[0].is_empty() && is_counted
                {
                    if cells.len() > header.len() {
                        let names = cells.iter().map(|name| name.trim_start_matches(['#', ' ']));
                        header = names.map(String::from).collect();
                    }
                    continue;
                }
                width = cells.len();
                columns = self
                    .choose(&header, width)
                    .map_err(|problem| refuse(&problem))?;
            }
            if cells.iter().any(|cell| wattmatch_core::is_footer(cell)) {
                return Err(refuse(FOOTER));
            }
            if cells.len() > width {
                return Err(refuse(
                    "the row has more cells than the first; quote text with commas",
                ));
            }
            let number = |&column: &usize| {
                let cell = cells.get(column).copied().unwrap_or_default();
                parse(cell).ok_or_else(|| {
                    let name = header.get(column).cloned().unwrap_or((column + 1).to_string());
                    refuse(&format!("column {name} is {cell:?}; give plain numbers, or choose other columns with --columns"))
                })
            };
            let row: Vec<Number> = columns.iter().map(number).collect::<Result<_, _>>()?;
            totals.add(&row);
            visit(&row).map_err(refuse)?;
        }
        match width {
            0 => Err(Error::input(
                &self.place,
                "the records view needs a CSV file with rows of numbers",
            )),
            _ if totals.ends_in_sums => {
                Err(Error::input(format_args!("{}:{line}", self.place), FOOTER))
            }
            _ => Ok(()),
        }
    }
}

/// Finds a total that has no label.
#[derive(Default)]
struct Totals {
    sums: Vec<f64>,
    /// The rows so far that are not all zeros.
    rows: usize,
    ends_in_sums: bool,
}

impl Totals {
    fn add(&mut self, row: &[Number]) {
        self.sums.resize(row.len(), 0.0);
        let is_sum =
            |(sum, number): (&f64, &Number)| (sum - number.value).abs() <= 1e-9 * sum.abs();
        let is_zero = row.iter().all(|number| number.value == 0.0);
        self.ends_in_sums = self.rows > 2 && !is_zero && self.sums.iter().zip(row).all(is_sum);
        self.sums
            .iter_mut()
            .zip(row)
            .for_each(|(sum, number)| *sum += number.value);
        self.rows += usize::from(!is_zero);
    }
}
