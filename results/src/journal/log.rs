//! A CSV file that only grows.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::store::cells::Line;
use crate::store::draft::Draft;
use crate::store::series::{Row, Rows};

#[derive(Debug)]
pub struct Log {
    path: PathBuf,
    file: File,
    /// The length of the whole rows.
    len: u64,
}

impl Log {
    /// Opens a file whose first `end` bytes are worth keeping.
    ///
    /// A file in our own form is only cut, which works on a full disk too. One that is absent, was
    /// saved by a spreadsheet or has no `end` is written anew from `lines`.
    pub fn open<L: Iterator<Item = Result<String, Error>>>(
        path: &Path,
        header: String,
        end: Option<u64>,
        lines: impl FnOnce() -> Result<L, Error>,
    ) -> Result<Self, Error> {
        let end = end.filter(|_| starts_with(path, &header));
        if end.is_none() {
            let mut draft = Draft::create(path, header)?;
            lines()?.try_for_each(|line| draft.write(line?))?;
            draft.commit()?;
        }
        let open = || -> io::Result<Self> {
            let mut file = OpenOptions::new().read(true).append(true).open(path)?;
            if let Some(end) = end {
                file.set_len(end)?;
            }
            let mut last = [0];
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
            if last != *b"\n" {
                file.write_all(b"\n")?;
            }
            Ok(Self {
                path: path.into(),
                len: file.metadata()?.len(),
                file,
            })
        };
        open().map_err(Error::write(path))
    }

    /// Opens `phases.csv` or `power.csv`, dropping a torn tail and the rows that `keep` rejects.
    pub fn open_series<R: Row>(
        dir: &Path,
        mut keep: impl FnMut(&R) -> bool,
    ) -> Result<Self, Error> {
        let mut rows = Rows::<R>::open(dir)?;
        let mut end = rows.end();
        let mut dropped = false;
        let mut has_hole = false;
        while let Some(row) = rows.next() {
            if keep(&row?) {
                end = rows.end();
                has_hole |= dropped;
            } else {
                dropped = true;
            }
        }
        Self::open(
            &dir.join(R::FILE),
            Line::of(R::COLUMNS),
            (!has_hole).then_some(end),
            || {
                let kept =
                    Rows::<R>::open(dir)?.filter(move |row| row.as_ref().map_or(true, &mut keep));
                Ok(kept.map(|row| Ok(row?.line())))
            },
        )
    }

    /// Adds lines durably, or leaves the file as it was.
    pub fn append(&mut self, lines: &str) -> Result<(), Error> {
        if lines.is_empty() {
            return Ok(());
        }
        match self
            .file
            .write_all(lines.as_bytes())
            .and_then(|()| self.file.sync_data())
        {
            Ok(()) => {
                self.len += lines.len() as u64;
                Ok(())
            }
            Err(cause) => {
                self.cut(self.len);
                Err(Error::write(&self.path)(cause))
            }
        }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Takes back what was written past `len`. If that fails too, the next start does it.
    pub fn cut(&mut self, len: u64) {
        let _ = self.file.set_len(len);
        self.len = len;
    }
}

fn starts_with(path: &Path, header: &str) -> bool {
    let mut start = vec![0; header.len()];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == header.as_bytes()
}
