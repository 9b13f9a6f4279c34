//! The `records` view: a CSV file of numbers, as records of fixed width.

use super::source::TrafficSource;
use super::table::{Number, Table};
use crate::{Error, TrafficSpec};

/// What a column's numbers need.
#[derive(Clone, Copy, Default)]
struct Column {
    decimals: usize,
    least: f64,
    most: f64,
}

impl Column {
    fn include(&mut self, number: &Number) {
        self.decimals = self.decimals.max(number.decimals());
        self.least = self.least.min(number.value);
        self.most = self.most.max(number.value);
    }

    /// Whether its numbers lie within these limits once they are made whole.
    fn fits(&self, least: f64, most: f64) -> bool {
        let scale = 10f64.powi(self.decimals as i32);
        (self.least * scale).round() >= least && (self.most * scale).round() <= most
    }

    fn fits_32_bits(&self) -> bool {
        self.fits(i32::MIN.into(), i32::MAX.into()) || self.fits(0.0, u32::MAX.into())
    }

    fn fits_64_bits(&self) -> bool {
        self.fits(-9e18, 9e18)
    }
}

pub(super) struct Records {
    bytes: Vec<u8>,
    record_bytes: usize,
    is_read: bool,
}

impl Records {
    pub fn open(spec: &TrafficSpec) -> Result<Self, Error> {
        let mut tables = Vec::new();
        for member in super::members(&spec.source)? {
            let member = member?;
            if member.format.is_capture() {
                return Err(Error::input(
                    member.place,
                    "the records view needs a CSV file of numbers; choose another view",
                ));
            }
            tables.push(Table::new(
                member.place.clone(),
                member.text()?,
                &spec.columns,
            ));
        }
        let mut columns = Vec::new();
        for table in &tables {
            table.each_row(|row| {
                if columns.is_empty() {
                    columns.resize(row.len(), Column::default());
                }
                columns
                    .iter_mut()
                    .zip(row)
                    .for_each(|(column, number)| column.include(number));
                (row.len() == columns.len())
                    .then_some(())
                    .ok_or("the files differ in their columns; name one of them")
            })?;
        }
        let field_bytes = if columns.iter().all(Column::fits_32_bits) {
            4
        } else {
            8
        };
        let formats = Vec::from_iter(
            columns
                .iter()
                .map(|column| column.fits_64_bits().then_some(column.decimals)),
        );
        let mut bytes = Vec::new();
        for table in &tables {
            table.each_row(|row| {
                for (number, decimals) in row.iter().zip(&formats) {
                    let field = match decimals {
                        Some(decimals) => number.whole(*decimals).to_le_bytes(),
                        None => number.value.to_le_bytes(),
                    };
                    bytes.extend(&field[..field_bytes]);
                }
                Ok(())
            })?;
        }
        Ok(Self {
            bytes,
            record_bytes: field_bytes * columns.len(),
            is_read: false,
        })
    }
}

impl TrafficSource for Records {
    fn advance(&mut self) -> Result<bool, Error> {
        Ok(!std::mem::replace(&mut self.is_read, true) && !self.bytes.is_empty())
    }

    fn piece(&self) -> &[u8] {
        &self.bytes
    }

    fn rewind(&mut self) {
        self.is_read = false;
    }

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    fn record_bytes(&self) -> Option<usize> {
        Some(self.record_bytes)
    }
}
