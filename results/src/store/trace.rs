//! A trace of arriving jobs.

use std::path::Path;

use super::reader::{Layout, Reader};
use crate::Error;
use crate::placement::Arrival;

static TRACE: Layout = Layout {
    required: &["arrival_s", "size_mb"],
    last: "",
    is_whole: |_| true,
};

/// Reads each row's `arrival_s` and `size_mb`, in order of time.
pub fn read_trace(path: &Path) -> Result<Vec<Arrival>, Error> {
    std::fs::metadata(path).map_err(Error::read(path))?;
    let mut arrivals = Vec::new();
    let mut reader = Reader::open(path, &TRACE)?;
    while let Some(reader) = &mut reader
        && reader.advance()?
    {
        let number = |name| {
            let column = reader.column(name);
            let value = reader
                .real(column)?
                .filter(|value| (0.0..=1e12).contains(value));
            value.ok_or_else(|| {
                reader.bad_cell(column, "is not a number from 0 to 10^12; mend the cell")
            })
        };
        arrivals.push(Arrival {
            at_s: number("arrival_s")?,
            megabytes: number("size_mb")?,
        });
    }
    if arrivals.is_empty() || reader.is_some_and(|reader| reader.torn_line().is_some()) {
        return Err(Error::refused(
            path,
            "it has no row, or its last is cut short; give each job's arrival_s and size_mb",
        ));
    }
    arrivals.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
    Ok(arrivals)
}
