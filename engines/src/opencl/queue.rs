use std::ops::Range;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use ocl::core::{CommandQueue, Event};
use ocl::ffi;

use super::host::Aligned;
use super::status::{check, check_claim, create};
use super::{Argument, Buffer, Device, Kernel, Memory, Pinned, Times};
use crate::{EngineError, HostMemory};

/// An in-order command queue that times what it does. Only kernels run in the background.
pub(crate) struct Queue {
    pub(super) queue: CommandQueue,
    pub(super) device: Device,
    pub(super) running: Option<Event>,
    /// Where copied results land.
    landing: Box<dyn HostMemory>,
    pub(super) times: Times,
}

impl Queue {
    pub fn new(device: &Device) -> Result<Self, EngineError> {
        let (id, profiling) = (device.id().as_raw(), ffi::CL_QUEUE_PROFILING_ENABLE);
        // SAFETY: the context is that device's.
        let queue = create("create a queue", |status| unsafe {
            ffi::clCreateCommandQueue(device.context(), id, profiling, status)
        })?;
        Ok(Self {
            // SAFETY: the queue was just created, and this is its only owner.
            queue: unsafe { CommandQueue::from_raw_create_ptr(queue) },
            device: device.clone(),
            running: None,
            landing: Box::new(Vec::new()),
            times: Times::default(),
        })
    }

    /// The times since the last call.
    pub fn take_times(&mut self) -> Times {
        std::mem::take(&mut self.times)
    }

    /// Puts `data` at the start of `buffer`.
    pub fn write(&mut self, buffer: &Buffer, data: &[u8]) -> Result<(), EngineError> {
        assert!(data.len() <= buffer.bytes());
        if data.is_empty() {
            return Ok(());
        }
        let (since, memory) = (Instant::now(), &buffer.memory);
        if buffer.mapped {
            // Invalidating spares a discrete GPU from sending the old contents back first.
            let flags = ffi::CL_MAP_WRITE_INVALIDATE_REGION;
            let (start, mapping) = self.map(memory, flags, 0..data.len())?;
            // SAFETY: `data.len()` bytes were just mapped at `start`, and no slice of them exists.
            let unmapping = unsafe {
                start.copy_from_nonoverlapping(data.as_ptr(), data.len());
                self.unmap(memory, start)?
            };
            self.times.write.add(since, sum(mapping, unmapping));
        } else {
            let (mem, len, from) = (memory.mem.as_ptr(), data.len(), data.as_ptr().cast());
            // SAFETY: the call blocks, and reads only `data`.
            let copying = self.complete("write a buffer", |queue, event| unsafe {
                ffi::clEnqueueWriteBuffer(queue, mem, ffi::CL_TRUE, 0, len, from, 0, null(), event)
            })?;
            self.times.write.add(since, copying);
        }
        Ok(())
    }

    /// Hands a range of `buffer` to `work`, whose time counts as the CPU's.
    ///
    /// The bytes are aligned for `u64` if the range is.
    pub fn read<T>(
        &mut self,
        buffer: &Buffer,
        range: Range<usize>,
        work: impl FnOnce(&[u8]) -> T,
    ) -> Result<T, EngineError> {
        assert!(!range.is_empty() && range.end <= buffer.bytes());
        let (at, len) = (range.start, range.len());
        let (since, memory) = (Instant::now(), &buffer.memory);
        if buffer.mapped {
            let (start, mapping) = self.map(memory, ffi::CL_MAP_READ, range)?;
            self.times.read.add(since, mapping);
            // SAFETY: `len` bytes are mapped at `start`, and the slice cannot outlive `work`.
            let bytes = unsafe { std::slice::from_raw_parts(start, len) };
            let result = timed(&mut self.times.cpu, || work(bytes));
            let since = Instant::now();
            // SAFETY: `start` maps this memory, and its slice is gone.
            let unmapping = unsafe { self.unmap(memory, start)? };
            self.times.read.add(since, unmapping);
            return Ok(result);
        }
        self.reserve_landing(len.next_power_of_two().min(buffer.bytes()))?;
        let (mem, to) = (memory.mem.as_ptr(), self.landing.as_mut_ptr().cast());
        // SAFETY: the call blocks, and writes `len` bytes, which `landing` has room for.
        let copying = self.complete("read a buffer", |queue, event| unsafe {
            ffi::clEnqueueReadBuffer(queue, mem, ffi::CL_TRUE, at, len, to, 0, null(), event)
        })?;
        self.times.read.add(since, copying);
        Ok(timed(&mut self.times.cpu, || work(&self.landing[..len])))
    }

    fn reserve_landing(&mut self, bytes: usize) -> Result<(), EngineError> {
        if self.landing.len() < bytes {
            self.landing = Box::new(Vec::new());
            self.landing = match Pinned::if_faster(&self.device, bytes) {
                Some(pinned) => Box::new(pinned),
                None => Box::new(Aligned::new(bytes)?),
            };
        }
        Ok(())
    }

    /// Starts `kernel` on at least `items` work-items, in whole work-groups.
    pub fn launch<'a>(
        &mut self,
        kernel: &Kernel,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        items: usize,
    ) -> Result<(), EngineError> {
        self.wait()?;
        let since = Instant::now();
        for (index, argument) in (0..).zip(arguments) {
            kernel.set(index, argument)?;
        }
        let (queue, group) = (self.queue.as_ptr(), kernel.workgroup);
        let (kernel, all) = (kernel.kernel.as_ptr(), items.next_multiple_of(group));
        let mut event = null_mut();
        // SAFETY: one size of each kind is passed. The driver keeps the arguments' memory until the
        // kernel ends; that kernels stay inside it is checked by the tests under Oclgrind.
        check_claim("launch the kernel", unsafe {
            let event = &raw mut event;
            ffi::clEnqueueNDRangeKernel(queue, kernel, 1, null(), &all, &group, 0, null(), event)
        })?;
        // SAFETY: the event was just created, and this is its only owner.
        self.running = Some(unsafe { Event::from_raw_create_ptr(event) });
        // SAFETY: the queue is alive. Until it is flushed, the driver need not start.
        check_claim("start the kernel", unsafe { ffi::clFlush(queue) })?;
        self.times.kernel.host += since.elapsed();
        Ok(())
    }

    /// Waits for the kernel, if one is running.
    pub fn wait(&mut self) -> Result<(), EngineError> {
        if let Some(event) = self.running.take() {
            let since = Instant::now();
            let running = wait_for("run the kernel", &event)?;
            self.times.kernel.add(since, running);
        }
        Ok(())
    }

    /// Maps a range of bytes. Also returns the device's time for it.
    pub(super) fn map(
        &self,
        memory: &Memory,
        flags: ffi::cl_map_flags,
        range: Range<usize>,
    ) -> Result<(*mut u8, Option<Duration>), EngineError> {
        let (mem, block) = (memory.mem.as_ptr(), ffi::CL_TRUE);
        let (at, len) = (range.start, range.len());
        let (mut start, mut status) = (null_mut(), ffi::CL_SUCCESS);
        let mapping = self.complete("map a buffer", |queue, event| {
            // SAFETY: the handles are alive, and the driver checks the range.
            start = unsafe {
                let status = &raw mut status;
                ffi::clEnqueueMapBuffer(queue, mem, block, flags, at, len, 0, null(), event, status)
            };
            status
        })?;
        Ok((start.cast(), mapping))
    }

    /// # Safety
    ///
    /// `start` must come from [`Queue::map`] on `memory`, and must not be used again.
    pub(super) unsafe fn unmap(
        &self,
        memory: &Memory,
        start: *mut u8,
    ) -> Result<Option<Duration>, EngineError> {
        // SAFETY: the caller's promise.
        self.complete("unmap a buffer", |queue, event| unsafe {
            ffi::clEnqueueUnmapMemObject(queue, memory.mem.as_ptr(), start.cast(), 0, null(), event)
        })
    }

    /// Enqueues a command and waits for it: even a blocking write may return before it is done.
    pub(super) fn complete(
        &self,
        action: &str,
        enqueue: impl FnOnce(ffi::cl_command_queue, &mut ffi::cl_event) -> i32,
    ) -> Result<Option<Duration>, EngineError> {
        let mut event = null_mut();
        check(action, enqueue(self.queue.as_ptr(), &mut event))?;
        // SAFETY: the event was just created, and this is its only owner.
        wait_for(action, &unsafe { Event::from_raw_create_ptr(event) })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // After an error a kernel may be left, which must not run into the next measurement.
        let _ = self.wait();
    }
}

/// Waits for a command, which also flushes its queue, and returns the device's time for it.
pub(super) fn wait_for(action: &str, event: &Event) -> Result<Option<Duration>, EngineError> {
    // SAFETY: the handle is used only while `event` keeps it alive.
    let handle = unsafe { *event.as_ptr_ref() };
    // SAFETY: one live event is passed.
    check(action, unsafe { ffi::clWaitForEvents(1, &handle) })?;
    let nanoseconds = |key| {
        let mut time = 0u64;
        let place = (&raw mut time).cast();
        // SAFETY: the call writes at most eight bytes at `place`.
        let status = unsafe { ffi::clGetEventProfilingInfo(handle, key, 8, place, null_mut()) };
        (status == ffi::CL_SUCCESS).then_some(time)
    };
    let start = nanoseconds(ffi::CL_PROFILING_COMMAND_START);
    let end = nanoseconds(ffi::CL_PROFILING_COMMAND_END);
    let elapsed = end
        .zip(start)
        .and_then(|(end, start)| end.checked_sub(start));
    Ok(elapsed.map(Duration::from_nanos))
}

fn sum(a: Option<Duration>, b: Option<Duration>) -> Option<Duration> {
    Some(a? + b?)
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let since = Instant::now();
    let result = work();
    *total += since.elapsed();
    result
}
