//! Fetches a data set so that its folder appears whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::RemoteFile;
use super::download::download;
use crate::Error;

/// How far a download has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The file's name.
    pub file: &'a str,
    /// The bytes on disk.
    pub done: u64,
    /// The file's size, if known.
    pub total: Option<u64>,
}

/// A data set that is on disk.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Fetched {
    /// The SHA-256 of each file, in order.
    pub hashes: Vec<String>,
    /// False if the data set was there already.
    pub was_downloaded: bool,
    /// Files that differ from a hash that others report but we could not verify.
    pub warnings: Vec<String>,
}

/// Downloads `files` into `folder`, or checks them if it exists.
///
/// The files gather in a hidden folder beside it, from which an interrupted fetch resumes.
pub fn fetch(
    files: &[RemoteFile],
    folder: &Path,
    progress: &mut dyn FnMut(Progress),
) -> Result<Fetched, Error> {
    let fail = |error| Error::io(folder.display(), &error);
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let staging = folder.with_file_name(format!(".{name}.partial"));
    let mut fetched = Fetched::default();
    if folder.exists() {
        for file in files {
            let path = folder.join(&file.name);
            if !path.is_file() || !fetched.accept(file, &path)? {
                let problem = format!(
                    "missing or altered; delete {} and fetch again",
                    folder.display()
                );
                return Err(Error::input(path.display(), problem));
            }
        }
        return Ok(fetched);
    }
    fs::create_dir_all(&staging).map_err(fail)?;
    let lock = File::open(&staging).map_err(fail)?;
    if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
        let problem = "another process is fetching this; wait for it to end";
        return Err(Error::input(folder.display(), problem));
    }
    for file in files {
        let path = staging.join(&file.name);
        if !path.exists() {
            let mut report = |done, total| {
                let file = &file.name;
                progress(Progress { file, done, total })
            };
            download(file, &path, &mut report)?;
        }
        if !fetched.accept(file, &path)? {
            fs::remove_file(&path).map_err(fail)?;
            let problem = "the download's SHA-256 is not the catalogue's, so it was discarded; \
                           try again, or use a mirror";
            return Err(Error::input(&file.url, problem));
        }
    }
    fs::rename(&staging, folder).map_err(fail)?;
    fetched.was_downloaded = true;
    Ok(fetched)
}

impl Fetched {
    /// Records the file's hash. False if the file is pinned to another.
    fn accept(&mut self, file: &RemoteFile, path: &Path) -> Result<bool, Error> {
        let mut hash = Sha256::new();
        File::open(path)
            .and_then(|mut bytes| io::copy(&mut bytes, &mut hash))
            .map_err(|error| Error::io(path.display(), &error))?;
        let hash = format!("{:x}", hash.finalize());
        if let Some(expected) = file.sha256.as_ref().filter(|expected| **expected != hash) {
            if file.bytes.is_some() {
                return Ok(false);
            }
            self.warnings.push(format!(
                "{}: its SHA-256 differs from the one that others report, {expected}; \
                 check it with `dataset inspect`",
                file.name
            ));
        }
        self.hashes.push(hash);
        Ok(true)
    }
}
