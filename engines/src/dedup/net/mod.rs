//! The protocol over TCP, which `transport=loopback` measures and `wattmatch node` speaks.

mod connection;
mod session;
mod store;
mod uplink;

pub use connection::{Connection, SILENCE};
pub use session::serve;
pub(super) use store::Memory;
pub use store::Store;
pub use uplink::{Link, Uplink, send_file};
