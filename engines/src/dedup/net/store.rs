//! Where a sink puts a stream.

use std::io;

use sha2::{Digest, Sha256};

/// The receiving end of a stream.
pub trait Store {
    /// How much of the stream it has.
    fn position(&self) -> u64;

    /// Returns once `bytes` need not be sent again.
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Closes the stream, and says whether it has this SHA-256.
    fn end(&mut self, digest: &[u8]) -> io::Result<bool>;
}

pub(in crate::dedup) struct Memory<'a>(pub &'a mut Vec<u8>);

impl Store for Memory<'_> {
    fn position(&self) -> u64 {
        self.0.len() as u64
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn end(&mut self, digest: &[u8]) -> io::Result<bool> {
        Ok(Sha256::digest(&self.0)[..] == *digest)
    }
}
