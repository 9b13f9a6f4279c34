//! `phases.csv` and `power.csv`, which are too long to hold in memory.

use std::marker::PhantomData;
use std::path::Path;

use super::cells::Line;
use super::reader::{Layout, Reader};
use crate::{Error, Phase, PhaseRow, PowerRow};

/// A row of a file with fixed columns.
pub trait Row: Sized {
    const FILE: &str;
    const COLUMNS: &[&str];
    const LAYOUT: Layout;

    /// `at` holds the place of each of `COLUMNS` in the file.
    fn read(reader: &Reader, at: &[Option<usize>]) -> Result<Self, Error>;
    fn line(&self) -> String;
}

fn time(reader: &Reader, column: Option<usize>) -> Result<f64, Error> {
    reader
        .real(column)?
        .ok_or_else(|| reader.bad_cell(column, "is empty; fill it in or delete the row"))
}

impl Row for PhaseRow {
    const FILE: &str = super::PHASES;
    const COLUMNS: &[&str] = &[
        "trial_id",
        "machine",
        "repeat",
        "phase",
        "rail",
        "start_s",
        "end_s",
        "energy_j",
        "passes",
        "energy_reason",
    ];
    // The last column is prose, so a row that reaches it has all its numbers.
    const LAYOUT: Layout = Layout {
        required: &["trial_id", "machine", "repeat", "phase", "start_s", "end_s"],
        last: "energy_reason",
        is_whole: |_| true,
    };

    fn read(reader: &Reader, at: &[Option<usize>]) -> Result<Self, Error> {
        let repeat = reader
            .count(at[2])?
            .and_then(|repeat| repeat.try_into().ok());
        let phase = reader.word(at[3], &Phase::ALL, Phase::name)?;
        Ok(Self {
            trial_id: reader.text(at[0]).into(),
            machine: reader.text(at[1]).trim().into(),
            repeat: repeat.ok_or_else(|| reader.bad_cell(at[2], "is not a repeat's number"))?,
            phase: phase.ok_or_else(|| reader.bad_cell(at[3], "is not a phase"))?,
            rail: reader.text(at[4]).into(),
            start_s: time(reader, at[5])?,
            end_s: time(reader, at[6])?,
            energy_j: reader.real(at[7])?,
            passes: reader.count(at[8])?.unwrap_or(1),
            energy_reason: reader.text(at[9]).into(),
        })
    }

    fn line(&self) -> String {
        let mut line = Line::default();
        line.text(&self.trial_id)
            .text(&self.machine)
            .value(self.repeat)
            .value(self.phase);
        line.text(&self.rail)
            .value(self.start_s)
            .value(self.end_s)
            .real(self.energy_j);
        line.value(self.passes).text(&self.energy_reason).end()
    }
}

/// Watts always have this many decimals, so that a number that was cut short shows it.
const WATT_DECIMALS: usize = 6;

impl Row for PowerRow {
    const FILE: &str = super::POWER;
    const COLUMNS: &[&str] = &["machine", "time_s", "rail", "watts"];
    const LAYOUT: Layout = Layout {
        required: Self::COLUMNS,
        last: "watts",
        is_whole: |cell| {
            cell.split_once('.')
                .is_some_and(|(_, rest)| rest.len() == WATT_DECIMALS)
        },
    };

    fn read(reader: &Reader, at: &[Option<usize>]) -> Result<Self, Error> {
        Ok(Self {
            machine: reader.text(at[0]).trim().into(),
            time_s: time(reader, at[1])?,
            rail: reader.text(at[2]).into(),
            watts: reader.real(at[3])?,
        })
    }

    fn line(&self) -> String {
        let mut line = Line::default();
        line.text(&self.machine)
            .millionths(Some(self.time_s))
            .text(&self.rail);
        line.millionths(self.watts).end()
    }
}

/// The rows of a file, one at a time. It ends after an error.
pub struct Rows<R> {
    reader: Option<Reader>,
    at: Vec<Option<usize>>,
    row: PhantomData<R>,
}

impl<R: Row> Rows<R> {
    pub fn open(dir: &Path) -> Result<Self, Error> {
        let reader = Reader::open(&dir.join(R::FILE), R::LAYOUT, &[Line::of(R::COLUMNS)])?;
        let at = R::COLUMNS
            .iter()
            .map(|name| reader.as_ref()?.column(name))
            .collect();
        Ok(Self {
            reader,
            at,
            row: PhantomData,
        })
    }

    /// The offset just past the latest row.
    pub fn end(&self) -> u64 {
        self.reader.as_ref().map_or(0, Reader::end)
    }
}

impl<R: Row> Iterator for Rows<R> {
    type Item = Result<R, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let reader = self.reader.as_mut()?;
        let row = match reader.advance() {
            Ok(false) => return None,
            more => more.and_then(|_| R::read(reader, &self.at)),
        };
        Some(row.inspect_err(|_| self.reader = None))
    }
}
