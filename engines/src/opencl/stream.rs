//! A queue whose copies run in the background, as its kernels do.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ptr::{null, null_mut};
use std::time::Instant;

use ocl::core::{CommandQueue, Event};
use ocl::ffi;

use super::host::Aligned;
use super::queue::wait_for;
use super::status::check;
use super::{Argument, Buffer, Device, Kernel, Pinned, Queue, Times};
use crate::{EngineError, HostMemory};

/// Lets streams read memory that lives for `'a` in the background.
pub(crate) struct Loan<'a> {
    readers: RefCell<Vec<CommandQueue>>,
    /// Invariant, so that `'a` cannot shrink to admit shorter-lived memory.
    lent: PhantomData<fn(&'a ()) -> &'a ()>,
}

impl<'a> Loan<'a> {
    /// However `work` ends, the streams that it lent memory to are idle afterwards.
    pub fn during<T>(work: impl FnOnce(&Loan<'a>) -> T) -> T {
        work(&Self {
            readers: RefCell::default(),
            lent: PhantomData,
        })
    }

    fn add_reader(&self, queue: &CommandQueue) {
        let mut readers = self.readers.borrow_mut();
        if readers.iter().all(|known| known.as_ptr() != queue.as_ptr()) {
            readers.push(queue.clone());
        }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.readers.get_mut().iter().for_each(finish);
    }
}

/// Commands run in order. Mapped buffers need no copies, and are mapped when they are used.
pub(crate) struct Stream {
    queue: Queue,
    sending: Vec<Event>,
    outbox: Box<dyn HostMemory>,
    /// The copy into `inbox`.
    receiving: Option<Event>,
    inbox: Box<dyn HostMemory>,
}

impl Stream {
    pub fn new(device: &Device) -> Result<Self, EngineError> {
        Ok(Self {
            queue: Queue::new(device)?,
            sending: Vec::new(),
            outbox: Box::new(Vec::new()),
            receiving: None,
            inbox: Box::new(Vec::new()),
        })
    }

    /// The times since the last call.
    pub fn take_times(&mut self) -> Times {
        self.queue.take_times()
    }

    /// Starts to put `data` at the start of `buffer`.
    pub fn send<'a>(
        &mut self,
        buffer: &Buffer,
        data: &'a [u8],
        loan: &Loan<'a>,
    ) -> Result<(), EngineError> {
        if buffer.mapped {
            return self.queue.write(buffer, data);
        }
        loan.add_reader(&self.queue.queue);
        // SAFETY: the loan ends within `'a`, and waits for this queue.
        unsafe { self.start_sending(buffer, data.as_ptr(), data.len()) }
    }

    /// Like [`Stream::send`], by way of a copy in pinned memory. It waits for earlier commands.
    pub fn send_copy(&mut self, buffer: &Buffer, data: &[u8]) -> Result<(), EngineError> {
        if buffer.mapped {
            return self.queue.write(buffer, data);
        }
        self.send_with(buffer, data.len(), |room| room.copy_from_slice(data))
    }

    /// Like [`Stream::send_copy`], of `len` bytes that `fill` writes. They are aligned for `u64`.
    pub fn send_with(
        &mut self,
        buffer: &Buffer,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), EngineError> {
        self.wait()?;
        let since = Instant::now();
        reserve(&mut self.outbox, &self.queue.device, len, buffer)?;
        fill(&mut self.outbox[..len]);
        self.queue.times.write.host += since.elapsed();
        // SAFETY: the outbox changes only here, after a wait, and is dropped after one.
        unsafe { self.start_sending(buffer, self.outbox.as_ptr(), len) }
    }

    /// Starts to zero the first eight bytes of `buffer`, and waits for nothing.
    pub fn clear(&mut self, buffer: &Buffer) -> Result<(), EngineError> {
        static ZEROS: [u8; 8] = [0; 8];
        // SAFETY: a static never changes.
        unsafe { self.start_sending(buffer, ZEROS.as_ptr(), ZEROS.len()) }
    }

    /// # Safety
    ///
    /// The `len` bytes at `from` must stay as they are until the copy has ended.
    unsafe fn start_sending(
        &mut self,
        buffer: &Buffer,
        from: *const u8,
        len: usize,
    ) -> Result<(), EngineError> {
        let (since, mem, from) = (Instant::now(), buffer.memory.mem.as_ptr(), from.cast());
        // SAFETY: the caller's promise. The driver checks the length against the buffer's.
        let event = self.start("write a buffer", |queue, event| unsafe {
            ffi::clEnqueueWriteBuffer(queue, mem, ffi::CL_FALSE, 0, len, from, 0, null(), event)
        })?;
        self.sending.push(event);
        self.queue.times.write.host += since.elapsed();
        Ok(())
    }

    /// Starts `kernel` on at least `items` work-items, after the copies so far.
    pub fn launch<'a>(
        &mut self,
        kernel: &Kernel,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        items: usize,
    ) -> Result<(), EngineError> {
        self.queue.launch(kernel, arguments, items)
    }

    /// Starts to fetch the first `len` bytes of `buffer`, for the next [`Stream::receive`].
    pub fn request(&mut self, buffer: &Buffer, len: usize) -> Result<(), EngineError> {
        if buffer.mapped || len == 0 {
            return Ok(());
        }
        assert!(self.receiving.is_none() && len <= buffer.bytes());
        let since = Instant::now();
        reserve(&mut self.inbox, &self.queue.device, len, buffer)?;
        let (mem, to) = (buffer.memory.mem.as_ptr(), self.inbox.as_mut_ptr().cast());
        // SAFETY: the inbox has room, and is not used or dropped until this copy has ended.
        let event = self.start("read a buffer", |queue, event| unsafe {
            ffi::clEnqueueReadBuffer(queue, mem, ffi::CL_FALSE, 0, len, to, 0, null(), event)
        })?;
        self.receiving = Some(event);
        self.queue.times.read.host += since.elapsed();
        Ok(())
    }

    /// Hands what was requested to `work`, whose time counts as the CPU's. It is aligned for `u64`.
    pub fn receive<T>(
        &mut self,
        buffer: &Buffer,
        len: usize,
        work: impl FnOnce(&[u8]) -> T,
    ) -> Result<T, EngineError> {
        self.wait()?;
        if len == 0 {
            return Ok(work(bytemuck::cast_slice::<u64, u8>(&[])));
        }
        if buffer.mapped {
            return self.queue.read(buffer, 0..len, work);
        }
        let since = Instant::now();
        let result = work(&self.inbox[..len]);
        self.queue.times.cpu += since.elapsed();
        Ok(result)
    }

    /// Whether the last kernel or request has ended. A fault is left for the next wait to report.
    pub fn is_idle(&self) -> bool {
        let last = self.receiving.as_ref().or(self.queue.running.as_ref());
        last.is_none_or(|event| {
            let (mut status, key) = (0i32, ffi::CL_EVENT_COMMAND_EXECUTION_STATUS);
            let place = (&raw mut status).cast();
            // SAFETY: the event is alive, and the call writes at most four bytes at `place`.
            unsafe { ffi::clGetEventInfo(*event.as_ptr_ref(), key, 4, place, null_mut()) };
            status <= ffi::CL_COMPLETE
        })
    }

    /// Waits for every command.
    pub fn wait(&mut self) -> Result<(), EngineError> {
        for event in self.sending.drain(..) {
            let (since, copying) = (Instant::now(), wait_for("write a buffer", &event));
            self.queue.times.write.add(since, copying?);
        }
        self.queue.wait()?;
        if let Some(event) = self.receiving.take() {
            let (since, copying) = (Instant::now(), wait_for("read a buffer", &event));
            self.queue.times.read.add(since, copying?);
        }
        Ok(())
    }

    fn start(
        &self,
        action: &str,
        enqueue: impl FnOnce(ffi::cl_command_queue, &mut ffi::cl_event) -> i32,
    ) -> Result<Event, EngineError> {
        let (queue, mut event) = (self.queue.queue.as_ptr(), null_mut());
        check(action, enqueue(queue, &mut event))?;
        // SAFETY: the event was just created, and this is its only owner.
        let event = unsafe { Event::from_raw_create_ptr(event) };
        // SAFETY: the queue is alive. Until it is flushed, the driver need not start.
        check(action, unsafe { ffi::clFlush(queue) }).map(|()| event)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        finish(&self.queue.queue);
    }
}

fn finish(queue: &CommandQueue) {
    // SAFETY: the queue is alive. If this fails, its commands have been abandoned.
    unsafe { ffi::clFinish(queue.as_ptr()) };
}

/// Makes `memory` hold `len` bytes of `buffer`. Pinning is slow, so it then makes room for all.
fn reserve(
    memory: &mut Box<dyn HostMemory>,
    device: &Device,
    len: usize,
    buffer: &Buffer,
) -> Result<(), EngineError> {
    if memory.len() < len {
        let bytes = buffer.bytes().max(len);
        *memory = Box::new(Vec::new());
        *memory = match Pinned::if_faster(device, bytes) {
            Some(pinned) => Box::new(pinned),
            None => Box::new(Aligned::new(bytes)?),
        };
    }
    Ok(())
}
