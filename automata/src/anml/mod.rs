//! The Automata Network Markup Language.

mod place;
mod read;
mod symbols;
mod write;

pub use read::read;
pub use write::write;

use crate::{AtTarget, Kind, Start};

const STARTS: [(&str, Start); 3] = [
    ("none", Start::None),
    ("start-of-data", Start::OfData),
    ("all-input", Start::AllInput),
];
const AT_TARGETS: [(&str, AtTarget); 3] = [
    ("pulse", AtTarget::Pulse),
    ("latch", AtTarget::Latch),
    ("roll", AtTarget::Roll),
];

/// The last word of the tags of an element's edges and report.
fn event(kind: Kind) -> &'static str {
    match kind {
        Kind::State { .. } => "match",
        Kind::Counter { .. } => "target",
        Kind::Gate(_) => "high",
    }
}
