//! The device's side of `dfc-reversed`.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::dfc::verify_kernel;

use super::sift::Lists;
use super::simd::Sifting;
use crate::matching::gpu::{self, Chunk, GpuMatcher, Lane, ListingSlot, Slot};
use crate::matching::launch::Launch;
use crate::matching::{Compiler, Matcher, Searcher, Sink};
use crate::opencl::{Access, Buffer, Kernel, Memory};
use crate::{DeviceInfo, EngineError};

/// The flags of `dfc_filters.cl`.
const SHORT: u32 = 1;
const LONG: u32 = 2;

pub(super) fn setup(
    launch: Launch,
    device: Option<&DeviceInfo>,
) -> Result<Box<dyn Compiler>, EngineError> {
    let device = gpu::open(device, launch)?;
    let kernel = Rc::new(Kernel::new(&device, &verify_kernel(), launch.workgroup)?);
    Ok(Box::new(move |patterns: &PatternSet| {
        let sifting = Rc::new(Sifting::new(patterns)?);
        let parts = sifting.dfc.tables.parts();
        let tables = parts.iter().map(|part| Memory::constant(&device, part));
        let tables: Rc<[Memory]> = tables.collect::<Result<_, _>>()?;
        let candidates = Rc::default();
        let slot = || {
            let mut listing = ListingSlot::new(&device, launch, kernel.clone(), tables.clone())?;
            listing.extra = Some(Buffer::new(&device, Access::Read, launch.map_memory)?);
            Ok(CandidateSlot {
                listing,
                sifting: sifting.clone(),
                lists: Lists::new(),
                candidates: Rc::clone(&candidates),
                count: 0,
                filtering: Duration::ZERO,
            })
        };
        let on_host = sifting.clone();
        let metrics = Box::new(move |segment: Segment| on_host.metrics(segment));
        let matcher = GpuMatcher::new(&device, launch, patterns, slot, metrics)?;
        Ok(Box::new(matcher) as Box<dyn Matcher>)
    }))
}

/// Lists matches as any kernel does, but its starts are candidates and not positions.
struct CandidateSlot {
    listing: ListingSlot,
    sifting: Rc<Sifting>,
    lists: Box<Lists>,
    /// Free again once uploaded, so the slots share it.
    candidates: Rc<RefCell<Vec<u32>>>,
    count: usize,
    filtering: Duration,
}

impl CandidateSlot {
    /// The chunk as the kernel sees it, unless it has nothing to verify.
    fn work<'a>(&self, chunk: Chunk<'a>) -> Option<Chunk<'a>> {
        let starts = self.count;
        (starts > 0).then_some(Chunk { starts, ..chunk })
    }
}

impl Slot for CandidateSlot {
    fn prepare(&mut self, lane: &mut Lane, chunk: Chunk) -> Result<(), EngineError> {
        let (since, mut candidates) = (Instant::now(), self.candidates.borrow_mut());
        candidates.clear();
        // Neighbouring work-items get candidates of one kind, and so take the same branches.
        let add = |start: usize, lists: [&[u16]; 2]| {
            for (list, flag) in lists.into_iter().zip([SHORT, LONG]) {
                let candidate = |&offset: &u16| (start as u32 + u32::from(offset)) * 4 + flag;
                candidates.extend(list.iter().map(candidate));
            }
        };
        let sifting = &self.sifting;
        sifting.candidates(chunk.bytes, chunk.starts, &mut self.lists, add);
        self.count = candidates.len();
        self.filtering += since.elapsed();

        let (Some(chunk), Some(buffer)) = (self.work(chunk), &mut self.listing.extra) else {
            return Ok(());
        };
        let bytes = bytemuck::cast_slice(&candidates);
        buffer.reserve(bytes.len())?;
        lane.queue.write(buffer, bytes)?;
        self.listing.prepare(lane, chunk)
    }

    fn launch(&mut self, lane: &mut Lane, chunk: Chunk) -> Result<(), EngineError> {
        let work = self.work(chunk);
        work.map_or(Ok(()), |chunk| self.listing.launch(lane, chunk))
    }

    fn collect(
        &mut self,
        lane: &mut Lane,
        chunk: Chunk,
        sink: &mut Sink,
    ) -> Result<(), EngineError> {
        let work = self.work(chunk);
        work.map_or(Ok(()), |chunk| self.listing.collect(lane, chunk, sink))
    }

    fn take_cpu_time(&mut self) -> Duration {
        std::mem::take(&mut self.filtering)
    }
}
