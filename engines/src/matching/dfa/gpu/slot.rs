//! One batch's way through the device.

use std::ops::Range;
use std::rc::Rc;

use wattmatch_kernels::INPUT_PADDING;

use super::batches::Packets;
use super::delivery::Delivery;
use super::program::Program;
use crate::EngineError;
use crate::matching::Sink;
use crate::opencl::{Access, Argument, Buffer, Device, Memory, Queue, Scope, Times, Transfers};

/// The bytes before a piece of a stream from which its state is guessed.
const LEAD: usize = 64;
/// A listed state and its offset; also a packet's place, and its two states.
const PAIR_BYTES: usize = 8;

/// When the list overflows, it grows and the kernel runs again. Once it can grow no more, each
/// launch takes only some of the packets. Both changes last, so later passes repeat no work.
pub(super) struct Slot {
    stream: Queue,
    program: Rc<Program>,
    /// `input` as an image, if the kernel reads it so.
    image: Option<Memory>,
    input: Buffer,
    index: Buffer,
    seeds: Buffer,
    states: Buffer,
    list: Buffer,
    count: Buffer,
    packets_per_launch: usize,
    /// The packets of the last launch.
    part: Range<usize>,
}

impl Slot {
    pub fn new(device: &Device, program: Rc<Program>) -> Result<Self, EngineError> {
        let buffer = |access| Buffer::new(device, access, false);
        Ok(Self {
            stream: Queue::new(device, Transfers::Background)?,
            image: None,
            input: buffer(Access::Read)?,
            index: buffer(Access::Read)?,
            seeds: buffer(Access::Read)?,
            states: buffer(Access::Write)?,
            list: buffer(Access::Write)?,
            count: buffer(Access::ReadWrite)?,
            packets_per_launch: usize::MAX,
            part: 0..0,
            program,
        })
    }

    pub fn take_times(&mut self) -> Times {
        std::mem::take(&mut self.stream.times)
    }

    /// Starts the upload and the kernel. `seeds` are the latest known states of a stream.
    pub fn submit<'a>(
        &mut self,
        batch: Packets<'a>,
        seeds: &[u32],
        scope: &Scope<'a>,
    ) -> Result<(), EngineError> {
        self.seeds.reserve(size_of_val(seeds))?;
        let (index_bytes, mut packed_bytes) = (PAIR_BYTES * (1 + batch.count()), 0);
        self.index.reserve(index_bytes)?;
        self.stream
            .send_copy(&self.seeds, bytemuck::cast_slice(seeds))?;
        self.stream.send_with(&self.index, index_bytes, |room| {
            let index: &mut [[u32; 2]] = bytemuck::cast_slice_mut(room);
            index[0] = [0, 0];
            for (entry, (range, start)) in index[1..].iter_mut().zip(batch.places()) {
                *entry = [start as u32, range.end as u32];
                packed_bytes = start + range.len();
            }
        })?;
        self.make_room_for_input(packed_bytes)?;
        if batch.in_buckets {
            self.stream.send_with(&self.input, packed_bytes, |room| {
                for (range, start) in batch.places() {
                    room[start..][..range.len()].copy_from_slice(&batch.bytes[range]);
                }
            })?;
        } else {
            self.stream.send(&self.input, batch.bytes, scope)?;
        }
        self.launch(batch, 0)
    }

    fn make_room_for_input(&mut self, bytes: usize) -> Result<(), EngineError> {
        let bytes = bytes.next_multiple_of(16) + INPUT_PADDING;
        if bytes > self.input.bytes() {
            self.image = None;
            self.input.reserve(bytes)?;
        }
        let variant = self.program.variant;
        if variant.packets_in_texture && self.image.is_none() {
            self.image = Some(self.input.as_image(variant.fetch as usize)?);
        }
        Ok(())
    }

    /// The size of what a launch says of its states.
    fn state_bytes(&self, batch: Packets) -> usize {
        let kept = batch.is_stream() || self.program.has_finals;
        usize::from(kept) * PAIR_BYTES * self.part.len() * self.program.dfas.tables.len()
    }

    fn launch(&mut self, batch: Packets, first: usize) -> Result<(), EngineError> {
        use Argument::{Buffer, Number};

        self.part = first
            ..batch
                .count()
                .min(first.saturating_add(self.packets_per_launch));
        let state_bytes = self.state_bytes(batch);
        self.states.reserve(state_bytes)?;
        self.stream.clear(&self.count)?;
        let arguments = [
            self.image
                .as_ref()
                .map_or(Buffer(&self.input), Argument::Memory),
            Buffer(&self.index),
            Number(self.part.start),
            Number(self.part.end),
            Number(if batch.is_stream() { LEAD } else { 0 }),
            Buffer(&self.seeds),
            Number(state_bytes),
            Buffer(&self.states),
            Buffer(&self.list),
            Number(self.list.bytes() / PAIR_BYTES),
            Buffer(&self.count),
        ];
        let program = &self.program;
        let items = self.part.len().next_multiple_of(program.kernel.workgroup());
        let arguments = arguments.into_iter().chain(program.arguments());
        self.stream.launch(
            &program.kernel,
            arguments,
            items * program.dfas.tables.len(),
        )?;
        self.stream.request(&self.count, PAIR_BYTES)
    }

    /// Waits for the kernel, delivers its matches, and does what is left of the batch.
    pub fn deliver(
        &mut self,
        batch: Packets,
        carried: &mut [u32],
        sink: &mut Sink,
    ) -> Result<(), EngineError> {
        loop {
            let read = bytemuck::pod_read_unaligned::<[u32; 2]>;
            let [count, wrapped] = self.stream.receive(&self.count, PAIR_BYTES, read)?;
            let bytes = u64::from(if wrapped == 0 { count } else { u32::MAX }) * PAIR_BYTES as u64;
            if bytes > self.list.bytes() as u64 {
                self.make_room_for_list(bytes)?;
                self.launch(batch, self.part.start)?;
                continue;
            }
            let state_bytes = self.state_bytes(batch);
            let mut delivery = Delivery::new(&self.program, batch, self.part.clone());
            self.stream.request(&self.states, state_bytes)?;
            self.stream.receive(&self.states, state_bytes, |states| {
                delivery.settle(bytemuck::cast_slice(states), carried, sink);
            })?;
            self.stream.request(&self.list, bytes as usize)?;
            self.stream.receive(&self.list, bytes as usize, |list| {
                delivery.expand(bytemuck::cast_slice(list), sink);
            })?;
            if self.part.end == batch.count() {
                return Ok(());
            }
            self.launch(batch, self.part.end)?;
        }
    }

    fn make_room_for_list(&mut self, bytes: u64) -> Result<(), EngineError> {
        // A margin, so that the next batch is unlikely to overflow too.
        let wanted = (bytes + bytes / 4).next_multiple_of(PAIR_BYTES as u64);
        let room = wanted.min(self.program.most_list_bytes as u64);
        if bytes > room {
            if self.part.len() == 1 {
                return Err(EngineError::Unsupported(format!(
                    "one packet's matches take {bytes} bytes, but the device can list {room}"
                )));
            }
            self.packets_per_launch = self.part.len().div_ceil(wanted.div_ceil(room) as usize);
        }
        self.list.reserve(room as usize)
    }
}
