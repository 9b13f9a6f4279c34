use sha2::Digest;

#[derive(Clone, Copy, Debug)]
pub(super) enum Fingerprint {
    Sha256,
    Sha1,
    Crc32,
}

pub(super) const FINGERPRINTS: [(&str, Fingerprint); 3] = [
    ("sha256", Fingerprint::Sha256),
    ("sha1", Fingerprint::Sha1),
    ("crc32", Fingerprint::Crc32),
];

impl Fingerprint {
    pub fn bytes(self) -> usize {
        match self {
            Self::Sha256 => 32,
            Self::Sha1 => 20,
            Self::Crc32 => 4,
        }
    }

    /// Appends the first `len` bytes of the hash of `bytes`.
    pub fn append(self, bytes: &[u8], len: usize, out: &mut Vec<u8>) {
        match self {
            Self::Sha256 => out.extend_from_slice(&sha2::Sha256::digest(bytes)[..len]),
            Self::Sha1 => out.extend_from_slice(&sha1::Sha1::digest(bytes)[..len]),
            Self::Crc32 => out.extend_from_slice(&crc32fast::hash(bytes).to_le_bytes()[..len]),
        }
    }
}
