//! Visits the files of a pattern source, inside archives too.

use std::io::{self, Cursor, Read};
use std::ops::ControlFlow;
use std::path::Path;

use super::{Format, Stream, is_hidden, unpack};
use crate::{Error, limits};

/// One file, on disk or in an archive.
pub(crate) struct Member<'a> {
    /// The path, and within an archive `ARCHIVE/MEMBER`.
    pub place: String,
    pub in_archive: bool,
    pub bytes: &'a mut dyn Read,
}

type Visit<'a> = dyn FnMut(Member) -> Result<ControlFlow<()>, Error> + 'a;

/// Calls `visit` for the file at `path` or, if it is an archive, for its members in stored order.
///
/// `budget` is how many more unpacked bytes may be read.
pub(crate) fn visit(
    path: &Path,
    budget: &mut u64,
    visit: &mut Visit,
) -> Result<ControlFlow<()>, Error> {
    let place = path.display().to_string();
    let (stream, format) = super::open(path)?;
    match format {
        Format::Tar => visit_tar(&place, Budgeted { stream, budget }, visit),
        Format::Zip => visit_zip(&place, stream, budget, visit),
        Format::Unsupported(packing) => Err(Error::input(
            place,
            format_args!("the file is packed with {packing}; unpack it first"),
        )),
        _ => visit(Member {
            place,
            in_archive: false,
            bytes: &mut Budgeted { stream, budget },
        }),
    }
}

fn visit_tar(place: &str, stream: impl Read, visit: &mut Visit) -> Result<ControlFlow<()>, Error> {
    let fail = |error| Error::io(place, &error);
    let mut archive = tar::Archive::new(stream);
    // The crate would read a long name of any stated size into memory, so entries are taken raw.
    let mut long_name = None;
    for entry in archive.entries().map_err(fail)?.raw(true) {
        let mut entry = entry.map_err(fail)?;
        let kind = entry.header().entry_type();
        if kind.is_gnu_longname() || kind.is_pax_local_extensions() {
            let mut text = Vec::new();
            entry.take(1 << 16).read_to_end(&mut text).map_err(fail)?;
            long_name = if kind.is_gnu_longname() {
                text.split(|&byte| byte == 0).next().map(<[u8]>::to_vec)
            } else {
                let mut fields = tar::PaxExtensions::new(&text).map_while(Result::ok);
                let path = fields.find(|field| field.key_bytes() == b"path");
                path.map(|field| field.value_bytes().to_vec())
            };
            continue;
        }
        let name = long_name.take();
        let name = name.unwrap_or_else(|| entry.path_bytes().into());
        let name = String::from_utf8_lossy(&name);
        if kind.is_file() && visit_member(place, &name, &mut entry, visit)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    // A compressed stream's checksum comes after the archive's end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(fail)?;
    Ok(ControlFlow::Continue(()))
}

fn visit_zip(
    place: &str,
    stream: Stream,
    budget: &mut u64,
    visit: &mut Visit,
) -> Result<ControlFlow<()>, Error> {
    let fail = |error| Error::io(place, &error);
    let refuse = |error| {
        let remedy = "unpack it yourself, or get a fresh copy";
        Error::input(place, format_args!("cannot unzip it ({error}); {remedy}"))
    };
    let mut bytes = Vec::new();
    let mut stream = stream.take(limits::ZIP_BYTES + 1);
    let packed = stream.read_to_end(&mut bytes).map_err(fail)? as u64;
    if packed > limits::ZIP_BYTES {
        let limit = limits::ZIP_BYTES / 1_000_000;
        let problem = format!("a zip archive may have {limit} MB at most; unpack it first");
        return Err(Error::input(place, problem));
    }
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(refuse)?;
    let mut unpacked = 0u64;
    for index in 0..archive.len() {
        let file = archive.by_index(index).map_err(refuse)?;
        unpacked = unpacked.saturating_add(file.size());
        unpack::check_expansion(packed, unpacked).map_err(fail)?;
        let name = String::from_utf8_lossy(file.name_raw()).into_owned();
        if file.is_file() {
            let mut bytes = Budgeted {
                stream: file,
                budget,
            };
            if visit_member(place, &name, &mut bytes, visit)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
    }
    Ok(ControlFlow::Continue(()))
}

fn visit_member(
    archive: &str,
    name: &str,
    bytes: &mut dyn Read,
    visit: &mut Visit,
) -> Result<ControlFlow<()>, Error> {
    if name.split(['/', '\\']).any(is_hidden) {
        return Ok(ControlFlow::Continue(()));
    }
    visit(Member {
        place: format!("{archive}/{name}"),
        in_archive: true,
        bytes,
    })
}

struct Budgeted<'a, R> {
    stream: R,
    budget: &'a mut u64,
}

impl<R: Read> Read for Budgeted<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(into)?;
        *self.budget = self.budget.checked_sub(count as u64).ok_or_else(|| {
            let limit = limits::PATTERN_TEXT_BYTES / 1_000_000;
            let problem = format!("patterns and rules may unpack to {limit} MB at most; use fewer");
            io::Error::new(io::ErrorKind::FileTooLarge, problem)
        })?;
        Ok(count)
    }
}
