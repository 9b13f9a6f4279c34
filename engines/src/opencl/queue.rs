//! An in-order command queue that times what it does.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::time::{Duration, Instant};

use cl3::command_queue as cl;

use super::event::Event;
use super::host::staging;
use super::status::{check, check_claim};
use super::times::Command;
use super::{Argument, Buffer, Device, Handle, Kernel, Result, Times, ffi};
use crate::HostMemory;

/// How a queue copies. Kernels always run in the background, and mapping always blocks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transfers {
    /// The host waits for each copy.
    Blocking,
    /// Copies run while the host goes on.
    Background,
}

pub(crate) struct Queue {
    handle: Rc<Handle>,
    device: Device,
    transfers: Transfers,
    /// The commands that have not been waited for, oldest first.
    pending: Vec<(Command, Event)>,
    /// The source of [`Queue::send_with`].
    outbox: Box<dyn HostMemory>,
    /// The destination of [`Queue::request`].
    inbox: Box<dyn HostMemory>,
    /// The destination of [`Queue::read`], which leaves requested bytes as they are.
    scratch: Box<dyn HostMemory>,
    /// Whether the job is so small that waiting for each copy would be most of its time.
    pub is_brief: bool,
    /// When the latest kernel was launched.
    launched: Instant,
    /// How long the latest kernel that was waited for took, at most.
    pub kernel_time: Duration,
    pub times: Times,
}

impl Queue {
    pub fn new(device: &Device, transfers: Transfers) -> Result<Self> {
        let profiling = ffi::CL_QUEUE_PROFILING_ENABLE;
        // SAFETY: the context is that device's, and the call returns a new queue.
        let handle = unsafe {
            let queue = cl::create_command_queue(device.context(), device.id(), profiling);
            Handle::new("create a queue", queue, cl::release_command_queue)?
        };
        Ok(Self {
            handle: Rc::new(handle),
            device: device.clone(),
            transfers,
            pending: Vec::new(),
            outbox: Box::new(Vec::new()),
            inbox: Box::new(Vec::new()),
            scratch: Box::new(Vec::new()),
            is_brief: false,
            launched: Instant::now(),
            kernel_time: Duration::ZERO,
            times: Times::default(),
        })
    }

    /// A step of the device's clock.
    pub(super) fn tick(&self) -> Duration {
        Duration::from_nanos(self.device.info().timer_ns)
    }

    fn blocks_on(&self, buffer: &Buffer) -> bool {
        buffer.is_mapped() || self.transfers == Transfers::Blocking && !self.is_brief
    }

    /// Puts `data` at the start of `buffer`, and waits until it is there.
    pub fn write(&mut self, buffer: &Buffer, data: &[u8]) -> Result<()> {
        assert!(data.len() <= buffer.bytes());
        if data.is_empty() {
            return Ok(());
        }
        if !buffer.is_mapped() {
            // SAFETY: the call blocks until the driver has read `data`.
            unsafe { self.enqueue_write(buffer, data, ffi::CL_TRUE)? };
            // Even so, the command may not have ended.
            return self.wait();
        }
        let copying = self.fill(buffer, data)?;
        self.times.add_host_time(Command::Write, copying);
        Ok(())
    }

    /// Maps `buffer`, copies `data` to its start, and unmaps it. The time of the copy itself is
    /// returned, and not counted.
    pub fn fill(&mut self, buffer: &Buffer, data: &[u8]) -> Result<Duration> {
        assert!(data.len() <= buffer.bytes());
        // Invalidating spares a discrete GPU from sending the old contents back first.
        let flags = ffi::CL_MAP_WRITE_INVALIDATE_REGION;
        let start = self.map(Command::Write, buffer, flags, 0..data.len())?;
        let since = Instant::now();
        // SAFETY: `data.len()` bytes were just mapped at `start`.
        unsafe { start.copy_from_nonoverlapping(data.as_ptr(), data.len()) };
        let copying = since.elapsed();
        // SAFETY: `start` maps this buffer, and no slice of it exists.
        unsafe { self.unmap(Command::Write, buffer, start)? };
        Ok(copying)
    }

    /// Like [`Queue::write`], but in the background if the queue and the buffer allow.
    pub fn send<'a>(&mut self, buffer: &Buffer, data: &'a [u8], scope: &Scope<'a>) -> Result<()> {
        if self.blocks_on(buffer) || data.is_empty() {
            return self.write(buffer, data);
        }
        scope.add(&self.handle);
        // SAFETY: the scope ends within `'a`, and waits for this queue.
        unsafe { self.enqueue_write(buffer, data, ffi::CL_FALSE) }
    }

    /// Zeroes the first eight bytes of `buffer`, as [`Queue::send`] would.
    pub fn clear(&mut self, buffer: &Buffer) -> Result<()> {
        static ZEROS: [u8; 8] = [0; 8];
        if self.blocks_on(buffer) {
            return self.write(buffer, &ZEROS);
        }
        // SAFETY: a static never changes.
        unsafe { self.enqueue_write(buffer, &ZEROS[..], ffi::CL_FALSE) }
    }

    /// Like [`Queue::send`], for data that do not last. It waits for earlier commands.
    pub fn send_copy(&mut self, buffer: &Buffer, data: &[u8]) -> Result<()> {
        if self.blocks_on(buffer) {
            return self.write(buffer, data);
        }
        self.send_with(buffer, data.len(), |room| room.copy_from_slice(data))
    }

    /// Waits for earlier commands, and starts to copy `len` bytes that `fill` writes. They are
    /// aligned for `u64`.
    pub fn send_with(
        &mut self,
        buffer: &Buffer,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<()> {
        self.wait()?;
        let since = Instant::now();
        reserve(&mut self.outbox, &self.device, len, buffer.bytes())?;
        fill(&mut self.outbox[..len]);
        self.times.add_host(Command::Write, since);
        let data = &raw const self.outbox[..len];
        // SAFETY: the outbox changes only here, after a wait, and is dropped after one.
        unsafe { self.enqueue_write(buffer, data, ffi::CL_FALSE) }
    }

    /// Hands a range of `buffer` to `work`, whose time counts as the CPU's.
    ///
    /// The bytes are aligned for `u64` if the range is.
    pub fn read<T>(
        &mut self,
        buffer: &Buffer,
        range: Range<usize>,
        work: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        assert!(range.end <= buffer.bytes());
        self.wait()?;
        let len = range.len();
        if len == 0 {
            return Ok(work(bytemuck::cast_slice::<u64, u8>(&[])));
        }
        if buffer.is_mapped() {
            let start = self.map(Command::Read, buffer, ffi::CL_MAP_READ, range)?;
            // SAFETY: `len` bytes are mapped at `start`, and the slice cannot outlive `work`.
            let bytes = unsafe { std::slice::from_raw_parts(start, len) };
            let result = self.times.on_cpu(|| work(bytes));
            // SAFETY: `start` maps this buffer, and its slice is gone.
            unsafe { self.unmap(Command::Read, buffer, start)? };
            return Ok(result);
        }
        let since = Instant::now();
        let room = len.next_power_of_two().min(buffer.bytes());
        reserve(&mut self.scratch, &self.device, len, room)?;
        self.times.add_host(Command::Read, since);
        let to = self.scratch.as_mut_ptr();
        // SAFETY: the scratch memory has room, and the call blocks until it is filled.
        unsafe { self.enqueue_read(buffer, range, to, ffi::CL_TRUE)? };
        self.wait()?;
        Ok(self.times.on_cpu(|| work(&self.scratch[..len])))
    }

    /// Like [`Queue::read`], but a copy goes to memory that is allocated for it and then freed, so
    /// that it also pays for the first touch of each page.
    pub fn read_afresh<T>(
        &mut self,
        buffer: &Buffer,
        len: usize,
        work: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        if buffer.is_mapped() || len == 0 {
            return self.read(buffer, 0..len, work);
        }
        self.wait()?;
        let mut words = vec![0u64; len.div_ceil(8)];
        // SAFETY: the words have room, and the call blocks until they are filled.
        unsafe { self.enqueue_read(buffer, 0..len, words.as_mut_ptr().cast(), ffi::CL_TRUE)? };
        self.wait()?;
        let bytes = &bytemuck::cast_slice(&words)[..len];
        Ok(self.times.on_cpu(|| work(bytes)))
    }

    /// Announces a [`Queue::receive`] of up to `len` bytes, so that they can be copied in the
    /// background if the queue and the buffer allow.
    pub fn request(&mut self, buffer: &Buffer, len: usize) -> Result<()> {
        if self.blocks_on(buffer) || len == 0 {
            return Ok(());
        }
        let reading = |(command, _): &(Command, Event)| matches!(command, Command::Read);
        assert!(!self.pending.iter().any(reading) && len <= buffer.bytes());
        let since = Instant::now();
        reserve(&mut self.inbox, &self.device, len, buffer.bytes())?;
        self.times.add_host(Command::Read, since);
        let to = self.inbox.as_mut_ptr();
        // SAFETY: the inbox has room, and is not used or dropped until this copy has ended.
        unsafe { self.enqueue_read(buffer, 0..len, to, ffi::CL_FALSE) }
    }

    /// Like [`Queue::read`], of the first `len` bytes of the buffer that was last requested.
    pub fn receive<T>(
        &mut self,
        buffer: &Buffer,
        len: usize,
        work: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        if self.blocks_on(buffer) || len == 0 {
            return self.read(buffer, 0..len, work);
        }
        self.wait()?;
        Ok(self.times.on_cpu(|| work(&self.inbox[..len])))
    }

    /// Copies all of `from` within the device, and waits. The time counts as writing.
    pub(super) fn copy(&mut self, from: &Buffer, to: &Buffer) -> Result<()> {
        let len = from.bytes();
        let from = from.handle.raw();
        let to = to.handle.raw();
        // SAFETY: no host memory is passed, and the driver checks the length.
        unsafe {
            self.enqueue(Command::Write, "copy a buffer", |queue| {
                cl::enqueue_copy_buffer(queue, from, to, 0, 0, len, 0, null())
            })?;
        }
        self.wait()
    }

    /// Starts `kernel` on at least `items` work-items, in whole work-groups.
    pub fn launch<'a>(
        &mut self,
        kernel: &Kernel,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        items: usize,
    ) -> Result<()> {
        let since = Instant::now();
        for (index, argument) in (0..).zip(arguments) {
            kernel.set(index, argument)?;
        }
        let queue = self.handle.raw();
        let group = kernel.workgroup();
        let kernel = kernel.handle.raw();
        let all = items.next_multiple_of(group);
        // SAFETY: one size of each kind is passed. The driver keeps the arguments' memory until the
        // kernel ends; that kernels stay inside it is checked by the tests under Oclgrind.
        let launched = unsafe {
            cl::enqueue_nd_range_kernel(queue, kernel, 1, null(), &all, &group, 0, null())
        };
        let launched = check_claim("launch the kernel", launched)?;
        // SAFETY: that call enqueued a command.
        let event = unsafe { Event::new("run the kernel", Ok(launched))? };
        self.pending.push((Command::Kernel, event));
        self.launched = since;
        // Until the queue is flushed, the driver need not start.
        check_claim("start the kernel", cl::flush(queue))?;
        self.times.add_host(Command::Kernel, since);
        Ok(())
    }

    /// Whether every command has ended.
    pub fn is_idle(&self) -> bool {
        let last = self.pending.last();
        last.is_none_or(|(_, event)| event.has_ended())
    }

    /// Waits for every command.
    pub fn wait(&mut self) -> Result<()> {
        // One at a time, so that the commands after a fault are still pending.
        while !self.pending.is_empty() {
            let (command, event) = self.pending.remove(0);
            let since = Instant::now();
            // A driver with no clock may still answer: rusticl 22.3 gives every command 1 ns.
            let on_device = event.wait()?.filter(|_| !self.tick().is_zero());
            self.times.add_host(command, since);
            self.times.add_device(command, on_device, self.tick());
            if let Command::Kernel = command {
                self.kernel_time = on_device.unwrap_or_else(|| self.launched.elapsed());
            }
        }
        Ok(())
    }

    /// Maps a range of bytes. The time counts as `command`'s.
    pub(super) fn map(
        &mut self,
        command: Command,
        buffer: &Buffer,
        flags: ffi::cl_map_flags,
        range: Range<usize>,
    ) -> Result<*mut u8> {
        let mem = buffer.handle.raw();
        let mut start = null_mut();
        let at = range.start;
        let len = range.len();
        // SAFETY: the handles are alive, and the driver checks the range.
        unsafe {
            self.enqueue(command, "map a buffer", |queue| {
                let block = ffi::CL_TRUE;
                cl::enqueue_map_buffer(queue, mem, block, flags, at, len, &mut start, 0, null())
            })?;
        }
        self.wait().map(|()| start.cast())
    }

    /// # Safety
    ///
    /// `start` must come from [`Queue::map`] on `buffer`, and must not be used again.
    pub(super) unsafe fn unmap(
        &mut self,
        command: Command,
        buffer: &Buffer,
        start: *mut u8,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.enqueue(command, "unmap a buffer", |queue| {
                cl::enqueue_unmap_mem_object(queue, buffer.handle.raw(), start.cast(), 0, null())
            })?;
        }
        self.wait()
    }

    /// # Safety
    ///
    /// `data` must stay as it is until the driver has read it.
    unsafe fn enqueue_write(
        &mut self,
        buffer: &Buffer,
        data: *const [u8],
        block: ffi::cl_bool,
    ) -> Result<()> {
        let mem = buffer.handle.raw();
        // SAFETY: the caller's promise. The driver checks the length against the buffer's.
        unsafe {
            self.enqueue(Command::Write, "write a buffer", |queue| {
                cl::enqueue_write_buffer(queue, mem, block, 0, data.len(), data.cast(), 0, null())
            })
        }
    }

    /// # Safety
    ///
    /// `to` must have room for `range`, and be left alone until the driver has filled it.
    unsafe fn enqueue_read(
        &mut self,
        buffer: &Buffer,
        range: Range<usize>,
        to: *mut u8,
        block: ffi::cl_bool,
    ) -> Result<()> {
        let mem = buffer.handle.raw();
        let to = to.cast();
        // SAFETY: the caller's promise. The driver checks the range against the buffer's.
        unsafe {
            self.enqueue(Command::Read, "read a buffer", |queue| {
                cl::enqueue_read_buffer(queue, mem, block, range.start, range.len(), to, 0, null())
            })
        }
    }

    /// # Safety
    ///
    /// `call` must enqueue a command on the queue that it is given, and return its event.
    unsafe fn enqueue(
        &mut self,
        command: Command,
        action: &'static str,
        call: impl FnOnce(ffi::cl_command_queue) -> Result<ffi::cl_event, i32>,
    ) -> Result<()> {
        let since = Instant::now();
        // SAFETY: the caller's promise.
        let event = unsafe { Event::new(action, call(self.handle.raw()))? };
        self.pending.push((command, event));
        // A brief job's commands go out together, with its kernel or the wait for them.
        if self.transfers == Transfers::Background && !self.is_brief {
            check(action, cl::flush(self.handle.raw()))?;
        }
        self.times.add_host(command, since);
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // After an error, commands may be left that use the queue's memory, or that would run into
        // the next measurement. If this fails, the driver has abandoned them.
        let _ = cl::finish(self.handle.raw());
    }
}

/// Lets queues read memory that lives for `'a` in the background, as a scope of threads does.
pub(crate) struct Scope<'a> {
    queues: RefCell<Vec<Rc<Handle>>>,
    /// Invariant, so that `'a` cannot shrink to admit shorter-lived memory.
    borrowed: PhantomData<fn(&'a ()) -> &'a ()>,
}

impl<'a> Scope<'a> {
    /// However `work` ends, the queues that read memory through the scope are idle afterwards.
    pub fn run<T>(work: impl FnOnce(&Scope<'a>) -> T) -> T {
        work(&Self {
            queues: RefCell::default(),
            borrowed: PhantomData,
        })
    }

    fn add(&self, queue: &Rc<Handle>) {
        let mut queues = self.queues.borrow_mut();
        if !queues.iter().any(|known| Rc::ptr_eq(known, queue)) {
            queues.push(queue.clone());
        }
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        for queue in self.queues.get_mut() {
            // If this fails, the driver has abandoned the queue's commands.
            let _ = cl::finish(queue.raw());
        }
    }
}

/// Makes `memory` hold `len` bytes. Pinning is slow, so if it must grow, it grows to `room`.
fn reserve(
    memory: &mut Box<dyn HostMemory>,
    device: &Device,
    len: usize,
    room: usize,
) -> Result<()> {
    if memory.len() < len {
        // The old memory goes first, so that the two need not fit together.
        *memory = Box::new(Vec::new());
        *memory = staging(device, room.max(len))?;
    }
    Ok(())
}
