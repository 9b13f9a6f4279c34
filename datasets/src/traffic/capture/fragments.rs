//! Joins IP fragments, in bounded memory.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use super::ip::{Datagram, Fragment};

/// Beyond this, the older half of the unfinished datagrams is given up.
const HELD_BYTES: usize = 16 << 20;
/// What keeping a fragment costs beside its bytes, at most.
const OVERHEAD_BYTES: usize = 512;
/// Hosts wait this long for the rest, after which an id may be another datagram's.
const PATIENCE_S: u64 = 60;
const DATAGRAM_BYTES: usize = 65_535;

#[derive(Default)]
pub(super) struct Fragments {
    partial: HashMap<([IpAddr; 2], u8, u32), Partial>,
    held: usize,
    begun: u64,
    /// Fragments of datagrams that never became whole.
    lost: u64,
}

#[derive(Default)]
struct Partial {
    /// By offset, from `bytes.len()` on.
    ahead: BTreeMap<usize, Vec<u8>>,
    bytes: Vec<u8>,
    len: Option<usize>,
    fragments: u64,
    held: usize,
    /// Its place among all that were begun, and the time stamp then.
    number: u64,
    second: u64,
}

impl Fragments {
    /// The whole datagram's data, if this completes it.
    pub fn add(&mut self, datagram: &Datagram, fragment: Fragment, second: u64) -> Option<Vec<u8>> {
        let end = fragment.offset + datagram.data.len();
        if datagram.missing > 0 || end > DATAGRAM_BYTES {
            self.lost += 1;
            return None;
        }
        let key = (datagram.addresses, datagram.protocol.0, fragment.id);
        self.begun += 1;
        let fresh = Partial {
            number: self.begun,
            second,
            ..Partial::default()
        };
        let mut partial = match self.partial.remove(&key) {
            Some(stale) if second.abs_diff(stale.second) > PATIENCE_S => {
                (self.held, self.lost) = (self.held - stale.held, self.lost + stale.fragments);
                fresh
            }
            known => known.unwrap_or(fresh),
        };
        self.held -= partial.held;
        partial.add(fragment, datagram.data);
        if let Some(len) = partial.len.filter(|&len| partial.bytes.len() >= len) {
            partial.bytes.truncate(len);
            return Some(partial.bytes);
        }
        self.held += partial.held;
        self.partial.insert(key, partial);
        if self.held > HELD_BYTES {
            let mut numbers = Vec::from_iter(self.partial.values().map(|partial| partial.number));
            let median = *numbers.select_nth_unstable(self.partial.len() / 2).1;
            self.give_up(median);
        }
        None
    }

    fn give_up(&mut self, up_to: u64) {
        for (_, partial) in self
            .partial
            .extract_if(|_, partial| partial.number <= up_to)
        {
            (self.held, self.lost) = (self.held - partial.held, self.lost + partial.fragments);
        }
    }

    /// Ends the capture, and returns the number of fragments that were lost.
    pub fn finish(&mut self) -> u64 {
        self.give_up(u64::MAX);
        std::mem::take(&mut self.lost)
    }
}

impl Partial {
    /// Where fragments overlap, the one that starts first counts.
    fn add(&mut self, fragment: Fragment, data: &[u8]) {
        self.fragments += 1;
        self.held += data.len() + OVERHEAD_BYTES;
        if fragment.is_last {
            self.len.get_or_insert(fragment.offset + data.len());
        }
        let known = self.ahead.entry(fragment.offset).or_default();
        known.extend_from_slice(data.get(known.len()..).unwrap_or_default());
        while let Some(next) = self
            .ahead
            .first_entry()
            .filter(|next| *next.key() <= self.bytes.len())
        {
            let (offset, data) = next.remove_entry();
            self.bytes
                .extend_from_slice(data.get(self.bytes.len() - offset..).unwrap_or_default());
        }
    }
}
