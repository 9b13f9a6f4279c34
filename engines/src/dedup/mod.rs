//! The `dedup` job: get bytes from sources to a sink, with as few as possible on the wire.
//!
//! The schemes are those of HERMES (LEGaTO, deliverable D4.3). `docs/dedup.md` has the protocol.

mod compress;
mod fingerprint;
mod frame;
mod net;
mod receiver;
mod sender;
mod settings;
mod transfer;
mod transform;

pub use net::{Link, Node, send_file};
pub use settings::{Settings, engines};
pub use transfer::{Transfer, Wire};
