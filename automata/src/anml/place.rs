//! Where in a stream of text a reader is.

use std::io::{self, BufRead, Read};

use crate::Error;

/// The most of one tag, or of the text between two.
const TOKEN_BYTES: usize = 1_000_000;

/// From 0.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    line: u32,
    column: u32,
}

impl Place {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error {
            line: self.line as usize + 1,
            column: self.column as usize + 1,
            message: message.into(),
        }
    }
}

/// Counts the lines and the characters that have been consumed.
pub(super) struct Tracked<R> {
    source: R,
    place: Place,
    follows_cr: bool,
    token_bytes: usize,
}

impl<R> Tracked<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            place: Place::default(),
            follows_cr: false,
            token_bytes: 0,
        }
    }

    /// Begins a token, and says where.
    pub fn begin(&mut self) -> Place {
        self.token_bytes = 0;
        self.place
    }
}

impl<R: BufRead> BufRead for Tracked<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.token_bytes > TOKEN_BYTES {
            return Err(io::Error::other("a tag or a text is over 1 MB long"));
        }
        self.source.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        let Place { line, column } = &mut self.place;
        // These bytes are buffered, so this cannot fail.
        for &byte in self
            .source
            .fill_buf()
            .unwrap_or_default()
            .iter()
            .take(count)
        {
            match byte {
                b'\n' if self.follows_cr => {}
                b'\n' | b'\r' => (*line, *column) = (line.saturating_add(1), 0),
                // The later bytes of a character.
                0x80..0xc0 => {}
                _ => *column = column.saturating_add(1),
            }
            self.follows_cr = byte == b'\r';
        }
        self.token_bytes += count;
        self.source.consume(count);
    }
}

impl<R: BufRead> Read for Tracked<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}
