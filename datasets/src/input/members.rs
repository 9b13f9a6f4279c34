//! The files of a source, whether they lie in a folder or an archive, and however they are packed.

use std::fs::File;
use std::path::PathBuf;

use super::archive::Archive;
use super::unpack::{self, Expansion};
use super::{Format, Stream};
use crate::Error;

/// One file, on disk or in an archive.
pub(crate) struct Member {
    /// The path, and within an archive `ARCHIVE/MEMBER`.
    pub place: String,
    pub in_archive: bool,
    pub format: Format,
    pub stream: Stream,
}

impl Member {
    /// Itself, unless it is in a format that is known and not read.
    pub fn readable(self) -> Result<Self, Error> {
        match self.format.refusal() {
            Some(problem) => Err(Error::input(self.place, problem)),
            None => Ok(self),
        }
    }
}

/// Files in byte order of their names, and an archive's in stored order. Each must be dropped
/// before the next is asked for.
pub(crate) struct Members {
    paths: Vec<PathBuf>,
    next: usize,
    /// With the count of what its members have unpacked to.
    archive: Option<(Archive, Expansion)>,
}

impl Members {
    pub fn of(source: &str) -> Result<Self, Error> {
        super::files(source).map(Self::of_files)
    }

    pub(super) fn of_files(paths: Vec<PathBuf>) -> Self {
        Self {
            paths,
            next: 0,
            archive: None,
        }
    }

    /// The same files from the start.
    pub fn again(&self) -> Self {
        Self::of_files(self.paths.clone())
    }

    /// Whether the source can be read only once.
    pub fn is_pipe(&self) -> bool {
        !self.paths[0].is_file()
    }

    fn advance(&mut self) -> Result<Option<Member>, Error> {
        loop {
            if let Some((archive, expansion)) = &mut self.archive
                && let Some((place, bytes)) = archive.next()?
            {
                let (stream, format) = unpack::unpacked(Box::new(bytes), expansion)
                    .map_err(|error| Error::io(&place, &error))?;
                let format = match format {
                    Format::Tar | Format::Zip => {
                        Format::Unsupported("an archive inside an archive")
                    }
                    format => format,
                };
                return Ok(Some(Member {
                    place,
                    in_archive: true,
                    format,
                    stream,
                }));
            }
            self.archive = None;
            let Some(path) = self.paths.get(self.next) else {
                return Ok(None);
            };
            self.next += 1;
            let place = path.display().to_string();
            let fail = |error| Error::io(&place, &error);
            let (file, expansion) = Expansion::of(File::open(path).map_err(fail)?);
            let (stream, format) = unpack::unpacked(Box::new(file), &expansion).map_err(fail)?;
            if !matches!(format, Format::Tar | Format::Zip) {
                return Ok(Some(Member {
                    place,
                    in_archive: false,
                    format,
                    stream,
                }));
            }
            let archive = Archive::open(place.clone(), stream, format, expansion.next_layer())
                .map_err(fail)?;
            self.archive = Some((archive, expansion.next_layer()));
        }
    }
}

impl Iterator for Members {
    type Item = Result<Member, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}
