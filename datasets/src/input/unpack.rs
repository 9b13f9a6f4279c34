//! Undoes gzip and zstd, within the limit on expansion.

use std::io::{self, Read};

use flate2::bufread::MultiGzDecoder;

use super::{Format, Window};
use crate::limits::{EXPANSION_FREE_BYTES, EXPANSION_RATIO, ZSTD_WINDOW_BYTES};

type Boxed<'a> = Box<dyn Read + Send + 'a>;

/// Undoes one layer of compression, if there is one.
pub(super) fn unpacked(source: Boxed<'_>) -> io::Result<(Window<Boxed<'_>>, Format)> {
    let mut window = Window::new(source);
    let decoder = match Format::of(&mut window)? {
        Format::Gzip => Decoder::Gzip(Box::new(MultiGzDecoder::new(window))),
        Format::Zstd => {
            let mut zstd = zstd::Decoder::with_buffer(window)?;
            zstd.window_log_max(ZSTD_WINDOW_BYTES.ilog2())?;
            Decoder::Zstd(zstd)
        }
        format => return Ok((window, format)),
    };
    let unpacker: Boxed = Box::new(Unpacker { decoder, total: 0 });
    let mut window = Window::new(unpacker);
    let format = match Format::of(&mut window)? {
        Format::Gzip | Format::Zstd => Format::Unsupported("two layers of compression"),
        format => format,
    };
    Ok((window, format))
}

pub(super) fn check_expansion(packed: u64, unpacked: u64) -> io::Result<()> {
    if unpacked > EXPANSION_FREE_BYTES.max(packed.saturating_mul(EXPANSION_RATIO)) {
        let problem = format!(
            "the file unpacks to more than {EXPANSION_RATIO} times its size; \
             if that is intended, unpack it yourself"
        );
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
    }
    Ok(())
}

enum Decoder<R> {
    Gzip(Box<MultiGzDecoder<Window<R>>>),
    Zstd(zstd::Decoder<'static, Window<R>>),
}

struct Unpacker<R> {
    decoder: Decoder<R>,
    total: u64,
}

impl<R: Read> Read for Unpacker<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let (count, packed) = match &mut self.decoder {
            Decoder::Gzip(gzip) => (gzip.read(into)?, gzip.get_ref().position()),
            Decoder::Zstd(zstd) => (zstd.read(into)?, zstd.get_ref().position()),
        };
        self.total += count as u64;
        check_expansion(packed, self.total)?;
        Ok(count)
    }
}
