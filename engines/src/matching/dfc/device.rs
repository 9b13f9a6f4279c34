//! Sets up DFC on an OpenCL device, in either variant and with either pipeline.

use std::rc::Rc;

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::dfc::{self as kernels, FILTER_BYTES, Variant};

use super::hetero::{Hetero, flag_bytes};
use super::slots::{SlotLayout, Slots};
use super::thesis::ChunkReader;
use super::verifier::Verifier;
use super::{Dfc, DfcOnDevice, chosen_memory};
use crate::matching::Compiler;
use crate::matching::gpu::{self, Listing, Pipeline, chunk_matcher};
use crate::matching::launch::{Launch, MAX_LIST_BYTES};
use crate::opencl::{Buffer, Kernel, Result};
use crate::{Config, DeviceInfo};

#[derive(Clone, Copy)]
pub(super) struct Settings {
    engine: DfcOnDevice,
    launch: Launch,
    granularity: usize,
    variant: Variant,
    /// Whether input and results take the thesis's way, and not the packed one.
    as_thesis: bool,
}

impl Settings {
    pub fn new(engine: DfcOnDevice, config: &Config) -> Result<Self> {
        Ok(Self {
            engine,
            launch: Launch::blocking(config)?,
            granularity: config.integer("granularity")? as usize,
            variant: Variant {
                memory: chosen_memory(config)?,
                vectorized: config.bool("vectorized")?,
            },
            as_thesis: config.text("pipeline")? == "thesis",
        })
    }

    /// The memory of the driver and of the chunks in flight.
    pub fn buffer_bytes(self, patterns: &PatternSet) -> u64 {
        let starts = self.launch.chunk_bytes;
        let results = match (self.engine, self.as_thesis) {
            (DfcOnDevice::Gpu, false) => MAX_LIST_BYTES,
            (DfcOnDevice::Gpu, true) => {
                SlotLayout::new(patterns.len(), self.granularity).bytes(starts)
            }
            (DfcOnDevice::Hetero, false) => flag_bytes(starts, self.granularity) as u64,
            (DfcOnDevice::Hetero, true) => starts as u64,
        };
        let read_chunk = if self.as_thesis { starts as u64 } else { 0 };
        self.launch.memory_needed(results) + read_chunk
    }
}

pub(super) fn setup(settings: Settings, device: Option<&DeviceInfo>) -> Result<Box<dyn Compiler>> {
    let Settings {
        engine,
        launch,
        granularity,
        variant,
        as_thesis,
    } = settings;
    let device = gpu::open(device, launch)?;
    let in_image = variant.memory == kernels::Memory::Texture;
    if in_image {
        // Without images the kernel would not even compile.
        device.require_images(FILTER_BYTES / 16)?;
    }
    let source = match engine {
        // Most sets have narrow words. Building that kernel now keeps it out of compiling.
        DfcOnDevice::Gpu if as_thesis => variant.slot_kernel(false),
        DfcOnDevice::Gpu => variant.match_kernel(),
        DfcOnDevice::Hetero => variant.flag_kernel(as_thesis),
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
        let pipeline = || Pipeline::new(&device, launch, || Ok(()));
        match engine {
            DfcOnDevice::Gpu if as_thesis => {
                let layout = SlotLayout::new(patterns.len(), granularity);
                let kernel = match layout.is_wide {
                    true => Kernel::new(&device, &variant.slot_kernel(true), launch.workgroup)?,
                    false => kernel,
                };
                let stages = Slots::new(kernel, tables, layout, Verifier::new(dfc, patterns));
                Ok(chunk_matcher(pipeline()?, stages, patterns, metrics))
            }
            DfcOnDevice::Gpu => {
                let listing = Listing {
                    kernel,
                    tables,
                    granularity,
                };
                listing.into_matcher(&device, launch, patterns, metrics)
            }
            DfcOnDevice::Hetero => {
                let stages = Hetero {
                    kernel,
                    filters: tables,
                    verifier: Verifier::new(dfc, patterns),
                    granularity,
                    reader: as_thesis.then(ChunkReader::default),
                };
                Ok(chunk_matcher(pipeline()?, stages, patterns, metrics))
            }
        }
    }))
}
