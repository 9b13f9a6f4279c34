//! Traffic for a matcher that reads its own memory in place, and would have to copy any other.

use wattmatch_datasets::{Segment, TrafficReader};
use wattmatch_engines::matching::Matcher;
use wattmatch_results::{DataSet, Status};

use crate::jobs::traffic::Memory;
use crate::jobs::{Failure, Held, held_bytes};

/// The size of the segments in which `traffic` must be read straight into the matcher's memory, if
/// a copy of the held traffic will not do: its segments are too long, or `spare` bytes too few.
pub fn segment_bytes(matcher: &dyn Matcher, traffic: &DataSet, spare: u64) -> Option<usize> {
    let longest = traffic.bytes.min(Segment::MAX_BYTES as u64);
    let most = matcher.in_place_bytes()?;
    (longest > most as u64 || held_bytes(traffic) > spare).then_some(most)
}

pub fn load(
    matcher: &mut dyn Matcher,
    reader: &mut TrafficReader,
    bytes: u64,
    segment_bytes: usize,
) -> Result<Held, Failure> {
    Held::load_into(reader, bytes, segment_bytes, |size| allocate(matcher, size))
}

pub fn allocate(matcher: &mut dyn Matcher, bytes: usize) -> Result<Memory, Failure> {
    let refusal = || {
        let reason = format!("the engine has no {bytes} bytes of its own memory for the traffic");
        Failure::Trial(Status::Unsupported, reason)
    };
    Ok(matcher.allocate(bytes)?.ok_or_else(refusal)?)
}

#[cfg(test)]
mod tests;
