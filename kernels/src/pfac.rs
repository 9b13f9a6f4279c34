//! The kernel of Parallel Failureless Aho-Corasick, and the layout of its table.

use crate::dfc::Memory;
use crate::{LISTING, Source};

/// The first states are the roots: of the patterns that heed case, and of those that do not.
pub const ROOTS: u32 = 2;
/// The states in each row of the table's image. A state is 64 pixels of four transitions.
pub const STATES_PER_ROW: u32 = 64;

/// The kernel. `Local` copies the roots into local memory; `Texture` has the table in an image.
pub fn kernel(memory: Memory) -> Source {
    let defines = [
        ("ROOTS", ROOTS),
        ("STATES_PER_ROW", STATES_PER_ROW),
        ("IN_LOCAL", (memory == Memory::Local).into()),
        ("IN_TEXTURE", (memory == Memory::Texture).into()),
    ];
    Source::new("pfac", &[LISTING, include_str!("../cl/pfac.cl")], &defines)
}
