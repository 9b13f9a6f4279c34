//! Readers and seeded generators for patterns and traffic.
//!
//! A [`PatternSpec`] loads into a [`PatternSet`]. A [`TrafficSpec`] opens into a
//! [`TrafficReader`], which streams [`Segment`]s through memory that the caller owns.
//!
//! ```
//! use wattmatch_datasets::{MIN_BUFFER_BYTES, PatternSpec, TrafficSpec};
//!
//! let patterns = PatternSpec::new("synthetic:rules,count=100").load()?.set;
//! let mut reader = TrafficSpec::new("synthetic:http,size=3MB").open(&patterns)?;
//! let mut buffer = vec![0; MIN_BUFFER_BYTES];
//! let mut bytes = 0;
//! while let Some(filled) = reader.read(&mut buffer)? {
//!     bytes += filled.segment(&buffer).bytes.len();
//! }
//! assert_eq!(bytes, 3_000_000);
//! # Ok::<(), wattmatch_datasets::Error>(())
//! ```

pub mod catalogue;
mod error;
mod expression;
pub mod flows;
mod input;
mod limits;
mod model;
mod pattern;
mod patterns;
mod segment;
mod set;
mod size;
mod spec;
mod synthetic;
mod traffic;

pub use error::Error;
pub use expression::Expression;
pub use input::{is_packed, read_text};
pub use limits::{MIN_BUFFER_BYTES, PATTERN_TEXT_BYTES};
pub use model::ModelFile;
pub use pattern::Pattern;
pub use patterns::{LoadedPatterns, Network, PatternCounts};
pub use segment::{FULL_PACKET, Segment};
pub use set::{Language, PatternSet};
pub use spec::{PatternFormat, PatternSpec, Select, TrafficSpec, View};
pub use synthetic::bursts::bursts;
pub use synthetic::numeric::{Matrices, Points};
pub use traffic::{CaptureCounts, Filled, TrafficReader, TrafficSummary};
