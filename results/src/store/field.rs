//! The types that a measured cell can have.

use super::cells::Line;
use super::reader::Reader;
use crate::{Coverage, Error};

pub trait Field: Sized {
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
