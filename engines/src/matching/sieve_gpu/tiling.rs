//! How the input is dealt out to work-groups, and how a match fits one word.
//!
//! Matches come in clumps, and a launch lasts until its slowest tile is done. So a tile is not one
//! stretch of the input, but short stripes from all over it, a stride apart.

use wattmatch_kernels::sieve::{ITEM_BYTES, RUN_ITEMS};

/// From its top, a packed match holds its id, its stripe, and its end within that stripe.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    pub id_shift: u32,
    pub stripe_shift: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Tiling {
    /// The work-items in a stripe, as a power of two.
    pub item_bits: u32,
    pub stripes: usize,
    /// `None` if a match takes two words: its id, and its end counting from the tile.
    pub packing: Option<Packing>,
}

impl Tiling {
    /// No match ends more than `from_anchor` bytes after its anchor.
    pub fn new(workgroup: usize, patterns: usize, from_anchor: usize) -> Self {
        let item_bits = (workgroup | RUN_ITEMS).trailing_zeros();
        let stripes = workgroup >> item_bits;
        // No end has all its bits set, so no match looks like the mark of a block.
        let stripe_shift = ((ITEM_BYTES << item_bits) + from_anchor).ilog2() + 1;
        let id_shift = stripe_shift + stripes.next_power_of_two().ilog2();
        Self {
            item_bits,
            stripes,
            packing: (patterns <= 1 << (32 - id_shift)).then_some(Packing {
                id_shift,
                stripe_shift,
            }),
        }
    }

    /// The tiles that cover `bytes`.
    pub fn tiles(self, bytes: usize) -> usize {
        bytes.div_ceil(self.stripes * (ITEM_BYTES << self.item_bits))
    }

    /// The distance between a tile's stripes, if there are `tiles` tiles.
    pub fn stride(self, tiles: usize) -> usize {
        tiles * (ITEM_BYTES << self.item_bits)
    }
}
