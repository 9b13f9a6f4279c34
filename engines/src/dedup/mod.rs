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

pub use frame::malformed;
pub use net::{Connection, Link, SILENCE, Store, Uplink, send_file, serve};
pub use receiver::Pool;
pub use settings::{ENGINES, Engine, RADIO_COST, READINGS, SENT_BYTES, SOURCE_ONLY, Settings};
pub use transfer::{Transfer, Wire};
