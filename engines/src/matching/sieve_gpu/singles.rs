//! The one-byte patterns whose matches the kernel lists in half a word. See `sieve_singles.cl`.

use wattmatch_kernels::sieve::{SINGLE_BITS, SINGLES_BYTES};

use super::chains::Anchored;

const NUMBERS: usize = 1 << SINGLE_BITS;

/// By a pattern's number.
pub(super) type SingleIds = [u32; NUMBERS];

pub(super) struct Singles {
    pub ids: SingleIds,
    count: usize,
    /// By byte. A letter may be a pattern both with and without `nocase`.
    table: [[u8; 2]; SINGLES_BYTES / 2],
}

impl Singles {
    pub fn new() -> Self {
        Self {
            ids: [0; _],
            count: 0,
            table: [[0; 2]; _],
        }
    }

    /// False if the pattern is longer than a byte, or there is no room for it.
    pub fn add(&mut self, member: &Anchored) -> bool {
        let bytes = || member.spellings(0).map(usize::from);
        // The last number is not used, so that no word of singles looks like the mark of a block.
        let fits = member.pattern.bytes().len() == 1
            && self.count < NUMBERS - 1
            && bytes().all(|byte| self.table[byte][1] == 0);
        if fits {
            self.ids[self.count] = member.id;
            self.count += 1;
            for byte in bytes() {
                let numbers = &mut self.table[byte];
                numbers[usize::from(numbers[0] != 0)] = self.count as u8;
            }
        }
        fits
    }

    /// Empty if there are no patterns.
    pub fn table(&self) -> &[u8] {
        match self.count {
            0 => &[],
            _ => self.table.as_flattened(),
        }
    }
}
