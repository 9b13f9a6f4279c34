//! `samples.csv`.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::cells::Line;
use super::reader::{Layout, Reader};
use crate::{Coverage, Error, Manifest, Measured, Sample, Status, Trial};

/// `status` comes last because no status is the start of another: a row that ends in one is whole.
static LAYOUT: Layout = Layout {
    required: &["engine"],
    last: "status",
    is_whole: |cell| {
        Status::ALL
            .iter()
            .any(|status| cell.trim().eq_ignore_ascii_case(status.name()))
    },
};

pub const KEYS: [&str; 9] = [
    "trial_id", "machine", "job", "engine", "patterns", "traffic", "view", "device", "untuned",
];
const REPEAT: [&str; 2] = ["repeat", "stage"];
const OUTCOME: [&str; 2] = ["reason", "status"];

/// A type that a cell of [`Measured`] can have.
trait Field: Sized {
    fn read(reader: &Reader, column: Option<usize>) -> Result<Self, Error>;
    fn write(&self, line: &mut Line);
}

impl Field for Option<u64> {
    fn read(reader: &Reader, column: Option<usize>) -> Result<Self, Error> {
        reader.count(column)
    }
    fn write(&self, line: &mut Line) {
        line.optional(*self);
    }
}

impl Field for Option<f64> {
    fn read(reader: &Reader, column: Option<usize>) -> Result<Self, Error> {
        reader.real(column)
    }
    fn write(&self, line: &mut Line) {
        line.real(*self);
    }
}

impl Field for Option<bool> {
    fn read(reader: &Reader, column: Option<usize>) -> Result<Self, Error> {
        reader.flag(column)
    }
    fn write(&self, line: &mut Line) {
        line.optional(*self);
    }
}

impl Field for String {
    fn read(reader: &Reader, column: Option<usize>) -> Result<Self, Error> {
        Ok(reader.text(column).into())
    }
    fn write(&self, line: &mut Line) {
        line.text(self);
    }
}

impl Field for Coverage {
    fn read(reader: &Reader, column: Option<usize>) -> Result<Self, Error> {
        Ok(reader
            .word(column, &Self::ALL, Self::name)?
            .unwrap_or_default())
    }
    fn write(&self, line: &mut Line) {
        line.value(self);
    }
}

/// Lists the measured columns once, for the header, the reader and the writer.
macro_rules! measured_columns {
    ($($field:ident)*) => {
        const MEASURED: &[&str] = &[$(stringify!($field)),*];

        fn read_measured(reader: &Reader, columns: &[Option<usize>]) -> Result<Measured, Error> {
            let mut columns = columns.iter().copied();
            Ok(Measured { $($field: Field::read(reader, columns.next().flatten())?),* })
        }

        fn write_measured(measured: &Measured, line: &mut Line) {
            $(measured.$field.write(line);)*
        }
    };
}

measured_columns! {
    bytes matches passes write_ms read_ms kernel_ms cpu_ms total_ms overlapped device_write_ms
    device_read_ms device_kernel_ms throughput_mb_s energy_j energy_coverage energy_reason
    energy_above_idle_j energy_nj_per_byte edp_j_s throttled temperature_c cpu_mhz gpu_mhz
    peak_memory_mb
}

/// Whether every `samples.csv` has a column of this name.
pub fn is_fixed_column(name: &str) -> bool {
    [&KEYS[..], &REPEAT, MEASURED, &OUTCOME]
        .iter()
        .any(|names| names.contains(&name))
}

pub fn header(manifest: &Manifest) -> String {
    let parameters = manifest.parameters.iter().map(String::as_str);
    let figures = manifest.figures.iter().map(String::as_str);
    let keys = KEYS.into_iter().chain(parameters).chain(REPEAT);
    Line::of(
        keys.chain(MEASURED.iter().copied())
            .chain(figures)
            .chain(OUTCOME),
    )
}

/// Starts a row with [`KEYS`] and the parameters.
pub fn key_cells(trial: &Trial, parameters: &[String]) -> Line {
    let mut line = Line::default();
    for key in KEYS
        .into_iter()
        .chain(parameters.iter().map(String::as_str))
    {
        line.text(trial.get(key));
    }
    line
}

pub fn line(sample: &Sample, manifest: &Manifest) -> String {
    let mut line = key_cells(&sample.trial, &manifest.parameters);
    line.value(sample.repeat).text(&sample.stage);
    write_measured(&sample.measured, &mut line);
    for name in &manifest.figures {
        line.real(sample.figures.get(name).copied());
    }
    line.text(&sample.reason).value(sample.status).end()
}

/// The contents of a samples file.
#[derive(Default)]
pub struct Stored {
    pub samples: Vec<Sample>,
    /// The offset just past the last whole row.
    pub end: u64,
    pub torn_line: Option<u64>,
}

/// Where each value is in a file's rows.
struct Columns {
    keys: [Option<usize>; 9],
    repeat: [Option<usize>; 2],
    outcome: [Option<usize>; 2],
    measured: Vec<Option<usize>>,
    coverage_stated: bool,
    parameters: Vec<(String, usize)>,
    figures: Vec<(String, usize)>,
}

impl Columns {
    fn of(reader: &Reader, manifest: &Manifest) -> Self {
        let find = |name| reader.column(name);
        let mut columns = Self {
            keys: KEYS.map(find),
            repeat: REPEAT.map(find),
            outcome: OUTCOME.map(find),
            measured: MEASURED.iter().copied().map(find).collect(),
            coverage_stated: find("energy_coverage").is_some(),
            parameters: Vec::new(),
            figures: Vec::new(),
        };
        let mut taken: HashSet<usize> = [
            &columns.keys[..],
            &columns.repeat,
            &columns.outcome,
            &columns.measured,
        ]
        .concat()
        .into_iter()
        .flatten()
        .collect();
        let mut claim = |name: &String| {
            let index = reader.column(name).filter(|index| taken.insert(*index))?;
            Some((name.clone(), index))
        };
        columns.figures = manifest.figures.iter().filter_map(&mut claim).collect();
        // A column with no name is the row number that pandas and R add.
        let named = |name: &&String| !name.is_empty() && !name.starts_with("Unnamed: ");
        let others = manifest
            .parameters
            .iter()
            .chain(reader.header())
            .filter(named);
        columns.parameters = others.filter_map(claim).collect();
        columns
    }

    fn sample(&self, reader: &Reader) -> Result<Sample, Error> {
        let [
            trial_id,
            machine,
            job,
            engine,
            patterns,
            traffic,
            view,
            device,
            _,
        ] = self.keys.map(|column| reader.text(column).to_owned());
        if engine.is_empty() {
            return Err(reader.error("the row names no engine; fill it in or delete the row"));
        }
        let mut trial = Trial {
            trial_id,
            machine,
            job,
            engine,
            patterns,
            traffic,
            view,
            device,
            untuned: reader.flag(self.keys[8])?.unwrap_or(false),
            parameters: Default::default(),
        };
        let filled = |(_, index): &&(String, usize)| !reader.text(Some(*index)).is_empty();
        trial
            .parameters
            .reserve_exact(self.parameters.iter().filter(filled).count());
        for (name, index) in self.parameters.iter().filter(filled) {
            trial
                .parameters
                .insert(name.clone(), reader.parameter(Some(*index))?);
        }
        let repeat = u32::try_from(reader.count(self.repeat[0])?.unwrap_or(0));
        let status = reader.word(self.outcome[1], &Status::ALL, Status::name)?;
        if status.is_none() && self.outcome[1].is_some() {
            return Err(reader.error("the row has no status; write `ok` or delete the row"));
        }
        let mut sample = Sample {
            trial,
            repeat: repeat.map_err(|_| reader.bad_cell(self.repeat[0], "is too large"))?,
            stage: reader.text(self.repeat[1]).into(),
            status: status.unwrap_or_default(),
            reason: reader.text(self.outcome[0]).into(),
            measured: read_measured(reader, &self.measured)?,
            figures: Default::default(),
        };
        let measured = &mut sample.measured;
        if !self.coverage_stated && measured.energy_j.is_some() {
            measured.energy_coverage = Coverage::Full;
        }
        for (name, value) in [
            ("total_ms", measured.total_ms),
            ("energy_j", measured.energy_j),
        ] {
            if value.is_some_and(|value| value < 0.0) {
                return Err(
                    reader.bad_cell(reader.column(name), "is negative; mend or empty the cell")
                );
            }
        }
        for (name, index) in &self.figures {
            if let Some(value) = reader.real(Some(*index))? {
                sample.figures.insert(name.clone(), value);
            }
        }
        Ok(sample)
    }
}

/// Reads a samples file. Columns that the manifest does not call figures are parameters.
pub fn read(path: &Path, manifest: &Manifest) -> Result<Stored, Error> {
    let Some(mut reader) = Reader::open(path, &LAYOUT)? else {
        return Ok(Stored::default());
    };
    if reader
        .column("total_ms")
        .or(reader.column("energy_j"))
        .is_none()
    {
        return Err(Error::refused(
            path,
            "no column is named `total_ms` or `energy_j`; add one",
        ));
    }
    let columns = Columns::of(&reader, manifest);
    let mut samples: Vec<Sample> = Vec::new();
    let mut made_up_ids = HashMap::new();
    // For each trial and machine: its first row, and the repeats seen.
    let mut trials: HashMap<(String, String), (usize, HashSet<u32>)> = HashMap::new();
    while reader.advance()? {
        let mut sample = columns.sample(&reader)?;
        let trial = &mut sample.trial;
        if trial.trial_id.is_empty() {
            let next = format!("t{}", made_up_ids.len() + 1);
            trial.trial_id = made_up_ids.entry(trial.identity()).or_insert(next).clone();
        }
        let key = (trial.trial_id.clone(), trial.machine.clone());
        let (first, repeats) = trials.entry(key).or_insert((samples.len(), HashSet::new()));
        if samples
            .get(*first)
            .is_some_and(|first| !first.trial.same_setup(trial))
        {
            return Err(reader.bad_cell(
                columns.keys[0],
                "also stands for another configuration or data set on an earlier line; undo the \
                 edit, or import the column as text if a spreadsheet rounded it",
            ));
        }
        if sample.repeat == 0 && reader.text(columns.repeat[0]).is_empty() {
            sample.repeat = repeats.len() as u32 + 1;
        }
        if !repeats.insert(sample.repeat) {
            let fault = "of this trial is on an earlier line too; delete one of the two rows";
            return Err(reader.bad_cell(columns.repeat[0], fault));
        }
        samples.push(sample);
    }
    Ok(Stored {
        samples,
        end: reader.end(),
        torn_line: reader.torn_line(),
    })
}
