use std::io::{self, BufRead, Read};

const READ_BYTES: usize = 128 << 10;

/// A buffered reader that can look any distance ahead, so that records are parsed in place.
pub(crate) struct Window<R> {
    source: R,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    consumed: u64,
    at_end: bool,
    cut_off: bool,
}

impl<R: Read> Window<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            consumed: 0,
            at_end: false,
            cut_off: false,
        }
    }

    /// The unconsumed bytes: at least `wanted`, unless the stream ends first.
    #[inline]
    pub fn peek(&mut self, wanted: usize) -> io::Result<&[u8]> {
        if self.end - self.start < wanted && !self.at_end {
            self.refill(wanted)?;
        }
        Ok(self.buffered())
    }

    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Consumes `count` bytes without holding them. False if the stream ends first.
    pub fn skip(&mut self, mut count: usize) -> io::Result<bool> {
        while count > 0 {
            let step = self.peek(1)?.len().min(count);
            if step == 0 {
                return Ok(false);
            }
            self.consume(step);
            count -= step;
        }
        Ok(true)
    }

    pub fn position(&self) -> u64 {
        self.consumed
    }

    /// Whether the end was that of a compressed stream that stopped short.
    pub fn is_cut_off(&self) -> bool {
        self.cut_off
    }

    fn refill(&mut self, wanted: usize) -> io::Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        while self.end < wanted && !self.at_end {
            // Growing by steps keeps a folder of many small files cheap.
            if self.buffer.len() < READ_BYTES || self.end == self.buffer.len() {
                self.buffer.resize((self.buffer.len() * 2).max(4096), 0);
            }
            match self.source.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.at_end = true,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    (self.at_end, self.cut_off) = (true, true);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// Through `Read` and `BufRead`, a stream that stopped short ends in an error.
impl<R: Read> BufRead for Window<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.peek(1)?.is_empty() && self.cut_off {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(self.buffered())
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.start += count;
        self.consumed += count as u64;
    }
}

impl<R: Read> Read for Window<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}
