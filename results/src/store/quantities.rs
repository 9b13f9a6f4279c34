//! A CSV of quantities that a user wrote.

use std::path::Path;

use wattmatch_core::is_footer;

use super::reader::{Layout, Reader};
use crate::Error;

/// Reads these columns of each row, which must all hold numbers from 0 to 10^12.
pub fn read_quantities<const N: usize>(
    path: &Path,
    columns: &'static [&'static str; N],
) -> Result<Vec<[f64; N]>, Error> {
    let layout = Layout {
        required: columns,
        last: "",
        is_whole: |_| true,
    };
    std::fs::metadata(path).map_err(Error::read(path))?;
    let mut rows = Vec::new();
    let mut reader = Reader::open(path, layout, &[])?;
    while let Some(reader) = &mut reader
        && reader.advance()?
    {
        if (0..reader.header().len()).any(|column| is_footer(reader.text(Some(column)))) {
            return Err(reader.error(
                "this line looks like a total or a footer; delete it, or give it another name",
            ));
        }
        let mut row = [0.0; N];
        for (value, name) in row.iter_mut().zip(columns) {
            let column = reader.column(name);
            let read = reader.real(column)?.filter(|v| (0.0..=1e12).contains(v));
            let fault = "is not a number from 0 to 10^12; correct the cell";
            *value = read.ok_or_else(|| reader.bad_cell(column, fault))?;
        }
        rows.push(row);
    }
    if rows.is_empty() || reader.is_some_and(|reader| reader.torn_line().is_some()) {
        let columns = columns.join(" and ");
        let message = format!("it has no row, or its last is cut short; give each row's {columns}");
        return Err(Error::refused(path, message));
    }
    if ends_in_sums(&rows) {
        return Err(Error::refused(
            path,
            "its last line holds the sums of the others, as a total does; delete it",
        ));
    }
    Ok(rows)
}

/// Every column must add up, and over enough rows, for that to be more than chance.
fn ends_in_sums<const N: usize>(rows: &[[f64; N]]) -> bool {
    let [above @ .., last] = rows else {
        return false;
    };
    let is_sum = |column: usize| {
        (above.iter().map(|row| row[column]).sum::<f64>() - last[column]).abs()
            <= 1e-9 * last[column]
    };
    above.len() >= 2 && (0..N).all(is_sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_total_is_never_a_row() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |last: &str| {
            std::fs::write(&file, format!("job,at,size\na,1,10\nb,2.5,20\n{last}\n")).unwrap();
            read_quantities(file.path(), &["at", "size"])
        };
        assert_eq!(
            read("c,3.5,20").unwrap(),
            [[1.0, 10.0], [2.5, 20.0], [3.5, 20.0]]
        );
        for footer in ["Total,2.5,30", "Average,1.75,15", ",3.5,30"] {
            assert!(
                read(footer).unwrap_err().to_string().contains("total"),
                "{footer}"
            );
        }
    }
}
