//! The kernels of Direct Filter Classification, and the constants that they share with the host.

use crate::{LISTING, Source};

/// The size of each of the three filters.
pub const FILTER_BYTES: usize = 8192;
/// The multiplier of the hashes.
pub const HASH: u32 = 0x9E37_79B1;
/// Varies the multiplier from one compact table to the next. It is even, to keep that odd.
pub const HASH_STEP: u32 = 0x85EB_CA6A;

const FILTERS: &str = include_str!("../cl/dfc_filters.cl");
const TABLES: &str = include_str!("../cl/dfc_tables.cl");
const SLOTS: &str = concat!(
    include_str!("../cl/slots.cl"),
    include_str!("../cl/packets.cl")
);
const VERIFY: &str = include_str!("../cl/dfc_verify.cl");
const MATCH: &str = include_str!("../cl/dfc_match.cl");
const FLAG: &str = include_str!("../cl/dfc_flag.cl");

/// Where the filters are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// All three in global memory.
    Global,
    /// Each work-group copies all three into its local memory.
    Local,
    /// The first two in an image, a row of 16-byte pixels each; the third in global memory.
    Texture,
}

/// A way to build either kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    /// Where the filters are kept.
    pub memory: Memory,
    /// Filter eight positions at a time, before any exact matching.
    pub vectorized: bool,
}

/// The kernel that only verifies.
pub fn verify_kernel() -> Source {
    let plain = Variant {
        memory: Memory::Global,
        vectorized: false,
    };
    plain.source("dfc_verify", &[LISTING, FILTERS, TABLES, VERIFY], &[])
}

impl Variant {
    /// The kernel that filters and verifies.
    pub fn match_kernel(self) -> Source {
        self.source("dfc_match", &[LISTING, FILTERS, TABLES, MATCH], &[])
    }

    /// The same with a slot of results for each work-item, in words of 32 bits if `wide`, else 16.
    pub fn slot_kernel(self, wide: bool) -> Source {
        let own = [("WIDE_WORDS", wide.into())];
        self.source("dfc_match", &[SLOTS, FILTERS, TABLES, MATCH], &own)
    }

    /// The kernel that only filters. It gives each position a byte if `byte_flags`, else two bits.
    pub fn flag_kernel(self, byte_flags: bool) -> Source {
        let own = [("BYTE_FLAGS", byte_flags.into())];
        self.source("dfc_flag", &[FILTERS, FLAG], &own)
    }

    fn source(self, kernel: &str, files: &[&str], own: &[(&str, u32)]) -> Source {
        let defines = [
            ("FILTER_BYTES", FILTER_BYTES as u32),
            ("HASH", HASH),
            ("HASH_STEP", HASH_STEP),
            ("IN_LOCAL", (self.memory == Memory::Local).into()),
            ("IN_TEXTURE", (self.memory == Memory::Texture).into()),
            ("VECTORIZED", self.vectorized.into()),
        ];
        Source::new(kernel, files, &[&defines[..], own].concat())
    }
}
