//! A state's checkpoints, each numbered by the steps that it has behind it.
//!
//! A record is the number of the checkpoint that it builds on, or 0 if it is full, and then pages, each
//! behind its index. A number always stands for the same state, so records of different lives fit together.

use std::io;

use bytemuck::{cast_slice, pod_collect_to_vec};

use super::Storage;

const PAGE_WORDS: usize = 64;
/// Incremental checkpoints in a row, which a restore must all read.
const LONGEST_CHAIN: usize = 15;

/// Writes and reads the checkpoints in a [`Storage`].
pub struct Checkpoints<'a> {
    storage: &'a Storage,
    is_incremental: bool,
    /// The latest checkpoint's number, after those that it builds on.
    chain: Vec<u64>,
    /// Its state, if the next is to be compared with that.
    saved: Vec<u64>,
}

impl<'a> Checkpoints<'a> {
    /// With `is_incremental`, most checkpoints hold only the pages that have changed.
    pub fn new(storage: &'a Storage, is_incremental: bool) -> Self {
        Self {
            storage,
            is_incremental,
            chain: Vec::new(),
            saved: Vec::new(),
        }
    }

    /// Saves the state after `number` steps, which is above 0, and returns the bytes written.
    pub fn save(&mut self, number: u64, state: &[u64]) -> io::Result<u64> {
        let base = self
            .chain
            .last()
            .filter(|_| self.is_incremental && self.chain.len() <= LONGEST_CHAIN);
        let mut record = vec![base.copied().unwrap_or(0)];
        for (index, page) in state.chunks(PAGE_WORDS).enumerate() {
            if base.is_none() || *page != self.saved[index * PAGE_WORDS..][..page.len()] {
                record.push(index as u64);
                record.extend(page);
            }
        }
        let bytes = self.storage.write(number, cast_slice(&record))?;
        // The chain before a full checkpoint stays, in case that one is damaged.
        if base.is_none()
            && let Some(&root) = std::mem::take(&mut self.chain).first()
        {
            self.storage.remove_before(root)?;
        }
        self.chain.push(number);
        self.remember(state);
        Ok(bytes)
    }

    fn remember(&mut self, state: &[u64]) {
        if self.is_incremental {
            state.clone_into(&mut self.saved);
        }
    }

    /// Fills `state` from the newest checkpoint that can be read, and returns its number. With none, that is 0 and `state` stays.
    pub fn restore(&mut self, state: &mut [u64]) -> u64 {
        for number in self.storage.numbers().into_iter().rev() {
            let mut restored = vec![0; state.len()];
            if let Some(chain) = self.read(number, &mut restored) {
                state.copy_from_slice(&restored);
                self.chain = chain;
                self.remember(state);
                return number;
            }
        }
        0
    }

    fn read(&self, number: u64, state: &mut [u64]) -> Option<Vec<u64>> {
        let record: Vec<u64> = pod_collect_to_vec(&self.storage.recover(number)?);
        let (&base, pages) = record.split_first()?;
        let mut chain = match base {
            0 if pages.len() == state.len() + state.len().div_ceil(PAGE_WORDS) => Vec::new(),
            1.. if base < number => self.read(base, state)?,
            _ => return None,
        };
        for entry in pages.chunks(1 + PAGE_WORDS) {
            let page = state.chunks_mut(PAGE_WORDS).nth(entry[0] as usize)?;
            (page.len() == entry.len() - 1).then(|| page.copy_from_slice(&entry[1..]))?;
        }
        chain.push(number);
        Some(chain)
    }
}
