//! The files in which a sink keeps its streams.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use wattmatch_engines::dedup::{Store, malformed};

/// A stream is `.NAME.part` until its hash has been checked, and then `NAME` or `.NAME.damaged`.
pub(super) struct Stored {
    file: File,
    len: u64,
    /// `None` if the stream was complete already.
    part: Option<PathBuf>,
    whole: PathBuf,
}

impl Stored {
    pub fn open(folder: &Path, name: &str) -> io::Result<Self> {
        if name.is_empty()
            || name.len() > 200
            || name.starts_with('.')
            || name.contains(|c: char| c == '/' || c.is_control())
        {
            return Err(malformed(
                "a stream's name must be that of a plain file, of 200 bytes at most",
            ));
        }
        let whole = folder.join(name);
        let part = (!whole.exists()).then(|| folder.join(format!(".{name}.part")));
        let file = match &part {
            Some(part) => File::options().create(true).append(true).open(part)?,
            None => File::open(&whole)?,
        };
        Ok(Self {
            len: file.metadata()?.len(),
            file,
            part,
            whole,
        })
    }
}

impl Store for Stored {
    fn position(&self) -> u64 {
        self.len
    }

    /// After a reconnect the old connection may still bring a packet, which must go in only once.
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.part.is_none() {
            return Err(malformed(
                "a shorter stream of this name is complete; choose another name",
            ));
        }
        self.file.lock()?;
        let written = match self.file.metadata()?.len() == self.len {
            true => self.file.write_all(bytes),
            false => Err(io::Error::new(
                io::ErrorKind::ConnectionAborted,
                "another connection took the stream over",
            )),
        };
        self.len += bytes.len() as u64;
        self.file.unlock().and(written)
    }

    fn end(&mut self, digest: &[u8]) -> io::Result<bool> {
        let mut hash = Sha256::new();
        io::copy(
            &mut File::open(self.part.as_ref().unwrap_or(&self.whole))?,
            &mut hash,
        )?;
        let is_intact = hash.finalize()[..] == *digest;
        if let Some(part) = self.part.take() {
            self.file.sync_all()?;
            fs::rename(
                &part,
                if is_intact {
                    self.whole.clone()
                } else {
                    part.with_extension("damaged")
                },
            )?;
        }
        Ok(is_intact)
    }
}
