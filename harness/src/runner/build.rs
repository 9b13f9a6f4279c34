//! Which program an engine is, so that the samples of two builds are never pooled.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use sha2::{Digest, Sha256};

use crate::jobs::Origin;

pub struct Build {
    /// The part of its identity that is in no file. `None` for an engine of this release.
    definition: Option<String>,
    files: Vec<Watched>,
    /// The words that name files which the program writes.
    pub outputs: Vec<String>,
}

struct Watched {
    word: String,
    path: PathBuf,
    stamp: Option<Stamp>,
    /// `None` if there is no such file, as for most words of a command.
    sha256: Option<String>,
}

/// What a write to a file changes, so that a large one need not be read after every sample.
type Stamp = (u64, u64, i64, i64);

fn stamp(path: &Path) -> Option<Stamp> {
    let file = std::fs::metadata(path).ok().filter(|file| file.is_file())?;
    Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

fn sha256(path: &Path) -> io::Result<String> {
    let mut hash = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hash)?;
    Ok(format!("{:x}", hash.finalize()))
}

impl Watched {
    /// Whether the content has changed since the last look.
    fn look(&mut self) -> bool {
        let now = stamp(&self.path);
        if std::mem::replace(&mut self.stamp, now) == now {
            return false;
        }
        let now = now.and_then(|_| sha256(&self.path).ok());
        std::mem::replace(&mut self.sha256, now.clone()) != now
    }
}

impl Build {
    pub fn of(origin: &Origin) -> anyhow::Result<Self> {
        let (definition, files) = match origin {
            Origin::Builtin => (None, Vec::new()),
            // Every worker is started from this same file, even once it has been replaced.
            Origin::Registered => {
                let hash = sha256("/proc/self/exe".as_ref()).context("cannot read this program")?;
                (Some(hash), Vec::new())
            }
            Origin::Own(own) => (
                Some(crate::digest::of(&own.definition())),
                own.possible_files(),
            ),
        };
        let watched = |(word, path)| {
            let mut file = Watched {
                word,
                path,
                stamp: None,
                sha256: None,
            };
            file.look();
            file
        };
        Ok(Self {
            definition,
            files: files.into_iter().map(watched).collect(),
            outputs: Vec::new(),
        })
    }

    /// The value of the `build` column.
    pub fn id(&self) -> String {
        let Some(definition) = &self.definition else {
            return concat!("wattmatch-", env!("CARGO_PKG_VERSION")).into();
        };
        let inputs = self
            .files
            .iter()
            .filter(|file| !self.outputs.contains(&file.word));
        let hashes = Vec::from_iter(inputs.filter_map(|file| file.sha256.as_ref()));
        // The letter keeps a spreadsheet from reading it as a number.
        format!("b{:.15}", crate::digest::of(&(definition, hashes)))
    }

    /// The words whose files have changed since the last call. One that was not there is an output.
    pub fn changes(&mut self) -> Vec<String> {
        let mut changed = Vec::new();
        for (place, file) in self.files.iter_mut().enumerate() {
            let is_new = file.sha256.is_none() && place > 0;
            if !self.outputs.contains(&file.word) && file.look() {
                if is_new {
                    &mut self.outputs
                } else {
                    &mut changed
                }
                .push(file.word.clone());
            }
        }
        changed
    }
}
