//! Undoes gzip and zstd, within the limit on expansion.

use std::io::{self, BufRead, Read};

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::{Format, Window};
use crate::limits::{EXPANSION_FREE_BYTES, EXPANSION_RATIO};

type Boxed<'a> = Box<dyn Read + Send + 'a>;

/// Undoes one layer of compression, if there is one.
pub(super) fn unpacked(source: Boxed<'_>) -> io::Result<(Window<Boxed<'_>>, Format)> {
    let mut window = Window::new(source);
    let decoder = match Format::of(&mut window)? {
        Format::Gzip => Decoder::Gzip(Box::new(MultiGzDecoder::new(window))),
        Format::Zstd => Decoder::Zstd(Box::default(), window),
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
    Zstd(Box<FrameDecoder>, Window<R>),
}

struct Unpacker<R> {
    decoder: Decoder<R>,
    total: u64,
}

impl<R: Read> Read for Unpacker<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let (count, packed) = match &mut self.decoder {
            Decoder::Gzip(gzip) => (gzip.read(into)?, gzip.get_ref().position()),
            Decoder::Zstd(frame, source) => (read_zstd(frame, source, into)?, source.position()),
        };
        self.total += count as u64;
        check_expansion(packed, self.total)?;
        Ok(count)
    }
}

/// ruzstd's own reader stops after one frame and leaves the checksum to its caller.
fn read_zstd(
    frame: &mut FrameDecoder,
    source: &mut Window<impl Read>,
    into: &mut [u8],
) -> io::Result<usize> {
    while frame.can_collect() == 0 {
        let step = if frame.is_finished() {
            if source.fill_buf()?.is_empty() {
                return Ok(0);
            }
            frame.reset(&mut *source)
        } else {
            let one_block = BlockDecodingStrategy::UptoBlocks(1);
            frame.decode_blocks(&mut *source, one_block).map(drop)
        };
        let is_cut_off = match step {
            Ok(()) => false,
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => !source.skip(length as usize)?,
            Err(_) if source.peek(1)?.is_empty() => true,
            Err(error) => return Err(io::Error::other(error.to_string())),
        };
        if is_cut_off {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let count = frame.read(into)?;
    if frame.is_finished()
        && frame.can_collect() == 0
        && let Some(stored) = frame.get_checksum_from_data()
        && frame.get_calculated_checksum() != Some(stored)
    {
        return Err(io::Error::other("wrong zstd checksum"));
    }
    Ok(count)
}
