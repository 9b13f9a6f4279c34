//! The stages of `dfc-gpu` with `pipeline=thesis`: each work-item has a slot of a fixed size for
//! its matches, and the host walks them all. `slots.cl` describes a slot.

use std::ops::Range;

use bytemuck::Pod;

use super::OVERFLOW_SHARE;
use super::thesis::ChunkReader;
use super::verifier::{Blocks, Verifier};
use crate::matching::Sink;
use crate::matching::gpu::{Chunk, ChunkStages, Slot, Stages};
use crate::opencl::{Argument, Buffer, Kernel, Result, Scope};
use crate::{EngineError, Metric};

/// The matches that the thesis has room for at each position.
const WORDS_PER_POSITION: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct SlotLayout {
    patterns: usize,
    granularity: usize,
    /// Whether words have 32 bits. With 16, a slot has the thesis's 6 bytes at granularity 1.
    pub is_wide: bool,
}

impl SlotLayout {
    pub fn new(patterns: usize, granularity: usize) -> Self {
        let greatest_word = 2 * patterns + granularity;
        let greatest_count = WORDS_PER_POSITION * granularity + 1;
        Self {
            patterns,
            granularity,
            is_wide: greatest_word.max(greatest_count) > u16::MAX.into(),
        }
    }

    /// The words that a slot has room for beside its count.
    fn capacity(self) -> usize {
        WORDS_PER_POSITION * self.granularity
    }

    fn words(self, starts: usize) -> u64 {
        starts.div_ceil(self.granularity) as u64 * (1 + self.capacity() as u64)
    }

    /// The size of the slots of `starts` positions.
    pub fn bytes(self, starts: usize) -> u64 {
        self.words(starts) * if self.is_wide { 4 } else { 2 }
    }
}

/// What one word of a slot says.
#[derive(Clone, Copy)]
struct Meaning {
    /// The positions to go on by.
    distance: u32,
    id: u32,
    /// That pattern's length; 0 if the word is no match.
    length: u32,
}

pub(super) struct Slots {
    kernel: Kernel,
    tables: Vec<Buffer>,
    layout: SlotLayout,
    reader: ChunkReader,
    verifier: Verifier,
    /// By the word's value.
    meanings: Vec<Meaning>,
    /// The positions of this pass, and those of them whose slots were too small.
    positions: u64,
    overflowed: u64,
}

impl Slots {
    pub fn new(
        kernel: Kernel,
        tables: Vec<Buffer>,
        layout: SlotLayout,
        verifier: Verifier,
    ) -> Self {
        let matches = |distance| {
            let patterns = (0..).zip(&verifier.lengths);
            patterns.map(move |(id, &length)| Meaning {
                distance,
                id,
                length,
            })
        };
        let gaps = (0..layout.granularity as u32).map(|distance| Meaning {
            distance,
            id: 0,
            length: 0,
        });
        Self {
            meanings: matches(0).chain(matches(1)).chain(gaps).collect(),
            kernel,
            tables,
            layout,
            reader: ChunkReader::default(),
            verifier,
            positions: 0,
            overflowed: 0,
        }
    }

    /// Delivers the slots of the positions `part`. Where one was too small, the thesis loses
    /// matches; here the host matches that work-item's positions again.
    fn walk<Word: Pod + Into<u32>>(
        &mut self,
        slots: &[u8],
        part: Range<usize>,
        chunk: Chunk,
        sink: &mut Sink,
    ) {
        let granularity = self.layout.granularity;
        let (dfc, mut found) = self.verifier.open(chunk, sink);
        let mut blocks = Blocks::new(chunk);
        let slots = bytemuck::cast_slice::<u8, Word>(slots);
        for (item, slot) in slots.chunks_exact(1 + self.layout.capacity()).enumerate() {
            let count = slot[0].into() as usize;
            if count == 0 {
                continue;
            }
            let start = part.start + item * granularity;
            let Some(words) = slot.get(1..1 + count) else {
                let stop = part.end.min(start + granularity);
                for position in start..stop {
                    dfc.match_at(blocks.around(position), position, &mut found);
                }
                self.overflowed += (stop - start) as u64;
                continue;
            };
            let mut position = start;
            for &word in words {
                let Meaning {
                    distance,
                    id,
                    length,
                } = self.meanings[word.into() as usize];
                position += distance as usize;
                found.push_if(length != 0, id, position + length as usize);
            }
        }
        self.positions += part.len() as u64;
    }
}

impl ChunkStages for Slots {
    fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    fn uploads_from_input(&self) -> bool {
        false
    }

    fn end_pass(&mut self) -> Vec<(Metric, f64)> {
        let positions = std::mem::take(&mut self.positions).max(1);
        let overflowed = std::mem::take(&mut self.overflowed);
        vec![(OVERFLOW_SHARE, overflowed as f64 / positions as f64)]
    }
}

impl Stages for Slots {
    type Job<'a> = Chunk<'a>;
    type State = ();

    fn upload<'a>(
        &mut self,
        slot: &mut Slot<()>,
        chunk: Chunk<'a>,
        scope: &Scope<'a>,
    ) -> Result<usize> {
        // The kernel counts words with 32 bits, and a board counts bytes so.
        let bytes = u32::try_from(self.layout.bytes(chunk.starts)).map_err(|_| {
            EngineError::Unsupported(
                "a chunk's slots take over 4 GB; use a smaller chunk_mb".into(),
            )
        })?;
        slot.list.reserve(bytes as usize)?;
        self.reader.upload(slot, chunk)?;
        chunk.upload_packets(slot, scope)?;
        Ok(chunk.starts)
    }

    fn reset(&mut self, _slot: &mut Slot<()>) -> Result<()> {
        Ok(())
    }

    fn launch(&mut self, slot: &mut Slot<()>, chunk: Chunk) -> Result<()> {
        let layout = self.layout;
        let results = [
            Argument::Buffer(&slot.list),
            Argument::Number(layout.capacity()),
            Argument::Number(layout.patterns),
        ];
        let arguments = chunk
            .arguments(&slot.input, &slot.packets, &slot.part, layout.granularity)
            .into_iter()
            .chain(results)
            .chain(self.tables.iter().map(Argument::Buffer));
        let items = slot.part.len().div_ceil(layout.granularity);
        slot.queue.launch(&self.kernel, arguments, items)
    }

    fn list_bytes(&self, slot: &mut Slot<()>) -> Result<u64> {
        Ok(self.layout.bytes(slot.part.len()))
    }

    fn deliver(&mut self, slot: &mut Slot<()>, chunk: Chunk, sink: &mut Sink) -> Result<()> {
        let part = slot.part.clone();
        let walk = |slots: &[u8]| match self.layout.is_wide {
            true => self.walk::<u32>(slots, part, chunk, sink),
            false => self.walk::<u16>(slots, part, chunk, sink),
        };
        slot.queue.read_afresh(&slot.list, slot.list_bytes, walk)
    }
}
