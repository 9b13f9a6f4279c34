//! DFC with an OpenCL device.

use std::rc::Rc;

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::dfc::{self as kernels, FILTER_BYTES, Variant};

use super::text::load;
use super::{Dfc, DfcOnDevice, chosen_memory, flag_bytes};
use crate::matching::batch::{HitBuffer, hit_buffer};
use crate::matching::gpu::{self, Chunk, Listing, Pipeline, Slot, Stages, chunk_matcher};
use crate::matching::launch::Launch;
use crate::matching::{Batch, Compiler, Sink};
use crate::opencl::{Argument, Buffer, Kernel, Result, Scope};
use crate::{Config, DeviceInfo};

pub(super) fn setup(
    engine: DfcOnDevice,
    config: &Config,
    device: Option<&DeviceInfo>,
) -> Result<Box<dyn Compiler>> {
    let launch = Launch::blocking(config)?;
    let granularity = config.integer("granularity")? as usize;
    let variant = Variant {
        memory: chosen_memory(config)?,
        vectorized: config.bool("vectorized")?,
    };
    let device = gpu::open(device, launch)?;
    let in_image = variant.memory == kernels::Memory::Texture;
    if in_image {
        // Without images the kernel would not even compile.
        device.require_images(FILTER_BYTES / 16)?;
    }
    let source = match engine {
        DfcOnDevice::Gpu => variant.match_kernel(),
        DfcOnDevice::Hetero => variant.flag_kernel(),
    };
    let kernel = Kernel::new(&device, &source, launch.workgroup)?;
    Ok(Box::new(move |patterns: &PatternSet| {
        let dfc = Rc::new(Dfc::new(patterns)?);
        let filters = bytemuck::bytes_of(&*dfc.filters);
        let mut parts = match engine {
            DfcOnDevice::Gpu => dfc.tables.parts().to_vec(),
            DfcOnDevice::Hetero => Vec::new(),
        };
        parts.push(filters);
        let buffers = parts.iter().map(|part| Buffer::constant(&device, part));
        let image = || Buffer::image(&device, &filters[..2 * FILTER_BYTES], 16, 2);
        let tables = buffers
            .chain(in_image.then(image))
            .collect::<Result<_, _>>()?;
        let on_host = dfc.clone();
        let metrics = Box::new(move |segment: Segment| on_host.metrics(segment));
        if let DfcOnDevice::Gpu = engine {
            let listing = Listing {
                kernel,
                tables,
                granularity,
            };
            return listing.into_matcher(&device, launch, patterns, metrics);
        }
        let lengths = patterns.patterns().iter().map(|p| p.bytes().len() as u32);
        let stages = Hetero {
            kernel,
            filters: tables,
            dfc,
            lengths: lengths.collect(),
            granularity,
            hits: hit_buffer(),
        };
        let pipeline = Pipeline::new(&device, launch, || Ok(()))?;
        Ok(chunk_matcher(pipeline, stages, patterns, metrics))
    }))
}

/// The kernel flags positions, and the host verifies them. The flags take the place of the list,
/// and as their size is known beforehand, they need no counter and never overflow.
struct Hetero {
    kernel: Kernel,
    filters: Vec<Buffer>,
    dfc: Rc<Dfc>,
    lengths: Vec<u32>,
    granularity: usize,
    hits: Box<HitBuffer>,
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
        chunk.upload(slot, scope)?;
        slot.list
            .reserve(flag_bytes(chunk.starts, self.granularity))?;
        Ok(chunk.starts)
    }

    fn reset(&mut self, _slot: &mut Slot<()>) -> Result<()> {
        Ok(())
    }

    fn launch(&mut self, slot: &mut Slot<()>, chunk: Chunk) -> Result<()> {
        let arguments = [
            Argument::Buffer(&slot.input),
            Argument::Number(chunk.starts),
            Argument::Number(self.granularity),
            Argument::Buffer(&slot.list),
        ];
        let filters = self.filters.iter().map(Argument::Buffer);
        let items = chunk.starts.div_ceil(self.granularity);
        let arguments = arguments.into_iter().chain(filters);
        slot.queue.launch(&self.kernel, arguments, items)
    }

    fn list_bytes(&self, slot: &mut Slot<()>) -> Result<u64> {
        Ok(flag_bytes(slot.part.len(), self.granularity) as u64)
    }

    fn deliver(&mut self, slot: &mut Slot<()>, chunk: Chunk, sink: &mut Sink) -> Result<()> {
        slot.queue.receive(&slot.list, slot.list_bytes, |flags| {
            let mut found = Batch::new(&mut self.hits, sink, chunk.base);
            if chunk.min_end > 0 {
                found.keep_only_across(chunk.min_end, &self.lengths);
            }
            let tables = &self.dfc.tables;
            // Taking one kind of flag at a time keeps the branches predictable.
            for_each_flagged::<0>(flags, self.granularity, chunk, |block, position| {
                tables.verify_short(block, position, &mut found);
            });
            for_each_flagged::<1>(flags, self.granularity, chunk, |block, position| {
                tables.verify_long(block, position, &mut found);
            });
        })
    }
}

/// Calls `verify` with each position whose flag `BIT` is set, and the chunk's bytes up to the end
/// of that position's packet. `dfc_flag.cl` describes the layout.
#[inline(always)]
fn for_each_flagged<const BIT: u32>(
    flags: &[u8],
    granularity: usize,
    chunk: Chunk,
    mut verify: impl FnMut(&[u8], usize),
) {
    let slots_per_item = granularity.next_multiple_of(4) as u32;
    let spare_slots = slots_per_item - granularity as u32;
    let mut packet_ends = chunk.packet_ends.iter();
    let mut block = &chunk.bytes[..0];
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
            } as usize;
            while position >= block.len() {
                let end = packet_ends
                    .next()
                    .map(|&end| end as usize - chunk.packet_origin);
                block = end
                    .and_then(|end| chunk.bytes.get(..end))
                    .unwrap_or(chunk.bytes);
                assert!(
                    end.is_some() || position < block.len(),
                    "a flag past the input"
                );
            }
            verify(block, position);
        }
    }
}
