//! Numbered records in folders, at three of FTI's levels of safety. Each folder stands for a node's disk.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

const DATA_SHARDS: usize = 4;
const PARITY_SHARDS: usize = 2;

/// How a record is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// In one folder.
    Local,
    /// With a copy in a second.
    Partner,
    /// As Reed-Solomon shards in six folders, of which any four will do.
    Erasure,
}

/// The folders of one computation.
pub struct Storage {
    level: Level,
    folders: Vec<PathBuf>,
}

/// `bytes` and their CRC, by which a torn file is known.
fn sealed(bytes: &[u8]) -> Vec<u8> {
    [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat()
}

fn unsealed(bytes: &[u8]) -> Option<&[u8]> {
    let (body, crc) = bytes.split_last_chunk()?;
    (!body.is_empty() && crc32fast::hash(body).to_le_bytes() == *crc).then_some(body)
}

fn shards(record: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    // Sealed as a whole too, since shards may be left from two writes of one number.
    let mut whole = [&(record.len() as u64).to_le_bytes()[..], &sealed(record)].concat();
    whole.resize(whole.len().next_multiple_of(2 * DATA_SHARDS), 0);
    let mut shards = Vec::from_iter(whole.chunks(whole.len() / DATA_SHARDS).map(<[u8]>::to_vec));
    shards.extend(
        reed_solomon_simd::encode(DATA_SHARDS, PARITY_SHARDS, &shards).map_err(io::Error::other)?,
    );
    Ok(shards)
}

fn joined(mut shards: Vec<Option<Vec<u8>>>) -> Option<Vec<u8>> {
    fn present(shards: &[Option<Vec<u8>>]) -> impl Iterator<Item = (usize, &Vec<u8>)> {
        shards
            .iter()
            .enumerate()
            .filter_map(|(index, shard)| Some((index, shard.as_ref()?)))
    }
    let parity = shards.split_off(DATA_SHARDS);
    if shards.contains(&None) {
        let restored = reed_solomon_simd::decode(
            DATA_SHARDS,
            PARITY_SHARDS,
            present(&shards),
            present(&parity),
        )
        .ok()?;
        restored
            .into_iter()
            .for_each(|(index, shard)| shards[index] = Some(shard));
    }
    let whole = shards.into_iter().collect::<Option<Vec<_>>>()?.concat();
    let (length, rest) = whole.split_first_chunk()?;
    let length = usize::try_from(u64::from_le_bytes(*length))
        .ok()?
        .checked_add(4)?;
    unsealed(rest.get(..length)?).map(<[u8]>::to_vec)
}

fn numbers_in(folder: &Path) -> impl Iterator<Item = u64> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| {
        if error.kind() == ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}

impl Storage {
    /// Its folders lie in `root`, and are made when they are needed.
    pub fn new(root: &Path, level: Level) -> Self {
        let count = match level {
            Level::Local => 1,
            Level::Partner => 2,
            Level::Erasure => {
                // The coder builds its tables at first use, which no checkpoint should be timed for.
                let mut shards = Vec::from_iter(shards(&[0]).into_iter().flatten().map(Some));
                shards[0] = None;
                joined(shards);
                DATA_SHARDS + PARITY_SHARDS
            }
        };
        Self {
            level,
            folders: (0..count)
                .map(|number| root.join(format!("disk-{number}")))
                .collect(),
        }
    }

    /// Returns once every file is on disk, with their bytes.
    pub(super) fn write(&self, number: u64, record: &[u8]) -> io::Result<u64> {
        self.write_where(number, record, |_| true)
    }

    fn write_where(
        &self,
        number: u64,
        record: &[u8],
        is_wanted: impl Fn(usize) -> bool,
    ) -> io::Result<u64> {
        let shards = if self.level == Level::Erasure {
            shards(record)?
        } else {
            Vec::new()
        };
        let mut written = 0;
        for (index, folder) in self
            .folders
            .iter()
            .enumerate()
            .filter(|(index, _)| is_wanted(*index))
        {
            let bytes = sealed(shards.get(index).map_or(record, |shard| shard));
            fs::create_dir_all(folder)?;
            let mut file = File::create(folder.join(number.to_string()))?;
            file.write_all(&bytes)?;
            file.sync_all()?;
            written += bytes.len() as u64;
        }
        Ok(written)
    }

    /// A record, if enough of its files are sound. It writes the others anew, so that the next loss can be borne too.
    pub(super) fn recover(&self, number: u64) -> Option<Vec<u8>> {
        let file = |folder: &PathBuf| {
            unsealed(&fs::read(folder.join(number.to_string())).ok()?).map(<[u8]>::to_vec)
        };
        let files = Vec::from_iter(self.folders.iter().map(file));
        let is_damaged = Vec::from_iter(files.iter().map(Option::is_none));
        let record = match self.level {
            Level::Erasure => joined(files),
            _ => files.into_iter().flatten().next(),
        }?;
        if is_damaged.contains(&true) {
            // A disk that cannot be written fails the next checkpoint, which says why.
            let _ = self.write_where(number, &record, |index| is_damaged[index]);
        }
        Some(record)
    }

    pub(super) fn numbers(&self) -> BTreeSet<u64> {
        self.folders
            .iter()
            .flat_map(|folder| numbers_in(folder))
            .collect()
    }

    /// Deletes the records with lower numbers.
    pub fn remove_before(&self, number: u64) -> io::Result<()> {
        for folder in &self.folders {
            for old in numbers_in(folder).filter(|old| *old < number) {
                fs::remove_file(folder.join(old.to_string()))?;
            }
        }
        Ok(())
    }

    /// A fault: the newest file of the folder whose `turn` it is loses its second half.
    pub fn tear(&self, turn: u64) -> io::Result<()> {
        let folder = self.folder(turn);
        let Some(newest) = numbers_in(folder).max() else {
            return Ok(());
        };
        let file = File::options()
            .write(true)
            .open(folder.join(newest.to_string()))?;
        file.set_len(file.metadata()?.len() / 2)
    }

    /// A fault: the folder whose `turn` it is goes, with all its files.
    pub fn lose(&self, turn: u64) -> io::Result<()> {
        unless_absent(fs::remove_dir_all(self.folder(turn)))
    }

    fn folder(&self, turn: u64) -> &Path {
        &self.folders[turn as usize % self.folders.len()]
    }
}
