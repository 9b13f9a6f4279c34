//! DFC on the CPU.

use wattmatch_datasets::Segment;

use super::Dfc;
use super::filters::hash;
use super::text::load;
use crate::matching::{Batch, Searcher};
use crate::{EngineError, Metric};

/// Positions filtered at a time. On real traffic a filter's verdict is close to a coin's, so the
/// filters write lists of candidates instead of branching.
const STRETCH: usize = 256;

/// Offsets within a stretch.
struct Candidates {
    offsets: [u8; STRETCH],
    len: usize,
}

impl Candidates {
    const NONE: Self = Self {
        offsets: [0; STRETCH],
        len: 0,
    };

    #[inline(always)]
    fn add_if(&mut self, passed: bool, offset: u8) {
        self.offsets[self.len % STRETCH] = offset;
        self.len += usize::from(passed);
    }

    fn iter(&self) -> impl Iterator<Item = usize> {
        self.offsets[..self.len].iter().map(|&offset| offset.into())
    }
}

impl Dfc {
    /// Matches at one position of `block`.
    pub(super) fn match_at(&self, block: &[u8], position: usize, found: &mut Batch) {
        let filters = &*self.filters;
        let word = load(block, position) as u32;
        // The last byte has no pair, but may be a pattern by itself.
        if filters.short.has(word as u16) || position + 1 == block.len() {
            self.tables.verify_short(block, position, found);
        }
        if filters.long.has(word as u16) && filters.hashed.has(hash(word)) {
            self.tables.verify_long(block, position, found);
        }
    }

    /// Matches at the `STRETCH` positions from `start`, short of the last in `block`.
    fn search_stretch(&self, block: &[u8], start: usize, found: &mut Batch) {
        let filters = &*self.filters;
        let window = &block[start..];
        let (mut short, mut maybe_long) = (Candidates::NONE, Candidates::NONE);
        for (offset, pair) in window.array_windows().take(STRETCH).enumerate() {
            let pair = u16::from_le_bytes(*pair);
            short.add_if(filters.short.has(pair), offset as u8);
            maybe_long.add_if(filters.long.has(pair), offset as u8);
        }
        let mut long = Candidates::NONE;
        for offset in maybe_long.iter() {
            let word = load(window, offset) as u32;
            long.add_if(filters.hashed.has(hash(word)), offset as u8);
        }
        for offset in short.iter() {
            self.tables.verify_short(block, start + offset, found);
        }
        for offset in long.iter() {
            self.tables.verify_long(block, start + offset, found);
        }
    }
}

impl Searcher for Dfc {
    type Scratch = ();

    fn scratch(&self) -> Result<(), EngineError> {
        Ok(())
    }

    fn search(&self, (): &mut (), block: &[u8], found: &mut Batch) -> Result<(), EngineError> {
        let Some(last) = block.len().checked_sub(1) else {
            return Ok(());
        };
        for start in (0..last).step_by(STRETCH) {
            self.search_stretch(block, start, found);
        }
        // The last byte has no pair, but may be a pattern by itself.
        self.tables.verify_short(block, last, found);
        Ok(())
    }

    fn metrics(&self, segment: Segment) -> Vec<(Metric, f64)> {
        Dfc::metrics(self, segment)
    }
}
