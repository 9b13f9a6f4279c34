//! From a path to bytes: folders, compression, archives and text.

mod archive;
mod format;
pub(crate) mod lines;
mod members;
mod unpack;
mod window;

use std::io::Read;
use std::path::{Path, PathBuf};

pub(crate) use format::Format;
pub(crate) use members::{Member, Members};
pub(crate) use window::Window;

use crate::{Error, limits};

/// A file's bytes, with any compression undone.
pub(crate) type Stream = Window<Box<dyn Read + Send>>;

/// The endings that packing adds to a name.
pub(crate) const PACKED_ENDINGS: [&str; 11] = [
    "gz", "zst", "xz", "bz2", "tar", "tgz", "tzst", "txz", "tbz", "tbz2", "zip",
];

/// The last part of a path in lower case, less the endings of packing.
pub(crate) fn unpacked_name(path: &str) -> String {
    let mut name = path
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    while let Some((stem, ending)) = name.rsplit_once('.')
        && PACKED_ENDINGS.contains(&ending)
    {
        name.truncate(stem.len());
    }
    name
}

/// The file itself, or the files under a folder in byte order of their names, less hidden ones.
fn files(source: &str) -> Result<Vec<PathBuf>, Error> {
    if source.is_empty() {
        let problem = "a data set has no source; give a file, a folder or a generator";
        return Err(Error::Setting(problem.into()));
    }
    let metadata = std::fs::metadata(source).map_err(|error| Error::io(source, &error))?;
    if !metadata.is_dir() {
        return Ok(vec![source.into()]);
    }
    let walk = walkdir::WalkDir::new(source)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| {
            entry.depth() == 0 || !is_hidden(&entry.file_name().to_string_lossy())
        });
    let mut files = Vec::new();
    for entry in walk {
        let entry = entry.map_err(|error| {
            let place = error.path().unwrap_or(source.as_ref()).display();
            match error.io_error() {
                Some(cause) => Error::io(place, cause),
                None => Error::input(place, "this link leads back to its own folder; remove it"),
            }
        })?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    if files.is_empty() {
        let problem = "the folder holds no files; check the path";
        return Err(Error::input(source, problem));
    }
    Ok(files)
}

/// Files that editors and file managers leave behind.
fn is_hidden(name: &str) -> bool {
    (name.starts_with('.') && name != "." && name != "..")
        || name.ends_with('~')
        || ["__MACOSX", "Thumbs.db", "desktop.ini"].contains(&name)
}

/// Reads a text file of at most 64 MB: UTF-8, or UTF-16 with a byte-order mark. It may be packed.
pub fn read_text(path: impl AsRef<Path>) -> Result<String, Error> {
    let path = path.as_ref();
    let mut members = Members::of_files(vec![path.into()]);
    let only = "the archive must hold one file; unpack it, and name the one that you mean";
    let member = members
        .next()
        .ok_or_else(|| Error::input(path.display(), only))?;
    let text = member?.text()?;
    match members.next().transpose()? {
        None => Ok(text),
        Some(_) => Err(Error::input(path.display(), only)),
    }
}

/// Whether a file is compressed, or an archive.
pub fn is_packed(path: impl AsRef<Path>) -> bool {
    let format = std::fs::File::open(path).and_then(|file| Format::of(&mut Window::new(file)));
    matches!(
        format,
        Ok(Format::Gzip | Format::Zstd | Format::Xz | Format::Bzip2 | Format::Tar | Format::Zip)
    )
}

impl Member {
    pub fn text(self) -> Result<String, Error> {
        let Self { place, stream, .. } = self.readable()?;
        let mut bytes = Vec::new();
        stream
            .take(limits::TEXT_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| Error::io(&place, &error))?;
        if bytes.len() as u64 > limits::TEXT_BYTES {
            let limit = limits::TEXT_BYTES / 1_000_000;
            let problem = format!("a text file may have {limit} MB at most; check the path");
            return Err(Error::input(place, problem));
        }
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}
