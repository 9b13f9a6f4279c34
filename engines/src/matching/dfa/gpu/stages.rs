//! One batch's way through the device.

use std::time::{Duration, Instant};

use wattmatch_kernels::INPUT_PADDING;

use super::batches::{Packets, Placement};
use super::delivery::Delivery;
use super::program::Program;
use crate::matching::gpu::{Slot, Stages};
use crate::matching::{Pool, Sink};
use crate::opencl::{Access, Argument, Buffer, Device, Result, Scope};

/// Two words: a listed state and its offset, a packet's start and end, or its two states.
const PAIR_BYTES: usize = 8;

pub(super) struct SlotState {
    /// The slot's input as an image, if the kernel reads it so.
    image: Option<Buffer>,
    /// The state of each DFA from which the kernel guesses.
    seeds: Buffer,
    /// The state of each DFA before and after each packet.
    states: Buffer,
    started: Instant,
}

impl SlotState {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            image: None,
            seeds: Buffer::new(device, Access::Read, false)?,
            states: Buffer::new(device, Access::Write, false)?,
            started: Instant::now(),
        })
    }
}

/// What decides how long the host's part takes.
pub(super) struct Host {
    /// The bytes before a piece of a stream from which its state is guessed.
    pub lead: usize,
    pub pool: Pool,
}

/// The scan of one segment. Its units are packets.
pub(super) struct Scan<'a> {
    pub program: &'a Program,
    /// Each DFA's state at the offset up to which the stream has been delivered.
    pub carried: &'a mut [u32],
    pub latencies: &'a mut Vec<Duration>,
    pub host: &'a Host,
}

impl Scan<'_> {
    /// The size of the states of `packets` packets; 0 if the host has no use for them.
    fn state_bytes(&self, batch: Packets, packets: usize) -> usize {
        let needed = batch.is_stream() || self.program.has_finals;
        usize::from(needed) * PAIR_BYTES * packets * self.program.dfas.tables.len()
    }
}

impl Stages for Scan<'_> {
    type Job<'a> = Packets<'a>;
    type State = SlotState;

    fn upload<'a>(
        &mut self,
        slot: &mut Slot<SlotState>,
        batch: Packets<'a>,
        scope: &Scope<'a>,
    ) -> Result<usize> {
        let (queue, state) = (&mut slot.queue, &mut slot.state);
        state.started = Instant::now();
        let index_bytes = PAIR_BYTES * (1 + batch.count());
        state.seeds.reserve(size_of_val(self.carried))?;
        slot.packets.reserve(index_bytes)?;
        queue.send_copy(&state.seeds, bytemuck::cast_slice(self.carried))?;
        let mut packed_bytes = 0;
        queue.send_with(&slot.packets, index_bytes, |room| {
            let index: &mut [[u32; 2]] = bytemuck::cast_slice_mut(room);
            index[0] = [0, 0];
            for (entry, Placement { range, start }) in index[1..].iter_mut().zip(batch.placements())
            {
                *entry = [start as u32, range.end as u32];
                packed_bytes = start + range.len();
            }
        })?;

        let input_bytes = packed_bytes.next_multiple_of(16) + INPUT_PADDING;
        if input_bytes > slot.input.bytes() {
            state.image = None;
            slot.input.reserve(input_bytes)?;
        }
        let variant = self.program.variant;
        if variant.packets_in_texture && state.image.is_none() {
            state.image = Some(slot.input.as_image(variant.fetch as usize)?);
        }
        if batch.in_buckets {
            queue.send_with(&slot.input, packed_bytes, |room| {
                for Placement { range, start } in batch.placements() {
                    room[start..][..range.len()].copy_from_slice(&batch.bytes[range]);
                }
            })?;
        } else {
            queue.send(&slot.input, batch.bytes, scope)?;
        }
        Ok(batch.count())
    }

    fn launch(&mut self, slot: &mut Slot<SlotState>, batch: Packets) -> Result<()> {
        use Argument::{Buffer, Number};

        let program = self.program;
        let state = &mut slot.state;
        let state_bytes = self.state_bytes(batch, slot.part.len());
        state.states.reserve(state_bytes)?;
        let arguments = [
            state.image.as_ref().map_or(Buffer(&slot.input), Buffer),
            Buffer(&slot.packets),
            Number(slot.part.start),
            Number(slot.part.end),
            Number(if batch.is_stream() { self.host.lead } else { 0 }),
            Buffer(&state.seeds),
            Number(state_bytes),
            Buffer(&state.states),
            Buffer(&slot.list),
            Number(slot.list.bytes() / PAIR_BYTES),
            Buffer(&slot.counters),
        ];
        let arguments = arguments.into_iter().chain(program.arguments());
        let items_per_dfa = slot.part.len().next_multiple_of(program.kernel.workgroup());
        let items = items_per_dfa * program.dfas.tables.len();
        slot.queue.launch(&program.kernel, arguments, items)
    }

    fn deliver(
        &mut self,
        slot: &mut Slot<SlotState>,
        batch: Packets,
        sink: &mut Sink,
    ) -> Result<()> {
        let state_bytes = self.state_bytes(batch, slot.part.len());
        let mut delivery = Delivery::new(self.program, batch, slot.part.clone(), &self.host.pool);
        slot.queue
            .read(&slot.state.states, 0..state_bytes, |states| {
                delivery.check_guesses(bytemuck::cast_slice(states), self.carried, sink)
            })??;
        slot.queue.receive(&slot.list, slot.list_bytes, |list| {
            delivery.expand(bytemuck::cast_slice(list), sink)
        })??;
        if slot.part.end == batch.count() {
            self.latencies.push(slot.state.started.elapsed());
        }
        Ok(())
    }
}
