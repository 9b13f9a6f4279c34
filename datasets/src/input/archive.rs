//! The files in a tar or zip archive.
//!
//! Both crates lend a member out only while they iterate, but traffic is read a piece at a time
//! across many calls. So a thread walks the archive, and hands the bytes over as they are asked for.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::unpack::Expansion;
use super::{Format, Stream, is_hidden};
use crate::{Error, limits};

const PIECE_BYTES: u64 = 256 << 10;

type Entry = Result<(String, Bytes), Error>;

pub(super) struct Archive(Receiver<Entry>);

impl Archive {
    pub fn open(
        place: String,
        stream: Stream,
        format: Format,
        expansion: Expansion,
    ) -> io::Result<Self> {
        let (entries, receiver) = sync_channel(0);
        std::thread::Builder::new()
            .name("archive".into())
            .spawn(move || {
                let walker = Walker { place, entries };
                let walked = match format {
                    Format::Tar => walker.tar(stream),
                    _ => walker.zip(stream, &expansion),
                };
                if let Err(error) = walked {
                    // Nobody is left to tell if the reader has gone.
                    let _ = walker.entries.send(Err(error));
                }
            })?;
        Ok(Self(receiver))
    }

    /// The next file's place and bytes.
    pub fn next(&mut self) -> Result<Option<(String, Bytes)>, Error> {
        self.0.recv().ok().transpose()
    }
}

/// A member's bytes. Dropping it skips the rest.
pub(super) struct Bytes {
    pieces: Receiver<io::Result<Vec<u8>>>,
    piece: Cursor<Vec<u8>>,
}

impl Read for Bytes {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64
            && let Ok(piece) = self.pieces.recv()
        {
            self.piece = Cursor::new(piece?);
        }
        self.piece.read(into)
    }
}

struct Walker {
    place: String,
    entries: SyncSender<Entry>,
}

impl Walker {
    /// Hands over a file of `size` bytes. False once nobody wants more.
    fn hand_over(&self, name: &[u8], size: u64, mut file: impl Read) -> bool {
        let name = String::from_utf8_lossy(name);
        if name.split(['/', '\\']).any(is_hidden) {
            return true;
        }
        let (sender, pieces) = sync_channel(1);
        let bytes = Bytes {
            pieces,
            piece: Cursor::default(),
        };
        if self
            .entries
            .send(Ok((format!("{}/{name}", self.place), bytes)))
            .is_err()
        {
            return false;
        }
        let mut total = 0;
        loop {
            let mut piece = Vec::with_capacity(size.min(PIECE_BYTES) as usize);
            let read = (&mut file).take(PIECE_BYTES).read_to_end(&mut piece);
            total += piece.len() as u64;
            let fault = match read {
                Ok(0) if total >= size => return true,
                Ok(0) => io::Error::other("the archive ends inside this file"),
                Ok(_) if sender.send(Ok(piece)).is_ok() => continue,
                Ok(_) => return true,
                // A cut-off archive may have lost whole files, so it is no use even in part.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    io::Error::other(error)
                }
                Err(error) => error,
            };
            let _ = sender.send(Err(fault));
            return true;
        }
    }

    fn tar(&self, stream: Stream) -> Result<(), Error> {
        let fail = |error| Error::io(&self.place, &error);
        let mut archive = tar::Archive::new(stream);
        // The crate would read a long name of any stated size into memory, so entries are taken raw.
        let mut long_name = None;
        for entry in archive.entries().map_err(fail)?.raw(true) {
            let entry = entry.map_err(fail)?;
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
            let name = long_name
                .take()
                .unwrap_or_else(|| entry.path_bytes().into());
            if kind.is_file() && !self.hand_over(&name, entry.size(), entry) {
                return Ok(());
            }
        }
        // A compressed stream's checksum comes after the archive's end.
        io::copy(&mut archive.into_inner(), &mut io::sink())
            .map(drop)
            .map_err(fail)
    }

    fn zip(&self, stream: Stream, expansion: &Expansion) -> Result<(), Error> {
        let place = &self.place;
        let refuse = |error| {
            let remedy = "unpack it yourself, or get a fresh copy";
            Error::input(place, format_args!("cannot unzip it ({error}); {remedy}"))
        };
        let mut bytes = Vec::new();
        stream
            .take(limits::ZIP_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| Error::io(place, &error))?;
        if bytes.len() as u64 > limits::ZIP_BYTES {
            let limit = limits::ZIP_BYTES / 1_000_000;
            let problem = format!("a zip archive may have {limit} MB at most; unpack it first");
            return Err(Error::input(place, problem));
        }
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(refuse)?;
        for index in 0..archive.len() {
            let file = archive.by_index(index).map_err(refuse)?;
            let name = file.name_raw().to_vec();
            if file.is_file() && !self.hand_over(&name, file.size(), expansion.limit(file)) {
                break;
            }
        }
        Ok(())
    }
}
