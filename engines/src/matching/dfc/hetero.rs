//! The stages of `dfc-hetero`: the kernel flags positions, and the host verifies them.

use super::filters::{LONG, SHORT};
use super::text::load;
use super::thesis::ChunkReader;
use super::verifier::{Blocks, Verifier};
use crate::matching::Sink;
use crate::matching::gpu::{Chunk, ChunkStages, Slot, Stages};
use crate::opencl::{Argument, Buffer, Kernel, Result, Scope};

/// The flags take the place of the list. As their size is known beforehand, they need no counter
/// and never overflow.
pub(super) struct Hetero {
    pub kernel: Kernel,
    pub filters: Vec<Buffer>,
    pub verifier: Verifier,
    pub granularity: usize,
    /// With `pipeline=thesis`, in which each position also has a whole byte of flags.
    pub reader: Option<ChunkReader>,
}

/// The size of the packed flags of `starts` positions.
pub(super) fn flag_bytes(starts: usize, granularity: usize) -> usize {
    starts.div_ceil(granularity) * granularity.div_ceil(4)
}

impl Hetero {
    fn result_bytes(&self, starts: usize) -> usize {
        match self.reader {
            Some(_) => starts,
            None => flag_bytes(starts, self.granularity),
        }
    }
}

impl ChunkStages for Hetero {
    fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    fn uploads_from_input(&self) -> bool {
        self.reader.is_none()
    }
}

impl Stages for Hetero {
    type Job<'a> = Chunk<'a>;
    type State = ();

    fn upload<'a>(
        &mut self,
        slot: &mut Slot<()>,
        chunk: Chunk<'a>,
        scope: &Scope<'a>,
    ) -> Result<usize> {
        match &mut self.reader {
            Some(reader) => reader.upload(slot, chunk)?,
            None => chunk.upload(slot, scope)?,
        }
        slot.list.reserve(self.result_bytes(chunk.starts))?;
        Ok(chunk.starts)
    }

    fn reset(&mut self, _slot: &mut Slot<()>) -> Result<()> {
        Ok(())
    }

    fn launch(&mut self, slot: &mut Slot<()>, _chunk: Chunk) -> Result<()> {
        let arguments = [
            Argument::Buffer(&slot.input),
            Argument::Number(slot.part.start),
            Argument::Number(slot.part.len()),
            Argument::Number(self.granularity),
            Argument::Buffer(&slot.list),
        ];
        let filters = self.filters.iter().map(Argument::Buffer);
        let items = slot.part.len().div_ceil(self.granularity);
        let arguments = arguments.into_iter().chain(filters);
        slot.queue.launch(&self.kernel, arguments, items)
    }

    fn list_bytes(&self, slot: &mut Slot<()>) -> Result<u64> {
        Ok(self.result_bytes(slot.part.len()) as u64)
    }

    fn deliver(&mut self, slot: &mut Slot<()>, chunk: Chunk, sink: &mut Sink) -> Result<()> {
        let first = slot.part.start;
        let verifier = &mut self.verifier;
        if self.reader.is_some() {
            let verify = |flags: &[u8]| verify_bytes(verifier, flags, first, chunk, sink);
            return slot.queue.read_afresh(&slot.list, slot.list_bytes, verify);
        }
        slot.queue.receive(&slot.list, slot.list_bytes, |flags| {
            let (dfc, mut found) = verifier.open(chunk, sink);
            let tables = &dfc.tables;
            // Taking one kind of flag at a time keeps the branches predictable.
            for_each_flagged::<0>(flags, self.granularity, first, chunk, |block, position| {
                tables.verify_short(block, position, &mut found);
            });
            for_each_flagged::<1>(flags, self.granularity, first, chunk, |block, position| {
                tables.verify_long(block, position, &mut found);
            });
        })
    }
}

/// Looks at the byte of every position from `first` in turn, as the thesis's host does.
fn verify_bytes(
    verifier: &mut Verifier,
    flags: &[u8],
    first: usize,
    chunk: Chunk,
    sink: &mut Sink,
) {
    let (dfc, mut found) = verifier.open(chunk, sink);
    let mut blocks = Blocks::new(chunk);
    for (position, &flags) in (first..).zip(flags) {
        if flags & SHORT != 0 {
            dfc.tables
                .verify_short(blocks.around(position), position, &mut found);
        }
        if flags & LONG != 0 {
            dfc.tables
                .verify_long(blocks.around(position), position, &mut found);
        }
    }
}

/// Calls `verify` with each position whose flag `BIT` is set, and the chunk's bytes up to the end
/// of that position's packet. The flags start at `first`, and `dfc_flag.cl` describes their layout.
#[inline(always)]
fn for_each_flagged<const BIT: u32>(
    flags: &[u8],
    granularity: usize,
    first: usize,
    chunk: Chunk,
    mut verify: impl FnMut(&[u8], usize),
) {
    let slots_per_item = granularity.next_multiple_of(4) as u32;
    let spare_slots = slots_per_item - granularity as u32;
    let mut blocks = Blocks::new(chunk);
    for offset in (0..flags.len()).step_by(8) {
        let mut bits = load(flags, offset) >> BIT & 0x5555_5555_5555_5555;
        while bits != 0 {
            // At most four slots to a position, and 2^30 positions: this fits.
            let slot = offset as u32 * 4 + bits.trailing_zeros() / 2;
            bits &= bits - 1;
            let position = match granularity {
                1 => slot / 4,
                _ if spare_slots == 0 => slot,
                _ => slot - slot / slots_per_item * spare_slots,
            } as usize
                + first;
            verify(blocks.around(position), position);
        }
    }
}
