//! One chunk's way through the device, in three steps, between which the host serves other slots.

use std::ops::Range;
use std::rc::Rc;

use wattmatch_datasets::Segment;
use wattmatch_kernels::sieve::{COUNTERS, ITEM_BYTES, PACKET_STEP, PADDING};

use super::delivery::{Delivery, List};
use super::tables::Shape;
use super::tiling::Tiling;
use crate::EngineError;
use crate::matching::Sink;
use crate::matching::gpu::Chunk;
use crate::opencl::{
    Access, Argument, Buffer, Device, Kernel, Memory, Queue, Scope, Shared, Times, Transfers,
};

const WORD: usize = size_of::<u32>();
const COUNTER_BYTES: usize = 2 * COUNTERS * WORD;
const FIRST_LIST_BYTES: usize = 16 << 10;

/// What all slots use.
pub(super) struct Program {
    pub kernel: Kernel,
    /// The filters, heads, nodes and pieces.
    pub tables: [Memory; 4],
    pub shape: Shape,
    pub tiling: Tiling,
    pub most_groups: usize,
    pub most_list_bytes: usize,
    pub delivery: Delivery,
}

/// A chunk, and where the kernel finds it if it needs no upload.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub chunk: Chunk<'a>,
    pub in_place: Option<(&'a Shared, usize)>,
}

impl Job<'_> {
    fn origin(&self) -> usize {
        self.in_place.map_or(0, |(_, offset)| offset)
    }
}

/// When the list overflows, it grows and the kernel runs again. Once it can grow no more, each
/// launch takes only a part of the chunk. Both changes last, so later passes repeat no work.
pub(super) struct Slot {
    stream: Queue,
    program: Rc<Program>,
    input: Buffer,
    packets: Buffer,
    list: Buffer,
    counters: Buffer,
    /// The set of counters that the last launch used.
    parity: usize,
    starts_per_launch: usize,
    /// The starts of the last launch, its stride, and the length of its list once that is known.
    part: Range<usize>,
    stride: usize,
    list_bytes: usize,
    packet_table: Vec<u32>,
}

impl Slot {
    pub fn new(device: &Device, program: Rc<Program>, mapped: bool) -> Result<Self, EngineError> {
        let buffer = |access| Buffer::new(device, access, mapped);
        let mut this = Self {
            stream: Queue::new(device, Transfers::Background)?,
            input: buffer(Access::Read)?,
            packets: buffer(Access::Read)?,
            list: buffer(Access::Write)?,
            counters: buffer(Access::ReadWrite)?,
            parity: 0,
            starts_per_launch: Segment::MAX_BYTES,
            part: 0..0,
            stride: 0,
            list_bytes: 0,
            packet_table: Vec::new(),
            program,
        };
        let list_bytes = FIRST_LIST_BYTES.min(this.program.most_list_bytes);
        this.list.reserve(list_bytes)?;
        this.stream.send_copy(&this.counters, &[0; COUNTER_BYTES])?;
        this.stream.wait()?;
        this.take_times();
        Ok(this)
    }

    pub fn take_times(&mut self) -> Times {
        std::mem::take(&mut self.stream.times)
    }

    /// Starts the upload and the kernel.
    pub fn submit<'a>(&mut self, job: Job<'a>, scope: &Scope<'a>) -> Result<(), EngineError> {
        let chunk = job.chunk;
        if !chunk.packet_ends.is_empty() {
            tabulate_packets(chunk, &mut self.packet_table);
            let table: &[u8] = bytemuck::cast_slice(&self.packet_table);
            self.packets.reserve(table.len().next_power_of_two())?;
            self.stream.send_copy(&self.packets, table)?;
        }
        if job.in_place.is_none() {
            self.input.reserve(chunk.bytes.len() + PADDING)?;
            self.stream.send(&self.input, chunk.bytes, scope)?;
        }
        self.launch(job, 0)
    }

    pub fn is_idle(&self) -> bool {
        self.stream.is_idle()
    }

    /// Waits for the kernel, and starts the download of its list.
    pub fn fetch(&mut self, job: Job) -> Result<(), EngineError> {
        loop {
            let read = bytemuck::pod_read_unaligned::<[[u32; COUNTERS]; 2]>;
            let counters = self.stream.receive(&self.counters, COUNTER_BYTES, read)?;
            let [words, wrapped, ..] = counters[self.parity];
            let bytes = u64::from(if wrapped == 0 { words } else { u32::MAX }) * WORD as u64;
            if bytes <= self.list.bytes() as u64 {
                self.list_bytes = bytes as usize;
                return self.stream.request(&self.list, self.list_bytes);
            }
            self.make_room(bytes)?;
            self.launch(job, self.part.start)?;
        }
    }

    /// Waits for the list and delivers it, and then does what is left of the chunk.
    pub fn deliver(&mut self, job: Job, sink: &mut Sink) -> Result<(), EngineError> {
        loop {
            let program = &self.program;
            self.stream.receive(&self.list, self.list_bytes, |bytes| {
                let list = List {
                    words: bytemuck::cast_slice(bytes),
                    packing: program.tiling.packing,
                    stride: self.stride as u32,
                    origin: job.origin() as u32,
                    base: job.chunk.base,
                };
                program.delivery.deliver(list, sink);
            })?;
            if self.part.end == job.chunk.starts {
                return Ok(());
            }
            self.launch(job, self.part.end)?;
            self.fetch(job)?;
        }
    }

    fn launch(&mut self, job: Job, first: usize) -> Result<(), EngineError> {
        use Argument::{Buffer, Local, Memory, Number};

        let (chunk, origin, program) = (job.chunk, job.origin(), &*self.program);
        let (shape, [filters, heads, nodes, pieces]) = (program.shape, &program.tables);
        self.part = first..chunk.starts.min(first + self.starts_per_launch);
        self.parity ^= 1;
        let stop = chunk.bytes.len().min(self.part.end + shape.before_anchor);
        let (tiles, stride) = program
            .tiling
            .cover(stop - first + (origin + first) % ITEM_BYTES);
        let packing = program.tiling.packing;
        self.stride = stride;
        let in_place = job.in_place.map(|(shared, _)| Memory(shared.memory()));
        let arguments = [
            in_place.unwrap_or(Buffer(&self.input)),
            Number(origin),
            Number(origin + chunk.bytes.len()),
            Number(origin + first),
            Number(origin + self.part.end),
            Number(origin + stop),
            Number(origin + chunk.min_end),
            Buffer(&self.packets),
            Number(chunk.packet_ends.len()),
            Buffer(&self.list),
            Number(self.list.bytes() / WORD),
            Buffer(&self.counters),
            Number(self.parity),
            Memory(filters),
            Local(shape.window_filter_bytes + shape.pair_filter_bytes),
            Number(shape.window_filter_bytes),
            Number(shape.pair_filter_bytes),
            Memory(heads),
            Number(shape.window_shift() as usize),
            Number(shape.window_roots),
            Number(shape.pair_roots - 1),
            Memory(nodes),
            Memory(pieces),
            Number(program.tiling.item_bits as usize),
            Number(stride),
            Number(packing.map_or(stride, |packing| 1 << packing.stripe_shift)),
            Number(packing.map_or(0, |packing| packing.id_shift as usize)),
        ];
        let items = tiles.min(program.most_groups) * program.kernel.workgroup();
        self.stream.launch(&program.kernel, arguments, items)?;
        self.stream.request(&self.counters, COUNTER_BYTES)
    }

    /// Changes what it must for a launch like the last, whose list would take `bytes`.
    fn make_room(&mut self, bytes: u64) -> Result<(), EngineError> {
        // A margin, so that the next chunk is unlikely to overflow too.
        let wanted = (bytes + bytes / 4).next_multiple_of(WORD as u64);
        let room = wanted.min(self.program.most_list_bytes as u64);
        if bytes > room {
            if self.part.len() == 1 {
                return Err(EngineError::Unsupported(format!(
                    "the matches at one offset take {bytes} bytes, but the device can list {room}"
                )));
            }
            let parts = wanted.div_ceil(room) as usize;
            self.starts_per_launch = self.part.len().div_ceil(parts);
        }
        self.list.reserve(room as usize)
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
