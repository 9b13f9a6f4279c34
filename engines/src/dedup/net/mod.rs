//! Nodes over TCP.

mod connection;
mod node;
mod session;
mod store;
mod uplink;

pub(super) use connection::Connection;
pub use node::Node;
pub(super) use session::serve;
pub(super) use store::Memory;
pub(super) use uplink::Uplink;
pub use uplink::{Link, send_file};
