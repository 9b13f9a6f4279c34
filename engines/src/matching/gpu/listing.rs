//! Runs any kernel that lists its matches, as `wattmatch_kernels::LISTING` describes.

use std::ops::Range;
use std::rc::Rc;

use wattmatch_datasets::Segment;

use super::{Chunk, Lane, Slot};
use crate::EngineError;
use crate::matching::launch::{Launch, MAX_LIST_BYTES};
use crate::matching::{Hit, Sink};
use crate::opencl::{Access, Argument, Buffer, Device, Kernel, Memory};

const HIT_BYTES: usize = size_of::<Hit>();
const FIRST_CAPACITY: usize = 4096;
/// A long list is copied in pieces, so that the sink finds each one still in the cache.
const COPY_BYTES: usize = 2 << 20;

/// When the list overflows, it grows and the kernel runs again. Once it can grow no more, each
/// launch takes only a part of the chunk. Both changes last, so later passes repeat no work.
pub(in crate::matching) struct ListingSlot {
    kernel: Rc<Kernel>,
    /// The kernel's arguments after the common ones.
    tables: Rc<[Memory]>,
    /// The last argument, for a kernel that takes more than bytes from each chunk.
    pub extra: Option<Buffer>,
    granularity: usize,
    packet_ends: Buffer,
    hits: Buffer,
    count: Buffer,
    max_capacity: usize,
    starts_per_launch: usize,
    read_bytes: usize,
}

impl ListingSlot {
    pub fn new(
        device: &Device,
        launch: Launch,
        kernel: Rc<Kernel>,
        tables: Rc<[Memory]>,
    ) -> Result<Self, EngineError> {
        let max_bytes = device.info().limits.allocation_bytes.min(MAX_LIST_BYTES);
        let max_capacity = max_bytes as usize / HIT_BYTES;
        let mut hits = Buffer::new(device, Access::Write, launch.map_memory)?;
        hits.reserve(FIRST_CAPACITY.min(max_capacity) * HIT_BYTES)?;
        Ok(Self {
            kernel,
            tables,
            extra: None,
            granularity: launch.granularity,
            packet_ends: Buffer::new(device, Access::Read, launch.map_memory)?,
            hits,
            count: Buffer::new(device, Access::ReadWrite, launch.map_memory)?,
            max_capacity,
            starts_per_launch: Segment::MAX_BYTES,
            read_bytes: if launch.map_memory {
                max_capacity * HIT_BYTES
            } else {
                COPY_BYTES
            },
        })
    }

    fn capacity(&self) -> usize {
        self.hits.bytes() / HIT_BYTES
    }

    fn part(&self, chunk: Chunk, first: usize) -> Range<usize> {
        first..chunk.starts.min(first + self.starts_per_launch)
    }

    fn clear_count(&self, lane: &mut Lane) -> Result<(), EngineError> {
        lane.queue.write(&self.count, &[0; 8])
    }

    /// The number of matches that the last launch found, or a lower bound above any capacity.
    fn read_count(&self, lane: &mut Lane) -> Result<usize, EngineError> {
        let [count, wrapping]: [u32; 2] =
            lane.queue
                .read(&self.count, 0..8, bytemuck::pod_read_unaligned)?;
        Ok(if wrapping == 0 { count } else { u32::MAX } as usize)
    }

    fn start(&self, lane: &mut Lane, chunk: Chunk, part: Range<usize>) -> Result<(), EngineError> {
        let common = [
            Argument::Buffer(&lane.input),
            Argument::Number(chunk.bytes.len()),
            Argument::Number(part.start),
            Argument::Number(part.end),
            Argument::Number(chunk.min_end),
            Argument::Number(self.granularity),
            Argument::Buffer(&self.packet_ends),
            Argument::Number(chunk.packet_ends.len()),
            Argument::Number(chunk.packet_origin),
            Argument::Buffer(&self.hits),
            Argument::Number(self.capacity()),
            Argument::Buffer(&self.count),
        ];
        let tables = self.tables.iter().map(Argument::Memory);
        let items = part.len().div_ceil(self.granularity);
        let extra = self.extra.iter().map(Argument::Buffer);
        let arguments = common.into_iter().chain(tables).chain(extra);
        lane.queue.launch(&self.kernel, arguments, items)
    }

    fn deliver(
        &self,
        lane: &mut Lane,
        count: usize,
        base: u64,
        sink: &mut Sink,
    ) -> Result<(), EngineError> {
        let len = count * HIT_BYTES;
        for start in (0..len).step_by(self.read_bytes) {
            let piece = start..len.min(start + self.read_bytes);
            let deliver = |bytes: &[u8]| sink.deliver(base, bytemuck::cast_slice(bytes));
            lane.queue.read(&self.hits, piece, deliver)?;
        }
        Ok(())
    }

    /// Changes what it must for a launch like one that found `count` matches at `starts` starts.
    fn make_room(&mut self, count: usize, starts: usize) -> Result<(), EngineError> {
        // A margin, so that the next chunk is unlikely to overflow too.
        let wanted = count.saturating_add(count / 4);
        let capacity = wanted.min(self.max_capacity);
        if count > capacity {
            if starts == 1 {
                return Err(EngineError::Unsupported(format!(
                    "{count} patterns match at one offset, but the device can list {capacity}"
                )));
            }
            self.starts_per_launch = starts.div_ceil(wanted.div_ceil(capacity));
        }
        self.hits.reserve(capacity * HIT_BYTES)
    }
}

impl Slot for ListingSlot {
    fn prepare(&mut self, lane: &mut Lane, chunk: Chunk) -> Result<(), EngineError> {
        let ends: &[u8] = bytemuck::cast_slice(chunk.packet_ends);
        self.packet_ends.reserve(ends.len())?;
        lane.queue.write(&self.packet_ends, ends)?;
        self.clear_count(lane)
    }

    fn launch(&mut self, lane: &mut Lane, chunk: Chunk) -> Result<(), EngineError> {
        self.start(lane, chunk, self.part(chunk, 0))
    }

    fn collect(
        &mut self,
        lane: &mut Lane,
        chunk: Chunk,
        sink: &mut Sink,
    ) -> Result<(), EngineError> {
        let mut part = self.part(chunk, 0);
        loop {
            let count = self.read_count(lane)?;
            if count > self.capacity() {
                self.make_room(count, part.len())?;
                part = self.part(chunk, part.start);
            } else {
                self.deliver(lane, count, chunk.base, sink)?;
                part = self.part(chunk, part.end);
            }
            if part.is_empty() {
                return Ok(());
            }
            self.clear_count(lane)?;
            self.start(lane, chunk, part.clone())?;
            lane.queue.wait()?;
        }
    }
}
