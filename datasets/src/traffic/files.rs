//! A file, or the files of a folder or an archive, as one source.

use std::io::BufRead;

use super::capture::{Capture, CaptureCounts};
use super::source::TrafficSource;
use crate::error::Warnings;
use crate::input::{self, Member, Members, Stream};
use crate::{Error, View};

pub(super) struct Files {
    source: String,
    members: Members,
    /// With its place.
    current: Option<(String, Open)>,
    view: View,
    is_first_pass: bool,
    counts: CaptureCounts,
    warnings: Warnings,
}

enum Open {
    /// With the length of the current piece, which starts the stream's buffer.
    Raw(Stream, usize),
    Capture(Box<Capture>),
}

pub(super) fn holds_capture(source: &str) -> Result<bool, Error> {
    let members = Members::of(source)?;
    // Looking into a pipe would use up its first bytes.
    if members.is_pipe() {
        return Ok(false);
    }
    for member in members {
        if matches!(
            member?.format,
            input::Format::Pcap | input::Format::PcapNg | input::Format::OtherCapture(_)
        ) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The files of traffic, which must be there to be read again.
pub(crate) fn members(source: &str) -> Result<Members, Error> {
    let members = Members::of(source)?;
    let problem =
        "traffic is read more than once, so it cannot be a pipe or a device; save it as a file";
    if members.is_pipe() {
        Err(Error::input(source, problem))
    } else {
        Ok(members)
    }
}

/// Whether a file is a capture. One that was meant to be, and cannot be read as one, is refused.
pub(crate) fn is_capture(member: &Member) -> Result<bool, Error> {
    let name = input::unpacked_name(&member.place);
    let head = member.stream.buffered();
    // Such as a web server's error page, or a pointer to a large file, saved in its place.
    let is_stand_in = head.starts_with(b"version https://git-lfs")
        || !head.is_empty()
            && [".pcap", ".pcapng"]
                .iter()
                .any(|ending| name.ends_with(ending));
    let problem = match member.format.refusal() {
        _ if member.format.is_capture() => return Ok(true),
        Some(problem) => problem,
        None if is_stand_in => {
            "this stands for a capture but is neither pcap nor pcapng; get a fresh copy".into()
        }
        None => return Ok(false),
    };
    let problem = format!("{problem}, or choose the raw view to match its bytes as they are");
    Err(Error::input(&member.place, problem))
}

impl Files {
    /// Also returns the view, which the files decide if none was asked for.
    pub fn open(source: &str, asked: Option<View>) -> Result<(Self, View), Error> {
        let members = members(source)?;
        let mut has_capture = false;
        for member in members.again().take_while(|_| asked != Some(View::Raw)) {
            // The files after it are looked at as they are read.
            if is_capture(&member?)? {
                has_capture = true;
                break;
            }
        }
        let mut warnings = Warnings::default();
        let view = match asked {
            _ if has_capture => asked.unwrap_or(View::Packets),
            Some(view) if view.is_parted() => {
                let problem =
                    format!("the {view} view needs a pcap or pcapng capture; use the raw view");
                return Err(Error::input(source, problem));
            }
            Some(View::Payload) => {
                warnings.push(source, "not a capture, so it is read in the raw view");
                View::Raw
            }
            _ => View::Raw,
        };
        let files = Self {
            source: source.into(),
            members,
            current: None,
            view,
            is_first_pass: true,
            counts: CaptureCounts::default(),
            warnings,
        };
        Ok((files, view))
    }

    fn open_next(&mut self) -> Result<bool, Error> {
        for member in &mut self.members {
            let member = member?;
            let open = if self.view == View::Raw {
                Open::Raw(member.stream, 0)
            } else if is_capture(&member)? {
                Open::Capture(Box::new(Capture::new(
                    member.stream,
                    member.format,
                    self.view == View::Streams,
                )))
            } else {
                if self.is_first_pass {
                    self.warnings
                        .push(&member.place, "left out, as it is not a capture");
                }
                continue;
            };
            self.current = Some((member.place, open));
            return Ok(true);
        }
        Ok(false)
    }

    fn close(&mut self) {
        let Some((place, closed)) = self.current.take().filter(|_| self.is_first_pass) else {
            return;
        };
        match closed {
            Open::Capture(capture) => {
                let counts = capture.counts();
                if counts.payload_packets == 0 && place != self.source {
                    self.warnings.push(
                        &place,
                        format_args!("no payload in its {} packet(s)", counts.packets),
                    );
                }
                if let Some(warning) = capture.end_warning() {
                    self.warnings.push(&place, warning);
                }
                self.counts += &counts;
            }
            Open::Raw(stream, _) if stream.is_cut_off() => {
                self.warnings.push(
                    place,
                    "the compressed file is cut off; what could be unpacked is used",
                );
            }
            Open::Raw(..) => {}
        }
    }
}

impl TrafficSource for Files {
    fn advance(&mut self) -> Result<bool, Error> {
        loop {
            if let Some((place, open)) = &mut self.current {
                let has_piece = match open {
                    Open::Capture(capture) => capture.advance(),
                    Open::Raw(stream, piece_len) => {
                        stream.consume(std::mem::take(piece_len));
                        stream.peek(1).map(|bytes| {
                            *piece_len = bytes.len();
                            !bytes.is_empty()
                        })
                    }
                };
                if has_piece.map_err(|error| Error::io(place, &error))? {
                    return Ok(true);
                }
            }
            self.close();
            if !self.open_next()? {
                return Ok(false);
            }
        }
    }

    fn piece(&self) -> &[u8] {
        match &self.current {
            Some((_, Open::Capture(capture))) => capture.piece(),
            Some((_, Open::Raw(stream, _))) => stream.buffered(),
            None => &[],
        }
    }

    fn rewind(&mut self) {
        (self.current, self.is_first_pass) = (None, false);
        self.members = self.members.again();
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Warnings::default();
        for warning in self.counts().iter().flat_map(CaptureCounts::warnings) {
            warnings.push(&self.source, warning);
        }
        [warnings.to_vec(), self.warnings.to_vec()].concat()
    }

    fn counts(&self) -> Option<CaptureCounts> {
        let mut counts = self.counts.clone();
        // Data that is cut to size may end in a file that is still open.
        if let Some((_, Open::Capture(capture))) =
            self.current.as_ref().filter(|_| self.is_first_pass)
        {
            counts += &capture.counts();
        }
        (self.view != View::Raw).then_some(counts)
    }
}
