//! The files of a run folder.

pub mod cells;
pub mod field;
pub mod json;
pub mod quantities;
pub mod reader;
pub mod samples;
pub mod series;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::Error;

pub const MANIFEST: &str = "run.json";
pub const SEARCHES: &str = "searches.json";
pub const SAMPLES: &str = "samples.csv";
pub const PHASES: &str = "phases.csv";
pub const POWER: &str = "power.csv";

/// Replaces a file with the given pieces, so that a crash leaves either the old or the new one.
pub fn replace(
    path: &Path,
    pieces: impl IntoIterator<Item = Result<String, Error>>,
) -> Result<(), Error> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let draft = path.with_file_name(format!(".{name}.new"));
    let failed = Error::write(path);
    let write = || {
        let mut out = BufWriter::new(File::create(&draft).map_err(&failed)?);
        for piece in pieces {
            out.write_all(piece?.as_bytes()).map_err(&failed)?;
        }
        out.flush().map_err(&failed)?;
        out.get_ref().sync_all().map_err(&failed)?;
        fs::rename(&draft, path).map_err(&failed)
    };
    write().inspect_err(|_| drop(fs::remove_file(&draft)))?;
    // Some file systems cannot sync a folder; the rename has happened all the same.
    let _ = File::open(path.with_file_name(".")).and_then(|folder| folder.sync_all());
    Ok(())
}
