//! The kernel of `dfa-gpu`.

use crate::{LISTING, Source};

/// The entries in a row of the two-dimensional image.
pub const ROW_ENTRIES: u32 = 4096;
/// The local memory that the kernel needs beside a table, with some to spare for the driver.
pub const WORKING_BYTES: usize = 512;

/// Where the kernel reads the state tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A buffer.
    Global,
    /// A one-dimensional image over a buffer.
    Texture,
    /// A two-dimensional image.
    Texture2d,
    /// A constant buffer.
    Constant,
    /// Each work-group copies its DFA.
    Local,
}

/// What selects the kernel's code.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    /// The bytes of a packet that are read at a time: 1, 4 or 16.
    pub fetch: u32,
    /// Whether packets are read through an image.
    pub packets_in_texture: bool,
    /// Where the tables are.
    pub place: Place,
    /// The size of a table's entries: 2 or 4.
    pub entry_bytes: u32,
}

/// The kernel.
pub fn kernel(variant: Variant) -> Source {
    let is = |place| u32::from(variant.place == place);
    let defines = [
        ("FETCH", variant.fetch),
        ("PACKETS_IN_TEXTURE", variant.packets_in_texture.into()),
        ("IN_TEXTURE", is(Place::Texture)),
        ("IN_TEXTURE_2D", is(Place::Texture2d)),
        ("IN_CONSTANT", is(Place::Constant)),
        ("IN_LOCAL", is(Place::Local)),
        ("ENTRY_BYTES", variant.entry_bytes),
        ("ROW_ENTRIES", ROW_ENTRIES),
    ];
    Source::new(
        "dfa_match",
        &[LISTING, include_str!("../cl/dfa.cl")],
        &defines,
    )
}
