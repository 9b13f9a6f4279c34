//! Memory that OpenCL allocates.

use std::ptr::null_mut;

use cl3::memory::{create_buffer, release_mem_object};

use super::{Device, Handle, ffi};
use crate::EngineError;

/// A buffer or an image, counted against the device's limits.
pub(crate) struct Memory {
    pub(super) handle: Handle,
    pub(super) bytes: usize,
    pub(super) device: Device,
}

impl Memory {
    /// A buffer that kernels only read, holding a copy of `data`.
    pub fn constant(device: &Device, data: &[u8]) -> Result<Self, EngineError> {
        // OpenCL has no empty buffers.
        let data = if data.is_empty() { &[0; 32] } else { data };
        let flags = ffi::CL_MEM_READ_ONLY | ffi::CL_MEM_COPY_HOST_PTR;
        let host = data.as_ptr().cast_mut().cast();
        // SAFETY: the call only reads `data.len()` bytes at `host`, and keeps no pointer to them.
        Self::new(device, data.len(), |context| unsafe {
            create_buffer(context, flags, data.len(), host)
        })
    }

    /// A buffer of zeros that kernels read and write.
    pub fn zeroed(device: &Device, bytes: usize) -> Result<Self, EngineError> {
        let bytes = bytes.max(4);
        let flags = ffi::CL_MEM_READ_WRITE | ffi::CL_MEM_COPY_HOST_PTR;
        // SAFETY: the call only reads `bytes` bytes of the zeros, and keeps no pointer to them.
        Self::new(device, bytes, |context| unsafe {
            create_buffer(context, flags, bytes, vec![0u8; bytes].as_mut_ptr().cast())
        })
    }

    pub(super) fn blank(
        device: &Device,
        flags: ffi::cl_mem_flags,
        bytes: usize,
    ) -> Result<Self, EngineError> {
        // SAFETY: no host memory is passed.
        Self::new(device, bytes, |context| unsafe {
            create_buffer(context, flags, bytes, null_mut())
        })
    }

    /// `create` returns a new buffer or image. It is called only if the device has room.
    pub(super) fn new(
        device: &Device,
        bytes: usize,
        create: impl FnOnce(ffi::cl_context) -> Result<ffi::cl_mem, i32>,
    ) -> Result<Self, EngineError> {
        device.claim(bytes)?;
        let action = format!("allocate {bytes} bytes");
        // SAFETY: the memory object is new.
        let handle = unsafe { Handle::new(&action, create(device.context()), release_mem_object) };
        Ok(Self {
            handle: handle.inspect_err(|_| device.release(bytes))?,
            bytes,
            device: device.clone(),
        })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.device.release(self.bytes);
    }
}

/// What kernels do with a [`Buffer`].
#[derive(Clone, Copy)]
pub(crate) enum Access {
    Read,
    Write,
    ReadWrite,
}

/// A buffer that a [`Queue`](super::Queue) fills or empties, by mapping it or by copying.
pub(crate) struct Buffer {
    pub(super) memory: Memory,
    pub(super) mapped: bool,
    flags: ffi::cl_mem_flags,
}

impl Buffer {
    const LEAST_BYTES: usize = 64;

    /// A small buffer, to be grown with [`Buffer::reserve`].
    pub fn new(device: &Device, access: Access, mapped: bool) -> Result<Self, EngineError> {
        let access = match access {
            Access::Read => ffi::CL_MEM_READ_ONLY,
            Access::Write => ffi::CL_MEM_WRITE_ONLY,
            Access::ReadWrite => ffi::CL_MEM_READ_WRITE,
        };
        // On a Mali, only memory that the driver allocates can be mapped without a copy.
        let flags = match mapped {
            true => access | ffi::CL_MEM_ALLOC_HOST_PTR,
            false => access,
        };
        Ok(Self {
            memory: Memory::blank(device, flags, Self::LEAST_BYTES)?,
            mapped,
            flags,
        })
    }

    pub fn bytes(&self) -> usize {
        self.memory.bytes
    }

    /// Makes it hold at least `bytes`. Growing loses the contents.
    pub fn reserve(&mut self, bytes: usize) -> Result<(), EngineError> {
        if bytes > self.bytes() {
            let device = self.memory.device.clone();
            // The old memory goes first, so that the two need not fit together.
            self.memory = Memory::blank(&device, self.flags, Self::LEAST_BYTES)?;
            self.memory = Memory::blank(&device, self.flags, bytes)?;
        }
        Ok(())
    }
}
