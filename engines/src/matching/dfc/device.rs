//! DFC with an OpenCL device.

use std::rc::Rc;

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::dfc::{self as kernels, FILTER_BYTES, Variant};

use super::text::load;
use super::{Dfc, DfcOnDevice, chosen_memory, flag_bytes};
use crate::matching::batch::{HitBuffer, hit_buffer};
use crate::matching::gpu::{self, Chunk, GpuMatcher, Lane, ListingSlot, Slot};
use crate::matching::launch::Launch;
use crate::matching::{Batch, Compiler, Matcher, Sink};
use crate::opencl::{Access, Argument, Buffer, Device, Kernel, Memory};
use crate::{Config, DeviceInfo, EngineError};

pub(super) fn setup(
    engine: DfcOnDevice,
    config: &Config,
    device: Option<&DeviceInfo>,
) -> Result<Box<dyn Compiler>, EngineError> {
    let launch = Launch::new(config)?;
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
    Ok(Box::new(Ready {
        engine,
        kernel: Rc::new(Kernel::new(&device, &source, launch.workgroup)?),
        device,
        launch,
        in_image,
    }))
}

struct Ready {
    engine: DfcOnDevice,
    device: Device,
    launch: Launch,
    kernel: Rc<Kernel>,
    in_image: bool,
}

impl Ready {
    /// Copies to the device what the kernel takes as its last arguments.
    fn upload(&self, dfc: &Dfc) -> Result<Rc<[Memory]>, EngineError> {
        let filters = bytemuck::bytes_of(&*dfc.filters);
        let mut parts = match self.engine {
            DfcOnDevice::Gpu => dfc.tables.parts().to_vec(),
            DfcOnDevice::Hetero => Vec::new(),
        };
        parts.push(filters);
        let buffers = parts
            .iter()
            .map(|part| Memory::constant(&self.device, part));
        let image = || Memory::image(&self.device, &filters[..2 * FILTER_BYTES], 16, 2);
        buffers.chain(self.in_image.then(image)).collect()
    }
}

impl Compiler for Ready {
    fn compile(self: Box<Self>, patterns: &PatternSet) -> Result<Box<dyn Matcher>, EngineError> {
        let (device, launch) = (&self.device, self.launch);
        let dfc = Rc::new(Dfc::new(patterns)?);
        let tables = self.upload(&dfc)?;
        let on_host = dfc.clone();
        let figures = Box::new(move |segment: Segment| on_host.figures(segment));
        Ok(match self.engine {
            DfcOnDevice::Gpu => {
                let slot = || ListingSlot::new(device, launch, self.kernel.clone(), tables.clone());
                Box::new(GpuMatcher::new(device, launch, patterns, slot, figures)?)
            }
            DfcOnDevice::Hetero => {
                let lengths = patterns.patterns().iter().map(|p| p.bytes().len() as u32);
                let lengths: Rc<[u32]> = lengths.collect();
                let slot = || {
                    Ok(FlagSlot {
                        kernel: self.kernel.clone(),
                        filters: tables.clone(),
                        dfc: dfc.clone(),
                        lengths: lengths.clone(),
                        granularity: launch.granularity,
                        flags: Buffer::new(device, Access::Write, launch.map_memory)?,
                        hits: hit_buffer(),
                    })
                };
                Box::new(GpuMatcher::new(device, launch, patterns, slot, figures)?)
            }
        })
    }
}

/// The heterogeneous variant: the kernel flags positions, and the host verifies them.
struct FlagSlot {
    kernel: Rc<Kernel>,
    filters: Rc<[Memory]>,
    dfc: Rc<Dfc>,
    lengths: Rc<[u32]>,
    granularity: usize,
    flags: Buffer,
    hits: Box<HitBuffer>,
}

impl Slot for FlagSlot {
    fn prepare(&mut self, _lane: &mut Lane, chunk: Chunk) -> Result<(), EngineError> {
        self.flags
            .reserve(flag_bytes(chunk.starts, self.granularity))
    }

    fn launch(&mut self, lane: &mut Lane, chunk: Chunk) -> Result<(), EngineError> {
        let arguments = [
            Argument::Buffer(&lane.input),
            Argument::Number(chunk.starts),
            Argument::Number(self.granularity),
            Argument::Buffer(&self.flags),
        ];
        let filters = self.filters.iter().map(Argument::Memory);
        let items = chunk.starts.div_ceil(self.granularity);
        let arguments = arguments.into_iter().chain(filters);
        lane.queue.launch(&self.kernel, arguments, items)
    }

    fn collect(
        &mut self,
        lane: &mut Lane,
        chunk: Chunk,
        sink: &mut Sink,
    ) -> Result<(), EngineError> {
        let len = flag_bytes(chunk.starts, self.granularity);
        lane.queue.read(&self.flags, 0..len, |flags| {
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
