use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::Window;
use crate::Error;
use crate::limits::LINE_BYTES;

/// The lines of a text, as bytes. UTF-16 becomes UTF-8; anything else is left as it is.
pub(crate) struct Lines<'a> {
    window: Window<DecodeReaderBytes<&'a mut dyn Read, Vec<u8>>>,
    place: &'a str,
    number: u64,
    last_len: usize,
}

impl<'a> Lines<'a> {
    pub fn new(place: &'a str, bytes: &'a mut dyn Read) -> Self {
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Self {
            window: Window::new(text),
            place,
            number: 0,
            last_len: 0,
        }
    }

    pub fn place(&self) -> &'a str {
        self.place
    }

    /// The whole text as valid UTF-8, for a format that does not go by lines.
    pub fn into_text(self) -> impl BufRead {
        let mut decoder = DecodeReaderBytesBuilder::new();
        BufReader::with_capacity(
            1 << 16,
            decoder
                .encoding(Some(encoding_rs::UTF_8))
                .build(self.window),
        )
    }

    /// The start of the text, to tell its kind by.
    pub fn head(&mut self) -> Result<&[u8], Error> {
        let head = self.window.peek(LINE_BYTES);
        let head = head.map_err(|error| Error::io(self.place, &error))?;
        Ok(&head[..head.len().min(LINE_BYTES)])
    }

    /// The next line, without its LF, CRLF or CR, and its number.
    pub fn next(&mut self) -> Result<Option<(u64, &[u8])>, Error> {
        let fail = |error| Error::io(self.place, &error);
        self.window.consume(std::mem::take(&mut self.last_len));
        self.number += 1;
        let mut searched = 0;
        let len = loop {
            let text = self.window.peek(searched + 1).map_err(fail)?;
            match memchr::memchr3(b'\n', b'\r', 0, &text[searched..]) {
                Some(offset) => break searched + offset,
                None if text.len() == searched || text.len() > LINE_BYTES => break text.len(),
                None => searched = text.len(),
            }
        };
        let refuse =
            |problem| Error::input(format_args!("{}:{}", self.place, self.number), problem);
        if len > LINE_BYTES {
            return Err(refuse(
                "the line is over 1 MB long; a pattern may have 65,535 bytes at most",
            ));
        }
        let ending = match self.window.peek(len + 2).map_err(fail)?[len..] {
            [0, ..] => {
                return Err(refuse(
                    "a zero byte: this is not a pattern list or a rule file; if it is meant to be \
                     one, save it as UTF-8 and write a zero byte as |00|",
                ));
            }
            [b'\r', b'\n', ..] => 2,
            [_, ..] => 1,
            [] => 0,
        };
        if ending == 0 && self.window.is_cut_off() {
            return Err(fail(std::io::ErrorKind::UnexpectedEof.into()));
        }
        self.last_len = len + ending;
        // Joining files that Windows saved leaves byte-order marks at the start of inner lines.
        let line = &self.window.buffered()[..len];
        let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line);
        Ok((self.last_len > 0).then_some((self.number, line)))
    }
}
