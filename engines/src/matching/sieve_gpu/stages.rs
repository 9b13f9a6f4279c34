//! One chunk's way through the device.

use wattmatch_kernels::sieve::{COUNTERS, ITEM_BYTES, PACKET_STEP, PADDING};

use super::delivery::List;
use super::singles::SingleIds;
use super::tables::Shape;
use super::tiling::Tiling;
use crate::matching::gpu::{Chunk, Slot, Stages};
use crate::matching::{Pool, Sink};
use crate::opencl::{Argument, Buffer, Kernel, Result, Scope};

const WORD: usize = size_of::<u32>();

/// Up to this size, copying a chunk behind its packets' table costs less than a second transfer.
const JOINED_BYTES: usize = 128 << 10;

/// The kernel and its tables on the device.
pub(super) struct Program {
    pub kernel: Kernel,
    /// The filters, heads, nodes and pieces.
    pub tables: [Buffer; 4],
    pub shape: Shape,
    pub single_ids: SingleIds,
    pub tiling: Tiling,
    pub max_groups: usize,
    pub pool: Pool,
    /// Room for [`tabulate_packets`].
    pub packet_table: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub chunk: Chunk<'a>,
    /// The memory that holds the chunk already, if it needs no upload.
    pub in_place: Option<&'a Buffer>,
    /// The chunk's offset in the kernel's input.
    pub origin: usize,
}

/// What the slot's last launch used.
#[derive(Default)]
pub(super) struct SlotState {
    /// Which of the two sets of counters.
    parity: usize,
    stride: usize,
    /// Where the chunk starts in the buffer of the packets' table, if it was sent there.
    joined_at: Option<usize>,
}

impl Stages for Program {
    type Job<'a> = Job<'a>;
    type State = SlotState;

    const DOWNLOADS_AHEAD: bool = true;

    fn upload<'a>(
        &mut self,
        slot: &mut Slot<SlotState>,
        job: Job<'a>,
        scope: &Scope<'a>,
    ) -> Result<usize> {
        let chunk = job.chunk;
        slot.state.joined_at = None;
        if !chunk.packet_ends.is_empty() {
            tabulate_packets(chunk, &mut self.packet_table);
            let table: &[u8] = bytemuck::cast_slice(&self.packet_table);
            if slot.queue.is_brief && chunk.bytes.len() <= JOINED_BYTES && !slot.packets.is_mapped()
            {
                let at = table.len().next_multiple_of(ITEM_BYTES);
                let len = at + chunk.bytes.len();
                slot.packets.reserve((len + PADDING).next_power_of_two())?;
                slot.queue.send_with(&slot.packets, len, |room| {
                    room[..table.len()].copy_from_slice(table);
                    room[at..].copy_from_slice(chunk.bytes);
                })?;
                slot.state.joined_at = Some(at);
                return Ok(chunk.starts);
            }
            slot.packets.reserve(table.len().next_power_of_two())?;
            slot.queue.send_copy(&slot.packets, table)?;
        }
        if job.in_place.is_none() {
            slot.input.reserve(chunk.bytes.len() + PADDING)?;
            slot.queue.send(&slot.input, chunk.bytes, scope)?;
        }
        Ok(chunk.starts)
    }

    /// Each launch zeroes the set of counters that it does not use, which saves a transfer.
    fn reset(&mut self, slot: &mut Slot<SlotState>) -> Result<()> {
        slot.state.parity ^= 1;
        Ok(())
    }

    fn launch(&mut self, slot: &mut Slot<SlotState>, job: Job) -> Result<()> {
        use Argument::{Buffer, Local, Number};

        let chunk = job.chunk;
        let (input, origin) = match slot.state.joined_at {
            Some(at) => (&slot.packets, at),
            None => (job.in_place.unwrap_or(&slot.input), job.origin),
        };
        let (shape, [filters, heads, nodes, pieces]) = (self.shape, &self.tables);
        let first = slot.part.start;
        let stop = chunk.bytes.len().min(slot.part.end + shape.before_anchor);
        let tiles = self
            .tiling
            .tiles(stop - first + (origin + first) % ITEM_BYTES);
        let stride = self.tiling.stride(tiles);
        let packing = self.tiling.packing;
        slot.state.stride = stride;
        let arguments = [
            Buffer(input),
            Number(origin),
            Number(origin + chunk.bytes.len()),
            Number(origin + first),
            Number(origin + slot.part.end),
            Number(origin + stop),
            Number(origin + chunk.min_end),
            Buffer(&slot.packets),
            Number(chunk.packet_ends.len()),
            Buffer(&slot.list),
            Number(slot.list.bytes() / WORD),
            Buffer(&slot.counters),
            Number(slot.state.parity),
            Buffer(filters),
            Local(shape.window_filter_bytes + shape.pair_filter_bytes + shape.singles_bytes),
            Number(shape.window_filter_bytes),
            Number(shape.pair_filter_bytes),
            Number(shape.singles_bytes),
            Buffer(heads),
            Number(shape.window_shift() as usize),
            Number(shape.window_roots),
            Number(shape.pair_roots - 1),
            Buffer(nodes),
            Buffer(pieces),
            Number(self.tiling.item_bits as usize),
            Number(stride),
            Number(packing.map_or(stride, |packing| 1 << packing.stripe_shift)),
            Number(packing.map_or(0, |packing| packing.id_shift as usize)),
        ];
        let items = tiles.min(self.max_groups) * self.kernel.workgroup();
        slot.queue.launch(&self.kernel, arguments, items)
    }

    fn list_bytes(&self, slot: &mut Slot<SlotState>) -> Result<u64> {
        let read = bytemuck::pod_read_unaligned::<[[u32; COUNTERS]; 2]>;
        let sets = slot
            .queue
            .receive(&slot.counters, 2 * COUNTERS * WORD, read)?;
        let [words, wrapped, ..] = sets[slot.state.parity];
        Ok(u64::from(if wrapped == 0 { words } else { u32::MAX }) * WORD as u64)
    }

    fn deliver(&mut self, slot: &mut Slot<SlotState>, job: Job, sink: &mut Sink) -> Result<()> {
        slot.queue.receive(&slot.list, slot.list_bytes, |bytes| {
            let list = List {
                words: bytemuck::cast_slice(bytes),
                tiling: self.tiling,
                single_ids: &self.single_ids,
                stride: slot.state.stride as u32,
                origin: slot.state.joined_at.unwrap_or(job.origin) as u32,
                base: job.chunk.base,
            };
            list.deliver(&self.pool, sink)
        })?
    }
}

/// Writes the table that `packet_end` in `sieve_verify.cl` searches.
fn tabulate_packets(chunk: Chunk, table: &mut Vec<u32>) {
    let steps = chunk.starts.div_ceil(PACKET_STEP) + 1;
    table.clear();
    table.resize(steps, 0);
    let origin = chunk.packet_origin as u32;
    table.extend(chunk.packet_ends.iter().map(|end| end - origin));
    let mut index = steps;
    for step in 0..steps {
        while index + 1 < table.len() && table[index] as usize <= step * PACKET_STEP {
            index += 1;
        }
        table[step] = index as u32;
    }
}
