//! The device's side of `dfc-reversed`.

use std::rc::Rc;

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::dfc::verify_kernel;

use super::filters::{LONG, SHORT};
use super::sift::Lists;
use super::simd::Sifting;
use crate::DeviceInfo;
use crate::matching::gpu::{
    self, Chunk, ChunkStages, Listing, Pipeline, Slot, Stages, chunk_matcher,
};
use crate::matching::launch::Launch;
use crate::matching::{Compiler, Searcher, Sink};
use crate::opencl::{Access, Buffer, Kernel, Result, Scope};

pub(super) fn setup(launch: Launch, device: Option<&DeviceInfo>) -> Result<Box<dyn Compiler>> {
    let device = gpu::open(device, launch)?;
    let kernel = Kernel::new(&device, &verify_kernel(), launch.workgroup)?;
    Ok(Box::new(move |patterns: &PatternSet| {
        let sifting = Rc::new(Sifting::new(patterns)?);
        let parts = sifting.dfc.tables.parts();
        let tables = parts.iter().map(|part| Buffer::constant(&device, part));
        let listing = Listing {
            kernel,
            tables: tables.collect::<Result<_, _>>()?,
            granularity: 1,
        };
        let on_host = sifting.clone();
        let metrics = Box::new(move |segment: Segment| on_host.metrics(segment));
        let stages = Reversed {
            listing,
            sifting,
            lists: Lists::new(),
            candidates: Vec::new(),
        };
        let candidates = || Buffer::new(&device, Access::Read, launch.map_memory).map(Some);
        let pipeline = Pipeline::new(&device, launch, candidates)?;
        Ok(chunk_matcher(pipeline, stages, patterns, metrics))
    }))
}

/// Lists matches as any kernel does, but its units are the positions that passed the host's filters.
struct Reversed {
    listing: Listing,
    sifting: Rc<Sifting>,
    lists: Box<Lists>,
    candidates: Vec<u32>,
}

impl ChunkStages for Reversed {
    fn kernel(&self) -> &Kernel {
        &self.listing.kernel
    }
}

impl Stages for Reversed {
    type Job<'a> = Chunk<'a>;
    /// The candidates on the device.
    type State = Option<Buffer>;

    fn upload<'a>(
        &mut self,
        slot: &mut Slot<Self::State>,
        chunk: Chunk<'a>,
        scope: &Scope<'a>,
    ) -> Result<usize> {
        self.listing.upload(slot, chunk, scope)?;
        self.candidates.clear();
        // Neighbouring work-items get candidates of one kind, and so take the same branches.
        let add = |start: usize, lists: [&[u16]; 2]| {
            for (list, flag) in lists.into_iter().zip([SHORT, LONG].map(u32::from)) {
                let candidate = |&offset: &u16| (start as u32 + u32::from(offset)) * 4 + flag;
                self.candidates.extend(list.iter().map(candidate));
            }
        };
        let filter = || {
            self.sifting
                .candidates(chunk.bytes, chunk.starts, &mut self.lists, add)
        };
        slot.queue.times.on_cpu(filter);

        let buffer = slot.state.as_mut().expect("every slot is made with one");
        let bytes = bytemuck::cast_slice(&self.candidates);
        buffer.reserve(bytes.len())?;
        slot.queue.write(buffer, bytes)?;
        Ok(self.candidates.len())
    }

    fn launch(&mut self, slot: &mut Slot<Self::State>, chunk: Chunk) -> Result<()> {
        self.listing.launch(slot, chunk)
    }

    fn deliver(
        &mut self,
        slot: &mut Slot<Self::State>,
        chunk: Chunk,
        sink: &mut Sink,
    ) -> Result<()> {
        self.listing.deliver(slot, chunk, sink)
    }
}
