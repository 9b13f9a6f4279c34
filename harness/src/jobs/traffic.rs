//! Traffic as segments: held in memory, or read again for each pass where it does not fit.

use std::ops::DerefMut;

use wattmatch_datasets::{Filled, MIN_BUFFER_BYTES, PatternSet, Segment, TrafficReader};
use wattmatch_engines::matching::Matcher;
use wattmatch_results::{DataSet, Status};

use super::{Content, Failure, Inputs};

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

/// The memory that `traffic` takes when it is held: its bytes, and where each packet ends.
pub fn held_bytes(traffic: &DataSet) -> u64 {
    traffic.bytes + Filled::BYTES_PER_PACKET * traffic.count.unwrap_or(0)
}

/// A whole data set in memory.
pub struct Held(Vec<(Memory, Filled)>);

pub type Memory = Box<dyn DerefMut<Target = [u8]>>;

impl Held {
    /// Reads traffic that is expected to be `bytes` long.
    pub fn load(reader: &mut TrafficReader, bytes: u64) -> Result<Self, Failure> {
        Self::load_into(reader, bytes, Segment::MAX_BYTES, |size| {
            let mut memory = Vec::new();
            memory.try_reserve_exact(size).map_err(|_| {
                let reason = format!("cannot allocate {size} bytes for the traffic; set a lower `memory_limit` to stream it");
                Failure::Trial(Status::Unsupported, reason)
            })?;
            memory.resize(size, 0);
            Ok(Box::new(memory))
        })
    }

    /// The same, into segments of at most `segment_bytes` that `allocate` supplies.
    pub fn load_into(
        reader: &mut TrafficReader,
        bytes: u64,
        segment_bytes: usize,
        mut allocate: impl FnMut(usize) -> Result<Memory, Failure>,
    ) -> Result<Self, Failure> {
        let mut held = Self(Vec::new());
        loop {
            // Spare room for a packet, so that a file that has grown is noticed.
            let left = bytes.saturating_sub(held.bytes()) + MIN_BUFFER_BYTES as u64;
            let mut memory = allocate(left.min(segment_bytes as u64) as usize)?;
            match reader.read(&mut memory)? {
                Some(filled) => held.0.push((memory, filled)),
                None => return Ok(held),
            }
            if held.bytes() > bytes {
                return Ok(held);
            }
        }
    }

    /// A copy in the memory that `matcher` supplies, if it supplies any and `spare` bytes hold it.
    pub fn copy_for(&self, matcher: &mut dyn Matcher, spare: u64) -> Result<Option<Self>, Failure> {
        let ends = self.segments().filter_map(|segment| segment.packet_ends);
        let needed = self.bytes() + ends.map(|ends| size_of_val(ends) as u64).sum::<u64>();
        let mut copy = Vec::new();
        for (own, filled) in &self.0 {
            let Some(mut memory) = matcher.allocate(filled.len)? else {
                return Ok(None);
            };
            if needed > spare {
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

/// Reads the traffic through, and returns its record and the reader's warnings.
pub fn describe_traffic(
    inputs: &Inputs,
    set: &PatternSet,
) -> Result<(DataSet, Vec<String>), Failure> {
    let spec = &inputs.traffic;
    let mut reader = spec.open(set)?;
    let mut content = Content::default();
    let mut bytes = 0;
    let mut packets = None;
    stream(
        &mut reader,
        &mut vec![0; MIN_BUFFER_BYTES.max(1 << 20)],
        |segment| {
            content.add(segment);
            bytes += segment.bytes.len() as u64;
            if let Some(ends) = segment.packet_ends.filter(|ends| !ends.is_empty()) {
                *packets.get_or_insert(0) += ends.len() as u64;
            }
            Ok::<(), Failure>(())
        },
    )?;
    let record = DataSet {
        sha256: content.sha256(),
        bytes,
        count: packets,
        packet_bytes: spec.packet_bytes.map(|bytes| bytes as u64),
        view: Some(reader.view().to_string()),
        for_patterns: spec.needs_patterns().then(|| inputs.patterns.name()),
        ..inputs.traffic_record()
    };
    Ok((record, reader.warnings().to_vec()))
}
