//! Makes a [`Matcher`] of a kernel: chunks, seams, packets and overlap are handled here.

mod listing;

use std::time::Duration;

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::INPUT_PADDING;

pub(super) use listing::ListingSlot;

use super::launch::Launch;
use super::seam::History;
use super::{Matcher, Sink};
use crate::opencl::{Access, Buffer, Device, Queue, Times, Transfers, pinned};
use crate::{Breakdown, DeviceInfo, EngineError, HostMemory};

/// The input of one launch. Its matches are those in `bytes` that start before `starts`, end
/// after `min_end`, and cross no packet's end.
#[derive(Clone, Copy)]
pub(super) struct Chunk<'a> {
    pub bytes: &'a [u8],
    /// The offset of `bytes[0]` in the data set.
    pub base: u64,
    /// At least 1.
    pub starts: usize,
    pub min_end: usize,
    /// The ends of the packets that hold the starts; empty for a stream.
    pub packet_ends: &'a [u32],
    /// Where `bytes[0]` is on the scale of `packet_ends`.
    pub packet_origin: usize,
}

impl<'a> Chunk<'a> {
    /// The chunks of `segment`, and one in `seam` for the matches that started before it.
    pub fn all(
        segment: Segment<'a>,
        size: usize,
        history: &History,
        seam: &'a mut Vec<u8>,
    ) -> impl Iterator<Item = Self> + use<'a> {
        let (len, reach) = (segment.bytes.len(), history.reach());
        let before = history.copy_seam(segment, 0..len, seam);
        let bytes = &seam[..];
        let across_segments = (before > 0 && len > 0).then(|| Self {
            bytes,
            base: segment.base - before as u64,
            starts: before,
            min_end: before,
            packet_ends: &[],
            packet_origin: 0,
        });
        let cut = move |first| Self::cut(segment, first, size, reach);
        (0..len).step_by(size).map(cut).chain(across_segments)
    }

    /// The chunk whose matches start at the `starts` offsets from `first`.
    fn cut(segment: Segment<'a>, first: usize, starts: usize, reach: usize) -> Self {
        let rest = &segment.bytes[first..];
        let starts = starts.min(rest.len());
        let packet_ends = segment.packet_ends.map_or(&[][..], |ends| {
            let packet_of = |offset| ends.partition_point(|&end| end as usize <= offset);
            &ends[packet_of(first)..=packet_of(first + starts - 1)]
        });
        Self {
            bytes: &rest[..rest.len().min(starts + reach)],
            base: segment.base + first as u64,
            starts,
            min_end: 0,
            packet_ends,
            packet_origin: first,
        }
    }
}

/// A queue and an input buffer. Each slot has its own, so that its transfers need not wait for
/// the other slot's kernel.
pub(super) struct Lane {
    pub queue: Queue,
    pub input: Buffer,
}

/// The rest of what one chunk needs on its way through the device.
pub(super) trait Slot {
    /// Uploads what the kernel needs beside the chunk's bytes, and makes room for its results.
    fn prepare(&mut self, lane: &mut Lane, chunk: Chunk) -> Result<(), EngineError>;

    /// Starts the kernel, and does not wait.
    fn launch(&mut self, lane: &mut Lane, chunk: Chunk) -> Result<(), EngineError>;

    /// Delivers the chunk's matches, once the kernel has ended.
    fn collect(
        &mut self,
        lane: &mut Lane,
        chunk: Chunk,
        sink: &mut Sink,
    ) -> Result<(), EngineError>;

    /// The host's work since the last call that its queue has not timed.
    fn take_cpu_time(&mut self) -> Duration {
        Duration::ZERO
    }
}

type Figures = Box<dyn Fn(Segment) -> Vec<(String, f64)>>;

pub(super) struct GpuMatcher<S> {
    device: Device,
    launch: Launch,
    /// Two with overlap, else one.
    slots: Vec<(Lane, S)>,
    history: History,
    seam: Vec<u8>,
    figures: Figures,
}

/// Opens the device, unless a chunk cannot fit on it.
pub(super) fn open(device: Option<&DeviceInfo>, launch: Launch) -> Result<Device, EngineError> {
    let device = Device::open(device)?;
    let limit = device.info().limits.allocation_bytes;
    if launch.chunk_bytes as u64 > limit {
        return Err(EngineError::Unsupported(format!(
            "chunk_mb is too large: the device's largest buffer is {} MB",
            limit as f64 / 1e6
        )));
    }
    Ok(device)
}

impl<S: Slot> GpuMatcher<S> {
    pub fn new(
        device: &Device,
        launch: Launch,
        patterns: &PatternSet,
        new_slot: impl Fn() -> Result<S, EngineError>,
        figures: Figures,
    ) -> Result<Self, EngineError> {
        let slots = (0..launch.slots()).map(|_| {
            let lane = Lane {
                queue: Queue::new(device, Transfers::Blocking)?,
                input: Buffer::new(device, Access::Read, launch.map_memory)?,
            };
            Ok((lane, new_slot()?))
        });
        Ok(Self {
            device: device.clone(),
            launch,
            slots: slots.collect::<Result<_, _>>()?,
            history: History::new(patterns),
            seam: Vec::new(),
            figures,
        })
    }
}

impl<S: Slot> Matcher for GpuMatcher<S> {
    fn allocate(&mut self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>, EngineError> {
        // The host copies into a mapped buffer itself, as fast from any memory.
        if self.launch.map_memory {
            return Ok(None);
        }
        Ok(pinned(&self.device, bytes))
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        let size = self.launch.chunk_bytes;
        let chunks = Chunk::all(segment, size, &self.history, &mut self.seam);
        match &mut self.slots[..] {
            [first, second] => run_overlapped(chunks, first, second, sink)?,
            slots => run_in_turn(chunks, &mut slots[0], sink)?,
        }
        self.history.advance(segment);
        Ok(())
    }

    fn finish(&mut self, _sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.history.clear();
        let (mut times, mut cpu) = (Vec::new(), Duration::ZERO);
        for (lane, slot) in &mut self.slots {
            times.push(std::mem::take(&mut lane.queue.times));
            cpu += slot.take_cpu_time();
        }
        let mut parts = Times::breakdown(&times, self.launch.overlap);
        parts.cpu = parts.cpu.map(|queued| queued + cpu);
        Ok(parts)
    }

    fn figures(&mut self, segment: Segment) -> Vec<(String, f64)> {
        (self.figures)(segment)
    }
}

fn upload<S: Slot>((lane, slot): &mut (Lane, S), chunk: Chunk) -> Result<(), EngineError> {
    lane.input.reserve(chunk.bytes.len() + INPUT_PADDING)?;
    lane.queue.write(&lane.input, chunk.bytes)?;
    slot.prepare(lane, chunk)
}

fn run_in_turn<'a, S: Slot>(
    chunks: impl Iterator<Item = Chunk<'a>>,
    only: &mut (Lane, S),
    sink: &mut Sink,
) -> Result<(), EngineError> {
    for chunk in chunks {
        upload(only, chunk)?;
        let (lane, slot) = only;
        slot.launch(lane, chunk)?;
        lane.queue.wait()?;
        slot.collect(lane, chunk, sink)?;
    }
    Ok(())
}

/// While one chunk's kernel runs, the host collects the chunk before and uploads the chunk after.
fn run_overlapped<'a, 's, S: Slot>(
    chunks: impl Iterator<Item = Chunk<'a>>,
    mut free: &'s mut (Lane, S),
    mut busy: &'s mut (Lane, S),
    sink: &mut Sink,
) -> Result<(), EngineError> {
    let mut running = None;
    for next in chunks.map(Some).chain([None]) {
        if let Some(chunk) = next {
            upload(free, chunk)?;
        }
        busy.0.queue.wait()?;
        if let Some(chunk) = next {
            free.1.launch(&mut free.0, chunk)?;
        }
        if let Some(chunk) = running {
            busy.1.collect(&mut busy.0, chunk, sink)?;
        }
        running = next;
        (free, busy) = (busy, free);
    }
    Ok(())
}
