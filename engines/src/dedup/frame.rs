//! A message: one byte for its kind, its length in groups of seven bits, and its body.

use std::io::{self, Read};

/// The most data in a packet.
pub(super) const MAX_PACKET_BYTES: usize = 4 << 20;
/// Room for a packet that grew when it was compressed or split.
const MAX_BODY_BYTES: usize = 2 * MAX_PACKET_BYTES;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    Hello,
    Welcome,
    Refusal,
    Plain,
    Packed,
    Offer,
    Request,
    Supply,
    #[default]
    Ack,
    End,
}

const KINDS: [Kind; 10] = {
    use Kind::*;
    [
        Hello, Welcome, Refusal, Plain, Packed, Offer, Request, Supply, Ack, End,
    ]
};

#[derive(Clone, Default)]
pub(super) struct Frame {
    pub kind: Kind,
    pub body: Vec<u8>,
}

/// An error that the peer is told of, and after which it does not try again.
pub fn malformed(problem: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.into())
}

impl Frame {
    /// Makes it an empty frame of this kind, and returns its body to fill.
    pub fn start(&mut self, kind: Kind) -> &mut Vec<u8> {
        self.kind = kind;
        self.body.clear();
        &mut self.body
    }

    pub fn wire_bytes(&self) -> u64 {
        2 + u64::from(self.body.len().max(1).ilog2() / 7) + self.body.len() as u64
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.clear();
        out.push(self.kind as u8);
        let mut len = self.body.len();
        while len >= 0x80 {
            out.push(len as u8 | 0x80);
            len >>= 7;
        }
        out.push(len as u8);
        out.extend_from_slice(&self.body);
    }

    /// Memory is taken as the bytes come, not as the length promises.
    pub fn read(&mut self, from: &mut impl Read) -> io::Result<()> {
        let mut next = || {
            let mut byte = [0];
            from.read_exact(&mut byte).map(|()| usize::from(byte[0]))
        };
        let kind = *KINDS
            .get(next()?)
            .ok_or_else(|| malformed("a frame is of no known kind"))?;
        let mut len = 0;
        for shift in [0, 7, 14, 21] {
            let byte = next()?;
            len |= (byte & 0x7F) << shift;
            if len > MAX_BODY_BYTES {
                break;
            } else if byte < 0x80 {
                let read = from.take(len as u64).read_to_end(self.start(kind))?;
                return if read == len {
                    Ok(())
                } else {
                    Err(io::ErrorKind::UnexpectedEof.into())
                };
            }
        }
        Err(malformed("a frame is larger than 8 MiB"))
    }
}

/// Bit `n` of a request: chunk `n / 2` lacks its basis if `n` is even, else its deviation.
pub(super) fn asks_for(request: &[u8], n: usize) -> bool {
    request
        .get(n / 8)
        .is_some_and(|byte| byte >> (n % 8) & 1 == 1)
}
