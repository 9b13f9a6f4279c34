//! The host's side of every engine on a device: upload, launch, download, deliver.
//!
//! A kernel appends its matches to a list, and counts them even when the list is full. If it was,
//! the list grows and the kernel runs again. Once the list can grow no more, each launch takes only
//! a part of the job. Both changes last, so later passes repeat no work. A job is also
//! launched in parts where it would otherwise run into a watchdog.

use std::ops::Range;

use wattmatch_datasets::Segment;

use super::budget::LaunchBudget;
use crate::matching::launch::Launch;
use crate::matching::{Hit, Sink};
use crate::opencl::{Access, Buffer, Device, Queue, Result, Scope, Times, Transfers, pinned};
use crate::{Breakdown, EngineError, HostMemory};

const FIRST_LIST_BYTES: u64 = 16 << 10;
/// A segment of packets up to this size goes to the device with no wait for each copy.
const BRIEF_BYTES: usize = 4 << 20;

/// Room for the counters of any kernel.
const COUNTER_BYTES: usize = 32;

/// An engine's own part of each stage. The defaults fit a kernel that uses `listing.cl`.
pub(in crate::matching) trait Stages {
    /// The input that is uploaded at once, such as a chunk or a batch of packets.
    type Job<'a>: Copy;
    /// What else the engine keeps for each slot.
    type State;

    /// With three slots or more, whether to download a job's list one round before it is delivered. The
    /// host then waits for that job's kernel before the next upload, so this costs time if the host
    /// has much to prepare for an upload.
    const DOWNLOADS_AHEAD: bool = false;

    /// Uploads `job`. Returns the number of units, such as offsets or packets, among which it can
    /// be split into several launches. With none, the job ends here.
    fn upload<'a>(
        &mut self,
        slot: &mut Slot<Self::State>,
        job: Self::Job<'a>,
        scope: &Scope<'a>,
    ) -> Result<usize>;

    /// Readies the counters for a launch. Another slot's kernel may still be running.
    fn reset(&mut self, slot: &mut Slot<Self::State>) -> Result<()> {
        slot.queue.clear(&slot.counters)
    }

    /// Starts the kernel on the units `slot.part`, and does not wait.
    fn launch(&mut self, slot: &mut Slot<Self::State>, job: Self::Job<'_>) -> Result<()>;

    /// The bytes that the kernel's list takes, whether or not it had room for them.
    fn list_bytes(&self, slot: &mut Slot<Self::State>) -> Result<u64> {
        let read = bytemuck::pod_read_unaligned::<[u32; 2]>;
        let [count, wrapped] = slot.queue.receive(&slot.counters, 8, read)?;
        Ok(u64::from(if wrapped == 0 { count } else { u32::MAX }) * size_of::<Hit>() as u64)
    }

    /// Delivers the matches of `slot.part`. Jobs and their parts come in order, each once.
    fn deliver(
        &mut self,
        slot: &mut Slot<Self::State>,
        job: Self::Job<'_>,
        sink: &mut Sink,
    ) -> Result<()>;
}

/// What one job needs on its way through the device. Each slot has its own queue, so that its
/// transfers need not wait for another slot's kernel.
pub(in crate::matching) struct Slot<State> {
    pub queue: Queue,
    /// It is dropped before the buffers, so it may hold images of them.
    pub state: State,
    pub input: Buffer,
    /// Where the input's packets lie, in the form that the kernel takes.
    pub packets: Buffer,
    pub list: Buffer,
    /// They start as zeros.
    pub counters: Buffer,
    /// The units of the current launch.
    pub part: Range<usize>,
    /// The length of that launch's list, once the kernel has ended.
    pub list_bytes: usize,
    units: usize,
    units_per_launch: usize,
    max_list_bytes: u64,
    budget: LaunchBudget,
}

impl<State> Slot<State> {
    fn new(device: &Device, launch: Launch, state: State) -> Result<Self> {
        let buffer = |access| Buffer::new(device, access, launch.map_memory);
        let mut this = Self {
            queue: Queue::new(device, launch.transfers)?,
            state,
            input: buffer(Access::Read)?,
            packets: buffer(Access::Read)?,
            list: buffer(Access::Write)?,
            counters: buffer(Access::ReadWrite)?,
            part: 0..0,
            list_bytes: 0,
            units: 0,
            units_per_launch: usize::MAX,
            max_list_bytes: launch.max_list_bytes,
            budget: LaunchBudget::new(device.info().limits.watchdog_ms),
        };
        let list_bytes = FIRST_LIST_BYTES.min(launch.max_list_bytes);
        this.list.reserve(list_bytes as usize)?;
        this.queue.write(&this.counters, &[0; COUNTER_BYTES])?;
        this.queue.times = Times::default();
        Ok(this)
    }

    /// Starts the kernel on as many units from `first` as one launch takes.
    fn start<S: Stages<State = State>>(
        &mut self,
        stages: &mut S,
        job: S::Job<'_>,
        first: usize,
    ) -> Result<()> {
        let most = self.units_per_launch.min(self.budget.units(self.units));
        self.part = first..self.units.min(first.saturating_add(most));
        stages.launch(self, job)?;
        self.queue.request(&self.counters, COUNTER_BYTES)
    }

    /// Waits for the kernel, runs it again until its list fits, and starts to download the list.
    fn download<S: Stages<State = State>>(
        &mut self,
        stages: &mut S,
        job: S::Job<'_>,
    ) -> Result<()> {
        loop {
            let bytes = stages.list_bytes(self)?;
            if bytes <= self.list.bytes() as u64 {
                self.list_bytes = bytes as usize;
                return self.queue.request(&self.list, self.list_bytes);
            }
            self.grow_or_split(bytes)?;
            stages.reset(self)?;
            self.start(stages, job, self.part.start)?;
        }
    }

    /// Delivers the list, and then takes the job's other parts through the device one by one.
    fn deliver<S: Stages<State = State>>(
        &mut self,
        stages: &mut S,
        job: S::Job<'_>,
        sink: &mut Sink,
    ) -> Result<()> {
        loop {
            stages.deliver(self, job, sink)?;
            self.budget.record(self.part.len(), self.queue.kernel_time);
            if self.part.end == self.units {
                return Ok(());
            }
            stages.reset(self)?;
            self.start(stages, job, self.part.end)?;
            self.download(stages, job)?;
        }
    }

    /// Makes room after a launch whose list would have taken `bytes`.
    fn grow_or_split(&mut self, bytes: u64) -> Result<()> {
        // A margin, so that the next job is unlikely to overflow too.
        let wanted = (bytes + bytes / 4).next_multiple_of(8);
        let room = wanted.min(self.max_list_bytes);
        if bytes > room {
            if self.part.len() == 1 {
                return Err(EngineError::Unsupported(format!(
                    "the matches of one offset or packet take {bytes} bytes, but the device can \
                     list {room}; use fewer patterns"
                )));
            }
            self.units_per_launch = self.part.len().div_ceil(wanted.div_ceil(room) as usize);
        }
        self.list.reserve(room as usize)
    }
}

/// A ring of slots, which take jobs in turn.
pub(in crate::matching) struct Pipeline<State> {
    pub device: Device,
    pub launch: Launch,
    slots: Vec<Slot<State>>,
}

impl<State> Pipeline<State> {
    pub fn new(
        device: &Device,
        mut launch: Launch,
        new_state: impl Fn() -> Result<State>,
    ) -> Result<Self> {
        let largest_buffer = device.info().limits.allocation_bytes;
        launch.max_list_bytes = launch.max_list_bytes.min(largest_buffer) / 8 * 8;
        let slots = (0..launch.slots()).map(|_| Slot::new(device, launch, new_state()?));
        Ok(Self {
            device: device.clone(),
            launch,
            slots: slots.collect::<Result<_, _>>()?,
        })
    }

    /// Memory from which input is uploaded faster, if there is any.
    pub fn allocate(&self, bytes: usize) -> Option<Box<dyn HostMemory>> {
        // The host copies into a mapped buffer itself, as fast from any memory.
        (!self.launch.map_memory).then(|| pinned(&self.device, bytes))?
    }

    /// Says what the next [`run`](Self::run) is of, so that a small batch of packets can be cheap.
    pub fn expect(&mut self, segment: Segment) {
        let is_brief = segment.packet_ends.is_some()
            && segment.bytes.len() <= BRIEF_BYTES.min(self.launch.chunk_bytes);
        self.slots
            .iter_mut()
            .for_each(|slot| slot.queue.is_brief = is_brief);
    }

    /// Delivers the matches of all `jobs`.
    ///
    /// Each round uploads and launches the newest job, and delivers the oldest. With two slots the
    /// host does both while a kernel runs. With three, the copies of other jobs run meanwhile too.
    pub fn run<'a, S: Stages<State = State>>(
        &mut self,
        stages: &mut S,
        jobs: impl Iterator<Item = S::Job<'a>>,
        sink: &mut Sink,
    ) -> Result<()> {
        let slots = &mut self.slots;
        let mut jobs = jobs.fuse();
        let count = slots.len();
        let mut in_flight = vec![None; count];
        Scope::run(|scope| {
            for newest in (0..count).cycle() {
                let oldest = (newest + 1) % count;
                let to_download = match count {
                    3.. if S::DOWNLOADS_AHEAD => (oldest + 1) % count,
                    _ => oldest,
                };
                if let Some(job) = jobs.next() {
                    slots[newest].units = stages.upload(&mut slots[newest], job, scope)?;
                    in_flight[newest] = (slots[newest].units > 0).then_some(job);
                } else if in_flight.iter().all(Option::is_none) {
                    break;
                }
                if let Some(job) = in_flight[newest] {
                    stages.reset(&mut slots[newest])?;
                    // One kernel at a time, so that the device's clock times each by itself.
                    if self.launch.transfers == Transfers::Blocking && !slots[newest].queue.is_brief
                    {
                        slots[oldest].queue.wait()?;
                    }
                    slots[newest].start(stages, job, 0)?;
                }
                // A download ahead should run during the delivery, but must not hold it up.
                let download_now = to_download == oldest || slots[to_download].queue.is_idle();
                let mut postponed = in_flight[to_download];
                if let Some(job) = postponed.take_if(|_| download_now) {
                    slots[to_download].download(stages, job)?;
                }
                if let Some(job) = in_flight[oldest].take() {
                    slots[oldest].deliver(stages, job, sink)?;
                }
                if let Some(job) = postponed {
                    slots[to_download].download(stages, job)?;
                }
            }
            Ok(())
        })
    }

    /// The times since the last call.
    pub fn take_breakdown(&mut self) -> Breakdown {
        let take = |slot: &mut Slot<State>| std::mem::take(&mut slot.queue.times);
        let times: Vec<_> = self.slots.iter_mut().map(take).collect();
        Times::breakdown(&times, self.launch.overlap)
    }
}
