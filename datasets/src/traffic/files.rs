//! A file, or the files of a folder, as one source.

use std::io::BufRead;
use std::path::PathBuf;

use super::capture::{Capture, CaptureCounts};
use super::source::TrafficSource;
use crate::error::Warnings;
use crate::input::{self, Format, Stream};
use crate::{Error, View};

pub(super) struct Files {
    paths: Vec<PathBuf>,
    next: usize,
    current: Option<Open>,
    decodes_packets: bool,
    is_first_pass: bool,
    counts: CaptureCounts,
    warnings: Warnings,
}

enum Open {
    /// With the length of the current piece, which starts the stream's buffer.
    Raw(Stream, usize),
    Capture(Capture),
}

pub(super) fn holds_capture(source: &str) -> Result<bool, Error> {
    for path in input::files(source)? {
        // Looking into a pipe would use up its first bytes.
        if path.is_file() && input::open(&path)?.1.is_capture() {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Files {
    /// Also returns the view, which the files decide if none was asked for.
    pub fn open(source: &str, asked: Option<View>) -> Result<(Self, View), Error> {
        let mut paths = input::files(source)?;
        if !paths[0].is_file() {
            let problem = "traffic is read more than once, so it cannot be a pipe or a device; \
                           save it as a file";
            return Err(Error::input(source, problem));
        }
        let mut warnings = Warnings::default();
        let mut view = View::Raw;
        if asked != Some(View::Raw) {
            let (captures, others) = sort_out_captures(&paths)?;
            if !captures.is_empty() {
                (paths, view) = (captures, asked.unwrap_or(View::Payload));
                for path in others {
                    warnings.push(path.display(), "left out, as it is not a capture");
                }
            } else if asked == Some(View::Packets) {
                let problem = "the packets view needs a pcap or pcapng capture; use the raw view";
                return Err(Error::input(source, problem));
            } else if asked == Some(View::Payload) {
                warnings.push(source, "not a capture, so it is read in the raw view");
            }
        }
        let files = Self {
            paths,
            next: 0,
            current: None,
            decodes_packets: view != View::Raw,
            is_first_pass: true,
            counts: CaptureCounts::default(),
            warnings,
        };
        Ok((files, view))
    }

    fn open_next(&mut self) -> Result<bool, Error> {
        let Some(path) = self.paths.get(self.next) else {
            return Ok(false);
        };
        self.next += 1;
        let (stream, format) = input::open(path)?;
        self.current = Some(match self.decodes_packets {
            true => Open::Capture(Capture::new(stream, format)),
            false => Open::Raw(stream, 0),
        });
        Ok(true)
    }

    fn close(&mut self) {
        let Some(closed) = self.current.take().filter(|_| self.is_first_pass) else {
            return;
        };
        if let Open::Capture(capture) = &closed {
            self.counts += capture.counts();
        }
        for warning in closed.warnings(true) {
            self.warnings
                .push(self.paths[self.next - 1].display(), warning);
        }
    }
}

impl Open {
    fn warnings(&self, is_finished: bool) -> Vec<String> {
        match self {
            Self::Capture(capture) => capture.warnings(is_finished),
            Self::Raw(stream, _) if stream.is_cut_off() => {
                vec!["the compressed file is cut off; what could be unpacked is used".into()]
            }
            Self::Raw(..) => Vec::new(),
        }
    }
}

fn sort_out_captures(paths: &[PathBuf]) -> Result<(Vec<PathBuf>, Vec<PathBuf>), Error> {
    let (mut captures, mut others) = (Vec::new(), Vec::new());
    for path in paths {
        let is_named_capture = [".pcap", ".pcapng", ".pcap.gz", ".pcapng.gz"]
            .iter()
            .any(|ending| path.to_string_lossy().ends_with(ending));
        let (stream, format) = input::open(path)?;
        let problem = match format {
            Format::Pcap | Format::PcapNg => {
                captures.push(path.clone());
                continue;
            }
            Format::Tar | Format::Zip => "this is an archive; unpack it".into(),
            Format::Unsupported(packing) => format!("this is packed with {packing}; unpack it"),
            // Such as a web server's error page, or a pointer to a large file, saved in its place.
            _ if is_named_capture && !stream.buffered().is_empty() => {
                "this is named like a capture but is neither pcap nor pcapng; get a fresh copy"
                    .into()
            }
            _ => {
                others.push(path.clone());
                continue;
            }
        };
        let problem = format!("{problem}, or choose the raw view to match its bytes as they are");
        return Err(Error::input(path.display(), problem));
    }
    Ok((captures, others))
}

impl TrafficSource for Files {
    fn advance(&mut self) -> Result<bool, Error> {
        loop {
            let place = || self.paths[self.next - 1].display();
            let has_piece = match &mut self.current {
                Some(Open::Capture(capture)) => capture.advance(),
                Some(Open::Raw(stream, piece_len)) => {
                    stream.consume(std::mem::take(piece_len));
                    stream.peek(1).map(|bytes| {
                        *piece_len = bytes.len();
                        !bytes.is_empty()
                    })
                }
                None => Ok(false),
            };
            if has_piece.map_err(|error| Error::io(place(), &error))? {
                return Ok(true);
            }
            self.close();
            if !self.open_next()? {
                return Ok(false);
            }
        }
    }

    fn piece(&self) -> &[u8] {
        match &self.current {
            Some(Open::Capture(capture)) => capture.payload(),
            Some(Open::Raw(stream, _)) => stream.buffered(),
            None => &[],
        }
    }

    fn rewind(&mut self) {
        (self.next, self.current, self.is_first_pass) = (0, None, false);
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = self.warnings.clone();
        // Data that is cut to size may end in a file that is still open.
        let open = self.current.iter().filter(|_| self.is_first_pass);
        for warning in open.flat_map(|open| open.warnings(false)) {
            warnings.push(self.paths[self.next - 1].display(), warning);
        }
        warnings.to_vec()
    }

    fn counts(&self) -> Option<CaptureCounts> {
        self.decodes_packets.then_some(self.counts)
    }
}
