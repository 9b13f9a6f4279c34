//! How files are written. A record appears whole or not at all.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::Error;

/// A file under a hidden name, until all of it is there.
pub struct Draft {
    path: PathBuf,
    hidden: PathBuf,
    out: BufWriter<File>,
}

impl Draft {
    /// For a file in a locked folder. A draft that a crash left there is written over.
    pub fn create(path: &Path, start: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::named(path, "new", start)
    }

    /// For a file that another process may be writing too.
    pub fn unlocked(path: &Path, start: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::named(path, &format!("{}.new", std::process::id()), start)
    }

    fn named(path: &Path, ending: &str, start: impl AsRef<[u8]>) -> Result<Self, Error> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let hidden = path.with_file_name(format!(".{name:.60}.{ending}"));
        let out = BufWriter::new(File::create(&hidden).map_err(Error::write(path))?);
        let path = path.into();
        let mut this = Self { path, hidden, out };
        this.write(start).map(|()| this)
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
        let written = self.out.write_all(bytes.as_ref());
        written.map_err(Error::write(&self.path))
    }

    /// Puts the file in place without waiting for the disk, for a file that can be made again.
    pub fn place(mut self) -> Result<(), Error> {
        let renamed = self
            .out
            .flush()
            .and_then(|()| fs::rename(&self.hidden, &self.path));
        renamed.map_err(Error::write(&self.path))
    }

    /// Puts the file in place, so that even a power cut leaves either the old or the new one.
    pub fn commit(mut self) -> Result<(), Error> {
        let synced = self.out.flush().and(self.out.get_ref().sync_all());
        let renamed = synced.and_then(|()| fs::rename(&self.hidden, &self.path));
        renamed.map_err(Error::write(&self.path))?;
        // Some file systems cannot sync a folder; the rename has happened all the same.
        let _ = File::open(self.path.with_file_name(".")).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.hidden);
    }
}
