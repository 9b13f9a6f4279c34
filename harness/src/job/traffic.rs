//! Traffic as segments: held in memory, or read again for each pass where it does not fit.

use std::ops::DerefMut;

use wattmatch_datasets::{Filled, MIN_BUFFER_BYTES, Segment, TrafficReader};
use wattmatch_engines::matching::Matcher;
use wattmatch_results::Status;

use super::Failure;

/// Hands `each` the whole of `reader`, in segments of at most `buffer`'s size.
pub fn stream<E: From<wattmatch_datasets::Error>>(
    reader: &mut TrafficReader,
    buffer: &mut [u8],
    mut each: impl FnMut(Segment) -> Result<(), E>,
) -> Result<(), E> {
    while let Some(filled) = reader.read(buffer)? {
        each(filled.segment(buffer))?;
    }
    Ok(())
}

/// A whole data set in memory.
pub struct Held(Vec<(Memory, Filled)>);

type Memory = Box<dyn DerefMut<Target = [u8]>>;

impl Held {
    /// Reads traffic that is expected to be `bytes` long.
    pub fn load(reader: &mut TrafficReader, bytes: u64) -> Result<Self, Failure> {
        let mut held = Self(Vec::new());
        loop {
            // Spare room for a packet, so that a file that has grown is noticed.
            let left = bytes.saturating_sub(held.bytes()) + MIN_BUFFER_BYTES as u64;
            let size = left.min(Segment::MAX_BYTES as u64) as usize;
            let mut memory = Vec::new();
            memory.try_reserve_exact(size).map_err(|_| {
                let reason = format!("cannot allocate {size} bytes for the traffic; set a lower `memory_limit` to stream it");
                Failure::Trial(Status::Unsupported, reason)
            })?;
            memory.resize(size, 0);
            match reader.read(&mut memory)? {
                Some(filled) => held.0.push((Box::new(memory), filled)),
                None => return Ok(held),
            }
            if held.bytes() > bytes {
                return Ok(held);
            }
        }
    }

    /// A copy in the memory that `matcher` supplies, if it supplies any and `spare` bytes hold it.
    pub fn copy_for(&self, matcher: &mut dyn Matcher, spare: u64) -> Result<Option<Self>, Failure> {
        let mut copy = Vec::new();
        for (own, filled) in &self.0 {
            let Some(mut memory) = matcher.allocate(filled.len)? else {
                return Ok(None);
            };
            if self.bytes() > spare {
                let reason = "there is no room to copy the traffic into the engine's own memory; cut it with `max_bytes`";
                return Err(Failure::Trial(Status::Unsupported, reason.into()));
            }
            memory[..filled.len].copy_from_slice(&own[..filled.len]);
            copy.push((memory as Memory, filled.clone()));
        }
        Ok(Some(Self(copy)))
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|(_, filled)| filled.len as u64).sum()
    }

    pub fn segments(&self) -> impl Iterator<Item = Segment<'_>> {
        self.0.iter().map(|(memory, filled)| filled.segment(memory))
    }
}
