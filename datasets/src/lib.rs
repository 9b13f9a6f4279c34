//! Readers and seeded generators for patterns and traffic.

mod pattern;
mod segment;

pub use pattern::{Pattern, PatternSet};
pub use segment::Segment;
