//! Undoes compression, within the limit on expansion.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::MultiGzDecoder;
use liblzma::bufread::XzDecoder;

use super::{Format, Stream, Window};
use crate::limits::{EXPANSION_FREE_BYTES, EXPANSION_RATIO, WINDOW_BYTES};

/// Undoes one layer of compression, if there is one.
pub(super) fn unpacked(
    source: Box<dyn Read + Send>,
    expansion: &Expansion,
) -> io::Result<(Stream, Format)> {
    let mut window = Window::new(source);
    let decoder: Box<dyn Read + Send> = match Format::of(&mut window)? {
        Format::Gzip => Box::new(expansion.limit(MultiGzDecoder::new(window))),
        Format::Bzip2 => Box::new(expansion.limit(MultiBzDecoder::new(window))),
        Format::Zstd => {
            let mut zstd = zstd::Decoder::with_buffer(window)?;
            zstd.window_log_max(WINDOW_BYTES.ilog2())?;
            Box::new(expansion.limit(zstd))
        }
        Format::Xz => {
            let memory = u64::from(WINDOW_BYTES) + (1 << 20);
            let xz =
                liblzma::stream::Stream::new_stream_decoder(memory, liblzma::stream::CONCATENATED)?;
            Box::new(expansion.limit(XzDecoder::new_stream(window, xz)))
        }
        format => return Ok((window, format)),
    };
    let mut window = Window::new(decoder);
    let format = match Format::of(&mut window)? {
        Format::Gzip | Format::Bzip2 | Format::Zstd | Format::Xz => {
            Format::Unsupported("two layers of compression")
        }
        format => format,
    };
    Ok((window, format))
}

/// The bytes read of a file, and what one layer of its packing has made of them. Every layer is
/// held against the file itself, so that packed files in a packed archive do not multiply the limit.
#[derive(Clone)]
pub(super) struct Expansion {
    packed: Arc<AtomicU64>,
    unpacked: Arc<AtomicU64>,
}

impl Expansion {
    /// The file, with its bytes being counted, and its first layer.
    pub fn of<R: Read>(file: R) -> (Counted<R>, Self) {
        let packed = Arc::<AtomicU64>::default();
        let itself = Self {
            packed: Arc::clone(&packed),
            unpacked: packed,
        };
        (itself.limit(file), itself.next_layer())
    }

    pub fn next_layer(&self) -> Self {
        Self {
            packed: Arc::clone(&self.packed),
            unpacked: Arc::default(),
        }
    }

    pub fn limit<R: Read>(&self, source: R) -> Counted<R> {
        Counted {
            source,
            expansion: self.clone(),
        }
    }
}

pub(super) struct Counted<R> {
    source: R,
    expansion: Expansion,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(into)?;
        let Expansion { packed, unpacked } = &self.expansion;
        let unpacked = unpacked.fetch_add(count as u64, Ordering::Relaxed) + count as u64;
        if unpacked
            > EXPANSION_FREE_BYTES.max(
                packed
                    .load(Ordering::Relaxed)
                    .saturating_mul(EXPANSION_RATIO),
            )
        {
            let problem = format!(
                "the file unpacks to more than {EXPANSION_RATIO} times its size; \
                 if that is intended, unpack it yourself"
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
        }
        Ok(count)
    }
}
