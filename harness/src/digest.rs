use serde::Serialize;
use sha2::{Digest, Sha256};

/// The SHA-256 of a value's JSON, in hex.
pub fn of(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("plain data has a JSON form");
    format!("{:x}", Sha256::digest(json))
}

/// A seed that depends on all of `value`.
pub fn seed(value: &impl Serialize) -> u64 {
    u64::from_str_radix(&of(value)[..16], 16).expect("a digest is hex")
}
