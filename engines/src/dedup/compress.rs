//! The compressors. Each packet stands alone, as on a device with no memory to spare.

use std::io;

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use weezl::{BitOrder, LzwStatus};

use super::frame::{MAX_PACKET_BYTES, malformed};
use super::settings::Scheme;

pub(super) enum Packer {
    Deflate(Compress),
    Lzw(weezl::encode::Encoder),
    Zstd(zstd::bulk::Compressor<'static>),
}

pub(super) enum Unpacker {
    Deflate(Decompress),
    Lzw(weezl::decode::Decoder),
    Zstd(zstd::bulk::Decompressor<'static>),
}

impl Packer {
    /// Each is at its library's default level. `None` if the scheme is no compressor.
    pub fn of(scheme: Scheme) -> io::Result<Option<Self>> {
        Ok(match scheme {
            Scheme::Deflate => Some(Self::Deflate(Compress::new(Compression::default(), false))),
            Scheme::Lzw => Some(Self::Lzw(weezl::encode::Encoder::new(BitOrder::Lsb, 8))),
            Scheme::Zstd => Some(Self::Zstd(zstd::bulk::Compressor::new(0)?)),
            _ => None,
        })
    }

    /// Fills `out`, which is empty.
    pub fn pack(&mut self, packet: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        // LZW is the worst: twelve bits for a byte.
        out.resize(packet.len() + packet.len() * 3 / 4 + 100, 0);
        let len = match self {
            Self::Deflate(deflate) => {
                deflate.reset();
                deflate.compress(packet, out, FlushCompress::Finish)?;
                deflate.total_out() as usize
            }
            Self::Lzw(lzw) => {
                lzw.reset();
                lzw.finish();
                until_done(packet, out, |from, to| lzw.encode_bytes(from, to))?
            }
            Self::Zstd(zstd) => zstd.compress_to_buffer(packet, &mut out[..])?,
        };
        out.truncate(len);
        Ok(())
    }
}

impl Unpacker {
    pub fn of(scheme: Scheme) -> io::Result<Option<Self>> {
        Ok(match scheme {
            Scheme::Deflate => Some(Self::Deflate(Decompress::new(false))),
            Scheme::Lzw => Some(Self::Lzw(weezl::decode::Decoder::new(BitOrder::Lsb, 8))),
            Scheme::Zstd => Some(Self::Zstd(zstd::bulk::Decompressor::new()?)),
            _ => None,
        })
    }

    /// Unpacks into `room`, which is kept from call to call. What would overflow it is malformed.
    pub fn unpack<'a>(&mut self, packed: &[u8], room: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
        if room.is_empty() {
            *room = vec![0; MAX_PACKET_BYTES + 1];
        }
        let len = match self {
            Self::Deflate(deflate) => {
                deflate.reset(false);
                let ended = matches!(
                    deflate.decompress(packed, room, FlushDecompress::Finish),
                    Ok(Status::StreamEnd)
                );
                ended.then(|| deflate.total_out() as usize)
            }
            Self::Lzw(lzw) => {
                lzw.reset();
                until_done(packed, room, |from, to| lzw.decode_bytes(from, to)).ok()
            }
            Self::Zstd(zstd) => zstd.decompress_to_buffer(packed, &mut room[..]).ok(),
        };
        Ok(&room[..len.ok_or_else(|| malformed("a packet does not unpack to 4 MiB or less"))?])
    }
}

/// Returns the bytes written.
fn until_done(
    mut from: &[u8],
    to: &mut [u8],
    mut step: impl FnMut(&[u8], &mut [u8]) -> weezl::BufferResult,
) -> io::Result<usize> {
    let mut written = 0;
    loop {
        let result = step(from, &mut to[written..]);
        (from, written) = (&from[result.consumed_in..], written + result.consumed_out);
        match result.status {
            Ok(LzwStatus::Done) => return Ok(written),
            Ok(LzwStatus::Ok) if written < to.len() => {}
            _ => return Err(malformed("the LZW codes are broken")),
        }
    }
}
