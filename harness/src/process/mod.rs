//! The processes that wattmatch starts, and those that it shares the machine with.

pub mod fork;
pub mod keeper;
pub mod lock;
pub mod reap;
mod tree;
mod usage;

pub use tree::{end_descendants, resident_bytes};
#[cfg(test)]
pub use usage::Share;
pub use usage::{Usage, Watch};
