//! From a path to bytes: folders, compression, archives and text.

pub(crate) mod archive;
pub(crate) mod lines;
mod unpack;
mod window;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub(crate) use window::Window;

use crate::{Error, limits};

/// What a stream's first bytes say it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Gzip,
    Zstd,
    Tar,
    Zip,
    Pcap,
    PcapNg,
    /// A kind of packing that is not read, by name.
    Unsupported(&'static str),
    Other,
}

impl Format {
    pub fn of(window: &mut Window<impl Read>) -> io::Result<Self> {
        Ok(match window.peek(262)? {
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            [0xa1, 0xb2, 0xc3, 0xd4, ..]
            | [0xd4, 0xc3, 0xb2, 0xa1, ..]
            | [0xa1, 0xb2, 0x3c, 0x4d, ..]
            | [0x4d, 0x3c, 0xb2, 0xa1, ..]
            | [0xa1, 0xb2, 0xcd, 0x34, ..]
            | [0x34, 0xcd, 0xb2, 0xa1, ..] => Self::Pcap,
            head if starts_pcapng(head) => Self::PcapNg,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Unsupported("xz"),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', rest @ ..] if !rest.is_ascii() => {
                Self::Unsupported("bzip2")
            }
            [0x04, 0x22, 0x4d, 0x18, ..] => Self::Unsupported("lz4"),
            [b'7', b'z', 0xbc, 0xaf, ..] => Self::Unsupported("7z"),
            // An archive's first header is padded with zeros, which no text has.
            head if head.get(257..262) == Some(b"ustar") && head[..257].contains(&0) => Self::Tar,
            _ => Self::Other,
        })
    }

    pub fn is_capture(self) -> bool {
        matches!(self, Self::Pcap | Self::PcapNg)
    }
}

/// A text file with odd line ends may start with the block type of a section header too, so the
/// byte-order mark after it is checked as well.
fn starts_pcapng(head: &[u8]) -> bool {
    let has_mark = matches!(
        head.get(8..12),
        Some(b"\x1a\x2b\x3c\x4d" | b"\x4d\x3c\x2b\x1a")
    );
    head.starts_with(b"\n\r\r\n") && has_mark
}

/// A file's bytes, with any compression undone.
pub(crate) type Stream = Window<Box<dyn Read + Send>>;

pub(crate) fn open(path: &Path) -> Result<(Stream, Format), Error> {
    File::open(path)
        .and_then(|file| unpack::unpacked(Box::new(file)))
        .map_err(|error| Error::io(path.display(), &error))
}

/// The file itself, or the files under a folder in byte order of their names, less hidden ones.
pub(crate) fn files(source: &str) -> Result<Vec<PathBuf>, Error> {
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

/// Reads a text file of at most 64 MB: UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: impl AsRef<Path>) -> Result<String, Error> {
    let path = path.as_ref();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::TEXT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::io(path.display(), &error))?;
    if bytes.len() as u64 > limits::TEXT_BYTES {
        let limit = limits::TEXT_BYTES / 1_000_000;
        let problem = format!("a text file may have {limit} MB at most; check the path");
        return Err(Error::input(path.display(), problem));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
