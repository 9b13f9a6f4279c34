//! Files that are made from the records, and the rule that nobody else's file is replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

use super::cells::one_line;
use super::draft::Draft;
use crate::Error;

/// One command's files in a folder. A hidden ledger there has the hash of each that it wrote, and
/// only a file that still has such a hash is replaced.
#[derive(Debug)]
pub struct Outputs {
    dir: PathBuf,
    ledger: PathBuf,
    force: bool,
    entries: BTreeMap<String, Entry>,
    /// The names that were asked for this time, written or not.
    asked: BTreeSet<String>,
    kept: Vec<PathBuf>,
    /// Whether the files written from now on may be removed by a later [`Self::tidy`].
    pub tidies: bool,
}

#[derive(Debug, Default)]
struct Entry {
    /// More than one after a write that was cut off.
    hashes: Vec<String>,
    tidies: bool,
}

fn hash_of(path: &Path) -> io::Result<String> {
    let mut hash = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hash)?;
    Ok(format!("{:x}", hash.finalize()))
}

/// Two spaces part the hash from a file that may be tidied away, and ` *` from any other.
fn line(name: &str, hash: &str, tidies: bool) -> String {
    format!("{hash} {}{name}\n", if tidies { ' ' } else { '*' })
}

impl Outputs {
    /// The files of the command `owner` in `dir`. With `force`, any file may be replaced.
    pub fn open(dir: &Path, owner: &str, force: bool) -> Self {
        let ledger = dir.join(format!(".{owner}-files"));
        let mut entries = BTreeMap::<String, Entry>::new();
        for line in fs::read_to_string(&ledger).unwrap_or_default().lines() {
            let Some((hash, rest)) = line.split_once(' ') else {
                continue;
            };
            let Some((mark, name)) = rest.split_at_checked(1) else {
                continue;
            };
            // A ledger that came with someone else's folder must not reach outside it.
            if Path::new(name)
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
            {
                let entry = entries.entry(name.into()).or_default();
                entry.hashes.push(hash.into());
                entry.tidies = mark == " ";
            }
        }
        Self {
            dir: dir.into(),
            ledger,
            force,
            entries,
            asked: BTreeSet::new(),
            kept: Vec::new(),
            tidies: false,
        }
    }

    /// Whether a file of this name is there, and was written by the command at some time.
    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(&*one_line(name)) && self.dir.join(name).exists()
    }

    fn is_as_written(&self, name: &str) -> bool {
        let entry = self.entries.get(&*one_line(name));
        entry.is_some_and(|entry| {
            hash_of(&self.dir.join(name)).is_ok_and(|hash| entry.hashes.contains(&hash))
        })
    }

    /// Whether writing over this name would lose nothing of the user's, or is forced.
    pub fn may_replace(&self, name: &str) -> bool {
        let has_content =
            fs::metadata(self.dir.join(name)).is_ok_and(|file| file.is_file() && file.len() > 0);
        self.force || !has_content || self.is_as_written(name)
    }

    /// Writes a file, whole or not at all. False if another was there, and is kept.
    pub fn write(&mut self, name: &str, bytes: impl AsRef<[u8]>) -> Result<bool, Error> {
        let bytes = bytes.as_ref();
        let path = self.dir.join(name);
        self.asked.insert(name.into());
        if path.exists() && !path.is_file() {
            // A device or a pipe has no content to lose, and cannot be renamed over.
            return fs::write(&path, bytes)
                .map(|()| true)
                .map_err(Error::write(&path));
        }
        let hash = format!("{:x}", Sha256::digest(bytes));
        if !self.may_replace(name) && hash_of(&path).ok().as_ref() != Some(&hash) {
            self.kept.push(path);
            return Ok(false);
        }
        fs::create_dir_all(path.parent().unwrap_or(&path)).map_err(Error::write(&path))?;
        // A link keeps pointing at the file.
        let draft = Draft::unlocked(&path.canonicalize().unwrap_or(path), bytes)?;
        // The ledger first, so that a crash in between leaves no file that looks like a stranger's.
        self.note(name, hash)?;
        draft.place().map(|()| true)
    }

    /// Enters a file that the command has written in another way.
    pub fn adopt(&mut self, name: &str) -> Result<(), Error> {
        let path = self.dir.join(name);
        self.note(name, hash_of(&path).map_err(Error::read(&path))?)
    }

    fn note(&mut self, name: &str, hash: String) -> Result<(), Error> {
        let name = one_line(name);
        let ledger = File::options().create(true).append(true).open(&self.ledger);
        let noted =
            ledger.and_then(|mut file| file.write_all(line(&name, &hash, self.tidies).as_bytes()));
        let entry = Entry {
            hashes: vec![hash],
            tidies: self.tidies,
        };
        self.entries.insert(name.into(), entry);
        noted.map_err(Error::write(&self.ledger))
    }

    /// Removes what was written last time and not this time, unless it has been edited since.
    pub fn tidy(&mut self) -> Result<(), Error> {
        let is_stale =
            |(name, entry): &(&String, &Entry)| entry.tidies && !self.asked.contains(*name);
        for name in Vec::from_iter(
            self.entries
                .iter()
                .filter(is_stale)
                .map(|(name, _)| name.clone()),
        ) {
            if self.is_as_written(&name) {
                let path = self.dir.join(&name);
                fs::remove_file(&path).map_err(Error::write(&path))?;
            }
            self.entries.remove(&name);
        }
        Ok(())
    }

    /// Brings the ledger up to date, and returns a warning for each file that was kept.
    pub fn finish(self) -> Result<Vec<String>, Error> {
        if self.ledger.exists() {
            let lines = self.entries.iter().flat_map(|(name, entry)| {
                entry
                    .hashes
                    .iter()
                    .map(|hash| line(name, hash, entry.tidies))
            });
            Draft::unlocked(&self.ledger, String::from_iter(lines))?.place()?;
        }
        Ok(self.kept.iter().map(|path| Self::why_kept(path)).collect())
    }

    fn why_kept(path: &Path) -> String {
        format!(
            "{} was edited, or written by something else, so it is kept as it is and not brought up to date; move it, or add --force",
            path.display()
        )
    }
}
