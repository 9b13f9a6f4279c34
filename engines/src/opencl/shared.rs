//! Buffers that the host uses as its own memory: pinned memory, and memory that kernels read in
//! place on a device that shares the host's.
//!
//! A kernel may read a buffer that is mapped for reading, but not one that is mapped for writing.
//! So such a buffer is mapped anew whenever the host turns from one to the other. Its address may
//! then change, which is safe because no borrow lasts across the turn.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::ptr::null_mut;
use std::rc::{Rc, Weak};

use super::times::Command;
use super::{Access, Buffer, Device, Queue, Result, Transfers, ffi};

/// The kernels' side of the memory.
pub(crate) struct Shared {
    buffer: Buffer,
    queue: RefCell<Queue>,
    /// The host's part, without the padding.
    len: usize,
    /// Null while it is not mapped.
    start: Cell<*mut u8>,
    writable: Cell<bool>,
    /// No kernel sees it, so it stays mapped for writing, at one address.
    pinned: bool,
}

/// The host's side, and the only way to the bytes.
pub(crate) struct SharedBytes(Rc<Shared>);

impl Shared {
    /// `len` zeros, and `padding` more that only kernels see.
    pub fn allocate(device: &Device, len: usize, padding: usize) -> Result<SharedBytes> {
        Self::map_zeros(device, len, padding, false)
    }

    pub(super) fn pinned(device: &Device, len: usize) -> Result<SharedBytes> {
        Self::map_zeros(device, len, 0, true)
    }

    fn map_zeros(device: &Device, len: usize, padding: usize, pinned: bool) -> Result<SharedBytes> {
        let access = if pinned {
            Access::ReadWrite
        } else {
            Access::Read
        };
        let this = Self {
            buffer: Buffer::with_size(device, access, true, len + padding)?,
            queue: RefCell::new(Queue::new(device, Transfers::Blocking)?),
            len,
            start: Cell::new(null_mut()),
            writable: Cell::new(false),
            pinned,
        };
        // SAFETY: no slice exists yet. The whole buffer is mapped, and this gives it values.
        unsafe { this.map(true)?.write_bytes(0, len + padding) };
        Ok(SharedBytes(Rc::new(this)))
    }

    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// Where `bytes` lie in the buffer, if they do and kernels may read them there.
    pub fn offset_of(&self, bytes: &[u8]) -> Option<usize> {
        let offset = bytes.as_ptr().addr().checked_sub(self.start.get().addr())?;
        let inside = offset < self.len && bytes.len() <= self.len - offset;
        (inside && !self.writable.get()).then_some(offset)
    }

    /// # Safety
    ///
    /// If it is mapped the other way, no slice of it may exist.
    unsafe fn map(&self, writable: bool) -> Result<*mut u8> {
        let writable = writable || self.pinned;
        if self.start.get().is_null() || self.writable.get() != writable {
            // SAFETY: the caller's promise.
            unsafe { self.unmap()? };
            let flags = ffi::CL_MAP_READ | if writable { ffi::CL_MAP_WRITE } else { 0 };
            let mut queue = self.queue.borrow_mut();
            let start = queue.map(Command::Write, &self.buffer, flags, 0..self.buffer.bytes())?;
            self.start.set(start);
            self.writable.set(writable);
        }
        Ok(self.start.get())
    }

    /// # Safety
    ///
    /// No slice of it may exist.
    unsafe fn unmap(&self) -> Result<()> {
        let start = self.start.replace(null_mut());
        if !start.is_null() {
            let mut queue = self.queue.borrow_mut();
            // SAFETY: `start` maps this memory, and is now forgotten.
            unsafe { queue.unmap(Command::Write, &self.buffer, start)? };
        }
        Ok(())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: slices borrow from `SharedBytes`, which is gone.
        let _ = unsafe { self.unmap() };
    }
}

impl SharedBytes {
    /// The kernels' side, which does not keep the memory alive.
    pub fn downgrade(&self) -> Weak<Shared> {
        Rc::downgrade(&self.0)
    }
}

const LOST: &str = "the OpenCL driver would not map a buffer that it had mapped before";

impl Deref for SharedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: `&self` rules out a slice for writing. The mapping lasts until `deref_mut`.
        unsafe { std::slice::from_raw_parts(self.0.map(false).expect(LOST), self.0.len) }
    }
}

impl DerefMut for SharedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: `&mut self` rules out any other slice. The mapping lasts until `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.0.map(true).expect(LOST), self.0.len) }
    }
}
