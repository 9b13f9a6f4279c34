//! Compiles for a device, and keeps its slots busy.

use std::rc::{Rc, Weak};

use wattmatch_datasets::{PatternSet, Segment};
use wattmatch_kernels::sieve::{self, MAX_WORKGROUP, PADDING, WORKING_BYTES};

use super::delivery::Delivery;
use super::slot::{Job, Program, Slot};
use super::tables::{LEAST_WINDOW_FILTER_BYTES, PAIR_FILTER_BYTES, Tables};
use super::tiling::Tiling;
use super::{FIGURES, Settings};
use crate::matching::gpu::{self, Chunk};
use crate::matching::launch::MAX_LIST_BYTES;
use crate::matching::seam::History;
use crate::matching::{Compiler, Matcher, Sink};
use crate::opencl::{Device, Kernel, Memory, Scope, Shared, Times, pinned};
use crate::{Breakdown, DeviceInfo, EngineError, HostMemory};

/// The most that a list grows to on a device with memory of its own.
const MAX_DISCRETE_LIST_BYTES: u64 = 256 << 20;

pub(super) fn setup(
    settings: Settings,
    device: Option<&DeviceInfo>,
) -> Result<Box<dyn Compiler>, EngineError> {
    let device = gpu::open(device, settings.launch)?;
    let local_bytes = device.info().limits.local_bytes;
    let needed = WORKING_BYTES + PAIR_FILTER_BYTES + LEAST_WINDOW_FILTER_BYTES;
    if local_bytes < needed as u64 {
        return Err(EngineError::Unsupported(format!(
            "needs {needed} bytes of local memory, but the device has {local_bytes}"
        )));
    }
    let workgroup = settings.launch.workgroup.min(MAX_WORKGROUP);
    let kernel = Kernel::up_to(&device, &sieve::match_kernel(), workgroup)?;
    Ok(Box::new(move |patterns: &PatternSet| {
        let matcher = SieveMatcher::new(device, kernel, settings, patterns)?;
        Ok(Box::new(matcher) as Box<dyn Matcher>)
    }))
}

struct SieveMatcher {
    device: Device,
    chunk_bytes: usize,
    /// The device shares the host's memory, and is to use it without copies.
    in_place: bool,
    /// The memory that `allocate` gave out for that.
    shared: Vec<Weak<Shared>>,
    slots: Vec<Slot>,
    history: History,
    seam: Vec<u8>,
    figures: [usize; FIGURES.len()],
}

impl SieveMatcher {
    fn new(
        device: Device,
        kernel: Kernel,
        settings: Settings,
        patterns: &PatternSet,
    ) -> Result<Self, EngineError> {
        let info = device.info();
        let filter_room = info.limits.local_bytes.min(1 << 20) as usize - WORKING_BYTES;
        let tables = Tables::new(patterns, settings.filter_bytes, filter_room);
        let (shape, workgroup) = (tables.shape, kernel.workgroup());
        let [filters, heads, nodes, pieces] = tables.parts().map(|p| Memory::constant(&device, p));
        let table_bytes = tables.parts().iter().map(|part| part.len()).sum();
        let most_list_bytes = match info.unified_memory {
            true => MAX_LIST_BYTES,
            false => MAX_DISCRETE_LIST_BYTES.min(info.limits.global_bytes / 16),
        };
        let program = Rc::new(Program {
            kernel,
            tables: [filters?, heads?, nodes?, pieces?],
            shape,
            tiling: Tiling::new(workgroup, patterns.patterns().len(), shape.from_anchor),
            most_groups: info.compute_units.max(1) as usize * settings.groups,
            most_list_bytes: most_list_bytes.min(info.limits.allocation_bytes) as usize & !3,
            delivery: Delivery::new(settings.threads),
        });
        let in_place = settings.launch.map_memory && info.unified_memory;
        let slots = (0..settings.slots()).map(|_| Slot::new(&device, program.clone(), in_place));
        Ok(Self {
            slots: slots.collect::<Result<_, _>>()?,
            chunk_bytes: settings.launch.chunk_bytes,
            in_place,
            shared: Vec::new(),
            history: History::new(patterns),
            seam: Vec::new(),
            figures: [table_bytes, shape.window_filter_bytes, workgroup],
            device,
        })
    }
}

impl Matcher for SieveMatcher {
    fn allocate(&mut self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>, EngineError> {
        if !self.in_place {
            return Ok(pinned(&self.device, bytes));
        }
        // The kernel's offsets are signed words. Memory that it cannot have is copied instead.
        let fits = (1..=Segment::MAX_BYTES).contains(&bytes);
        let memory = fits.then(|| Shared::allocate(&self.device, bytes, PADDING).ok());
        Ok(memory.flatten().map(|memory| {
            self.shared.retain(|shared| shared.strong_count() > 0);
            self.shared.push(memory.downgrade());
            Box::new(memory) as _
        }))
    }

    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        let mut all = self.shared.iter().filter_map(Weak::upgrade);
        let home = all.find(|shared| shared.offset_of(segment.bytes).is_some());
        let chunks = Chunk::all(segment, self.chunk_bytes, &self.history, &mut self.seam);
        let jobs = chunks.map(|chunk| Job {
            chunk,
            in_place: home
                .as_deref()
                .and_then(|home| Some((home, home.offset_of(chunk.bytes)?))),
        });
        Scope::run(|scope| run(jobs, &mut self.slots, scope, sink))?;
        self.history.advance(segment);
        Ok(())
    }

    fn finish(&mut self, _sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.history.clear();
        let times = Vec::from_iter(self.slots.iter_mut().map(Slot::take_times));
        Ok(Times::breakdown(&times, self.slots.len() > 1))
    }

    fn figures(&mut self, _segment: Segment) -> Vec<(String, f64)> {
        let figures = FIGURES.into_iter().zip(self.figures);
        figures.map(|(name, n)| (name.into(), n as f64)).collect()
    }
}

/// With three slots, one chunk is uploaded and matched while the list of the one before is
/// downloaded, and the list before that is delivered.
fn run<'a>(
    mut jobs: impl Iterator<Item = Job<'a>>,
    slots: &mut [Slot],
    scope: &Scope<'a>,
    sink: &mut Sink,
) -> Result<(), EngineError> {
    let count = slots.len();
    let mut held = vec![None; count];
    for newest in (0..count).cycle() {
        let (middle, oldest) = ((newest + count - count / 2) % count, (newest + 1) % count);
        held[newest] = jobs.next();
        if let Some(job) = held[newest] {
            slots[newest].submit(job, scope)?;
        } else if held.iter().all(Option::is_none) {
            break;
        }
        // The download should run during the delivery, but is not worth waiting for.
        let mut unfetched = held[middle];
        if let Some(job) = unfetched.take_if(|_| middle == oldest || slots[middle].is_idle()) {
            slots[middle].fetch(job)?;
        }
        if let Some(job) = held[oldest].take() {
            slots[oldest].deliver(job, sink)?;
        }
        if let Some(job) = unfetched {
            slots[middle].fetch(job)?;
        }
    }
    Ok(())
}
